"""Times the real libraries on this machine, to fit and to judge the model of a boosting worker.

`measure` appends raw timings to a file, which `fit` or `judge` then reads.
"""

import itertools
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import nnls
from scipy.stats import gmean

from benchmarks.common import run_commands, spread, summaries
from dc_gym.linux.syscalls import usable_cores
from dc_gym.runs import calibration
from dc_gym.scenario.loading import load_scenario
from dc_gym.workloads.boosting.fitting import machine_of, time_samples
from dc_gym.workloads.boosting.machine import (
    bin_terms,
    default_machine,
    load_work,
    row_terms,
    worker_profiles,
)
from dc_gym.workloads.boosting.timing import Timer, Timing, sample

ROUNDS, CALIBRATED_ON = 8, (200_000, 50, 255, 6)
# Rows, features, bins, and levels: XGBoost's depth, or LightGBM's 2 ** levels - 1 leaves.
SHAPES = {
    "fit": [
        (3000, 20, 255, 5),
        (5000, 200, 255, 6),
        (10_000, 50, 255, 6),
        (10_000, 10, 63, 4),
        (15_000, 100, 1023, 5),
        (20_000, 30, 255, 8),
        (25_000, 400, 255, 5),
        (40_000, 80, 31, 7),
        (40_000, 15, 255, 3),
        (60_000, 150, 127, 4),
        (70_000, 60, 255, 8),
        (80_000, 25, 511, 6),
        (120_000, 8, 255, 6),
        (120_000, 250, 255, 7),
        (150_000, 70, 255, 3),
        (200_000, 50, 255, 6),
        (250_000, 16, 63, 8),
        (250_000, 120, 63, 5),
        (350_000, 35, 511, 5),
        (400_000, 12, 255, 4),
        (600_000, 90, 255, 6),
        (700_000, 24, 255, 8),
        (900_000, 6, 255, 5),
        (1_200_000, 32, 127, 4),
        (1_600_000, 14, 255, 7),
        (1_800_000, 45, 255, 6),
    ],
    "judge": [  # nothing is fitted to these
        (8000, 120, 255, 5),
        (30_000, 40, 255, 7),
        (50_000, 20, 255, 5),
        (50_000, 200, 255, 6),
        (100_000, 100, 63, 5),
        (100_000, 28, 255, 8),
        (300_000, 30, 511, 6),
        (400_000, 64, 255, 4),
        (500_000, 20, 127, 7),
        (1_000_000, 10, 255, 6),
        (1_000_000, 50, 255, 5),
        (2_000_000, 20, 255, 6),
    ],
}
BALANCED = {  # workers, then a shape
    "lightgbm": [(2, 400_000, 20, 63, 5), (4, 250_000, 20, 63, 4)],
    "xgboost": [(2, 400_000, 20, 63, 4), (4, 300_000, 16, 63, 4)],
}


def settings_of(kind, rows, features, bins, levels):
    size = {"num_leaves": 2**levels - 1} if kind == "lightgbm" else {"max_depth": levels}
    data, params = {"rows": rows, "features": features}, {"max_bin": bins} | size
    return {"kind": kind, "data": data, "params": params}


def job_of(kind, *shape):
    job = settings_of(kind, *shape) | {"hosts": 2}
    topology = {"kind": "star", "hosts": 2, "rate": "10Gbit"}
    return load_scenario({"topology": topology, "jobs": [job]}).draw(0).jobs[0]


def measure(shapes: str, kind: str, file: Path, runs: int = 1):
    """Time a calibration's samples, and the shapes called `fit` or `judge`."""

    def save(shape, timings):
        with file.open("a") as lines:
            print(json.dumps([kind, shape, [own._asdict() for own in timings]]), file=lines)

    for run in time_samples(job_of(kind, *CALIBRATED_ON), 3):
        save("calibration", run)
    for shape in SHAPES[shapes]:
        job = job_of(kind, *shape)
        timer = Timer(job, sample(job, shape[0]))
        save(shape, [timer.time(threads, ROUNDS) for threads in (1, 2) * runs])


def read(file):
    """Runs, which are lists of timings, by kind and shape."""
    found = defaultdict(lambda: defaultdict(list))
    for kind, shape, run in map(json.loads, file.read_text().splitlines()):
        key = shape if shape == "calibration" else tuple(shape)
        found[kind][key].append([Timing(**timing) for timing in run])
    return found


def alone(kind, shape, threads=1):
    job = job_of(kind, *shape)
    job = job.model_copy(update={"params": job.params | {"num_threads": threads}})
    return job.training()._replace(shard_rows=[shape[0]])


def predicted(machine, kind, shape, threads):
    return worker_profiles(machine, alone(kind, shape, threads), False)[0].tree_seconds


def fit(file: Path):
    """Print the constants for workloads/boosting/machine.py."""
    for kind, shapes in read(file).items():
        samples = [timing for run in shapes.pop("calibration", ()) for timing in run]
        terms, ratios, loads_ns = [], [], []
        for shape, [[one, two, *_], *_] in shapes.items():
            job, size = alone(kind, shape), (one.bins, sum(one.histograms))
            # Other programs only add time, so one thread counts for at most twice two.
            ns = 1e9 * min(one.tree_seconds, 2 * two.tree_seconds)
            terms.append(np.array([*row_terms(job, one.rows, *size), *bin_terms(job, *size)]) / ns)
            ratios.append(two.tree_seconds / one.tree_seconds)
            loads_ns.append(1e9 * one.setup_seconds / load_work(job, one.rows))
        costs_ns = nnls(np.array(terms), np.ones(len(terms)))[0]
        for name, ns in zip(("cell", "bin"), np.split(costs_ns, [-2]), strict=True):
            print(f"{kind}: {name} {ns[0]:.3g} ns, weights {np.round(ns / ns[0], 2).tolist()}")
        print(f"load {spread(loads_ns, ' ns', 0)}, serial share {2 * np.median(ratios) - 1:.2f}")
        print(f"fitted over real {spread(np.dot(terms, costs_ns))}")
        # The weights rest on the quickest timings, but the default should suit a usual day.
        timed = [(shape, timing) for shape, runs in shapes.items() for timing in runs[0]]
        timed += [((timing.rows, *CALIBRATED_ON[1:]), timing) for timing in samples]
        usual = default_machine(kind)
        lacking = [t.tree_seconds / predicted(usual, kind, shape, t.threads) for shape, t in timed]
        print(f"multiply the present default's cell and bin by {gmean(lacking):.2f}")


def calibrated_machine(kind, shapes):
    return machine_of(job_of(kind, *CALIBRATED_ON), shapes.pop("calibration"), usable_cores())


def judge(file: Path):
    """Print the predicted time of a tree over the least of the real ones, and over their median."""
    for kind, shapes in read(file).items():
        machines = {
            "calibrated": calibrated_machine(kind, shapes),
            "default": default_machine(kind),
        }
        ratios = defaultdict(list)
        for (shape, runs), threads in itertools.product(shapes.items(), (1, 2)):
            real = [t.tree_seconds for run in runs for t in run if t.threads == threads]
            line = f"{kind} {shape} × {threads}: {spread(np.multiply(real, 1e3), ' ms', 1)}"
            for name, machine in machines.items():
                ours = predicted(machine, kind, shape, threads)
                ratios[f"{name} over least"].append(ours / min(real))
                ratios[f"{name} over median"].append(ours / np.median(real))
                line += f", {name} {1e3 * ours:.1f}"
            print(line)
        for name, own in ratios.items():
            is_close = np.abs(np.reshape(own, (-1, 2)) - 1) <= 0.25
            shapes_close = f"{is_close.all(axis=1).sum()} shapes on both thread counts"
            print(f"{kind}, {name}: {spread(own)}; within 25%: {is_close.sum()}, {shapes_close}")


def balanced(kind: str, file: Path, runs: int = 3):
    """Simulated over emulated time, where computing and sending take about as long.

    Each job has a profile from the emulator on faster links, then the machine's from `file`.
    """
    machine = calibrated_machine(kind, read(file)[kind]).model_dump(exclude_none=True)
    for workers, *shape in BALANCED[kind]:
        job = settings_of(kind, *shape) | {"hosts": range(workers), "rounds": 20}
        faster = calibration.alone(job, 10**9)
        scenario = calibration.alone(job, 110_000_000 // workers)
        real = [run["score_seconds"] for run in summaries(scenario, "tcp", range(runs))]
        print(f"{kind}, {workers} workers, {shape}: emulated {spread(real, ' s')}")
        for name, profile in ("emulator", calibration.measure(faster, runs)), ("machine", machine):
            profiled = load_scenario(scenario, {"jobs.0.profile": profile})
            [run] = summaries(profiled, "tcp", [0], backend="sim")
            seconds = run["score_seconds"]
            computing = profiled.draw(0).jobs[0].computing_seconds() / seconds
            print(f"  {name}: {seconds / np.median(real) - 1:+.1%}, {computing:.0%} computing")


if __name__ == "__main__":
    run_commands(measure, fit, judge, balanced)

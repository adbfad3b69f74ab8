"""Fits a Machine to this machine, from a few trees on samples of a job's data."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dc_gym.backend import Floats
from dc_gym.linux.syscalls import usable_cores
from dc_gym.workloads.boosting.machine import (
    USUAL_SERIAL_SHARE,
    Cost,
    Machine,
    default_machine,
    load_work,
    thread_count,
    tree_work,
)
from dc_gym.workloads.boosting.profiles import full_histograms, mean_bins
from dc_gym.workloads.boosting.settings import Boosting
from dc_gym.workloads.boosting.timing import Timer, Timing, sample

# Rows take most of the time on the large sample, which outgrows the cache, and bins on the last.
_LARGE_CELLS, _LARGE_ROWS, _SAMPLE_SHARES = 30_000_000, (10_000, 1_000_000), (1, 1 / 6, 1 / 40)
_TREES, _LEAST_ROUNDS = 8, 3
_PULL = 0.1  # towards the default's proportions, which decide what the samples leave open
_LEAST_BUSY_SHARE = 0.75  # of the threads' cores. Below it, other programs had them
_STOPPED_EARLY = 0.8  # of the histograms that trees would have if they grew freely


def fit_machine(job: Boosting, runs: int) -> Machine:
    return machine_of(job, time_samples(job, runs), usable_cores())


def time_samples(job: Boosting, runs: int) -> list[list[Timing]]:
    rounds = max(_TREES // job.trees_per_round(), _LEAST_ROUNDS)
    cells = _LARGE_CELLS * _TREES / (rounds * job.trees_per_round())  # many classes, fewer rows
    large = np.clip(cells / job.data.feature_count(), *_LARGE_ROWS)
    timers = [Timer(job, sample(job, round(large * share))) for share in _SAMPLE_SHARES]
    cores = usable_cores()
    threads = min(asked, cores) if (asked := thread_count(job.training(), cores)) > 1 else cores
    # Thread counts take turns, so that a drift in the machine's speed falls on both.
    return [[timer.time(n, rounds) for timer in timers] for n in sorted({1, threads}) * runs]


def machine_of(job: Boosting, runs: Sequence[Sequence[Timing]], cores: int) -> Machine:
    """Each run timed the samples, from the largest down. The first had one thread."""
    first, default = runs[0][0], default_machine(job.kind)
    alone = job.training()._replace(shard_rows=[first.rows])

    def costs_ns(timings: Sequence[Timing]) -> Floats:
        usual = np.array([cost.seconds(timings[0].threads) for cost in (default.cell, default.bin)])
        work = [tree_work(alone, t.rows, t.bins, sum(t.histograms)) for t in timings]
        shares = np.array(work) * usual / [[timing.tree_seconds] for timing in timings]
        pull = _PULL * shares.sum(axis=1).mean() * np.array([1, -1])
        factors = np.linalg.lstsq(np.vstack([shares, pull]), np.r_[np.ones(len(timings)), 0])[0]
        return np.array(1e9 * usual * factors.clip(min=0.01))

    undisturbed: dict[int, list[Sequence[Timing]]] = defaultdict(list)
    for run in runs:
        if (threads := run[0].threads) == 1 or run[0].busy_cores > _LEAST_BUSY_SHARE * threads:
            undisturbed[threads].append(run)
    threads = max(undisturbed)
    single, parallel = (costs_ns(_quickest(undisturbed[count])) for count in (1, threads))
    serial = np.full(2, USUAL_SERIAL_SHARE)
    if threads > 1:  # Amdahl's law, solved for the serial share
        serial = np.clip((threads * parallel / single - 1) / (threads - 1), 0, 1)
    cell, bin_ = (
        Cost(ns=rounded(ns), serial=rounded(share))
        for ns, share in zip(single, serial, strict=True)
    )
    load_ns = max(1e9 * first.setup_seconds / load_work(alone, first.rows), 1)
    full = full_histograms(alone)
    seen = [*first.histograms, *[0] * len(full)][: len(full)]
    return Machine(
        cell=cell,
        bin=bin_,
        load=Cost(ns=rounded(load_ns)),
        cores=cores,
        rows=first.rows,
        threads=threads,
        bin_share=rounded(first.bins / mean_bins(alone)),
        histograms=tuple(map(rounded, seen)) if sum(seen) < _STOPPED_EARLY * sum(full) else (),
        measured_on=job.description(of_any_size=True),
    )


def _quickest(runs: Sequence[Sequence[Timing]]) -> list[Timing]:
    """Of each sample, since other programs only add time."""
    return [min(own, key=lambda timing: timing.tree_seconds) for own in zip(*runs, strict=True)]


def rounded(number: float) -> float:
    return float(f"{number:.4g}")

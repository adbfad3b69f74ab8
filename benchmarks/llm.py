"""LLM jobs: the flow engine against packets, iteration times against public ones, and speed.

llm_iterations.csv has measured iterations of 2,048-token sequences. Those marked `megatron` are
table 5 of Korthikanti et al. (2022), as Calculon validates with. Those marked `mpt` are all the
fully sharded 16-bit runs on several servers on the benchmarking page of mosaicml/llm-foundry.
"""

import csv
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau

import dc_gym
from benchmarks.common import Names, log_job_seconds, run_commands, spread
from dc_gym.runs.episode import last_info, uncapped_steps
from dc_gym.simulator.backend import FlowBackend, SimBackend
from dc_gym.simulator.compiler import load_core
from dc_gym.workloads.llm.transformers import GPUS

BASELINES = "tcp", "spray", "crux", "cassini", "mltcp_shares"
FIRST_SEED = 500
_SMALL = {"layers": 4, "hidden": 1024, "heads": 8, "vocabulary": 8000}
_SHAPES = [  # of eight GPUs
    {"data": 8},
    {"data": 8, "fsdp": True},
    {"tensor": 4, "data": 2, "batch": 8},
    {"tensor": 2, "pipeline": 2, "data": 2, "batch": 8},
    {"data": 8, "expert": 8, "model": _SMALL | {"experts": 8, "experts_per_token": 2}},
]


def contended_case(seed, control):
    """Four small jobs on scattered servers, under spines that are oversubscribed 2 or 4 to 1."""
    rng = np.random.default_rng(seed)
    job = {"kind": "llm", "model": _SMALL, "sequence": 2048, "gpu": "a100", "rounds": 3}
    fabric = {"kind": "rails", "servers": 8, "gpus": 4, "servers_per_leaf": 4}
    return {
        "transport": "roce",
        "congestion_control": control,
        "mtu": 4096,
        "topology": fabric
        | {"spines": rng.choice([1, 2, 2]), "rate": f"{rng.choice([100, 200])}Gbit"},
        "step": "500us",
        "time_limit": "5s",
        "placement": "random",
        "jobs": [job | _SHAPES[shape] for shape in rng.integers(len(_SHAPES), size=4)],
    }


def both_engines(control, seed):
    """The logarithm of the score, by engine and baseline."""
    scores = []
    for backend in ("flow", "sim"):
        env = dc_gym.DataCenterEnv(contended_case(seed, control), backend, lambda *_: [0])
        scores.append([log_job_seconds(env, agent, seed).mean() for agent in BASELINES])
    return scores


def agreement(controls: Names = None, cases: int = 20, cores: int = 2):
    """The flow engine's miss of the packet simulator's score, and how both rank the baselines."""
    for control in controls or ("none", "hpcc", "dcqcn"):
        with ProcessPoolExecutor(cores) as pool:
            seeds = range(FIRST_SEED, FIRST_SEED + cases)
            scores = np.array(list(pool.map(partial(both_engines, control), seeds)))
        misses = np.expm1(scores[:, 0] - scores[:, 1])
        speed_ups = np.exp((scores[..., :1] - scores).mean(axis=0))
        print(f"{control}: Kendall's tau of the rankings {kendalltau(*speed_ups).statistic:.2f}")
        for agent, own, (flow, packets) in zip(BASELINES, misses.T, speed_ups.T, strict=True):
            sizes = f"median {np.median(abs(own)):.1%}, worst {own[abs(own).argmax()]:+.1%}"
            print(f"  {agent}: {sizes}; speed-up {flow:.3f} for {packets:.3f}", flush=True)


def play(document, backend):
    backend.reset(dc_gym.load_scenario(document).draw(0), 0)
    return backend.run_on()


def iteration(row, efficiency, faster=1):
    """Its time, and the part that the network exposes. Cards are 200 or 400 Gbit/s by the GPU."""
    sizes = {
        key: int(value) for key, value in row.items() if value.isdecimal() and key != "seconds"
    }
    model = {key: sizes.pop(key) for key in ("layers", "hidden", "heads")}
    job = {"kind": "llm", "model": model, "sequence": 2048, "rounds": 1, "efficiency": efficiency}
    job |= {
        "gpu": row["gpu"],
        "recompute": row["recompute"],
        "fsdp": row["source"] == "mpt",
    } | sizes
    card, inner = {"a100": (200, 2400), "h100": (400, 3600)}[row["gpu"]]
    fabric = {"kind": "rails", "servers": sizes["tensor"] * sizes["pipeline"] * sizes["data"] // 8}
    fabric |= {"rate": f"{faster * card}Gbit", "inner_rate": f"{inner}Gbit"}
    document = {"transport": "roce", "mtu": 4096, "step": "1s", "time_limit": "1000s"}
    results = play(document | {"topology": fabric, "jobs": [job]}, FlowBackend()).jobs[0].results
    return results["iteration_seconds"], results["exposed_seconds"]


def public():
    """Fits each GPU's efficiency to every third of its rows, and tests it on the others."""
    rows = list(csv.DictReader(Path(__file__).with_name("llm_iterations.csv").read_text().split()))
    all_misses = []
    for gpu, (*_, efficiency) in GPUS.items():
        own = [row for row in rows if row["gpu"] == gpu]
        for _ in range(3):
            ratios = [iteration(row, efficiency)[0] / float(row["seconds"]) for row in own[::3]]
            efficiency = round(efficiency * float(np.median(ratios)), 3)
        print(f"{gpu}: efficiency {efficiency}, from {len(own[::3])} rows")
        for source in dict.fromkeys(row["source"] for row in own):
            tested = [row for n, row in enumerate(own) if n % 3 and row["source"] == source]
            ours = np.array([iteration(row, efficiency)[0] for row in tested])
            misses = abs(ours / [float(row["seconds"]) for row in tested] - 1)
            gains = 1 - np.array([iteration(row, efficiency, 10)[0] for row in tested]) / ours
            print(f"  {source}: off by {spread(100 * misses, '%', 1)}")
            print(f"    cards ten times as fast would save {spread(100 * gains, '%', 1)}")
            all_misses += (100 * misses).tolist()
    print(f"all rows tested: off by {spread(all_misses, '%', 1)}")


def four_jobs(scale, rounds):
    job = {"kind": "llm", "model": "llama2_7b", "tensor": 8, "pipeline": 4, "rounds": rounds}
    fabric = {"kind": "rails", "servers": 128 * scale, "servers_per_leaf": 16, "spines": 8}
    jobs = [job | {"data": 8 * scale, "batch": 64 * scale}] * 4
    return {"transport": "roce", "topology": fabric, "jobs": jobs}


def cost(document):
    """The CPU time from loading to the last job's end, and the process's most megabytes."""
    load_core()
    start = time.process_time()
    assert all(job.status == "finished" for job in play(document, FlowBackend()).jobs)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def packet_seconds(document, most_seconds=20):
    """Scaled up from the share of the bytes that it sends in that much CPU time."""
    scenario, backend = dc_gym.load_scenario(document).draw(0), SimBackend()
    backend.reset(scenario, 0)
    uncapped, start = dc_gym.Controls(scenario.topology.host_rates_bps), time.process_time()
    while (seconds := time.process_time() - start) < most_seconds:
        now = backend.advance(uncapped, 1e-4)
    return seconds / np.mean([job.progress for job in now.jobs])


def speed(trials: int = 3):
    """Four jobs of ten iterations on 1,024 and 10,240 GPUs, and the env with eight on 256."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        costs = np.array(list(pool.map(cost, [four_jobs(1, 10), four_jobs(10, 10)] * trials)))
    small, large = costs[::2], costs[1::2]
    print(f"1,024 GPUs: {spread(small[:, 0], ' s')}, {small[:, 1].max():.0f} MB")
    print(f"10,240 GPUs: {spread(large[:, 0] / small[:, 0], 'x', 1)}, {large[:, 1].max():.0f} MB")
    print(f"packets: {spread(packet_seconds(four_jobs(1, 10)) / small[:, 0], 'x', 0)}")
    for observation in ("default", "per_host"):
        env, paces = dc_gym.DataCenterEnv("tasks/llm_eight_jobs-v1", "flow", observation), []
        for seed in range(1 + trials):
            start = time.process_time()
            paces.append(
                last_info(uncapped_steps(env, seed))["seconds"] / (time.process_time() - start)
            )
        print(f"env with the observation {observation}: {spread(paces[1:], 'x', 1)} real time")


if __name__ == "__main__":
    run_commands(agreement, public, speed)

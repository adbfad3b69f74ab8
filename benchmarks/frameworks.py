"""What a cap does to the real frameworks: `python -m benchmarks.frameworks [EXAMPLE...]`.

Each starts once, and the cap on all its hosts is lowered after each third of its rounds.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import dc_gym
from benchmarks.common import spread

ROOT = Path(__file__).parents[1]
CAPS_BPS = (np.inf, 10e6, 5e6)
ROUNDS_A_CAP = 6
ROUNDS_FLAGS = {"torchrun": "--steps", "dask_lightgbm": "--rounds", "spark_xgboost": "--rounds"}


def example(name: str, rounds: int, *flags: object, **overrides: Any) -> Any:
    path = ROOT / "examples" / f"{name}.yaml"
    program, *words = dc_gym.load_scenario(path).draw(0).jobs[0].command
    if name == "spark_xgboost":
        program = str(ROOT / ".venv-spark" / "bin" / "python")
    command = [program, *words, ROUNDS_FLAGS[name], rounds, *flags]
    return dc_gym.load_scenario(path, {"jobs.0.command": command} | overrides)


def main(name: str) -> None:
    rounds = ROUNDS_A_CAP * len(CAPS_BPS)
    with dc_gym.DataCenterEnv(example(name, rounds, time_limit="120s")) as env:
        counters, sent_bytes = env.reset(seed=0)[1]["counters"], {}  # by the rounds done
        while not counters.jobs[0].ended:
            done = round(counters.jobs[0].progress * rounds)
            sent_bytes.setdefault(done, counters.host_sent_bytes)
            cap_bps = CAPS_BPS[min(done, rounds - 1) // ROUNDS_A_CAP]
            caps = np.minimum(cap_bps / env.scenario.topology.host_rates_bps, 1)
            *_, info = env.step(caps.astype(np.float32))
            counters = info["counters"]
    job = info["jobs"][0]
    print(f"{name}: {job['status']} {job['error'] or ''}")
    for index, cap_bps in enumerate(CAPS_BPS):
        # A cap's first round is left out, since the cap came a step into it.
        first, last = index * ROUNDS_A_CAP + 1, (index + 1) * ROUNDS_A_CAP
        round_bytes = (sent_bytes[last] - sent_bytes[first]).max() / (last - first)
        took = spread(job["round_seconds"][first:last], " s")
        print(
            f"  at {cap_bps / 1e6:g} Mbit/s a round takes {took};"
            f" the busiest host's {round_bytes / 1e6:.2f} MB need {8 * round_bytes / cap_bps:.2f} s"
        )


if __name__ == "__main__":
    for example_name in sys.argv[1:] or ROUNDS_FLAGS:
        main(example_name)

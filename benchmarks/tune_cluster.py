"""Tune the rules for the suite `cluster` on the simulator, each with the same budget.

    python -m benchmarks.tune_cluster [--longer] [AGENT ...]

A rule's candidates are its defaults and random settings. Each round plays those that are left on
more episodes, and keeps the best. The suite itself uses other seeds.

--longer is for the rules that a learned policy is compared with. It plays four times as much, on
the streams alone, and half of its candidates lie near the defaults.
"""

import itertools
import sys
from functools import cache

import numpy as np
from scipy.stats import qmc

import dc_gym
from dc_gym.host.agent_file import open_agent
from dc_gym.runs.episode import last_info, steps_of

STREAMS = [
    f"tasks/stream_{fabric}_{load}-v1"
    for load, fabric in itertools.product((90, 130, 50), ("dumbbell", "leaf_spine"))
]
TASKS = [*STREAMS[:3], "tasks/periodic-v1", *STREAMS[3:]]
FIRST_SEED = 100
ROUNDS = (16, 3), (5, 7), (2, 14)  # candidates, and the episodes that each has played by its end
LONGER_ROUNDS = (24, 6), (8, 18), (3, 48)

THRESHOLDS = {"first_threshold_steps": (2, 40), "threshold_factor": (1.7, 6)}
CLASS_AND_CAP = THRESHOLDS | {
    "first_threshold_steps": (6, 50),
    "received_weight": (0.1, 2),
    "loss_share": (0.05, 0.5),
    "decrease": (0.15, 0.7),
    "least_cap": (0.08, 0.25),
    "growth": (1.003, 1.06),
}
RANGES = {  # searched on a log scale
    "pias": THRESHOLDS | {"idle_steps": (3, 20)},
    "swift": {
        "target_frames": (5, 60),
        "increase": (0.02, 0.4),
        "beta": (0.2, 1),
        "most_decrease": (0.1, 0.6),
        "full_cap_use": (0.3, 0.95),
    },
    "least_sent": CLASS_AND_CAP,
    "mltcp": {"intercept": (0.05, 0.74), "slope": (0.25, 3)},
    "pfabric": THRESHOLDS,
    "least_left": CLASS_AND_CAP | {"whole_weight": (0.03, 0.6)},
    "fair_share": {"headroom": (0.005, 0.3)},
    "aimd": {"queue_threshold": (0.3, 1), "decrease": (0.6, 0.98), "increase": (0.005, 0.2)},
    "least_remaining": {
        "booking": (1, 2),
        "incast_booking": (0.7, 1.2),
        "lending": (0.02, 1),
        "caution": (0.1, 5),
    },
    "aalo": {"first_threshold_steps": (5, 100), "threshold_factor": (2, 10)},
    "sincronia": {"weight_power": (0.1, 2), "least_use": (0.02, 0.6)},
    "shortest_first": {
        "age_power": (0.1, 2),
        "least_use": (0.02, 0.6),
        "incast_below_share": (0.14, 0.35),
        "incast_booking": (0.8, 1.5),
        "booking": (1.2, 6),
    },
}


@cache
def env_for(task):
    return dc_gym.DataCenterEnv(task, "sim", observation=lambda before, after: [0])


@cache
def log_score(agent, task, episode):
    env = env_for(task)
    steps = steps_of(env, dc_gym.load_agent(agent, env), FIRST_SEED + episode)
    return np.log(last_info(steps)["score_seconds"])


def speed_up(agent, tasks, episodes):
    plays = zip(itertools.cycle(tasks), range(episodes))
    return np.exp(np.mean([log_score("tcp", *play) - log_score(agent, *play) for play in plays]))


def anywhere(name, count):
    low, high = np.log(list(RANGES[name].values())).T
    return np.exp(low + (high - low) * qmc.LatinHypercube(len(low), seed=0).random(count))


def near_the_defaults(name, count):
    rule = open_agent(name).make()
    low, high = np.log(list(RANGES[name].values())).T
    noise = np.random.default_rng(0).normal(0, (high - low) / 5, (count, len(low)))
    return [getattr(rule, key) for key in RANGES[name]] * np.exp(noise)


def with_settings(name, values):
    settings = {
        key: round(value) if key == "idle_steps" else float(f"{value:.3g}")
        for key, value in zip(RANGES[name], values, strict=True)
    }
    pairs = ",".join(f"{key}={value}" for key, value in settings.items())
    return f"{name}:{pairs.removeprefix('headroom=')}"


def tune(name, is_longer):
    rounds, tasks = (LONGER_ROUNDS, STREAMS) if is_longer else (ROUNDS, TASKS)
    count = rounds[0][0] - 1
    near = near_the_defaults(name, count // 2) if is_longer else []
    agents = [name, *(with_settings(name, v) for v in (*near, *anywhere(name, count - len(near))))]
    for count, episodes in rounds:
        agents = sorted(agents[:count], key=lambda agent: -speed_up(agent, tasks, episodes))
    for agent in dict.fromkeys([*agents, name]):
        print(f"{speed_up(agent, tasks, episodes):.3f}× simulated: {agent}", flush=True)


if __name__ == "__main__":
    for name in [word for word in sys.argv[1:] if word != "--longer"] or RANGES:
        tune(name, "--longer" in sys.argv)

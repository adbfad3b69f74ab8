"""Sampling and learning together, against the same RLlib set-up on an env that costs nothing.

python -m benchmarks.train_speed
"""

import time

import gymnasium
import numpy as np
import torch

import dc_gym
from benchmarks.common import spread

TRIALS, ITERATIONS = 4, 2
EPISODE_STEPS, SENDING_HOSTS = 300, 10  # about the means of the benchmark tasks


class FreeEnv(gymnasium.Env):
    """The real env's spaces, with one fixed observation."""

    def __init__(self, config):
        hosts, fields = config["most_hosts"], config["space"].shape[0]
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (hosts, 1 + fields))
        self.action_space = gymnasium.spaces.Box(-1, 1, (hosts,))
        self.table = np.random.default_rng(0).random((hosts, 1 + fields), np.float32)
        self.table[:, 0] = np.arange(hosts) < SENDING_HOSTS

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.table, {}

    def step(self, action):
        self.steps += 1
        return self.table, 0.0, self.steps >= EPISODE_STEPS, False, {}


def build(action_repeat, env=None):
    from dc_gym.training.configure import configure  # after Ray has been kept to loopback
    from dc_gym.training.episodes import checked_space
    from dc_gym.training.recipe import load_recipe

    recipe = load_recipe("ppo_scratch", {"action_repeat": action_repeat})
    config = configure(recipe, *checked_space(recipe))
    config.env_runners(num_env_runners=2, num_cpus_per_env_runner=0)  # they take turns
    algorithm = (config.environment(env) if env else config).build_algo()
    algorithm.train()  # warms up
    return algorithm


def decisions_per_second(algorithm):
    began = time.perf_counter()
    steps = sum(
        algorithm.train()["env_runners"]["num_env_steps_sampled"] for _ in range(ITERATIONS)
    )
    return steps / (time.perf_counter() - began)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with dc_gym.local_ray():
        set_ups = {
            "free env": build(1, FreeEnv),
            "action_repeat 1": build(1),
            "action_repeat 4": build(4),
        }
        rates = np.array([list(map(decisions_per_second, set_ups.values())) for _ in range(TRIALS)])
    for name, own in zip(set_ups, rates.T, strict=True):
        share = spread(100 * own / rates[:, 0], "%", 0)
        print(f"{name}: {spread(own, ' decisions/s', 0)}; of the free env's {share}")

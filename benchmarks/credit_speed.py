"""The recipe `ppo_host` against RLlib's own PPO on an env that costs nothing.

    python -m benchmarks.credit_speed

The free env has the spaces of the largest made-up cluster, and as many busy hosts as a usual one.
Its PPO has the same actor, and takes as many steps a sample and passes over them.
"""

import time

import numpy as np
import torch

import dc_gym
from benchmarks.common import spread
from benchmarks.train_speed import FreeEnv

TRIALS, ITERATIONS = 3, 2


class FreePairsEnv(FreeEnv):
    def __init__(self, config):
        super().__init__(config)
        self.action_space = type(self.action_space)(-1, 1, (2 * config["most_hosts"],))


def steps_per_second(overrides, env=None):
    """One set-up at a time, since CreditPPO's env runners play on between iterations."""
    from dc_gym.training.configure import configure  # after Ray has been kept to loopback
    from dc_gym.training.episodes import checked_space
    from dc_gym.training.recipe import load_recipe

    recipe = load_recipe("ppo_host", overrides)
    config = configure(recipe, *checked_space(recipe))
    algorithm, rates = (config.environment(env) if env else config).build_algo(), []
    algorithm.train()  # warms up
    for _ in range(TRIALS):
        began, results = time.perf_counter(), (algorithm.train() for _ in range(ITERATIONS))
        steps = sum(result["env_runners"]["num_env_steps_sampled"] for result in results)
        rates.append(steps / (time.perf_counter() - began))
    algorithm.stop()
    return np.array(rates)


if __name__ == "__main__":
    torch.set_num_threads(1)
    plain = {
        "num_env_runners": 2,
        "num_envs_per_env_runner": 96,
        "train_batch_size_per_learner": 20_000,
        "minibatch_size": 2048,
        "num_epochs": 2,
    }
    with dc_gym.local_ray():
        ours = steps_per_second({})
        free = steps_per_second({"algorithm": "PPO", "config": plain}, FreePairsEnv)
    print(f"ppo_host: {spread(ours, ' steps/s', 0)}; free env: {spread(free, ' steps/s', 0)}")
    print(f"ratio of the medians: {np.median(ours) / np.median(free):.2f}")

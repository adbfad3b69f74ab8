"""Train LightGBM across an emulated datacenter twice: on TCP alone, then with a learned policy."""

from collections.abc import Iterator
from typing import Any

import dc_gym
from dc_gym.cli.comparison import compare_with_tcp
from dc_gym.cli.console import exit_statuses


def play(env: dc_gym.DataCenterEnv, agent: dc_gym.Agent, seed: int) -> Iterator[dict[str, Any]]:
    """One episode, step by step. In a script of your own, begin with:

    env = gymnasium.make("dc_gym/DataCenter-v0", scenario="default", action="cap_priority")
    agent = dc_gym.load_agent("ppo_hinted", env)
    """
    agent.reset(seed)
    observation, info = env.reset(seed=seed)  # builds the network; the workers wait at a gate
    terminated = truncated = False
    while not (terminated or truncated):  # until the jobs end, or the time limit comes
        action = agent.act(observation, info)  # for each host, a cap and an urgency
        observation, _reward, terminated, truncated, info = env.step(action)  # 20 ms of traffic
        yield info  # the jobs' progress, the raw counters and, at the end, the score


if __name__ == "__main__":
    with exit_statuses():
        compare_with_tcp(play, description=__doc__)

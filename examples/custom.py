"""A reward and an algorithm of your own.

dc-gym train ppo_scratch --reward custom.py:few_drops --algorithm custom.py:Curious
"""

from ray.rllib.algorithms.ppo import PPOConfig

from dc_gym import Counters


def few_drops(before: Counters, after: Counters) -> float:
    """Every second costs 1, and so do 1,000 dropped packets."""
    drops = (after.port_drops - before.port_drops).sum()
    return float(before.seconds - after.seconds - drops / 1000)


class Curious(PPOConfig):
    """PPO that is paid to keep exploring. Any subclass of AlgorithmConfig can stand here."""

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class)  # type: ignore[no-untyped-call]
        self.entropy_coeff = 0.01

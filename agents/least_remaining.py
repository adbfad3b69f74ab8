"""On every port the job with least left goes first, and the others get what it leaves unused."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dc_gym


@dataclass
class LeastRemaining:
    """It sees what a trained policy sees, in the `per_host` observation.

    The defaults are the best that benchmarks/tune_baselines.py found.
    """

    lead_overbooking: float = 1.2  # the hosts of a job seldom all send at once
    overbooking: float = 1.0  # likewise, for a job that waits for another
    most_incast_booking: float = 0.95  # but the senders of an incast do
    memory: float = 0.5  # of the spare share, from one step to the next
    incast_below_share: float = 0.2  # a job whose hosts get less than this is taken for one

    def reset(self, seed: int) -> None:
        self.previous: dc_gym.Counters | None = None
        self.spare: Any = 1.0

    def act(self, observation: Any, info: dict[str, Any]) -> NDArray[np.float32]:
        counters = info["counters"]
        hosts = dc_gym.host_fields(self.previous or counters, counters)
        self.previous = counters
        spare = hosts["spare_share"] / np.maximum(hosts["job_share"], 1e-9)
        self.spare = np.minimum(spare, self.memory * self.spare + (1 - self.memory) * spare)
        booking = np.where(hosts["demand_ahead"] > 0, self.overbooking, self.lead_overbooking)
        booking[hosts["job_share"] < self.incast_below_share] = self.most_incast_booking
        caps = np.where(hosts["sending"], hosts["job_share"] * self.spare * booking, 1)
        return caps.clip(0, 1).astype(np.float32)


def make_agent(env: Any) -> LeastRemaining:
    agent = LeastRemaining()
    agent.reset(seed=0)
    return agent

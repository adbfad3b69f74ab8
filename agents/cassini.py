"""CASSINI (Rajasekaran et al., NSDI 2024): shift jobs in time, so that their bursts take turns.

The paper rotates profiled iterations on a circle, and a job then starts its next iteration late.
Here a job's profile is its hosts' last iteration. As it begins the next, it tries each delay
against the jobs that share a link with it. An agent cannot stop a job, so it caps it instead.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TIER = "cluster"


@dataclass
class Cassini:
    env: Any
    horizon: int = 3  # iterations over which a delay has to pay
    cost: float = 1.0  # of a step's delay, in steps of overlap

    def reset(self, seed: int) -> None:
        self._sent_bytes: Any = 0
        self._round: dict[int, int] = defaultdict(int)
        self._current: dict[int, list[float]] = defaultdict(list)  # use of its cards in each step
        self._profile: dict[int, NDArray[np.float64]] = {}
        self._held: dict[int, int] = defaultdict(int)  # steps still to go

    def act(self, observation: Any, info: dict[str, Any]) -> NDArray[np.float64]:
        now, scenario = info["counters"], info["counters"].scenario
        rates_bps, caps = scenario.topology.host_rates_bps, np.ones(len(now.host_cap_bps))
        use = 8 * (now.host_sent_bytes - self._sent_bytes) / rates_bps / scenario.step_seconds
        self._sent_bytes = now.host_sent_bytes
        for job in now.active_jobs:
            hosts = scenario.job_host_indices[job]
            if self._held[job]:
                self._held[job] -= now.host_backlog_bytes[hosts].any()  # only waiting delays it
            else:
                self._current[job].append(use[hosts].mean())
            done = int(now.jobs[job].progress * (scenario.jobs[job].total_rounds or 0) + 1e-6)
            if done > self._round[job] and self._current[job]:
                profile = np.array(self._current.pop(job))
                self._round[job], self._profile[job] = done, profile / (profile.max() or 1)
                self._held[job] = self._best_delay(now, job)
            caps[hosts] = 0 if self._held[job] else caps[hosts]
        return caps

    def _best_delay(self, now: Any, job: int) -> int:
        crosses = now.scenario.traffic.on(now.routes).link_use[:, : len(now.port_drops)] > 0
        own = self._profile[job]
        steps = np.arange((self.horizon + 1) * len(own))
        others, ours = np.zeros(len(steps)), np.tile(own, self.horizon)
        for other in self._profile.keys() & set(now.active_jobs) - {job}:
            profile, at = self._profile[other], len(self._current[other]) - self._held[other]
            others += profile[(at + steps) % len(profile)] * (crosses[other] & crosses[job]).any()

        def lost_steps(delay: int) -> float:
            return float(others[delay : delay + len(ours)] @ ours + self.cost * delay)

        return min(range(len(own)), key=lost_steps)


make_agent = Cassini

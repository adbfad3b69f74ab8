"""Crux (Cao et al., SIGCOMM 2024): paths and then priorities, in the order of GPU intensity.

A job's intensity is its computing over the time for which it needs its busiest link. The most
intense job chooses the least loaded paths first. A job's class is one below the lowest of the jobs
ahead that it meets. The paper also corrects intensities for overlap, which is left out here.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dc_gym.host import urgency_of

TIER = "cluster"
ACTION = "cap_priority_path"


@dataclass
class Crux:
    env: Any
    paths: bool = True
    priorities: bool = True

    def reset(self, seed: int) -> None:
        self._jobs: tuple[int, ...] | None = None

    def act(self, observation: Any, info: dict[str, Any]) -> NDArray[np.float64]:
        counters = info["counters"]
        if counters.active_jobs != self._jobs:
            self._jobs = counters.active_jobs
            self._action = self._schedule(counters.scenario, counters.active_jobs)
        return self._action

    def _schedule(self, scenario: Any, jobs: tuple[int, ...]) -> NDArray[np.float64]:
        topology = scenario.topology
        action = np.tile([1.0, 1.0, 0.0], (len(topology.hosts), 1))
        load, next_class = np.zeros((2, len(topology.ports)))
        for job in sorted(jobs, key=lambda job: -_intensity(scenario, job)):
            before, peers = load.copy(), scenario.job_peers[job]
            most = max(max(amounts.values()) for amounts in peers.values())
            for sender, amounts in peers.items():
                ways = [
                    (topology.paths(sender, peer), part / most) for peer, part in amounts.items()
                ]
                action[topology.host_index[sender], 2] = _take_least_loaded(ways, load) * self.paths
            own = min(next_class[load > before].max(), 3) * self.priorities
            next_class[load > before] = own + 1
            action[scenario.job_host_indices[job], 1] = urgency_of(own)
        return action


def _intensity(scenario: Any, job: int) -> float:
    gpu_seconds = scenario.jobs[job].computing_seconds() * len(scenario.job_host_indices[job])
    link_seconds = scenario.job_expected_bytes[job] * scenario.traffic.seconds_per_byte[job]
    return float(gpu_seconds / (link_seconds or np.inf))


def _take_least_loaded(ways: list[tuple[list[list[int]], float]], load: Any) -> float:
    """`ways` has the paths to each of one host's peers, with the amount that it sends there."""
    count = max(len(paths) for paths, _ in ways)

    def chosen(number: int) -> list[tuple[list[int], float]]:
        return [(paths[number * len(paths) // count], amount) for paths, amount in ways]

    best = min(range(count), key=lambda n: sum(a * load[ports].sum() for ports, a in chosen(n)))
    for ports, amount in chosen(best):
        load[ports] += amount
    return (best + 0.5) / count


make_agent = Crux

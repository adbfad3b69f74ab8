"""What observations and rewards need of a scenario, as arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from dc_gym.backend import Floats
from dc_gym.scenario.scenario import Scenario

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


class Paths(NamedTuple):
    """An entry for each port that a job's data may cross from a host, sorted by host."""

    ports: Indices
    jobs: Indices
    hosts: Indices


@dataclass(frozen=True, eq=False)
class Layout:
    """What stays the same throughout an episode.

    Single values are repeated for each host or job: NumPy is quickest on equal shapes.
    """

    scenario: Scenario
    downlinks: Indices
    port_rates_bps: Floats
    port_buffers_bytes: Floats
    host_cap_floor: Floats
    host_rates_bps: Floats
    host_step_seconds: Floats
    host_second_bytes: Floats  # what its link carries in a second
    host_step_bytes: Floats  # and in a step
    job_step_seconds: Floats
    job_start_seconds: Floats
    job_allowed_seconds: Floats
    job_expected_bytes: Floats
    job_weights: Floats  # in the score: they sum to 1, or are all 0
    job_reports: Flags  # its progress, to the hosts that it runs on
    job_total_rounds: Indices  # 0 if that progress does not count rounds
    job_members: Flags  # hosts × jobs

    @cached_property
    def is_scored(self) -> bool:
        return bool(self.job_weights.any())

    @cached_property
    def paths(self) -> Paths:
        return _paths(self.scenario)

    def __deepcopy__(self, memo: object) -> "Layout":
        return self  # it never changes

    def activity(self, active: Flags) -> "Activity":
        """Remembers the latest, since jobs seldom start or end."""
        if (activity := self._latest_activity.get(key := active.tobytes())) is None:
            self._latest_activity.clear()
            activity = self._latest_activity[key] = Activity(self, active)
        return activity

    @cached_property
    def _latest_activity(self) -> dict[bytes, "Activity"]:
        return {}


class Activity:
    """Which jobs and ports matter to each host while some jobs are active."""

    def __init__(self, layout: Layout, active: Flags) -> None:
        self._jobs = np.flatnonzero(active) if active.any() else np.zeros(1, np.intp)
        members = layout.job_members[:, self._jobs] & active[self._jobs]
        job_counts = members.sum(axis=-1)
        self.has_job: Floats = np.minimum(job_counts, 1.0)
        self._only_job = self._jobs[members.argmax(axis=-1)]
        self._absence = np.where(members, 0, np.inf) if job_counts.max() > 1 else None
        in_use = active.take(layout.paths.jobs)
        self._ports, hosts = layout.paths.ports[in_use], layout.paths.hosts[in_use]
        self._starts = np.flatnonzero(np.diff(hosts, prepend=-1))
        self._senders = hosts[self._starts]

    def job_with_least(self, of_jobs: Floats) -> Indices:
        """For each host, one of its active jobs. Meaningless for a host that has none."""
        chosen: Indices = self._only_job
        if self._absence is not None:
            values = of_jobs.take(self._jobs) + self._absence
            chosen = self._jobs.take(values.argmin(axis=-1))
        return chosen

    def most_on_paths(self, of_ports: Floats) -> Floats:
        """For each host, the largest value among the ports that it sends through, or else 0."""
        most = np.zeros(self.has_job.shape)
        most.put(self._senders, np.maximum.reduceat(of_ports.take(self._ports), self._starts))
        return most


_layouts: WeakValueDictionary[int, Layout] = WeakValueDictionary()


def layout_of(scenario: Scenario) -> Layout:
    if (layout := _layouts.get(id(scenario))) is not None:
        return layout
    topology, jobs = scenario.topology, scenario.jobs
    starts_seconds = np.array([job.start_seconds for job in jobs], dtype=float)
    scored = np.array([job.scored for job in jobs])
    members = np.zeros((len(topology.hosts), len(jobs)), bool)
    for index, hosts in enumerate(scenario.job_host_indices):
        members[hosts, index] = True
    layout = _layouts[id(scenario)] = Layout(
        scenario=scenario,  # held, so that its id stays taken
        downlinks=topology.downlink_indices,
        port_rates_bps=topology.port_rates_bps,
        port_buffers_bytes=topology.port_buffers_bytes,
        host_cap_floor=np.full(len(topology.hosts), scenario.cap_floor),
        host_rates_bps=topology.host_rates_bps,
        host_step_seconds=np.full(len(topology.hosts), scenario.step_seconds),
        host_second_bytes=topology.host_rates_bps / 8,
        host_step_bytes=topology.host_rates_bps * (scenario.step_seconds / 8),
        job_step_seconds=np.full(len(jobs), scenario.step_seconds),
        job_start_seconds=starts_seconds,
        job_allowed_seconds=scenario.time_limit_seconds - starts_seconds,
        job_expected_bytes=np.array(scenario.job_expected_bytes, dtype=float),
        job_weights=scored / max(scored.sum(), 1),
        job_reports=np.array([job.reports_progress for job in jobs]),
        job_total_rounds=np.array([job.total_rounds or 0 for job in jobs], np.intp),
        job_members=members,
    )
    return layout


def _paths(scenario: Scenario) -> Paths:
    topology = scenario.topology
    peers = {
        (topology.host_index[sender], job): [peer for peer, amount in amounts.items() if amount]
        for job, of_job in enumerate(scenario.job_peers)
        for sender, amounts in of_job.items()
    }
    senders = sorted(peers)
    ports = [sorted(topology.route_ports(topology.hosts[h], peers[h, j])) for h, j in senders]
    hosts, jobs = np.array(senders, np.intp).reshape(-1, 2).repeat(list(map(len, ports)), axis=0).T
    return Paths(np.fromiter(chain.from_iterable(ports), np.intp), jobs.copy(), hosts.copy())

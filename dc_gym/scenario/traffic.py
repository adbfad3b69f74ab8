"""Where each job's data will go, as far as the scenario and the known routes tell."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dc_gym.scenario.job import Job
from dc_gym.scenario.routes import Pair, Route, Routes
from dc_gym.scenario.topology import Topology

Floats = NDArray[np.float64]
Peers = dict[str, dict[str, float]]  # of one job: how much each sender sends to each receiver

WIRE_BYTES_PER_BYTE = 1.07  # headers and acknowledgements
_ENDLESS_BYTES = 1e12


class _Paths(NamedTuple):
    """One job's part of the tables."""

    routes: list[tuple[Route, ...] | None]  # that it was worked out from, pair by pair
    link_shares: Floats
    peaks_bps: Floats  # at each port, if all its hosts sent there at once
    roles: list[tuple[int, int, int]]
    crossings: list[Floats]  # for each role


class Traffic:
    """Plain tables. Their *links* are the switch ports, then the hosts' own."""

    def __init__(self, topology: Topology, jobs: Sequence[Job], job_peers: Sequence[Peers]) -> None:
        self._topology = topology
        self._peers = job_peers
        self._pairs = [
            [(index, sender, receiver) for sender in peers for receiver in peers[sender]]
            for index, peers in enumerate(job_peers)
        ]
        self._latest: dict[int, _Paths] = {}  # by job; shared with the copies that `on` makes
        self._bursts_bytes = np.minimum([job.burst_bytes() for job in jobs], _ENDLESS_BYTES)
        self.driver_ports = np.zeros((len(jobs), len(topology.ports)), bool)
        for index, job in enumerate(jobs):
            if job.driver_host is not None:
                ports = driver_ports(topology, job, job.worker_hosts(topology))
                self.driver_ports[index, list(ports)] = True
        self.wire_bytes = WIRE_BYTES_PER_BYTE * np.array(
            [job.expected_bytes(topology) * job.scored for job in jobs], dtype=float
        )
        # The share of a job that is done at once, as its progress shows it.
        self.progress_steps = np.array([1 / (job.reported_rounds or np.inf) for job in jobs])
        self.in_rounds = np.array([job.in_rounds for job in jobs])
        self.scored = np.array([job.scored for job in jobs])
        self.start_seconds = np.array([job.start_seconds for job in jobs], dtype=float)
        self._follow(Routes())

    def on(self, known: Routes) -> "Traffic":
        """The same jobs on these routes. Only those whose routes are new are worked out anew."""
        traffic = copy.copy(self)
        traffic._follow(known)
        return traffic

    def _follow(self, known: Routes) -> None:
        topology = self._topology
        rates_bps = np.concatenate((topology.port_rates_bps, topology.host_rates_bps))
        paths = [self._paths(index, known) for index in range(len(self._peers))]
        link_shares = np.array([own.link_shares for own in paths])
        peaks_bps = np.array([own.peaks_bps for own in paths])
        crossings = [rows for own in paths for rows in own.crossings]
        bounds = np.cumsum([0, *map(len, crossings)])
        roles = np.array([role for own in paths for role in own.roles], np.int64).reshape(-1, 3)

        # A role is one host sending for one job: the host, the job, how many peers it sends to,
        # and where its rows of `crossings` begin and end. Sorted by job.
        self.roles = np.column_stack((roles, bounds[:-1], bounds[1:]))
        # A switch port, and the share of the role's data that crosses it: on average, and at most
        # while it sends to one peer.
        self.crossings: Floats = np.ascontiguousarray(
            np.concatenate([np.zeros((0, 3)), *crossings])
        )
        seconds_per_byte = link_shares * (8 / rates_bps)
        # With the network to itself, a job goes at the pace of its busiest link.
        self.seconds_per_byte: Floats = np.maximum(seconds_per_byte.max(axis=1), 1e-15)
        self.link_use: Floats = seconds_per_byte / self.seconds_per_byte[:, None]  # jobs × links
        # The links that each job uses, end to end; and for each job where its ports begin, where
        # its hosts' links begin, and where those end.
        used, link_count = np.flatnonzero(self.link_use), len(rates_bps)
        edges = link_count * np.arange(len(paths))[:, None] + (0, len(topology.ports), link_count)
        self.used_links, self.link_spans = used % link_count, used.searchsorted(edges)
        # The queue that one uncapped burst of all its hosts builds, in buffers of the worst port.
        excess_bps = np.maximum(peaks_bps - topology.port_rates_bps, 0)
        overloads = (excess_bps / topology.port_buffers_bytes).max(axis=1)
        self.bursts: Floats = overloads * self._bursts_bytes / topology.host_rates_bps.mean()

    def _paths(self, index: int, known: Routes) -> _Paths:
        routes = list(map(known.get, self._pairs[index]))
        if (latest := self._latest.get(index)) is not None and latest.routes == routes:
            return latest
        topology, peers, port_count = self._topology, self._peers[index], len(self._topology.ports)
        link_shares, peaks_bps = np.zeros(port_count + len(topology.hosts)), np.zeros(port_count)
        paths, port_shares = (
            _Paths(routes, link_shares, peaks_bps, [], []),
            link_shares[:port_count],
        )
        total = sum(sum(amounts.values()) for amounts in peers.values())
        for sender, shares in peers.items():
            host, weights = topology.host_index[sender], [part / total for part in shares.values()]
            by_peer = [_shares(topology, known, (index, sender, peer)) for peer in shares]
            if len(shares) == 1:  # most are, and this is much quicker
                host_share, crossing, peaks = weights[0], weights[0] * by_peer[0], by_peer[0]
            else:
                host_share, crossing = np.add.reduce(weights), np.matmul(weights, by_peer)
                peaks = reduce(np.maximum, by_peer)
            port_shares += crossing
            is_gpu = sender in topology.inner_ports
            link_shares[port_count + host] = (
                topology.card_share(sender, shares) / total if is_gpu else host_share
            )
            peaks_bps += peaks * topology.host_rates_bps[host]
            ports = crossing.nonzero()[0]
            columns = ports, crossing[ports] / host_share, peaks[ports]
            paths.crossings.append(np.array(columns, float).T)
            paths.roles.append((host, index, len(shares)))
        self._latest[index] = paths
        return paths


def _shares(topology: Topology, known: Routes, pair: Pair) -> Floats:
    """How much of a pair's data crosses each port. With no known route, what ECMP would average."""
    if routes := known.get(pair):
        return np.bincount(np.concatenate(routes), minlength=len(topology.ports)) / len(routes)
    return topology.route_shares(pair[1], {pair[2]: 1})


def host_route_shares(topology: Topology, jobs: Mapping[int, Peers], known: Routes) -> Floats:
    """Hosts × ports. A host's jobs count by their numbers of peers."""
    shares = np.zeros((len(topology.hosts), len(topology.ports)))
    totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    untraced: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for index, peers in jobs.items():
        for sender, amounts in peers.items():
            mean = sum(amounts.values()) / len(amounts)
            for receiver, amount in amounts.items():
                totals[sender][receiver] += amount / mean
                if (pair := (index, sender, receiver)) in known:
                    shares[topology.host_index[sender]] += (
                        amount / mean * _shares(topology, known, pair)
                    )
                else:
                    untraced[sender][receiver] += amount / mean
    for sender, weights in untraced.items():
        shares[topology.host_index[sender]] += topology.route_shares(sender, weights)
    for sender, weights in totals.items():
        shares[topology.host_index[sender]] /= sum(weights.values())
    shares.flags.writeable = False
    return shares


def driver_ports(topology: Topology, job: Job, workers: Iterable[str]) -> set[int]:
    """The ports on the way from these workers to the job's driver, or back."""
    if (driver := job.driver_host) is None:
        return set()
    others = set(workers) - {driver}
    ways_there = (topology.route_ports(worker, [driver]) for worker in others)
    return topology.route_ports(driver, others).union(*ways_there)

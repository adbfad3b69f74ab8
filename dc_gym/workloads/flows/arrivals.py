"""When each flow starts and between which hosts, and what a load asks of the links."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dc_gym.scenario.topology import Port, Topology
from dc_gym.workloads.flows.sizes import Distribution

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

USUAL_PORT, _INCAST_PORT = 100, 200


@dataclass(frozen=True, eq=False)
class Arrivals:
    """A job's flows, in the order of their starts. Hosts are indices."""

    start_seconds: Floats  # from the job's start
    sources: Integers
    targets: Integers
    sizes_bytes: Integers
    ports: Integers  # which only label them, for those who plot HPCC's results

    def __len__(self) -> int:
        return len(self.sizes_bytes)

    def first(self, count: int) -> "Arrivals":
        return Arrivals(*(column[:count] for column in vars(self).values()))


def draw_arrivals(
    sizes: Distribution,
    per_second: float,
    count: int,
    hosts: Integers,
    rates_bps: Floats,
    seed: int,
) -> Arrivals:
    """A Poisson process. A host sends in proportion to its rate, to any other alike."""
    rng = np.random.default_rng(seed)
    gaps_seconds = rng.exponential(1 / per_second, count)
    sources = rng.choice(len(hosts), count, p=rates_bps / rates_bps.sum())
    targets = (sources + rng.integers(1, len(hosts), count)) % len(hosts)
    start_seconds = (gaps_seconds.cumsum() - gaps_seconds[0]).round(9)
    sizes_bytes, ports = sizes.draw(count, rng), np.full(count, USUAL_PORT)
    return Arrivals(start_seconds, hosts[sources], hosts[targets], sizes_bytes, ports)


def in_incasts(flows: Arrivals, fan_in: int, hosts: Integers, seed: int) -> Arrivals:
    """Each of them becomes as many alike to its target, from other hosts in a random order."""
    rng = np.random.default_rng([seed, 1])
    others = (rng.permutation(hosts[hosts != target]) for target in flows.targets)
    sources = np.concatenate([np.resize(each, fan_in) for each in others])
    starts, _, targets, sizes_bytes, ports = (np.repeat(c, fan_in) for c in vars(flows).values())
    return Arrivals(starts, sources, targets, sizes_bytes, np.full_like(ports, _INCAST_PORT))


def busiest_port(topology: Topology, hosts: Sequence[str]) -> tuple[Port, float]:
    """Where a load of 1 weighs most, and the share of that port's rate that it takes."""
    indices = [topology.host_index[host] for host in hosts]
    to_each_bps = topology.host_rates_bps[indices] / (len(hosts) - 1)
    by_edge = defaultdict(list)
    for host, rate_bps in zip(hosts, to_each_bps, strict=True):
        by_edge[topology.edge_switch(host)].append((host, rate_bps))
    offered_bps, everyone = np.zeros(len(topology.ports)), dict.fromkeys(hosts, 1.0)
    for senders in by_edge.values():  # they share their ways through the core
        offered_bps += topology.route_shares(senders[0][0], everyone) * sum(r for _, r in senders)
    offered_bps[topology.downlink_indices[indices]] -= to_each_bps  # none sends to itself
    uses = offered_bps / topology.port_rates_bps
    if uses.max() <= 1 + 1e-9:
        return topology.uplinks[indices[0]], 1.0
    return topology.ports[int(uses.argmax())], float(uses.max())

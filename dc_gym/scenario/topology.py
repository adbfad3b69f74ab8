"""The network as an inert graph. It fixes the order of hosts and ports for everyone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dc_gym.errors import InputError

MTU_FRAME_BYTES = 1514
MAX_PATHS = 4096

_Spread = tuple[NDArray[np.intp], NDArray[np.float64]]


@dataclass(frozen=True)
class Link:
    """A full-duplex cable. The buffer and the ECN threshold belong to its switch ends."""

    ends: tuple[str, str]
    rate_bps: int
    buffer_bytes: int
    delay_seconds: float
    ecn_threshold_bytes: int | None
    buffer_packets: int | None = None  # if set, a packet of any size takes one of this many slots
    is_inner: bool = False  # from a GPU to the switch inside its server


@dataclass(frozen=True)
class Port:
    """The queue in `node` for packets that leave towards `peer`."""

    node: str
    peer: str
    link: Link

    @property
    def name(self) -> str:
        return f"{self.node}->{self.peer}"


class Way(NamedTuple):
    """A path, as far as it decides how long a packet takes."""

    delay_seconds: float = 0
    byte_seconds: float = 0  # on all its links in turn
    slowest_byte_seconds: float = 0

    def plus(self, link: Link) -> "Way":
        byte_seconds = 8 / link.rate_bps
        return Way(self[0] + link.delay_seconds, self[1] + byte_seconds, max(self[2], byte_seconds))


@dataclass(frozen=True)
class Topology:
    """A connected graph in which every host hangs on one switch by its card.

    A host that is a GPU may also have an inner link, which carries all its traffic with the other
    GPUs of its server, and none else.
    """

    hosts: tuple[str, ...]
    addresses: tuple[str, ...]  # IPv4, in host order
    switches: tuple[str, ...]
    links: tuple[Link, ...]

    @cached_property
    def host_index(self) -> dict[str, int]:
        return {host: index for index, host in enumerate(self.hosts)}

    def address(self, host: str) -> str:
        return self.addresses[self.host_index[host]]

    @cached_property
    def ports_of(self) -> dict[str, tuple[Port, ...]]:
        """Every node's outgoing queues, in link order, but with inner links last."""
        ports = defaultdict(list)
        for link in sorted(self.links, key=lambda link: link.is_inner):
            for node, peer in (link.ends, link.ends[::-1]):
                ports[node].append(Port(node, peer, link))
        return {node: tuple(ports[node]) for node in (*self.hosts, *self.switches)}

    @cached_property
    def ports(self) -> tuple[Port, ...]:
        """The switches' queues, in the order of counters and observations."""
        return tuple(port for switch in self.switches for port in self.ports_of[switch])

    @cached_property
    def uplinks(self) -> tuple[Port, ...]:
        """Each host's own queue, where its cap applies."""
        return tuple(self.ports_of[host][0] for host in self.hosts)

    @cached_property
    def inner_ports(self) -> dict[str, Port]:
        """Of the hosts that have one."""
        return {host: self.ports_of[host][1] for host in self.hosts if self.ports_of[host][1:]}

    def server_of(self, host: str) -> str:
        """Its inner switch. A host without one is a server by itself."""
        return port.peer if (port := self.inner_ports.get(host)) else host

    @cached_property
    def host_servers(self) -> NDArray[np.intp]:
        """A number for each host, which those of one server share."""
        return np.unique(list(map(self.server_of, self.hosts)), return_inverse=True)[1]

    def by_server(self, hosts: Iterable[str]) -> list[list[str]]:
        servers = defaultdict(list)
        for host in hosts:
            servers[self.server_of(host)].append(host)
        return list(servers.values())

    def card_share(self, source: str, weights: Mapping[str, float]) -> float:
        """How much of what it sends to those hosts leaves its server."""
        server = self.server_of(source)
        return sum(weight for host, weight in weights.items() if self.server_of(host) != server)

    @cached_property
    def port_index(self) -> dict[tuple[str, str], int]:
        return {(port.node, port.peer): index for index, port in enumerate(self.ports)}

    @cached_property
    def downlink_indices(self) -> NDArray[np.intp]:
        """For each host, the switch port that delivers to it."""
        return np.array([self.port_index[port.peer, port.node] for port in self.uplinks])

    @cached_property
    def host_rates_bps(self) -> NDArray[np.float64]:
        return np.array([port.link.rate_bps for port in self.uplinks], dtype=float)

    @cached_property
    def port_rates_bps(self) -> NDArray[np.float64]:
        return np.array([port.link.rate_bps for port in self.ports], dtype=float)

    @cached_property
    def port_buffers_bytes(self) -> NDArray[np.float64]:
        return np.array([port.link.buffer_bytes for port in self.ports], dtype=float)

    @property
    def shape(self) -> object:
        """Equal for two topologies that differ only in their links' settings."""
        return self.hosts, self.addresses, [link.ends for link in self.links]

    @property
    def has_cycles(self) -> bool:
        """False for a tree, in which there is one path between any two hosts."""
        return len(self.links) >= len(self.hosts) + len(self.switches)

    def edge_switch(self, host: str) -> str:
        return self.ports_of[host][0].peer

    def edges(self, source: str, target: str) -> tuple[str, str]:
        """The first and the last switch on the way."""
        if source in self.inner_ports and (inner := self.server_of(source)) == self.server_of(
            target
        ):
            return inner, inner
        return self.edge_switch(source), self.edge_switch(target)

    def next_hops(self, switch: str, host: str) -> list[Port]:
        """The ports of `switch` that lie on a shortest path to `host`."""
        edge = self.edge_switch(host)
        if switch == edge:
            return [self.ports[self.port_index[switch, host]]]
        return self.ports_towards(switch, edge)

    def ports_towards(self, switch: str, edge: str) -> list[Port]:
        """The ports of `switch` that lead one hop closer to an edge switch."""
        if (switch, edge) in self.port_index:  # a spine has too many ports to look through
            return [self.ports[self.port_index[switch, edge]]]
        if (switch, edge) not in self._towards:
            hops = self.hops_to_edge[edge]
            closer = (p for p in self.ports_of[switch] if hops.get(p.peer) == hops[switch] - 1)
            self._towards[switch, edge] = list(closer)
        return self._towards[switch, edge]

    def route_shares(self, source: str, weights: Mapping[str, float]) -> NDArray[np.float64]:
        """How much crosses each port if `source` sends `weights` to those hosts, split evenly."""
        shares = np.zeros(len(self.ports))
        by_edges: dict[tuple[str, str], float] = defaultdict(float)
        for host, weight in weights.items():
            edges = self.edges(source, host)
            shares[self.port_index[edges[1], host]] += weight
            by_edges[edges] += weight
        for (start, edge), weight in by_edges.items():
            if edge != start:
                indices, spread = self._spread(start, edge)
                shares[indices] += weight * spread
        return shares

    def route_ports(self, source: str, targets: Iterable[str]) -> set[int]:
        """The ports that data from `source` to those hosts may cross."""
        edges = {host: self.edges(source, host) for host in targets}
        ports = {self.port_index[last, host] for host, (_, last) in edges.items()}
        return ports.union(*(self._spread(*each)[0].tolist() for each in set(edges.values())))

    def paths(self, source: str, target: str) -> list[list[int]]:
        """The switch ports of each shortest one, in the order in which an action counts them."""
        start, edge = self.edges(source, target)
        walks = [[start]]
        while walks[0][-1] != edge:
            walks = [[*walk, p.peer] for walk in walks for p in self.ports_towards(walk[-1], edge)]
            if len(walks) > MAX_PATHS:
                problem = f"over {MAX_PATHS:,} shortest paths join {source} and {target}"
                raise InputError(f"topology: {problem}; use an agent that does not list them")
        return [[self.port_index[ends] for ends in pairwise([*walk, target])] for walk in walks]

    def ways_to(self, edge: str) -> dict[str, Way]:
        """From each switch. Of the shortest paths, the one with the fastest slowest link counts."""
        ways = {edge: Way()}
        for switch in list(self.hops_to_edge[edge])[1:]:
            options = (ways[port.peer].plus(port.link) for port in self.ports_towards(switch, edge))
            ways[switch] = min(options, key=lambda way: (way[2], way[0]))
        return ways

    @cached_property
    def most_hops(self) -> int:
        """Between two switches."""
        return max(max(hops.values()) for hops in self.hops_to_edge.values())

    @cached_property
    def longest_way(self) -> Way:
        """Between the cards of two hosts."""
        links = sorted(self.uplinks, key=lambda port: port.link.delay_seconds)
        last = {port.peer: port.link for port in links}
        return max(
            way.plus(last[start]).plus(last[edge])
            for edge in last
            for start, way in self.ways_to(edge).items()
            if start in last
        )

    def _spread(self, start: str, edge: str) -> _Spread:
        """The ports between two edge switches, and the share of the traffic on each."""
        if (start, edge) not in self._spreads:
            shares: dict[int, float] = {}
            arriving = {start: 1.0}
            while edge not in arriving:
                leaving: dict[str, float] = defaultdict(float)
                for node, share in arriving.items():
                    for port in (ports := self.ports_towards(node, edge)):
                        shares[self.port_index[node, port.peer]] = share / len(ports)
                        leaving[port.peer] += share / len(ports)
                arriving = leaving
            spread = np.array(list(shares), dtype=np.intp), np.array(list(shares.values()))
            self._spreads[start, edge] = spread
        return self._spreads[start, edge]

    @cached_property
    def _spreads(self) -> dict[tuple[str, str], _Spread]:
        return {}

    @cached_property
    def _towards(self) -> dict[tuple[str, str], list[Port]]:
        return {}

    @cached_property
    def hops_to_edge(self) -> dict[str, dict[str, int]]:
        """From each switch that can reach it, the nearest first."""
        peers = {
            switch: {
                port.peer for port in self.ports_of[switch] if port.peer not in self.host_index
            }
            for switch in self.switches
        }
        return {edge: _hops_from(edge, peers) for edge in {port.peer for port in self.uplinks}}


def _hops_from(edge: str, peers: Mapping[str, set[str]]) -> dict[str, int]:
    # By hand, since importing networkx would take a tenth of the time to the first step.
    hops, reached, count = dict[str, int](), {edge}, 0
    while reached:
        hops |= dict.fromkeys(reached, count)
        reached, count = set().union(*map(peers.__getitem__, reached)).difference(hops), count + 1
    return hops

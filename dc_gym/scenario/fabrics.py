"""The `topology:` section: each kind of network, and the graph it stands for."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, SerializeAsAny, model_validator

from dc_gym.errors import suggest
from dc_gym.scenario.model import Count, FieldError, Name, Section, by_kind, refuse_repeats
from dc_gym.scenario.topology import MTU_FRAME_BYTES, Link, Topology
from dc_gym.scenario.units import Delay, Rate, Size

MAX_HOSTS = 1024
MAX_SWITCHES = 512
MAX_LINKS = 4096
_INNER_DELAY_SECONDS = 25e-9
_HOST_NETWORK = IPv4Network("10.0.0.0/8")

Cable = tuple[str, str]


def _holds_packets(size_bytes: int) -> int:
    if not MTU_FRAME_BYTES <= size_bytes <= 10**9:
        raise ValueError(f"must be between one packet ({MTU_FRAME_BYTES}B) and 1GB")
    return size_bytes


def _can_be_shaped(rate_bps: int) -> int:
    if rate_bps < 10_000:
        raise ValueError("must be at least 10kbit")
    return rate_bps


QueueSize = Annotated[Size, AfterValidator(_holds_packets)]
LinkRate = Annotated[Rate, AfterValidator(_can_be_shaped)]


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{index}" for index in range(count)]


class Fabric(Section):
    """Settings that every kind of network shares."""

    kind: str
    description: str | None = None
    rate_bps: LinkRate = Field(50_000_000, alias="rate")
    core_rate_bps: LinkRate | None = Field(None, alias="core_rate")
    buffer_bytes: QueueSize = Field(32_000, alias="buffer")
    delay_seconds: Delay = Field(0.0, alias="delay")
    ecn_threshold_bytes: QueueSize | None = Field(None, alias="ecn_threshold")
    buffer_counts: Literal["bytes", "packets"] = "bytes"
    ecmp: Literal["flow", "pair", "spray"] = "flow"
    honours_classes: bool = Field(True, strict=True)  # if not, switches treat all packets alike
    addresses: tuple[IPv4Address, ...] | None = None

    most: ClassVar = MAX_HOSTS, MAX_SWITCHES, MAX_LINKS

    @abstractmethod
    def size(self) -> tuple[int, int, int]:
        """Hosts, switches and links, counted without building them."""

    @abstractmethod
    def wiring(self) -> tuple[list[str], list[str], list[Cable]]:
        """Host names, switch names and what is joined to what."""

    def link_rates_bps(self) -> set[int]:
        """Those that occur, found without building the links."""
        has_core = self.size()[1] > 1
        return {self.rate_bps, (has_core and self.core_rate_bps) or self.rate_bps}

    def link(self, index: int, ends: Cable, between_switches: bool) -> Link:
        rate_bps = (between_switches and self.core_rate_bps) or self.rate_bps
        return Link(ends, rate_bps, self.buffer_bytes, self.delay_seconds, self.ecn_threshold_bytes)

    def build(self) -> Topology:
        hosts, switches, cables = self.wiring()
        is_switch = set(switches).issuperset
        addresses = self.addresses or [_HOST_NETWORK[index + 1] for index in range(len(hosts))]
        links = (self.link(index, ends, is_switch(ends)) for index, ends in enumerate(cables))
        if self.buffer_counts == "packets":
            links = (replace(k, buffer_packets=k.buffer_bytes // MTU_FRAME_BYTES) for k in links)
        return Topology(tuple(hosts), tuple(map(str, addresses)), tuple(switches), tuple(links))

    @model_validator(mode="after")
    def _check_size_and_addresses(self) -> Self:
        names = "hosts", "switches", "links"
        for count, what, limit in zip(self.size(), names, self.most, strict=True):
            if count > limit:
                raise ValueError(f"{count:,} {what} are past the limit of {limit:,}; use fewer")
        if self.size()[0] < 2:
            raise ValueError("has fewer than 2 hosts; add some")
        if self.addresses is not None:
            if len(self.addresses) != self.size()[0]:
                raise FieldError(f"give one for each of the {self.size()[0]} hosts", "addresses")
            refuse_repeats(map(str, self.addresses), "addresses")
            for index, address in enumerate(self.addresses):
                if not _HOST_NETWORK[0] < address < _HOST_NETWORK[-1]:
                    raise FieldError(f"must lie inside {_HOST_NETWORK}", "addresses", index)
        return self


class Star(Fabric):
    """Every host on one switch."""

    kind: Literal["star"]
    hosts: Count

    def size(self) -> tuple[int, int, int]:
        return self.hosts, 1, self.hosts

    def wiring(self) -> tuple[list[str], list[str], list[Cable]]:
        hosts = _numbered("h", self.hosts)
        return hosts, ["s0"], [(host, "s0") for host in hosts]


class Dumbbell(Fabric):
    """Two switches joined by one link. The first half of the hosts sits on the left."""

    kind: Literal["dumbbell"]
    hosts: Count

    def size(self) -> tuple[int, int, int]:
        return self.hosts, 2, self.hosts + 1

    def wiring(self) -> tuple[list[str], list[str], list[Cable]]:
        hosts = _numbered("h", self.hosts)
        cables = [(h, "left" if i < self.hosts / 2 else "right") for i, h in enumerate(hosts)]
        return hosts, ["left", "right"], [*cables, ("left", "right")]


class LeafSpine(Fabric):
    """Every leaf joined to every spine. Hosts fill the leaves in order."""

    kind: Literal["leaf_spine"]
    leaves: Count
    spines: Count
    hosts_per_leaf: Count

    def size(self) -> tuple[int, int, int]:
        hosts = self.leaves * self.hosts_per_leaf
        return hosts, self.leaves + self.spines, hosts + self.leaves * self.spines

    def wiring(self) -> tuple[list[str], list[str], list[Cable]]:
        hosts = _numbered("h", self.size()[0])
        leaves, spines = _numbered("leaf", self.leaves), _numbered("spine", self.spines)
        cables = [(host, leaves[i // self.hosts_per_leaf]) for i, host in enumerate(hosts)]
        cables += [(leaf, spine) for leaf in leaves for spine in spines]
        return hosts, leaves + spines, cables


class FatTree(Fabric):
    """Pods of k/2 edge and k/2 aggregation switches under (k/2)² cores."""

    kind: Literal["fat_tree"]
    k: Count
    pods: Count | None = None  # k unless given
    hosts_per_edge: Count | None = None  # k/2 unless given; more oversubscribe the edges

    @model_validator(mode="after")
    def _check_even(self) -> Self:
        if self.k % 2:
            raise FieldError(f"must be even; use {self.k + 1}", "k")
        return self

    def size(self) -> tuple[int, int, int]:
        half = (self.k + 1) // 2
        edges = (self.pods or 2 * half) * half
        hosts = edges * (self.hosts_per_edge or half)
        return hosts, 2 * edges + half**2, hosts + 2 * edges * half

    def wiring(self) -> tuple[list[str], list[str], list[Cable]]:
        half, pods = self.k // 2, self.pods or self.k
        hosts, cores = _numbered("h", self.size()[0]), _numbered("core", half * half)
        edges, aggs = _numbered("edge", pods * half), _numbered("agg", pods * half)
        cables = [(host, edges[i // (self.hosts_per_edge or half)]) for i, host in enumerate(hosts)]
        for i, (edge, agg) in enumerate(zip(edges, aggs, strict=True)):
            pod, position = divmod(i, half)
            cables += [(edge, aggs[pod * half + up]) for up in range(half)]
            cables += [(agg, cores[position * half + up]) for up in range(half)]
        return hosts, edges + aggs + cores, cables


class Rails(Fabric):
    """Each GPU is a host. Those at one position in a group of servers share a leaf: their rail."""

    kind: Literal["rails"]
    servers: Count
    gpus: Count = 8  # in each
    servers_per_leaf: Count = 32
    spines: Count | None = None  # with as many as a leaf has servers, nothing is oversubscribed
    rate_bps: LinkRate = Field(400 * 10**9, alias="rate")
    inner_rate_bps: LinkRate = Field(2880 * 10**9, alias="inner_rate")

    most: ClassVar = 16_384, 4096, 65_536

    def _counts(self) -> tuple[int, int, int]:
        """Leaves, spines and inner switches."""
        leaves = -(-self.servers // self.servers_per_leaf) * self.gpus
        spines = self.spines or min(self.servers_per_leaf, self.servers)
        return leaves, spines, self.servers * (self.gpus > 1)

    def size(self) -> tuple[int, int, int]:
        hosts, (leaves, spines, inner) = self.servers * self.gpus, self._counts()
        return hosts, leaves + spines + inner, hosts + leaves * spines + inner * self.gpus

    def wiring(self) -> tuple[list[str], list[str], list[Cable]]:
        hosts, gpus = _numbered("h", self.size()[0]), self.gpus
        leaves, spines, inner = map(_numbered, ("leaf", "spine", "server"), self._counts())
        per_group = gpus * self.servers_per_leaf
        cables = [(host, leaves[i // per_group * gpus + i % gpus]) for i, host in enumerate(hosts)]
        cables += [(leaf, spine) for leaf in leaves for spine in spines]
        cables += [(host, inner[i // gpus]) for i, host in enumerate(hosts) if inner]
        return hosts, leaves + spines + inner, cables

    def link(self, index: int, ends: Cable, between_switches: bool) -> Link:
        link = super().link(index, ends, between_switches)
        if not ends[1].startswith("server"):
            return link
        link = replace(link, rate_bps=self.inner_rate_bps, delay_seconds=_INNER_DELAY_SECONDS)
        return replace(link, is_inner=True)


class GraphLink(Section):
    """One link of a graph. What it leaves out comes from the topology."""

    between: tuple[Name, ...] = Field(min_length=2, max_length=2)
    rate_bps: LinkRate | None = Field(None, alias="rate")
    buffer_bytes: QueueSize | None = Field(None, alias="buffer")
    delay_seconds: Delay | None = Field(None, alias="delay")
    ecn_threshold_bytes: QueueSize | None = Field(None, alias="ecn_threshold")
    is_inner: Annotated[bool, Field(strict=True)] | None = Field(None, alias="inner")


class Graph(Fabric):
    """Any connected network, node by node."""

    kind: Literal["graph"]
    hosts: tuple[Name, ...]
    switches: tuple[Name, ...]
    links: tuple[GraphLink, ...]

    def size(self) -> tuple[int, int, int]:
        return len(self.hosts), len(self.switches), len(self.links)

    def wiring(self) -> tuple[list[str], list[str], list[Cable]]:
        cables = [(link.between[0], link.between[1]) for link in self.links]
        return list(self.hosts), list(self.switches), cables

    def link_rates_bps(self) -> set[int]:
        return {link.rate_bps for link in self.build().links}

    def link(self, index: int, ends: Cable, between_switches: bool) -> Link:
        own = self.links[index]
        given = {key: value for key, value in own if key != "between" and value is not None}
        return Link(**vars(super().link(index, ends, between_switches)) | given)

    @model_validator(mode="after")
    def _check_graph(self) -> Self:
        import networkx as nx  # slow to import, and no other kind needs it

        hosts, switches, cables = self.wiring()
        refuse_repeats(hosts, "hosts")
        refuse_repeats(hosts + switches, "switches")
        graph = nx.empty_graph(hosts + switches)
        for index, (a, b) in enumerate(cables):
            for node in (a, b):
                if node not in graph:
                    problem = f"unknown node {node!r}; {suggest(node, graph)}"
                    raise FieldError(problem, "links", index, "between")
            if a == b:
                raise FieldError(f"joins {a} to itself; remove it", "links", index)
            if graph.has_edge(a, b):
                raise FieldError(f"{a} and {b} are already joined; remove it", "links", index)
            if a in hosts and b in hosts:
                raise FieldError("joins two hosts; put a switch between them", "links", index)
            graph.add_edge(a, b)
        inner = [cable for cable, link in zip(cables, self.links, strict=True) if link.is_inner]
        graph.remove_edges_from(inner)
        graph.remove_nodes_from(_inner_switches(inner, set(hosts), graph))
        reachable = nx.node_connected_component(graph, hosts[0])
        if stranded := [node for node in graph if node not in reachable]:
            problem = f"the graph is disconnected: no path joins {hosts[0]} and {stranded[0]}"
            raise FieldError(f"{problem}; add a link", "links")
        for host in hosts:
            if graph.degree[host] > 1:
                raise FieldError(f"host {host} has {graph.degree[host]} links; keep one", "links")
        return self


def _inner_switches(cables: list[Cable], hosts: set[str], outer: Any) -> Iterable[str]:
    """`outer` is the graph of the other links."""
    switch_of: dict[str, str] = {}
    for cable in cables:
        switch, host = sorted(cable, key=hosts.__contains__)
        if host not in hosts or host in switch_of or outer.degree[switch]:
            problem = f"{'-'.join(cable)} cannot be an inner link"
            fix = "give a host one at most, to a switch that has no other kind"
            raise FieldError(f"{problem}; {fix}", "links")
        switch_of[host] = switch
    return set(switch_of.values())


AnyFabric = Annotated[
    SerializeAsAny[Fabric], by_kind(Star, Dumbbell, LeafSpine, FatTree, Rails, Graph)
]

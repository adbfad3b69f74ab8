"""`kind: matrix`: many flows, listed in a CSV file or generated from a pattern."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import islice, permutations
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from dc_gym.errors import InputError, listing
from dc_gym.scenario.fabrics import MAX_HOSTS
from dc_gym.scenario.job import Amounts, HostsOrCount, Job, check_hosts
from dc_gym.scenario.model import Count, ExistingFile, FieldError, refuse_repeats
from dc_gym.scenario.scenario import Scenario
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.units import Duration, Size
from dc_gym.workloads.matrix import patterns
from dc_gym.workloads.matrix.flows import MAX_FLOWS, Flow, Transport, read_flows

Pattern = Literal["stride", "staggered", "random", "bijection", "hotspot", "all_to_all"]
Chance = Annotated[float, Field(ge=0, le=1)]

_PATTERN_FIELDS = (
    "size_bytes",
    "total_size_bytes",
    "duration_seconds",
    "senders",
    "flows_per_host",
    "connections",
)
_OWN_FIELDS = {"stride": ("stride",), "staggered": ("same_edge", "same_pod", "groups")}
_SAME_EDGE, _SAME_POD = 0.5, 0.3
_ENDLESS_SECONDS = 60.0  # stands in for a missing stop time in `expected_bytes`


class Matrix(Job):
    kind: Literal["matrix"]
    path: ExistingFile | None = None
    unknown_hosts: Literal["refuse", "skip"] | None = None  # in the file's rows; None refuses
    pattern: Pattern | None = None
    transport: Transport = "tcp"  # of the flows that name no protocol
    seed: int = Field(0, strict=True, ge=0, lt=2**32)

    size_bytes: Size | None = Field(None, alias="size")  # of each flow
    total_size_bytes: Size | None = Field(None, alias="total_size")  # split evenly among the flows
    duration_seconds: Duration | None = Field(None, alias="duration")
    senders: HostsOrCount | None = None
    flows_per_host: Annotated[Count, Field(le=64)] | None = None
    connections: Annotated[Count, Field(le=MAX_FLOWS)] | None = None  # flows in all
    stride: Count | None = None
    same_edge: Chance | None = None
    same_pod: Chance | None = None
    groups: tuple[Count, Count] | None = None  # hosts to an edge and to a pod

    emulated_by: ClassVar = "dc_gym.workloads.matrix.run:MatrixRun"
    simulated_by: ClassVar = "dc_gym.workloads.matrix.model:MatrixModel"
    reports_progress: ClassVar = False  # its flows stand for many programs
    studies_in_tcp: ClassVar = "the losses and queues that a matrix measures"
    _rows: tuple[Flow, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.path is None) == (self.pattern is None):
            raise ValueError("needs either `path`, a CSV file, or `pattern`; give exactly one")
        for pattern, fields in _OWN_FIELDS.items():
            if self.pattern != pattern:
                self._refuse(fields, f"belongs to `pattern: {pattern}`; remove it")
        if self.total_size_bytes is not None:
            self._refuse(["size_bytes"], "follows from `total_size`; remove one")
        if self.connections is not None:
            self._refuse(["flows_per_host"], "follows from `connections`; remove one")
        if sum(self._chances) > 1 + 1e-9:
            problem = "same_edge ({:g}) and same_pod ({:g}) add up to more than 1; lower one"
            raise ValueError(problem.format(*self._chances))
        if self.path is None:
            self._refuse(["unknown_hosts"], "belongs to `path`; remove it")
        else:
            self._refuse(_PATTERN_FIELDS, "comes from the file; remove it")
            try:
                self._rows = read_flows(self.path, self.transport, self.seed)
            except InputError as error:
                raise FieldError(str(error), "path") from None
        return self

    def flows(self, topology: Topology) -> tuple[Flow, ...]:
        """Every flow, with its hosts by name. The same each time."""
        return self._generated(topology) if self.path is None else self._listed(topology)

    def skipped_rows(self, topology: Topology) -> list[int | None]:
        """The file's lines that `unknown_hosts: skip` leaves out."""
        kept = {flow.row for flow in self.flows(topology)}
        return [flow.row for flow in self._rows if flow.row not in kept]

    def check(self, topology: Topology) -> None:
        senders = self._sender_hosts(topology)
        if isinstance(self.senders, int) and self.senders > len(senders):
            problem = f"{self.senders} is more than the {len(senders)} hosts that can send"
            raise FieldError(f"{problem}; lower it, or add hosts to the topology", "senders")
        check_hosts(topology, senders=senders)
        refuse_repeats(senders, "senders")
        hosts = len(topology.hosts)
        if self.stride is not None and self.stride % hosts == 0:
            raise FieldError(f"leads each of the {hosts} hosts to itself; change it", "stride")
        if self.pattern == "staggered" and hosts > MAX_HOSTS:  # it looks at every pair
            raise FieldError(f"takes {MAX_HOSTS:,} hosts at most; use another", "pattern")
        peers = hosts - 1 if self.pattern == "all_to_all" else 1
        count = self.connections or len(senders) * peers * (self.flows_per_host or 1)
        if count > MAX_FLOWS:
            problem = f"makes {count:,} flows, past the limit of {MAX_FLOWS:,}"
            raise FieldError(f"{problem}; use fewer `senders`", "pattern")
        if not (flows := self.flows(topology)):
            raise FieldError("holds only the hotspot itself; add another host", "senders")
        if self.total_size_bytes is not None and self.total_size_bytes < len(flows):
            raise FieldError("is less than a byte for each flow; raise it", "total_size")

    def check_in(self, scenario: Scenario) -> None:
        if scenario.roce and any(flow.transport == "udp" for flow in self.flows(scenario.topology)):
            raise FieldError("has UDP flows, which a RoCE fabric does not carry; remove them")

    def traffic(self, topology: Topology) -> Amounts:
        return Counter((flow.src, flow.dst) for flow in self.flows(topology))

    def expected_bytes(self, topology: Topology) -> float:
        flows = self.flows(topology)
        sharing = Counter(flow.src for flow in flows)

        def at_line_rate(flow: Flow) -> float:
            seconds = (flow.stop_seconds or 0) - flow.start_seconds
            rate_bps = topology.host_rates_bps[topology.host_index[flow.src]] / sharing[flow.src]
            return float(rate_bps / 8 * (seconds if seconds > 0 else _ENDLESS_SECONDS))

        return sum(flow.total_bytes or at_line_rate(flow) for flow in flows)

    def planned_seconds(self, topology: Topology, time_limit_seconds: float) -> float:
        """Until the last stop time, which is what the progress of endless flows counts towards."""
        last_stop_seconds = max(flow.stop_seconds or np.inf for flow in self.flows(topology))
        return min(last_stop_seconds, time_limit_seconds - self.start_seconds)

    @property
    def scored(self) -> bool:
        return (
            self._rows_are_finite if self.path else bool(self.size_bytes or self.total_size_bytes)
        )

    @cached_property
    def _rows_are_finite(self) -> bool:
        return all(flow.total_bytes for flow in self._rows)

    @property
    def _chances(self) -> tuple[float, float]:
        same_edge = _SAME_EDGE if self.same_edge is None else self.same_edge
        return same_edge, _SAME_POD if self.same_pod is None else self.same_pod

    def _refuse(self, fields: Iterable[str], problem: str) -> None:
        for field in fields:
            if getattr(self, field) is not None:
                raise FieldError(problem, Matrix.model_fields[field].alias or field)

    def _listed(self, topology: Topology) -> tuple[Flow, ...]:
        names = {host.casefold(): host for host in topology.hosts}
        names |= dict(zip(topology.addresses + topology.hosts, topology.hosts * 2, strict=True))

        def refuse(flow: Flow, problem: str) -> FieldError:
            return FieldError(f"{self.path}: row {flow.row}: {problem}", "path")

        def find(given: str) -> str | None:
            return names.get(given) or names.get(given.casefold())

        def host(flow: Flow, column: str, given: str) -> str:
            if found := find(given):
                return found
            choices = f"{listing(topology.hosts, 4)} or {listing(topology.addresses, 4)}"
            raise refuse(flow, f"{column}: {given!r:.60} is not in the topology; use {choices}")

        rows = self._rows
        if self.unknown_hosts == "skip":  # if that leaves nothing, the first row is refused
            rows = tuple(flow for flow in rows if find(flow.src) and find(flow.dst)) or rows
        flows = []
        for flow in rows:
            src, dst = host(flow, "src", flow.src), host(flow, "dst", flow.dst)
            if src == dst:
                raise refuse(flow, f"dst: {flow.dst} is also the source; choose another host")
            flows.append(replace(flow, src=src, dst=dst))
        return tuple(flows)

    def _sender_hosts(self, topology: Topology) -> tuple[str, ...]:
        if not isinstance(self.senders, int):
            return self.senders or topology.hosts
        if self.pattern != "hotspot":
            return topology.hosts[: self.senders]
        pairs = self._draw(topology, np.random.default_rng(self.seed))
        return tuple(topology.hosts[src] for src, _ in pairs[: self.senders])

    def _generated(self, topology: Topology) -> tuple[Flow, ...]:
        hosts, rng = topology.hosts, np.random.default_rng(self.seed)
        senders = set(self._sender_hosts(topology))
        drawn = (
            (hosts[src], hosts[dst])
            for _ in range(self.connections or self.flows_per_host or 1)
            for src, dst in self._draw(topology, rng)
            if hosts[src] in senders
        )
        pairs = list(islice(drawn, self.connections))
        sizes = [self.size_bytes] * len(pairs)
        if self.total_size_bytes is not None and pairs:
            share, remainder = divmod(self.total_size_bytes, len(pairs))
            sizes = [share + (index < remainder) for index in range(len(pairs))]
        return tuple(
            Flow(src, dst, self.transport, stop_seconds=self.duration_seconds, size_bytes=size)
            for (src, dst), size in zip(pairs, sizes, strict=True)
        )

    def _draw(self, topology: Topology, rng: np.random.Generator) -> patterns.Pairs:
        hosts = len(topology.hosts)
        match self.pattern:
            case "stride":
                return patterns.stride(hosts, self.stride or 1)
            case "random":
                return patterns.random(hosts, rng)
            case "bijection":
                return patterns.bijection(hosts, rng)
            case "hotspot":  # the same one for each of a host's flows
                return patterns.hotspot(hosts, np.random.default_rng(self.seed))
            case "staggered":
                places = patterns.places_in(topology)
                if self.groups is not None:
                    places = [(i // self.groups[0], i // self.groups[1]) for i in range(hosts)]
                return patterns.staggered(places, *self._chances, rng)
            case _:
                return list(permutations(range(hosts), 2))

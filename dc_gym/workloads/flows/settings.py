"""`kind: flows`: flows that arrive at a load, or as a file lists them."""

import itertools
import math
import os
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, PrivateAttr, ValidationInfo, model_validator

from dc_gym.errors import InputError, suggest
from dc_gym.files.foreign import HPCC_FLOWS, HTSIM_FLOWS, format_of
from dc_gym.files.text import read_text
from dc_gym.scenario.fabrics import MAX_HOSTS
from dc_gym.scenario.faults import StartLate
from dc_gym.scenario.job import Amounts, HostsOrCount, Job, check_hosts
from dc_gym.scenario.model import Count, ExistingFile, FieldError, beside_scenario, refuse_repeats
from dc_gym.scenario.scenario import Scenario
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.units import BYTES
from dc_gym.workloads.flows.arrivals import (
    Arrivals,
    Integers,
    busiest_port,
    draw_arrivals,
    in_incasts,
)
from dc_gym.workloads.flows.cdf_file import Interpolation, read_cdf
from dc_gym.workloads.flows.cdf_units import SizeUnit
from dc_gym.workloads.flows.hpcc_files import node_numbers, parse_flows
from dc_gym.workloads.flows.htsim_file import StartUnit, parse_connections
from dc_gym.workloads.flows.sizes import BUNDLED, Distribution

MAX_FLOWS = 2_000_000
MAX_FILE_BYTES = 100_000_000


@lru_cache(maxsize=1)  # every episode validates its scenario anew
def _read_list(path: Path, start_unit: StartUnit | None, _version: object) -> tuple[Arrivals, bool]:
    """With whether it is HPCC's, whose numbers are those in the hosts' names."""
    text = read_text(path, MAX_FILE_BYTES)
    if text.count("\n") > MAX_FLOWS + 1000:
        raise InputError(f"{path}: is past the limit of {MAX_FLOWS:,} flows; cut it")
    if format_of(path, text, HPCC_FLOWS, HTSIM_FLOWS) != HPCC_FLOWS:
        return parse_connections(path, text, start_unit), False
    if start_unit:
        raise FieldError(f"is not needed, since {path} counts seconds; remove it", "start_unit")
    return parse_flows(path, text), True


def _name_or_file(given: str, info: ValidationInfo) -> str:
    if given in BUNDLED or (BYTES.knows(given) and BYTES.parse(given)):
        return given
    path = beside_scenario(given, info)
    if path.suffix.lower() == ".cm":
        raise ValueError("names a connection matrix, which lists whole flows; give it as `path`")
    if not (path.suffix or os.path.isfile(path)):  # noqa: PTH113 (Path.is_file can raise)
        raise ValueError(
            f"no distribution or file is called {given!r:.60}; {suggest(given, BUNDLED)}"
        )
    return str(path)


class Flows(Job):
    kind: Literal["flows"]
    hosts: HostsOrCount | None = None  # None is all
    background: bool = Field(False, strict=True)

    sizes: Annotated[str, AfterValidator(_name_or_file)] | None = None
    size_unit: SizeUnit | None = None
    interpolation: Interpolation | None = None
    load: float | None = Field(None, strict=True, ge=1e-6)
    count: Count | None = None
    fan_in: Annotated[Count, Field(le=MAX_FLOWS)] | None = None  # flows that arrive together
    seed: int | None = Field(None, strict=True, ge=0, lt=2**32)
    path: ExistingFile | None = None  # in place of those
    start_unit: StartUnit | None = None

    emulated_by: ClassVar = "dc_gym.workloads.flows.run:FlowsRun"
    simulated_by: ClassVar = "dc_gym.workloads.flows.model:FlowsModel"
    reports_progress: ClassVar = False  # its flows stand for many programs
    host_keys: ClassVar = ("hosts",)
    draws_anew: ClassVar = True
    studies_in_tcp: ClassVar = "TCP's slow start"
    _source: Distribution | Arrivals = PrivateAttr()
    _goes_by_names: bool = PrivateAttr(False)

    @model_validator(mode="after")
    def _read_source(self) -> Self:
        if (self.sizes is None) == (self.path is None):
            raise ValueError(
                "needs either `sizes`, like websearch, or `path`, a file of flows; give one"
            )
        for key in ("size_unit", "interpolation"):
            if getattr(self, key) and (
                self.path or self.sizes in BUNDLED or BYTES.knows(self.sizes)
            ):
                raise FieldError("belongs to a CDF file under `sizes`; remove it", key)
        if self.start_unit and not self.path:
            raise FieldError("belongs to a .cm file under `path`; remove it", "start_unit")
        for key in ("load", "count", "fan_in"):
            if self.path and getattr(self, key) is not None:
                raise FieldError("comes from the file; remove it", key)
        if self.sizes and self.load is None:
            raise FieldError("is missing; add a share of the hosts' link rates, like 0.6", "load")
        if self.sizes and self.count is None and not self.background:
            raise FieldError("is missing; add the number of flows, like 1000", "count")
        if (self.count or 0) % (self.fan_in or 1):
            raise FieldError(f"counts flows; make it a multiple of {self.fan_in}", "count")
        if (self.count or 0) > MAX_FLOWS:
            raise FieldError(f"is past the limit of {MAX_FLOWS:,} flows; lower it", "count")
        try:
            if self.path:
                version = (status := self.path.stat()).st_mtime_ns, status.st_size
                self._source, self._goes_by_names = _read_list(self.path, self.start_unit, version)
            elif BYTES.knows(self.sizes):
                self._source = Distribution((BYTES.parse(self.sizes),) * 2, (0, 1))
            elif self.sizes in BUNDLED:
                self._source = BUNDLED[self.sizes]
            else:
                self._source = read_cdf(Path(str(self.sizes)), self.size_unit, self.interpolation)
        except InputError as error:
            raise FieldError(str(error), "path" if self.path else "sizes") from None
        return self

    def arrivals(self, scenario: Scenario) -> Arrivals:
        """Every flow. The same each time."""
        topology, source = scenario.topology, self._source
        if isinstance(source, Arrivals):
            return self._listed(topology)
        hosts, fan_in, seed = self._host_indices(topology), self.fan_in or 1, self.seed or 0
        rates_bps, per_second = topology.host_rates_bps[hosts], self._per_second(topology) / fan_in
        count = (self.count or self._count_to_time_limit(scenario)) // fan_in
        flows = draw_arrivals(source, per_second, count, hosts, rates_bps, seed)
        return in_incasts(flows, fan_in, hosts, seed) if self.fan_in else flows

    def _listed(self, topology: Topology) -> Arrivals:
        """The file's flows, between the topology's hosts."""
        flows = self._source
        assert isinstance(flows, Arrivals)
        hosts, names = self._host_indices(topology), self._hosts(topology)
        by_names = self._goes_by_names and self.hosts is None
        nodes = np.array(node_numbers(names) if by_names else range(len(hosts)))
        ends = np.stack((flows.sources, flows.targets))
        if len(unknown := ends[~np.isin(ends, nodes)]):
            last = unknown.max()
            problem = (
                f"has a node {last}, and the job only {len(hosts)} hosts; use at least {last + 1}"
            )
            if by_names:
                problem = f"has a flow of node {last}, which is no host of the topology; correct it"
            raise FieldError(f"{self.path}: {problem}", "path")
        sources, targets = hosts[nodes.argsort()][np.sort(nodes).searchsorted(ends)]
        return replace(flows, sources=sources, targets=targets)

    def check(self, topology: Topology) -> None:
        hosts = self._hosts(topology)
        if isinstance(self.hosts, int) and self.hosts > len(hosts):
            problem = f"{self.hosts} is more than the {len(hosts)} of the topology; lower it"
            raise FieldError(problem, "hosts")
        check_hosts(topology, hosts=hosts)
        refuse_repeats(hosts, "hosts")
        if len(hosts) < 2:
            raise FieldError("needs at least 2; add more", "hosts")
        if self.path:
            self._listed(topology)
        elif len(hosts) > MAX_HOSTS:  # every pair of them is kept
            raise FieldError(
                f"flows are drawn among {MAX_HOSTS:,} hosts at most; list fewer", "hosts"
            )

    def check_in(self, scenario: Scenario) -> None:
        if self.background and all(job.in_background for job in scenario.jobs):
            problem = "ends with the other jobs, and there are none; add one, or remove this"
            raise FieldError(problem, "background")
        hosts = self._hosts(scenario.topology)
        if any(
            isinstance(f, StartLate) and f.job in (None, self.name) and f.host in hosts
            for f in scenario.faults
        ):
            raise FieldError("flows cannot be held up by `start_late`; give that fault another job")
        if isinstance(self._source, Arrivals):
            key, seconds = "path", float(self._source.start_seconds[-1])
        else:
            self._check_load(scenario)
            key, seconds = (
                "count",
                max((self.count or 0) - (self.fan_in or 1), 0)
                / self._per_second(scenario.topology),
            )
            if not self.count and (count := self._count_to_time_limit(scenario)) > MAX_FLOWS:
                problem = (
                    f"{count:,} flows arrive in the time limit, past the limit of {MAX_FLOWS:,}"
                )
                raise FieldError(f"{problem}; lower time_limit, or set a count", "count")
        if not self.background and self.start_seconds + seconds >= scenario.time_limit_seconds:
            problem = f"the last flow starts after about {self.start_seconds + seconds:.3g} s"
            raise FieldError(f"{problem}, past the time limit; raise time_limit, or use fewer", key)

    @classmethod
    def name_hosts(cls, settings: dict[str, Any], topology: Topology) -> None:
        if isinstance(count := settings.get("hosts"), int):
            settings["hosts"] = list(topology.hosts[:count])

    def traffic(self, topology: Topology) -> Amounts:
        hosts = self._hosts(topology)
        if self.path:
            hosts, listed = topology.hosts, self._listed(topology)
            amounts: Counter[tuple[str, str]] = Counter()
            columns = listed.sources.tolist(), listed.targets.tolist(), listed.sizes_bytes.tolist()
            for source, target, size_bytes in zip(*columns, strict=True):
                amounts[hosts[source], hosts[target]] += size_bytes
            return amounts
        rates_bps = dict(zip(topology.hosts, topology.host_rates_bps.tolist(), strict=True))
        return {pair: rates_bps[pair[0]] for pair in itertools.permutations(hosts, 2)}

    def expected_bytes(self, topology: Topology) -> float:
        if isinstance(self._source, Arrivals):
            return float(self._source.sizes_bytes.sum())
        return (self.count or 0) * self._source.mean_bytes

    @property
    def in_background(self) -> bool:
        return self.background

    def _check_load(self, scenario: Scenario) -> None:
        port, use = busiest_port(scenario.topology, self._hosts(scenario.topology))
        use *= scenario.frame_bytes / scenario.mss_bytes
        if (asked := use * (self.load or 0)) > 1:
            most = math.floor(1000 / use) / 1000
            problem = f"{self.load:g} asks {asked:.0%} of link {port.name}, headers included"
            raise FieldError(f"{problem}; the fabric can carry a load of {most:g} at most", "load")

    def _per_second(self, topology: Topology) -> float:
        assert self.load and isinstance(self._source, Distribution)
        capacity_bps = topology.host_rates_bps[self._host_indices(topology)].sum()
        return float(self.load * capacity_bps / 8 / self._source.mean_bytes)

    def _count_to_time_limit(self, scenario: Scenario) -> int:
        seconds = scenario.time_limit_seconds - self.start_seconds
        mean = seconds * self._per_second(scenario.topology) / (fan_in := self.fan_in or 1)
        return fan_in * (math.ceil(mean + 5 * math.sqrt(mean)) + 5)  # so that they do not run out

    def _hosts(self, topology: Topology) -> tuple[str, ...]:
        return self.hosts if isinstance(self.hosts, tuple) else topology.hosts[: self.hosts]

    def _host_indices(self, topology: Topology) -> Integers:
        return np.array([topology.host_index[host] for host in self._hosts(topology)])

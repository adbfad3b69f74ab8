"""What every job has: a name, a start, the hosts it uses and who sends what to whom."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter

from dc_gym.errors import listing
from dc_gym.host.congestion import KernelsOwn
from dc_gym.scenario.model import Count, FieldError, Name, Section
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.units import Delay
from dc_gym.scenario.wires import Wires, Work

Amounts = Mapping[tuple[str, str], float]  # by sender and receiver

_HOST_LIST: TypeAdapter[tuple[str, ...]] = TypeAdapter(
    Annotated[tuple[Name, ...], Field(min_length=1)]
)
_HOST_COUNT: TypeAdapter[int] = TypeAdapter(Count)
_resolved = cache(resolve_name)


def _hosts_or_count(given: Any) -> tuple[str, ...] | int:
    if isinstance(given, list | tuple):
        return _HOST_LIST.validate_python(given)
    if isinstance(given, int | float):
        return _HOST_COUNT.validate_python(given)
    raise ValueError(f"must be a list like [a, b] or a number like 4, not {given!r:.60}")


HostsOrCount = Annotated[
    tuple[str, ...] | int, PlainValidator(_hosts_or_count), PlainSerializer(lambda given: given)
]


class Job(Section):
    """Something that makes traffic and finishes. A subclass is a kind of job, and its settings."""

    kind: str
    name: Name = ""  # the scenario fills in a missing one
    start_seconds: Delay = Field(0.0, alias="start")
    congestion_control: KernelsOwn | None = None  # in place of the scenario's, or the agent's

    # Its Run and its Model, or `module:name` to import them only when they are needed.
    emulated_by: ClassVar[Any] = None
    simulated_by: ClassVar[Any] = None
    # The settings that name its hosts. Without them, `placement: random` cannot move it.
    host_keys: ClassVar[tuple[str, ...]] = ()
    takes_servers: ClassVar[bool] = False  # whole ones, for `host_count()` hosts, if it names none
    studies_in_tcp: ClassVar[str] = ""  # what decides its time there, if the flow engine lacks that
    keeps_connections: ClassVar[bool] = False  # from its start to its end, in its own processes
    in_rounds: ClassVar[bool] = False  # its hosts wait for each other between bursts
    reports_progress: ClassVar[bool] = True  # to agents of the tier `hinted` on its hosts
    draws_anew: ClassVar[bool] = False  # each episode fills in its `seed`, unless it has one
    has_fixed_port: ClassVar[bool] = False  # which the fault `take_port` can take
    has_process_trees: ClassVar[bool] = False  # its workers start processes of their own
    loads_library: ClassVar[bool] = False  # which the fault `break_library` can damage

    @abstractmethod
    def traffic(self, topology: Topology) -> Amounts:
        """Who sends data to whom, and how much in proportion. Acknowledgements do not count."""

    @abstractmethod
    def expected_bytes(self, topology: Topology) -> float:
        """About how much data all its hosts send, from start to end. Zero if unknown."""

    def host_count(self) -> int:
        """Of a kind that `takes_servers`."""
        return 0

    def burst_bytes(self) -> float:
        """About the most that a host sends before it waits for others."""
        return math.inf

    def computing_seconds(self) -> float:
        """About how long it sends nothing when it runs alone. A stream sizes its jobs by it."""
        return 0.0

    def computing_seconds_on(self, hardware: str) -> float:
        """For a kind whose computing follows the scenario's `hardware`."""
        return self.computing_seconds()

    def least_work(self, topology: Topology, wires: Wires) -> Work | None:
        """What it cannot avoid under any agent, for the lower bound on a score. None if unknown."""
        return None

    def check(self, topology: Topology) -> None:
        """Raise FieldError if the job does not fit the network."""
        for key in self.host_keys:
            hosts: Any = self
            for part in key.split("."):
                hosts = hosts and getattr(hosts, part)
            check_hosts(topology, **{key.partition(".")[0]: hosts or ()})

    def check_in(self, scenario: Any) -> None:
        """After `check`: raise FieldError if the job does not fit the rest of its Scenario."""

    @classmethod
    def name_hosts(cls, settings: dict[str, Any], topology: Topology) -> None:
        """Put names in place of any number under `host_keys`, so that placement can move them."""

    def unmodelled(self) -> Iterator[tuple[str, str, str]]:
        """Each setting that only the emulator can run: its key, what it is, and another fix."""
        return iter(())

    def check_emulated(self) -> None:
        """Raise FieldError for a setting that only the simulator can run."""

    def folder_name(self, index: int) -> str:
        """Of its files in an episode's folder."""
        return f"{index}-{slug(self.name)}"

    def worker_hosts(self, topology: Topology) -> set[str]:
        return {host for pair in self.traffic(topology) for host in pair}

    @property
    def scored(self) -> bool:
        """False for traffic that runs for a fixed time, and so has no completion time."""
        return not self.in_background

    @property
    def in_background(self) -> bool:
        """True for traffic that ends, unscored, in the step in which the other jobs have."""
        return False

    @property
    def reported_rounds(self) -> int | None:
        """How many rounds it has, if its progress counts them. Faults can then wait for one."""
        return None

    @property
    def total_rounds(self) -> int | None:
        """How many equal rounds its progress runs through, be it by whole ones or not."""
        return self.reported_rounds

    @property
    def driver_host(self) -> str | None:
        """Where its workers meet before they start."""
        return None


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")


def implementation(given: Any) -> Any:
    """What a job's `emulated_by` or `simulated_by` stands for."""
    return _resolved(given) if isinstance(given, str) else given


def check_hosts(topology: Topology, **fields: str | Iterable[str]) -> None:
    """Refuse a host that the topology lacks, naming the field that holds it."""
    for field, hosts in fields.items():
        for host in [hosts] if isinstance(hosts, str) else hosts:
            if host not in topology.host_index:
                problem = f"unknown host {host!r}; use one of {listing(topology.hosts)}"
                raise FieldError(problem, field)

"""What every job has: a name, a start, the hosts it uses and who sends to whom."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import ClassVar

from pydantic import Field

from dc_gym.errors import listing
from dc_gym.scenario.model import FieldError, Name, Section
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.units import Delay


class Job(Section):
    """Something that makes traffic and finishes."""

    kind: str
    name: Name = ""  # the scenario fills in a missing one
    start_seconds: Delay = Field(0.0, alias="start")

    keeps_connections: ClassVar[bool] = False  # from its start to its end, in its own processes

    @abstractmethod
    def check(self, topology: Topology) -> None:
        """Raise FieldError if the job does not fit the network."""

    @abstractmethod
    def pairs(self, topology: Topology) -> Iterable[tuple[str, str]]:
        """Each (sender, receiver) of the job's data. Acknowledgements do not count."""

    def pair_shares(self, topology: Topology) -> dict[tuple[str, str], float]:
        """The share of its data that goes from a sender to a receiver. They sum to 1."""
        pairs = list(self.pairs(topology))
        return {pair: count / len(pairs) for pair, count in Counter(pairs).items()}

    @abstractmethod
    def expected_bytes(self, topology: Topology) -> float:
        """About how much data all its hosts send, from start to end. Zero if unknown."""

    def burst_bytes(self) -> float:
        """About the most that a host sends before it waits for others."""
        return math.inf

    @property
    def scored(self) -> bool:
        """False for traffic that runs for a fixed time, and so has no completion time."""
        return True


def check_hosts(topology: Topology, **fields: str | Iterable[str]) -> None:
    """Refuse a host that the topology lacks, naming the field that holds it."""
    for field, hosts in fields.items():
        for host in [hosts] if isinstance(hosts, str) else hosts:
            if host not in topology.host_index:
                problem = f"unknown host {host!r}; use one of {listing(topology.hosts)}"
                raise FieldError(problem, field)

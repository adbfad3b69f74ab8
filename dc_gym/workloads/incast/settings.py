"""`kind: incast`: a receiver asks all its senders at once, and again when all have answered."""

from statistics import median
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from dc_gym.scenario.job import Amounts, HostsOrCount, Job, check_hosts
from dc_gym.scenario.model import Count, FieldError, Name, Section, refuse_repeats
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.units import Delay, Size
from dc_gym.scenario.wires import Wires, Work


class IncastProfile(Section):
    """Only the simulator reads it."""

    answer_seconds: Delay = Field(alias="answer")  # a sender's mean time from request to answer


class Incast(Job):
    kind: Literal["incast"]
    receiver: Name
    senders: HostsOrCount
    size_bytes: Size = Field(alias="size")  # of one query, over all senders
    rounds: Count = Field(10, le=1_000_000)
    connections: Count = Field(1, le=64)  # to each sender
    profile: IncastProfile | None = None

    emulated_by: ClassVar = "dc_gym.workloads.incast.run:IncastRun"
    simulated_by: ClassVar = "dc_gym.workloads.incast.model:IncastModel"
    studies_in_tcp: ClassVar = "an incast's losses"
    host_keys: ClassVar = ("receiver", "senders")
    keeps_connections: ClassVar = True
    in_rounds: ClassVar = True

    @property
    def fan_in(self) -> int:
        return self.senders if isinstance(self.senders, int) else len(self.senders)

    def sender_hosts(self, topology: Topology) -> tuple[str, ...]:
        if isinstance(self.senders, int):
            return _hosts_after(self.receiver, topology)[: self.senders]
        return self.senders

    @classmethod
    def name_hosts(cls, settings: dict[str, Any], topology: Topology) -> None:
        if isinstance(count := settings["senders"], int):
            settings["senders"] = list(_hosts_after(settings["receiver"], topology)[:count])

    def answer_bytes(self) -> list[int]:
        """What each connection carries for one query, sender by sender."""
        count = self.fan_in * self.connections
        share, remainder = divmod(self.size_bytes, count)
        return [share + (index < remainder) for index in range(count)]

    def results(self, times: list[float]) -> dict[str, Any]:
        """The summary's fields, from the seconds that each finished query took."""
        return {
            "queries": len(times),
            "query_median_seconds": float(median(times)) if times else None,
            "query_p99_seconds": _quantile(times, 0.99) if times else None,
            "goodput_bps": 8 * self.size_bytes * len(times) / sum(times) if times else None,
        }

    def check(self, topology: Topology) -> None:
        check_hosts(topology, receiver=self.receiver)
        senders = self.sender_hosts(topology)
        if len(senders) < self.fan_in:
            problem = f"{self.fan_in} is more than the {len(senders)} hosts besides the receiver"
            raise FieldError(f"{problem}; lower it, or add hosts to the topology", "senders")
        check_hosts(topology, senders=senders)
        refuse_repeats(senders, "senders")
        if self.receiver in senders:
            raise FieldError(f"{self.receiver} is the receiver; remove it", "senders")
        if min(self.answer_bytes()) < 1:
            raise FieldError("is less than a byte for each connection; raise it", "size")

    def traffic(self, topology: Topology) -> Amounts:
        return {(sender, self.receiver): 1 for sender in self.sender_hosts(topology)}

    @property
    def total_rounds(self) -> int | None:
        return self.rounds

    def expected_bytes(self, topology: Topology) -> float:
        return self.size_bytes * self.rounds

    def least_work(self, topology: Topology, wires: Wires) -> Work | None:
        answers = np.reshape(self.answer_bytes(), (self.fan_in, -1)).sum(axis=1).tolist()
        query = dict(zip(self.traffic(topology), answers, strict=True))
        sent_bytes = {pair: size_bytes * self.rounds for pair, size_bytes in query.items()}
        return Work(sent_bytes, self.rounds * wires.seconds(query))

    def burst_bytes(self) -> float:
        return self.size_bytes / self.fan_in


def _hosts_after(host: str, topology: Topology) -> tuple[str, ...]:
    index = topology.host_index[host]
    return topology.hosts[index + 1 :] + topology.hosts[:index]


def _quantile(values: list[float], share: float) -> float:
    """NumPy's, to the last bit. NumPy's own takes longer than several simulated steps."""
    below, part = divmod((len(values) - 1) * share, 1)
    neighbours = sorted(values)[int(below) :][:2]
    low, high = neighbours[0], neighbours[-1]
    return low + (high - low) * part if part < 0.5 else high - (high - low) * (1 - part)

"""`kind: transfer`: one TCP flow of a given size."""

from collections.abc import Iterable
from typing import ClassVar, Literal

from pydantic import Field

from dc_gym.scenario.jobs.base import Job, check_hosts
from dc_gym.scenario.model import FieldError, Name
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.units import Size


class Transfer(Job):
    kind: Literal["transfer"]
    src: Name
    dst: Name
    size_bytes: Size = Field(alias="size")

    keeps_connections: ClassVar[bool] = True

    def check(self, topology: Topology) -> None:
        check_hosts(topology, src=self.src, dst=self.dst)
        if self.src == self.dst:
            raise FieldError(f"{self.dst} is also the source; choose another host", "dst")

    def pairs(self, topology: Topology) -> Iterable[tuple[str, str]]:
        return [(self.src, self.dst)]

    def expected_bytes(self, topology: Topology) -> float:
        return self.size_bytes

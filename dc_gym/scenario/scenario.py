"""One episode's worth of settings: a network, its jobs and the clock."""

from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
    model_validator,
)

from dc_gym.errors import InputError
from dc_gym.host.actions import CAP_FLOOR
from dc_gym.host.congestion import Control, checked_control, open_control, refuse_on
from dc_gym.host.congestion_parameters import ROCE_DEFAULTS
from dc_gym.scenario.fabrics import AnyFabric, Fabric
from dc_gym.scenario.faults import AnyFault, OnLink, Timed
from dc_gym.scenario.hardware import default_hardware, with_hardware_defaults
from dc_gym.scenario.job import Job
from dc_gym.scenario.kinds import AnyJob, default_name
from dc_gym.scenario.model import Count, Document, FieldError, refuse_repeats, scenario_folder
from dc_gym.scenario.placement import name_counted_hosts
from dc_gym.scenario.roce import HEADER_BYTES, PRESETS, Roce
from dc_gym.scenario.routes import Routes
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.traffic import Peers, Traffic, host_route_shares
from dc_gym.scenario.units import Duration, Size, format_seconds

FORMAT = 1
MAX_JOBS = 2000  # so that a drawn stream can be read again as a scenario file
MAX_FAULTS = 256
TIME_LIMIT_SECONDS = 60.0
# Of an episode. Short steps get fewer, since jobs seldom end within that many.
MAX_STEPS, MAX_SHORT_STEPS, SHORT_STEP_SECONDS = 100_000_000, 1_000_000, 0.001
_MTU_BYTES, _IP_AND_TCP_BYTES, _ETHERNET_BYTES = 1500, 52, 14
_MTU_RANGES = {"tcp": range(576, 16_001), "roce": range(256, 16_001)}
_WINDOW_LIMIT_BYTES = 2048 * 1448  # about what Linux's default tcp_wmem lets a socket have
_MOST_WINDOW_BYTES = 10**9
_NO_ROUTES = Routes()


def _in_bytes(size: object) -> object:
    return f"{size}B" if isinstance(size, int) else size


def _may_lack_hosts(job: object) -> bool:
    return isinstance(job, dict) and not isinstance(job.get("hosts"), list)


@lru_cache(maxsize=4)
def topology_of(fabric: Fabric) -> Topology:
    """The same object for every episode, since it remembers the routes that it was asked for."""
    return fabric.build()


class Scenario(Document):
    """A frozen, validated scenario in which every range has been drawn."""

    format: Count = FORMAT
    description: str | None = None
    hardware: Literal["emulator", "datacenter"] = "emulator"
    fabric: AnyFabric = Field(alias="topology")
    transport: Literal["tcp", "roce"] = "tcp"
    roce: Roce | None = None  # filled in for that transport
    congestion_control: str = "cubic"
    rto_min_seconds: Duration = Field(0.2, alias="rto_min")
    mtu_bytes: Annotated[Size, BeforeValidator(_in_bytes)] | None = Field(None, alias="mtu")
    window_limit_bytes: Size | None = Field(None, alias="window_limit")  # in flight on a connection
    step_seconds: Duration = Field(0.02, alias="step")
    time_limit_seconds: Duration = Field(TIME_LIMIT_SECONDS, alias="time_limit")
    cap_floor: float = Field(CAP_FLOOR, strict=True, gt=0, le=1)
    placement: Literal["fixed", "random"] = "fixed"
    jobs: tuple[AnyJob, ...] = Field(min_length=1, max_length=MAX_JOBS)
    faults: tuple[AnyFault, ...] = Field((), max_length=MAX_FAULTS)
    control: dict[str, JsonValue] | None = None  # overrides that remove a failure's cause

    @cached_property
    def topology(self) -> Topology:
        return topology_of(self.fabric)

    @cached_property
    def traffic(self) -> Traffic:
        return Traffic(self.topology, self.jobs, self.job_peers)

    @cached_property
    def job_expected_bytes(self) -> tuple[float, ...]:
        return tuple(job.expected_bytes(self.topology) for job in self.jobs)

    @cached_property
    def job_peers(self) -> tuple[Peers, ...]:
        """The one account of who sends what to whom: by job and sender, the receivers' amounts."""
        accounts: tuple[Peers, ...] = tuple({} for _ in self.jobs)
        for job, peers in zip(self.jobs, accounts, strict=True):
            for (sender, receiver), amount in job.traffic(self.topology).items():
                peers.setdefault(sender, {})[receiver] = amount
        return accounts

    @cached_property
    def job_host_indices(self) -> tuple[list[int], ...]:
        """For each job, the hosts that send or receive its data."""
        index = self.topology.host_index.__getitem__
        return tuple(
            sorted(map(index, set(peers).union(*peers.values()))) for peers in self.job_peers
        )

    def route_shares(
        self, job_indices: tuple[int, ...], known: Routes = _NO_ROUTES
    ) -> NDArray[np.float64]:
        """Hosts × ports: the share of a host's data that crosses a port while these jobs run."""
        known = known or _NO_ROUTES
        latest = vars(self).get("_route_shares")
        if latest is None or latest[0] != job_indices or latest[1] is not known:
            peers = {index: self.job_peers[index] for index in job_indices}
            latest = job_indices, known, host_route_shares(self.topology, peers, known)
            vars(self)["_route_shares"] = latest
        return latest[2]

    def to_dict(self) -> dict[str, Any]:
        """The scenario with its defaults filled in, as a scenario file would hold it."""
        document = self.model_dump(mode="json", by_alias=True, exclude_none=True)
        # Left unsaid, as they were in the first scenarios, whose digests benchmarks hold.
        if self.hardware == default_hardware(self.fabric) == "emulator":
            del document["hardware"]
        if self.fabric.honours_classes:
            del document["topology"]["honours_classes"]
        if self.transport == "tcp":
            del document["transport"]
        return document

    @model_validator(mode="before")
    @classmethod
    def _fill_in_hardware(cls, raw: Any) -> Any:
        return with_hardware_defaults(raw) if isinstance(raw, dict) else raw

    @field_validator("congestion_control")
    @classmethod
    def _check_control(cls, name: str, info: ValidationInfo) -> str:
        return checked_control(name, scenario_folder(info))

    @field_validator("jobs", mode="before")
    @classmethod
    def _name_hosts(cls, jobs: Any, info: ValidationInfo) -> Any:
        if isinstance(jobs, list) and "fabric" in info.data and any(map(_may_lack_hosts, jobs)):
            return name_counted_hosts(jobs, scenario_folder(info), topology_of(info.data["fabric"]))
        return jobs

    @field_validator("jobs")
    @classmethod
    def _name_jobs(cls, jobs: tuple[Job, ...]) -> tuple[Job, ...]:
        jobs = tuple(
            job if job.name else job.model_copy(update={"name": default_name(job.kind, index)})
            for index, job in enumerate(jobs)
        )
        refuse_repeats(job.name for job in jobs)
        return jobs

    @model_validator(mode="after")
    def _check_as_a_whole(self) -> Self:
        limit = format_seconds(self.time_limit_seconds)
        if self.step_seconds > self.time_limit_seconds:
            raise FieldError(f"is longer than the time limit of {limit}; shorten it", "step")
        most = MAX_SHORT_STEPS if self.step_seconds < SHORT_STEP_SECONDS else MAX_STEPS
        if (steps := round(self.time_limit_seconds / self.step_seconds)) > most:
            problem = f"makes {steps:,} steps in {limit}, past the limit of {most:,}"
            raise FieldError(f"{problem}; lengthen it, or lower time_limit", "step")
        self._check_transport()
        self._check_packet_sizes()
        if self.roce:
            self.roce.check(self.topology, self.frame_bytes)
        for link in self.topology.links:
            if (link.ecn_threshold_bytes or 0) >= link.buffer_bytes:
                problem = f"must be below the buffer of link {'-'.join(link.ends)}"
                raise FieldError(problem, "topology", "ecn_threshold")
        if self.marks_packets and self.fabric.buffer_counts == "packets":
            problem = "ports that mark count bytes; remove this or ecn_threshold"
            raise FieldError(problem, "topology", "buffer_counts")
        for field, name in self.congestion_controls.items():
            if name == "dctcp" and not self.marks_packets:
                problem = "dctcp needs switches that mark; set topology.ecn_threshold, like 15kB"
                raise FieldError(problem, field)
        if self.placement == "random" and (
            not all(job.host_keys for job in self.jobs)
            or any(isinstance(fault, OnLink) for fault in self.faults)
        ):
            problem = "cannot move a matrix, a link's fault or a job that has no host_keys"
            raise FieldError(f"{problem}; use `fixed`", "placement")
        for index, job in enumerate(self.jobs):
            if job.start_seconds >= self.time_limit_seconds:
                raise FieldError(
                    f"must be before the time limit of {limit}", "jobs", index, "start"
                )
            try:
                job.check(self.topology)
                job.check_in(self)
            except FieldError as error:
                raise FieldError(str(error), "jobs", index, *error.location) from None
        for index, fault in enumerate(self.faults):
            try:
                fault.job_index(self.jobs, self.topology)
                if isinstance(fault, Timed) and (fault.at_seconds or 0) >= self.time_limit_seconds:
                    raise FieldError(f"must be before the time limit of {limit}", "at")
            except FieldError as error:
                raise FieldError(str(error), "faults", index, *error.location) from None
        return self

    def _check_transport(self) -> None:
        for field, name in self.congestion_controls.items():
            try:
                refuse_on(self.transport, name)
            except InputError as error:
                raise FieldError(str(error), field) from None
        if self.transport == "tcp":
            if self.roce:
                raise FieldError("needs `transport: roce`; add that, or remove this", "roce")
            if self.fabric.ecmp == "spray":
                problem = "TCP would take sprayed packets for lost; set `transport: roce`"
                raise FieldError(problem, "topology", "ecmp")
        elif self.hardware != "datacenter":
            raise FieldError("RoCE cannot be emulated; use datacenter", "hardware")
        elif self.fabric.buffer_counts == "packets":
            raise FieldError("a shared buffer counts bytes; remove it", "topology", "buffer_counts")

    def _check_packet_sizes(self) -> None:
        sizes = _MTU_RANGES[self.transport]
        if self.mtu_bytes is not None and self.mtu_bytes not in sizes:
            raise FieldError(f"must be from {sizes[0]} to {sizes[-1]} bytes", "mtu")
        if self.frame_bytes > self.topology.port_buffers_bytes.min():
            raise FieldError("no packet of that size fits a buffer; raise topology.buffer", "mtu")
        if self.mtu_bytes not in (None, _MTU_BYTES) and self.fabric.buffer_counts == "packets":
            raise FieldError(
                "counts packets of 1500 bytes; remove this or mtu", "topology", "buffer_counts"
            )
        if not 2 * self.mss_bytes <= self._window_bytes <= _MOST_WINDOW_BYTES:
            raise FieldError(f"must be between {2 * self.mss_bytes}B and 1GB", "window_limit")

    @property
    def mss_bytes(self) -> int:
        """The data in a full packet. RoCE's MTU counts only that."""
        if self.roce:
            return self.mtu_bytes or PRESETS[self.roce.preset].payload_bytes
        return (self.mtu_bytes or _MTU_BYTES) - _IP_AND_TCP_BYTES

    @property
    def frame_bytes(self) -> int:
        """A full packet on the wire."""
        return self.mss_bytes + (HEADER_BYTES if self.roce else _IP_AND_TCP_BYTES + _ETHERNET_BYTES)

    @property
    def _window_bytes(self) -> int:
        return self.window_limit_bytes or (_MOST_WINDOW_BYTES if self.roce else _WINDOW_LIMIT_BYTES)

    @property
    def window_segments(self) -> int:
        return self._window_bytes // self.mss_bytes

    def open_control(self, text: str | None = None) -> Control:
        """Its own or another, with the default parameters of its transport and preset."""
        defaults = ROCE_DEFAULTS | {"dcqcn": PRESETS[self.roce.preset].dcqcn} if self.roce else {}
        return open_control(text or self.congestion_control, defaults)

    @property
    def congestion_controls(self) -> dict[str, str]:
        """Its own, and those that jobs keep whatever that is, by their fields."""
        return {"congestion_control": self.congestion_control} | {
            f"jobs[{index}].congestion_control": job.congestion_control
            for index, job in enumerate(self.jobs)
            if job.congestion_control
        }

    @property
    def marks_packets(self) -> bool:
        return any(link.ecn_threshold_bytes for link in self.topology.links)

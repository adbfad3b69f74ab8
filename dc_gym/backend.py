"""The seam between the environment and whatever carries its packets."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Protocol, get_args, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dc_gym.host import actions
from dc_gym.scenario.routes import Routes
from dc_gym.scenario.scenario import Scenario

Floats = NDArray[np.float64]
JobStatus = Literal["waiting", "running", "finished", "failed", "timed_out"]
STATUSES: tuple[JobStatus, ...] = get_args(JobStatus)
PROGRESS_FLOOR = 0.01  # what is cut short is charged as if it had got at least this far
Level = Annotated[Floats, "level"]  # a counter that rises and falls, where the others count up

# Strict priority classes, each with a buffer of its own in every switch port. Class 0 goes first,
# and holds all traffic that nobody has given a class.
CLASS_COUNT = actions.CLASS_COUNT
LAST_CLASS_SHARE = 0.01  # of a port's rate, guaranteed, so that its connections stay alive


@dataclass(frozen=True)
class Abilities:
    """What a back end can do. Code asks this, and never compares a back end's name."""

    name: str
    simulated: bool  # its figures come from a model, and are labelled so
    wall_clock: bool  # time passes between steps too, so it needs idle cores and never repeats
    batches: bool  # one process steps many envs in one call
    compiles: bool = False  # its first use on a machine waits for a compiler
    is_fluid: bool = False  # it shares out links, and moves no packets
    label: str = "simulated"  # that its figures carry


EMULATOR = Abilities("mininet", simulated=False, wall_clock=True, batches=False, label="emulated")
SIMULATOR = Abilities("sim", simulated=True, wall_clock=False, batches=True, compiles=True)
FLOW_ENGINE = replace(SIMULATOR, name="flow", is_fluid=True, label="simulated by the flow engine")
BackendName = Literal["sim", "mininet", "flow"]
BACKENDS = {backend.name: backend for backend in (EMULATOR, SIMULATOR, FLOW_ENGINE)}


def abilities_of(name: str) -> Abilities:
    """A back end that is not ours is trusted neither to be real nor to repeat itself."""
    return BACKENDS.get(name) or Abilities(name, simulated=True, wall_clock=True, batches=False)


@dataclass(slots=True)
class Controls:
    """What an agent sets for one step. Arrays follow the hosts; a batch has a row for each env.

    Attributes:
        caps_bps: Each host's cap, in bits a second.
        classes: Its priority class, from 0, which goes first, to 3. None stands for all 0.
        paths: Which shortest path its RoCE packets take. Numbers between 0 and 1 count through
            them in equal parts, and 1 sprays. At 0, and with None, the topology's `ecmp` holds.
    """

    caps_bps: Floats
    classes: Floats | None = None
    paths: Floats | None = None


class JobState(NamedTuple):
    """Where one job stands. Its settings are at the same index of `Counters.scenario.jobs`."""

    status: JobStatus = "waiting"
    seconds: float = 0.0  # since its start, stopped at its end
    progress: float = 0.0  # from 0 to 1
    bytes_sent: int = 0  # on the wire: data, headers, acknowledgements and retransmissions
    bytes_delivered: int = 0  # data that reached the receiving program (flow jobs only)
    error: str | None = None  # what the job's user would have seen
    results: Mapping[str, Any] = {}  # by kind; filled when the job ends
    charged_seconds: float = 0.0  # its time in the score, if its kind has its own count; else 0
    timeout_seconds: float | None = None  # spent waiting for TCP's time-outs, if known at its end

    @property
    def ended(self) -> bool:
        return self.status not in ("waiting", "running")


@dataclass(frozen=True, eq=False)
class Counters:
    """Raw readings at one instant. Observations and rewards are functions of two of these.

    Arrays follow `scenario.topology.ports` or `.hosts`. Those marked "now" are levels; the others
    count up from the episode's start. Bytes include headers, from Ethernet up, but data does not.

    Attributes:
        scenario: This episode's settings, with its `topology` and `jobs`.
        seconds: Time since the first step, in seconds: measured, or simulated.
        jobs: A JobState for each job.
        port_sent_bytes: Bytes that each switch port has sent.
        port_sent_packets: Packets that it has sent.
        port_queue_bytes: Bytes in its queue, now.
        port_drops: Packets that it has dropped.
        port_overlimits: Times that it used up its rate and had to wait.
        port_marks: Packets that it has given an ECN mark.
        port_pause_seconds: Seconds for which it has paused its link's other end, by PFC.
        host_cap_bps: Each host's cap now, in bits a second.
        host_sent_bytes: Bytes that it has sent.
        host_sent_packets: Packets that it has sent.
        host_backlog_bytes: Bytes of data that its programs wrote and that are undelivered, now.
        host_retransmits: TCP segments that it has sent again.
        host_class: Its priority class now, from 0, which goes first, to 3.
        host_rtt_seconds: Seconds of smoothed round-trip time now, averaged over its busy TCP
            connections: those with data in flight, or acknowledged in the last step. 0 if none.
        host_min_rtt_seconds: Seconds of the shortest round trip that any of those measured, or 0.
        host_ecn_echoes: Its segments that were acknowledged as having been given an ECN mark.
        host_timeouts: Its retransmission time-outs.
        host_connections: Its established TCP connections, now.
        host_in_flight_bytes: Bytes of data that it has sent and that are unacknowledged, now.
        late_steps: Steps that ended more than half a step after their deadline.
        cpu_busy_seconds: Seconds that the machine was busy, averaged over its cores.
        cpu_saturated_seconds: Seconds during which no core was free.
        cpu_stolen_seconds: Seconds that a hypervisor withheld the cores, averaged over them.
        routes: Where ECMP has a choice, {(job's index, sender, receiver): each connection's ports}.
            It holds the connections that a job keeps open, once they have sent 3 kB.
        host_received_bytes: Bytes that each host has been sent by its switch.
        active_jobs: Indices of the jobs that are running, or will start during the next step.
        route_shares: Hosts × ports: the share of a host's data that the active jobs send there.
            It follows `routes`, and spreads the other connections over all shortest paths.
    """

    scenario: Scenario = field(repr=False)
    seconds: float
    jobs: tuple[JobState, ...]
    port_sent_bytes: Floats
    port_sent_packets: Floats
    port_queue_bytes: Level
    port_drops: Floats
    port_overlimits: Floats
    port_marks: Floats
    port_pause_seconds: Floats
    host_cap_bps: Level
    host_sent_bytes: Floats
    host_sent_packets: Floats
    host_backlog_bytes: Level
    host_retransmits: Floats
    host_class: Level
    host_rtt_seconds: Level
    host_min_rtt_seconds: Level
    host_ecn_echoes: Floats
    host_timeouts: Floats
    host_connections: Level
    host_in_flight_bytes: Level
    late_steps: int = 0
    cpu_busy_seconds: float = 0.0
    cpu_saturated_seconds: float = 0.0
    cpu_stolen_seconds: float = 0.0
    routes: Routes = field(default_factory=Routes, repr=False)

    @classmethod
    def at_start(cls, scenario: Scenario) -> "Counters":
        """An idle, uncapped network with every job waiting."""
        topology = scenario.topology
        arrays: dict[str, Any] = {name: np.zeros(len(topology.ports)) for name in PORT_COUNTERS}
        arrays |= {name: np.zeros(len(topology.hosts)) for name in HOST_COUNTERS}
        arrays["host_cap_bps"] = topology.host_rates_bps.copy()
        return cls(scenario, 0.0, tuple(JobState() for _ in scenario.jobs), **arrays)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Counters):
            return NotImplemented
        arrays = PORT_COUNTERS + HOST_COUNTERS
        plain = [f.name for f in fields(self) if f.name not in (*arrays, "scenario")]
        return (
            all(getattr(self, name) == getattr(other, name) for name in plain)
            and all(np.array_equal(getattr(self, name), getattr(other, name)) for name in arrays)
            and (
                self.scenario is other.scenario
                or self.scenario.to_dict() == other.scenario.to_dict()
            )
        )

    def __hash__(self) -> int:
        return hash(self.seconds)

    @property
    def host_received_bytes(self) -> Floats:
        return self.port_sent_bytes[self.scenario.topology.downlink_indices]

    @cached_property
    def active_jobs(self) -> tuple[int, ...]:
        horizon_seconds = self.seconds + self.scenario.step_seconds
        return tuple(
            index
            for index, (job, state) in enumerate(zip(self.scenario.jobs, self.jobs, strict=True))
            if not state.ended and job.start_seconds < horizon_seconds
        )

    @property
    def route_shares(self) -> Floats:
        return self.scenario.route_shares(self.active_jobs, self.routes)


# A counter is declared once, as a field above. These serve the code that treats them all alike.
PORT_COUNTERS = tuple(f.name for f in fields(Counters) if f.name.startswith("port_"))
HOST_COUNTERS = tuple(f.name for f in fields(Counters) if f.name.startswith("host_"))
LEVELS = frozenset(f.name for f in fields(Counters) if f.type == Level)


@runtime_checkable
class Backend(Protocol):
    """Runs episodes. Making one starts nothing. An env takes any such object as `backend=`."""

    def check(self, scenario: Scenario) -> None:
        """Raise InputError, naming the field, if the scenario holds what it cannot run."""

    def reset(self, scenario: Scenario, seed: int) -> Counters:
        """End whatever is running and hold the scenario's jobs at the gate."""

    def advance(self, controls: Controls, seconds: float) -> Counters:
        """Apply the controls and run for `seconds`. The first call opens the gate."""

    def files(self) -> dict[str, bytes]:
        """The episode's worker logs and models, by relative path."""

    def close(self) -> None:
        """Release everything. Safe to repeat; a later `reset` starts afresh."""

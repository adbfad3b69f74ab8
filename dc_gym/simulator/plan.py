"""A scenario as the simulator runs it: sockets, signals, and processes made of steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dc_gym.simulator.core.ops import NO_JOB, Op

STEP_FIELDS = "operation", "a", "b", "c", "on_error"
_WIDTH, _TARGET, _ON_ERROR = len(STEP_FIELDS), STEP_FIELDS.index("a"), STEP_FIELDS.index("on_error")


def nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


class SocketPlan(NamedTuple):
    job: int
    host: str
    peer: int
    send_buffer_bytes: int  # 0 leaves it to TCP's own tuning
    receive_window_bytes: int  # 0 for a program that reads whatever comes, at once
    counts_delivery: bool
    transport: str


class FlowsPlan(NamedTuple):
    """Connections that each send once, in order of their starts. Hosts are indices."""

    start_seconds: NDArray[np.float64]  # of the episode
    sources: NDArray[np.int64]
    targets: NDArray[np.int64]
    sizes_bytes: NDArray[np.int64]
    signal: int  # raised whenever one of them has arrived whole


@dataclass
class Process:
    """A list of steps; see `core.ops.Op`. Step numbers count from the process's first."""

    job: int  # it stops when this job ends
    # The steps' STEP_FIELDS end to end. A list for each would keep the garbage collector busy.
    words: list[int] = field(default_factory=list)

    @property
    def here(self) -> int:
        """The number that the next step will get."""
        return len(self.words) // _WIDTH

    def do(self, operation: Op, a: int = 0, b: int = 0, c: int = 0) -> int:
        """Add a step. If it fails, the process goes on to the next, unless `catch` says else."""
        number = len(self.words) // _WIDTH
        self.words += operation, a, b, c, number + 1
        return number

    def catch(self, *failing_steps: int, at: int | None = None) -> None:
        """Make those steps jump to here, or to step `at`, when they fail."""
        for step in failing_steps:
            self.words[_WIDTH * step + _ON_ERROR] = self.here if at is None else at

    def land(self, *jumps: int) -> None:
        """Make those JUMP steps lead here."""
        for step in jumps:
            self.words[_WIDTH * step + _TARGET] = self.here

    @contextmanager
    def repeated(self, times: int) -> Iterator[None]:
        first = self.here
        yield
        if times < 1:
            del self.words[_WIDTH * first :]
        elif times > 1 and self.here > first:
            self.do(Op.LOOP, first, times)

    def compute(self, seconds: float, random_seconds: float = 0) -> None:
        """Take `seconds`, plus an exponential time with mean `random_seconds`."""
        if seconds or random_seconds:
            self.do(Op.COMPUTE, nanoseconds(seconds), nanoseconds(random_seconds))


@dataclass
class Plan:
    """What the job models fill in. It holds no state, so episodes can share it."""

    sockets: list[SocketPlan] = field(default_factory=list)
    flows: list[tuple[int, FlowsPlan]] = field(default_factory=list)  # each with its job
    processes: list[Process] = field(default_factory=list)
    signal_log_sizes: list[int] = field(default_factory=list)
    progress: dict[int, tuple[int, int]] = field(default_factory=dict)  # by job: signal, total

    def process(self, job: int = NO_JOB, start_seconds: float = 0) -> Process:
        self.processes.append(process := Process(job))
        process.do(Op.SLEEP_UNTIL, nanoseconds(start_seconds))
        return process

    def signal(self, logged_times: int = 0) -> int:
        """A counter that processes can raise and wait for. The log keeps when it was raised."""
        self.signal_log_sizes.append(logged_times)
        return len(self.signal_log_sizes) - 1

    def start_flows(self, process: Process, flows: FlowsPlan) -> range:
        """The process opens each at its time. Returns their numbers, for `World.flow_states`."""
        first = sum(len(earlier.sizes_bytes) for _, earlier in self.flows)
        self.flows.append((process.job, flows))
        process.do(Op.START_FLOWS, first, end := first + len(flows.sizes_bytes))
        return range(first, end)

    def connections(
        self,
        job: int,
        dialling_hosts: list[str],
        listening_host: str,
        *,
        send_buffer_bytes: int = 0,
        receive_window_bytes: int = 0,
        counts_delivery: tuple[bool, bool] = (False, False),
        transport: str = "tcp",
    ) -> tuple[range, range]:
        """A socket on each dialling host, and their peers side by side on the listening one."""
        first, count = len(self.sockets), len(dialling_hosts)
        dialling, listening = range(first, first + count), range(first + count, first + 2 * count)
        ends = list(zip(dialling_hosts, listening, strict=True))
        for host, peer in ends + [(listening_host, peer) for peer in dialling]:
            counts = counts_delivery[peer in dialling]
            settings = send_buffer_bytes, receive_window_bytes, counts, transport
            self.sockets.append(SocketPlan(job, host, peer, *settings))
        return dialling, listening

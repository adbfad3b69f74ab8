"""The life of a job: prepared ahead of its start, released at that time, ended exactly once."""

import inspect
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from dc_gym.backend import JobState, JobStatus
from dc_gym.emulator.launcher import Launcher
from dc_gym.emulator.loop import Loop
from dc_gym.emulator.processes import Message, Worker, stat_fields
from dc_gym.emulator.progress_desk import ProgressDesk
from dc_gym.linux.shaping import Shaper
from dc_gym.linux.sockets import EPHEMERAL_PORTS
from dc_gym.scenario.job import Job, slug
from dc_gym.scenario.scenario import Scenario

if TYPE_CHECKING:  # a job's file is loaded outside the sandbox too, where Mininet may be missing
    from dc_gym.emulator.network import Network

# Our own generators get the same ports in every episode, so ECMP gives them the same paths.
_FIXED_PORTS_START, _FIXED_PORTS_PER_JOB = 20_000, 100
PORT_BLOCKS = 256
# Libraries get a new port each time: LightGBM cannot bind one that was used in the last minute.
ROTATING_PORTS = range(_FIXED_PORTS_START + PORT_BLOCKS * _FIXED_PORTS_PER_JOB, EPHEMERAL_PORTS[0])
_ERROR_LINES = 5
_MAX_EVENTS = 10_000

AnyJob = TypeVar("AnyJob", bound=Job)
Program = str | Callable[..., None]  # a module whose `main` it is, or a function of a user's file


@dataclass
class Stage:
    """What the jobs of one episode share."""

    scenario: Scenario
    seed: int
    loop: Loop
    network: "Network"
    shaper: Shaper
    launcher: Launcher
    rotating_ports: Iterator[int]
    origin: float | None = None  # the monotonic time of the first step

    def seconds(self, monotonic: float | None = None) -> float:
        """Episode time, now or at a given reading of the monotonic clock."""
        return 0.0 if self.origin is None else (monotonic or time.monotonic()) - self.origin

    @cached_property
    def progress_desk(self) -> ProgressDesk:
        return ProgressDesk(self.loop, self.network.namespaces)


class Run(ABC, Generic[AnyJob]):
    """One job in one episode. It has finished if all its workers exit and none has failed it."""

    port: int  # that its workers listen on, if the job `has_fixed_port`

    def __init__(self, stage: Stage, index: int) -> None:
        self.stage, self.index = stage, index
        self.topology = stage.scenario.topology
        self.job = cast(AnyJob, stage.scenario.jobs[index])
        self.workers: list[Worker] = []
        self.use_port_block(index % PORT_BLOCKS)
        self.start_delays_seconds: dict[str, float] = {}  # by host
        self.broken_hosts: set[str] = set()  # whose native library a fault has damaged
        self.after_rounds: dict[int, list[Callable[[], None]]] = {}  # faults that wait for a round
        self._events: list[dict[str, Any]] = []
        self._unjudged: list[Worker] = []
        self.started = self.ended = False
        self._last_done_seconds = 0.0
        self._final_state: JobState | None = None

    @abstractmethod
    def prepare(self) -> None:
        """Spawn the workers."""

    @abstractmethod
    def progress(self) -> float:
        """The share of the work that is done."""

    def use_port_block(self, block: int) -> None:
        first_port = _FIXED_PORTS_START + block * _FIXED_PORTS_PER_JOB
        self.fixed_ports = range(first_port, first_port + _FIXED_PORTS_PER_JOB)

    def start(self) -> None:
        for worker in self.workers:
            self.release(worker)

    def release(self, worker: Worker, **message: Any) -> None:
        """Let a worker through the gate, now or as late as a fault says."""
        go = partial(worker.tell, go=True, **message)
        delay_seconds = self.start_delays_seconds.get(worker.host)
        if delay_seconds and worker in self.workers_on(worker.host):
            self.stage.loop.call_later(delay_seconds, go)
        else:
            go()

    def workers_on(self, host: str | None) -> list[Worker]:
        """The living workers that a fault can strike on one host, or on all."""
        return [worker for worker in self.workers if worker.alive and host in (None, worker.host)]

    def note(
        self, worker: Worker, kind: str, text: str, at: float | None = None, **fields: Any
    ) -> None:
        """Record something observed, for the post-mortem."""
        if not self.ended and len(self._events) < _MAX_EVENTS:
            who = {"seconds": self.stage.seconds(at), "who": str(worker), "host": worker.host}
            self._events.append(who | {"kind": kind, "text": text, **fields})

    def counted_seconds(self, seconds: float) -> float:
        """Of so many seconds since its start, those that are the job's time."""
        return seconds

    def bytes_sent(self) -> int:
        sent_bytes = 0
        for worker in self.workers:
            told, counted = worker.report.get("wire_bytes", 0), worker.sockets.wire_bytes
            sent_bytes += told if told > counted else counted
        return sent_bytes

    def bytes_delivered(self) -> int:
        return self.total("delivered_bytes")

    def charged_seconds(self) -> float:
        """What it counts for in the score, or 0 for its own time. At its end, after `results`."""
        return 0.0

    def results(self) -> dict[str, Any]:
        """This kind's own fields for the summary. Asked once, however the job ends."""
        return {}

    def outputs(self) -> dict[str, bytes]:
        """Files to save beside the logs."""
        return {}

    def spawn(
        self, program: Program, role: str, host: str, python: Path | None = None, **settings: Any
    ) -> Worker:
        """Call `program(control, settings)` in a new process on a host."""
        if not isinstance(program, str):
            program = f"{inspect.getfile(program)}:{program.__name__}"
        process = self.stage.launcher.launch(program, self.stage.network.namespaces[host], python)
        worker = Worker(self.stage.loop, self, role, host, process, self.job.has_process_trees)
        self.workers.append(worker)
        worker.tell(**settings)
        return worker

    def total(self, field: str) -> int:
        total = 0
        for worker in self.workers:  # twice as fast as `sum`, and every step asks
            total += worker.report.get(field, 0)
        return total

    def state(self) -> JobState:
        if self._final_state is not None:
            return self._final_state
        return self._snapshot("running", self.stage.seconds()) if self.started else JobState()

    def open_gate(self) -> None:
        if not self.ended:
            self.started = True
            self.start()

    def finish(self) -> None:
        self._end("finished", self.stage.seconds())

    def fail(self, error: str) -> None:
        self._end("failed", self.stage.seconds(), error)

    def time_out(self) -> None:
        for worker in self.workers:
            if worker.alive and stat_fields(worker.pid)[0] == "T":
                self.note(worker, "stopped", "was stopped by a signal when the time limit came")
        self._end("timed_out", self.stage.scenario.time_limit_seconds)

    def on_message(self, worker: Worker, message: Message) -> None:
        if message["event"] == "note":
            self.note(worker, at=message["note_at"], **message["note"])
        elif message["event"] == "error" and not self.ended:
            self._unjudged.append(worker)
            if len(self._unjudged) == 1:  # or else the call that is judging has just heard it
                self._judge_errors()

    def _judge_errors(self) -> None:
        """In the order in which they were raised, since the first to be read may be a symptom."""
        for other in [other for other in self.workers if "error" not in other.report]:
            other.catch_up()
        failed, self._unjudged = self._unjudged, []
        for worker in sorted(failed, key=lambda worker: worker.report["error_at"]):
            self.note(worker, "error", worker.report["error"], at=worker.report["error_at"])
            if not self.ended:
                self.on_failure(worker, worker.report["error"])

    def on_output(self, worker: Worker, line: str) -> None:
        """Called with each line that a worker prints."""

    def on_exit(self, worker: Worker) -> None:
        if worker.exit_code == 0:
            done_seconds = self.stage.seconds(worker.report.get("done_at"))
            self._last_done_seconds = max(self._last_done_seconds, done_seconds)
        elif "error" not in worker.report and not self.ended:
            error, signalled = _describe_exit(worker), (worker.exit_code or 0) < 0
            self.note(worker, "exit", error, signalled=signalled, last_lines=_last_lines(worker))
            self.on_failure(worker, error)
        if not any(other.alive for other in self.workers):
            self._end("finished", self._last_done_seconds)

    def on_failure(self, worker: Worker, error: str) -> None:
        self.fail(f"{worker}: {error}")

    def files(self) -> dict[str, bytes]:
        logs = {
            f"{slug(worker.role)}-{slug(worker.host)}.log": "".join(
                f"{line}\n" for line in worker.log_lines()
            ).encode()
            for worker in self.workers
        }
        folder = self.job.folder_name(self.index)
        return {f"{folder}/{name}": content for name, content in (logs | self.outputs()).items()}

    def _snapshot(
        self,
        status: JobStatus,
        episode_seconds: float,
        error: str | None = None,
        results: Mapping[str, Any] = JobState().results,
    ) -> JobState:
        seconds = max(episode_seconds - self.job.start_seconds, 0.0)
        return JobState(
            status,
            self.counted_seconds(seconds) if status in ("running", "finished") else seconds,
            1.0 if status == "finished" else self.progress(),
            self.bytes_sent(),
            self.bytes_delivered(),
            error,
            results,
            self.charged_seconds(),
        )

    def _end(self, status: JobStatus, episode_seconds: float, error: str | None = None) -> None:
        if not self.ended:
            results = self.results() | ({} if status == "finished" else {"events": self._events})
            self._final_state = self._snapshot(status, episode_seconds, error, results)
            self.ended = True
            for worker in self.workers:
                worker.signal()  # LightGBM's would spin for ever on a dead peer


def _describe_exit(worker: Worker) -> str:
    """How a worker that reported no error of its own ended."""
    assert worker.exit_code is not None
    if worker.exit_code < 0:
        number = -worker.exit_code
        name = signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"
        return f"killed by {name} ({signal.strsignal(number)})"
    return "\n".join([f"exited with status {worker.exit_code}", *_last_lines(worker)])


def _last_lines(worker: Worker) -> list[str]:
    return [line for line in worker.log_lines() if line.strip()][-_ERROR_LINES:]

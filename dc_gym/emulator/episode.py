"""One episode inside the sandbox: its clock, its gate and its jobs."""

import time
from collections.abc import Mapping
from typing import Any

from dc_gym.backend import JobState
from dc_gym.emulator.faults import Saboteur
from dc_gym.emulator.meters import CpuMeter
from dc_gym.emulator.roster import Roster
from dc_gym.emulator.run import Run, Stage
from dc_gym.linux.tcp_sockets import TcpSockets
from dc_gym.scenario.job import implementation

_READY_TIMEOUT_SECONDS = 120
_EXIT_TIMEOUT_SECONDS = 10
_CPU_WINDOW_SECONDS = 0.2


class Episode:
    """Making one starts the first workers, which wait at the gate until the first `run_step`."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._loop = stage, stage.loop
        self._deadline: float | None = None
        self.late_steps = 0
        self.cpu = CpuMeter(time.monotonic())
        kinds = (implementation(job.emulated_by) for job in stage.scenario.jobs)
        self.runs: list[Run[Any]] = [run(stage, index) for index, run in enumerate(kinds)]
        self._has_background = any(job.in_background for job in stage.scenario.jobs)
        self._saboteur = Saboteur(stage, self.runs)
        self.roster = Roster(stage, self.runs)
        self.roster.prepare_first()
        self._loop.wait_for(self._unready, "get ready", _READY_TIMEOUT_SECONDS)

    def run_step(self, seconds: float) -> None:
        """Run to the next deadline. Deadlines are absolute, so thinking time does not add up."""
        now = time.monotonic()
        if self._deadline is None:
            self._deadline = self._open_gate()
        deadline = self._deadline + seconds
        # An action that comes after its step was due to end still gets a whole step.
        self._loop.run_until(deadline if now < deadline else now + seconds)
        if (now := time.monotonic()) - deadline > seconds / 2:
            self.late_steps += 1
            deadline = now  # catching up would make the next steps too short
        self._deadline = deadline

    def job_states(self, sockets: Mapping[str, TcpSockets]) -> dict[int, JobState]:
        """By index: of the jobs that are running, or have ended since the last call."""
        for run in (current := self.roster.current()):
            for worker in run.workers if run.job.keeps_connections else ():
                if worker.alive:
                    worker.sockets.update(sockets[worker.host].sent_by_inode)
        if self._has_background and all(run.job.in_background for run in self.roster.left()):
            for run in self.roster.left():
                run.finish()
            current = self.roster.current()
        for run in current:
            if run.ended:
                self.roster.retire(run)
        return {run.index: run.state() for run in current}

    def end(self) -> None:
        """End every worker and reap it."""
        self._loop.cancel_timers()
        self._time_out()
        self._loop.wait_for(self._alive, "exit", _EXIT_TIMEOUT_SECONDS)
        self._loop.cancel_timers()
        self._saboteur.clean_up()

    def _open_gate(self) -> float:
        scenario = self._stage.scenario
        self.cpu = CpuMeter(time.monotonic())
        origin = self._stage.origin = time.monotonic()
        self._saboteur.arm(origin)  # first, so that a fault comes before a start at the same time
        self.roster.schedule(origin)
        self._loop.call_at(origin + scenario.time_limit_seconds, self._time_out)
        self._loop.call_later(_CPU_WINDOW_SECONDS, self._sample_cpu)
        return origin

    def _time_out(self) -> None:
        for run in self.roster.prepared:
            run.time_out()

    def _sample_cpu(self) -> None:
        self.cpu.sample(time.monotonic())
        if self.roster.left():
            self._loop.call_later(_CPU_WINDOW_SECONDS, self._sample_cpu)

    def _unready(self) -> list[str]:
        return [str(w) for run in self.runs for w in run.workers if w.alive and not w.ready]

    def _alive(self) -> list[str]:
        return [str(worker) for run in self.runs for worker in run.workers if worker.alive]

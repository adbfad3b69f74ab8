"""Doing what a scenario's faults say. Nothing here is reported: post-mortems must find it out."""

import resource
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import psutil

from dc_gym.emulator.run import Run, Stage
from dc_gym.scenario import faults


class Saboteur:
    """Made before the jobs are prepared, since some faults change how a worker starts."""

    def __init__(self, stage: Stage, runs: list[Run[Any]]) -> None:
        self._stage = stage
        self._squatters: list[socket.socket] = []
        self._timed: list[tuple[float, Callable[[], None]]] = []
        scenario = stage.scenario
        for fault in scenario.faults:
            index = fault.job_index(scenario.jobs, scenario.topology)
            self._plant(fault, None if index is None else runs[index])

    def arm(self, origin: float) -> None:
        for seconds, strike in self._timed:
            self._stage.loop.call_at(origin + seconds, strike)

    def clean_up(self) -> None:
        for squatter in self._squatters:
            squatter.close()

    def _plant(self, fault: faults.Fault, run: Run[Any] | None) -> None:
        match fault, run:
            case faults.StartLate(), Run():
                run.start_delays_seconds[fault.host] = fault.by_seconds
            case faults.BreakLibrary(), Run():
                run.broken_hosts.add(fault.host)
            case faults.TakePort(), Run():
                with self._stage.network.namespaces[fault.host].entered():
                    self._squatters.append(squatter := socket.socket())
                with suppress(OSError):  # an earlier fault took it already
                    squatter.bind(("", run.port))
            case faults.Timed(round=int(rounds)), Run():
                run.after_rounds.setdefault(rounds, []).append(partial(self._strike, fault, run))
            case faults.Timed(), _:
                self._timed.append((fault.at_seconds or 0, partial(self._strike, fault, run)))

    def _strike(self, fault: faults.Fault, run: Run[Any] | None) -> None:
        loop, shaper = self._stage.loop, self._stage.shaper
        if isinstance(fault, faults.OnLink):
            rate_bps = fault.rate_bps if isinstance(fault, faults.SlowLink) else 0
            shaper.impair(fault.link, rate_bps)
            if fault.for_seconds:
                loop.call_later(fault.for_seconds, partial(shaper.repair, fault.link, rate_bps))
        elif isinstance(fault, faults.OnProcesses) and run is not None:
            for worker in run.workers_on(fault.host):
                send: Callable[[int], None] = worker.signal
                if fault.process is not None:
                    send = partial(_signal_each, worker.tree(fault.process))
                if isinstance(fault, faults.Kill):
                    send(signal.Signals[fault.signal])
                elif isinstance(fault, faults.Pause):
                    send(signal.SIGSTOP)
                    if fault.for_seconds:
                        loop.call_later(fault.for_seconds, partial(send, signal.SIGCONT))
                elif isinstance(fault, faults.LimitMemory):
                    for process in worker.tree(fault.process):
                        _limit_memory(process, fault.headroom_bytes)


def _signal_each(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _limit_memory(process: psutil.Process, headroom_bytes: int) -> None:
    with suppress(psutil.Error):  # it is gone, or already has less
        limit_bytes = process.memory_info().data + headroom_bytes
        process.rlimit(resource.RLIMIT_DATA, (limit_bytes, limit_bytes))

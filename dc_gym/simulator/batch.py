"""Many simulations of one network, advanced together on all cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import groupby
from typing import Any

import numpy as np

from dc_gym.backend import Controls, Counters
from dc_gym.errors import MachineError
from dc_gym.scenario.routes import Routes
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.backend import OUTGROWN, SimBackend
from dc_gym.simulator.compiler import NO_CLASSES, advance
from dc_gym.simulator.core.readings import EXHAUSTED, JOB_COLUMNS
from dc_gym.simulator.plan import nanoseconds

Rows = tuple[int, int]  # the first, and one past the last


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class SimBatch:
    """`readings` holds a row for each simulation, and `earlier` those of a step ago.

    A row is the core's, with room for `job_count` jobs, and then those jobs' own charges.
    """

    def __init__(self, size: int, job_count: int, threads: int | None = None) -> None:
        self.job_count = job_count
        self.readings = self.earlier = np.empty((size, 0))
        self._backends = [SimBackend() for _ in range(size)]
        self._addresses = np.zeros(size, np.int64)
        self._steps_ns = [0] * size
        self._shares = np.array_split(np.arange(size), min(threads or _usable_cores(), size))
        self._calls: list[list[tuple[Rows, int]]] = []  # for each thread
        self._rows_to_settle: set[int] = set()
        self._pool = ThreadPoolExecutor(len(self._shares), "dc-gym-sim")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pool": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _pool=ThreadPoolExecutor(len(state["_shares"]), "dc-gym-sim"))
        self._addresses = np.concatenate([backend.world.addresses for backend in self._backends])

    def reset(self, row: int, scenario: Scenario, seed: int) -> Counters:
        """Start one simulation anew, overwriting its rows of `readings` and `earlier`."""
        backend = self._backends[row]
        idle = backend.reset(scenario, seed)
        self._addresses[row] = backend.world.addresses[0]
        if self._steps_ns[row] != (step_ns := nanoseconds(scenario.step_seconds)):
            self._steps_ns[row], self._calls = step_ns, []
        if backend.ledger.has_work:
            self._rows_to_settle.add(row)
        if not self.readings.size:
            self._charges = backend.prepared.job_columns.start + JOB_COLUMNS * self.job_count
            shape = len(self._backends), self._charges + self.job_count
            self.readings, self.earlier = np.zeros(shape), np.zeros(shape)
        self.readings[row] = 0
        self.readings[row, backend.prepared.cap_columns] = idle.host_cap_bps
        self.earlier[row] = self.readings[row]
        return idle

    def advance(self, controls: Controls, then: Callable[[int, int], None] | None = None) -> None:
        """Run each simulation for its step. Each thread calls `then` with the rows that it ran."""
        self.earlier, self.readings = self.readings, self.earlier
        self._calls = self._calls or [self._plan_calls(share.tolist()) for share in self._shares]
        others = [self._pool.submit(self._run, calls, controls, then) for calls in self._calls[1:]]
        try:
            self._run(self._calls[0], controls, then)
            for future in others:
                future.result()
        except BaseException:
            wait(others)  # no world may be freed under a running thread
            raise
        if EXHAUSTED in self.readings[:, 0]:
            raise MachineError(OUTGROWN)

    def new_routes(self, row: int) -> Routes | None:
        """All of a row's known routes, if some have not been asked for before."""
        tracer = self._backends[row].tracer
        return tracer.routes(range(self.job_count)) if tracer.has_news() else None

    def counters(self, row: int) -> Counters:
        return self._backends[row].counters(self.readings[row].copy())

    def close(self) -> None:
        self._pool.shutdown()

    def _plan_calls(self, rows: list[int]) -> list[tuple[Rows, int]]:
        """One call of the core serves neighbouring rows whose steps are equally long."""
        runs = ((list(run), step_ns) for step_ns, run in groupby(rows, self._steps_ns.__getitem__))
        return [((run[0], run[-1] + 1), step_ns) for run, step_ns in runs]

    def _run(
        self,
        calls: list[tuple[Rows, int]],
        controls: Controls,
        then: Callable[[int, int], None] | None,
    ) -> None:
        for (first, end), step_ns in calls:
            classes = NO_CLASSES if controls.classes is None else controls.classes[first:end]
            caps_bps, readings = controls.caps_bps[first:end], self.readings[first:end]
            advance(self._addresses[first:end], caps_bps, classes, step_ns, readings)
        first, end = calls[0][0][0], calls[-1][0][1]
        for row in self._rows_to_settle:
            if first <= row < end:
                self._backends[row].settle(self.readings[row])
                for job, seconds in self._backends[row].ledger.charged_seconds.items():
                    self.readings[row, self._charges + job] = seconds
        if then:
            then(first, end)

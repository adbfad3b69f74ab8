"""Many simulations, advanced together on all cores."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from dc_gym.backend import Controls, Counters
from dc_gym.errors import InputError, MachineError
from dc_gym.linux.syscalls import usable_cores
from dc_gym.scenario.routes import Routes
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.backend import OUTGROWN, SimBackend
from dc_gym.simulator.compiler import UNSET, advance
from dc_gym.simulator.core.readings import EXHAUSTED
from dc_gym.simulator.plan import nanoseconds

Then = Callable[[slice], None]


class SimBatch:
    """`readings` holds a row for each simulation, and `earlier` those of a step ago.

    A row is the core's, then its jobs' own charges, and then zeros up to the longest row's end.
    """

    def __init__(self, size: int, backend: type[SimBackend] = SimBackend) -> None:
        self.readings = self.earlier = np.empty((size, 0))
        self._backends = [backend() for _ in range(size)]
        self._addresses = np.zeros(size, np.int64)
        self._steps_ns = [0] * size
        self._shares = np.array_split(np.arange(size), min(usable_cores(), size))
        self._calls: list[list[tuple[slice, int]]] = []  # for each thread
        self._rows_to_settle: set[int] = set()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pool"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for row in self._addresses.nonzero()[0]:
            self._addresses[row] = self._backends[row].world.addresses[0]

    def reset(self, row: int, scenario: Scenario, seed: int) -> Counters:
        """Start one simulation anew, overwriting its rows of `readings` and `earlier`."""
        backend = self._backends[row]
        idle = backend.reset(scenario, seed)
        if backend.agents:
            fix = "export it as a policy, or use vectorization_mode='sync'"
            raise InputError(f"congestion_control: this vector env runs no Python agent; {fix}")
        self._addresses[row] = backend.world.addresses[0]
        if self._steps_ns[row] != (step_ns := nanoseconds(scenario.step_seconds)):
            self._steps_ns[row], self._calls = step_ns, []
        if backend.ledger.has_work:
            self._rows_to_settle.add(row)
        width = backend.prepared.job_columns.stop + len(scenario.jobs)
        if (missing := width - self.readings.shape[1]) > 0:
            self.readings = np.pad(self.readings, ((0, 0), (0, missing)))
            self.earlier = np.pad(self.earlier, ((0, 0), (0, missing)))
        self.readings[row] = 0
        self.readings[row, backend.prepared.cap_columns] = idle.host_cap_bps
        self.earlier[row] = self.readings[row]
        return idle

    def advance(self, controls: Controls, then: Then | None = None) -> None:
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

    def new_routes(self, rows: slice) -> Iterator[tuple[int, Routes]]:
        """Each row that has found routes since the last look, with all that it knows."""
        for row, backend in enumerate(self._backends[rows], rows.start):
            if backend.tracer.has_news():
                yield row, backend.tracer.routes(range(len(backend.prepared.models)))

    def counters(self, row: int) -> Counters:
        return self._backends[row].counters(self.readings[row].copy())

    def close(self) -> None:
        """Ends the threads. A later step starts new ones."""
        if pool := vars(self).pop("_pool", None):
            pool.shutdown()

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(len(self._shares), "dc-gym-sim")

    def _plan_calls(self, rows: list[int]) -> list[tuple[slice, int]]:
        """One call of the core serves neighbouring rows whose steps are equally long."""
        runs = ((list(run), step_ns) for step_ns, run in groupby(rows, self._steps_ns.__getitem__))
        return [(slice(run[0], run[-1] + 1), step_ns) for run, step_ns in runs]

    def _run(self, calls: list[tuple[slice, int]], controls: Controls, then: Then | None) -> None:
        for rows, step_ns in calls:
            classes = UNSET if controls.classes is None else controls.classes[rows]
            paths = UNSET if controls.paths is None else controls.paths[rows]
            for backend, own_paths in zip(self._backends[rows], paths, strict=False):
                backend.tracer.forget_steered(own_paths)
            caps_bps, readings = controls.caps_bps[rows], self.readings[rows]
            advance(self._addresses[rows], caps_bps, classes, paths, step_ns, readings)
        first, end = calls[0][0].start, calls[-1][0].stop
        for row in self._rows_to_settle.intersection(range(first, end)):
            backend = self._backends[row]
            backend.settle(self.readings[row])
            for job, seconds in backend.ledger.charged_seconds.items():
                self.readings[row, backend.prepared.job_columns.stop + job] = seconds
        if then:
            then(slice(first, end))

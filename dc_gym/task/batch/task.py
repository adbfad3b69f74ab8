"""A Task's built-in parts for all the rows of a SimBatch."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dc_gym.backend import Controls
from dc_gym.scenario.routes import Routes
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.batch import SimBatch
from dc_gym.task.actions import not_finite, shares_of
from dc_gym.task.batch import network, outlooks, tiers
from dc_gym.task.batch.calls import Caller
from dc_gym.task.batch.outcomes import Outcomes, act, conclude, pay_for_score
from dc_gym.task.batch.tables import Layouts, with_row
from dc_gym.task.layout import Layout
from dc_gym.task.observations import HOST_FIELDS, PORT_FIELDS
from dc_gym.task.task import Task, Vector
from dc_gym.task.telemetry import traffic_on

_NO_REWARDS, _NO_ROWS = np.empty(0), np.empty((0, 0, 0), np.float32)


class BatchTask:
    """`observations` and `outcomes` are the latest step's. Each step makes them anew.

    Numba compiles a function when it is first called, so a task pays only for what it uses.
    """

    def __init__(self, task: Task, batch: SimBatch, example: Scenario) -> None:
        self._task, self._batch, self._hosts = task, batch, example.topology.hosts
        self._size = size = len(batch.readings)
        self._seen = task.observation_name if task.tier == "cluster" else "tier"
        self._needs_paths = self._seen in ("default", "ports", "hosts")
        self._needs_outlooks = self._seen == "per_host" or task.reward_name == "progress"
        self._traces = self._needs_outlooks and example.topology.has_cycles
        self._shape: Any = (size, *task.observation_space.shape)
        self._columns: slice | None = None
        if self._needs_paths:
            first_host = len(PORT_FIELDS) * len(example.topology.ports)
            self._shape = size, first_host + len(HOST_FIELDS) * len(self._hosts)
            parts = {"ports": slice(first_host), "hosts": slice(first_host, None)}
            self._columns = parts.get(str(self._seen))
        self._layouts: Any = None
        self._paths: Any = None
        self._outlooks: Any = None
        self._row_layouts: list[Any] = [None] * size
        self._row_routes: list[Routes | None] = [None] * size
        self._memories = np.zeros((size, len(self._hosts), tiers.MEMORY_WIDTH))
        self._charged_seconds = np.ones((size, batch.job_count))
        self._log_scores = np.zeros(size)
        self._call = Caller()
        self._renew()

    @property
    def observations(self) -> Vector:
        if self._columns is None:
            return self._observations
        return np.ascontiguousarray(self._observations[:, self._columns])

    def begin(self, row: int, layout: Layout) -> None:
        """After the batch has reset this row. Its observation changes, but not its outcome."""
        if is_new := layout is not self._row_layouts[row]:
            self._row_layouts[row] = layout
            self._layouts = with_row(self._layouts, self._size, row, Layouts.of(layout))
            if self._needs_paths:
                paths = network.AllPaths(len(layout.paths.ports), *layout.paths)
                self._paths = with_row(self._paths, self._size, row, paths)
        if self._needs_outlooks:
            if is_new or self._row_routes[row]:
                self._assume(row, Routes())
            self._outlooks.is_known[row] = False
        self._charged_seconds[row] = 1  # the last episode may have had more jobs
        self._fill(row, row + 1, unused := self._new_outcomes())
        self._pay(row, row + 1, unused)

    def controls(self, actions: ArrayLike) -> Controls:
        shape, name = (self._size, len(self._hosts)), self._task.action
        shares = shares_of(actions, shape, name)
        caps_bps, classes = np.empty(shape), np.empty(shape)
        limits = self._layouts.host_cap_floor, self._layouts.host_rates_bps
        if not act(shares.reshape(*shape, -1), *limits, caps_bps, classes):
            raise not_finite(shares, shape, name, self._hosts)
        return Controls(caps_bps, None if name == "cap" else classes)

    def step(self, controls: Controls) -> None:
        self._renew()
        self._batch.advance(controls, then=self._fill)
        for row in range(self._size if self._traces else 0):
            if routes := self._batch.new_routes(row):  # seldom, so the row is just done again
                self._assume(row, routes)
                self._follow(row, row + 1, self.outcomes)
        self._pay(0, self._size, self.outcomes)

    def _renew(self) -> None:
        self._observations, self.outcomes = np.empty(self._shape, np.float32), self._new_outcomes()

    def _new_outcomes(self) -> Outcomes:
        size = self._size
        flags = np.zeros(size, bool), np.zeros(size, bool)
        return Outcomes(np.zeros(size), *flags, np.zeros(size, np.intp), self._charged_seconds)

    def _fill(self, first: int, end: int, outcomes: Outcomes | None = None) -> None:
        """Threads call this at the same time, each for its own rows."""
        given = first, end, self._batch.earlier, self._batch.readings, self._layouts
        outcomes = outcomes or self.outcomes
        self._call(conclude, *given, self._task.reward_name == "goodput", outcomes)
        if self._needs_paths:
            self._call(network.observe, *given, self._paths, self._observations)
        elif self._seen == "tier":
            self._call(tiers.observe, *given, self._memories, self._observations)
        if self._needs_outlooks:
            self._follow(first, end, outcomes)

    def _follow(self, first: int, end: int, outcomes: Outcomes) -> None:
        rewards = outcomes.rewards if self._task.reward_name == "progress" else _NO_REWARDS
        out = self._observations if self._seen == "per_host" else _NO_ROWS
        given = first, end, self._batch.earlier, self._batch.readings, self._layouts
        self._call(outlooks.follow, *given, self._outlooks, rewards, np.empty(out.shape[1:]), out)

    def _assume(self, row: int, routes: Routes) -> None:
        scenario, self._row_routes[row] = self._row_layouts[row].scenario, routes
        values = outlooks.Outlooks.of(scenario, traffic_on(scenario, routes))
        self._outlooks = with_row(self._outlooks, self._size, row, values)

    def _pay(self, first: int, end: int, outcomes: Outcomes) -> None:
        if self._task.reward_name == "default":
            # By NumPy, as in a single env: its logarithm can differ from Numba's in the last bit.
            logs = np.log(self._charged_seconds[first:end])
            weights = self._layouts.job_weights
            pay_for_score(first, weights, logs, self._log_scores, outcomes.rewards)

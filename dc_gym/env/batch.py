"""Simulated episodes that run side by side, on any networks, under one task."""

from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import ArrayLike

from dc_gym.backend import Controls, Floats
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.backend import SimBackend
from dc_gym.simulator.batch import SimBatch
from dc_gym.task.actions import controls_of
from dc_gym.task.batch import Batch, Steps
from dc_gym.task.layout import IndexRows
from dc_gym.task.outcomes import conclude
from dc_gym.task.task import Task


class EnvBatch:
    """A row gives exactly what a single env would. Its owner says what each row plays next.

    Each step makes `observations`, `rewards`, `terminated`, `truncated` and `drops` anew.
    """

    rewards: Floats  # envs × hosts, if the task pays each host
    _outcomes: IndexRows

    def __init__(self, make_task: Callable[[], Task], size: int, backend: type[SimBackend]) -> None:
        self.task = task = make_task()
        self.simulations, self._batch = SimBatch(size, backend), Batch(size, task.examples)
        self.size = size
        # Users' functions are called row by row, and one from a file is loaded once for each.
        self._row_tasks = [] if task.is_built_in else [make_task() for _ in range(size)]
        self.renew()

    def begin(self, row: int, scenario: Scenario, seed: int) -> None:
        """It changes the row's observation, but not what its latest step was paid."""
        idle = self.simulations.reset(row, scenario, seed)
        self._batch.begin(row, scenario)
        if self._row_tasks:
            self.observations[row] = self._row_tasks[row].begin(idle)
        else:
            rows = slice(row, row + 1)
            self.task.observe.fill(self._steps(rows), self.observations[rows])

    def controls(self, actions: ArrayLike) -> Controls:
        shape = self.size, self._batch.most_hosts
        return controls_of(actions, self.task.action, shape, self._batch)

    def step(self, controls: Controls, resting: Collection[int] = ()) -> None:
        """Users' functions are not called for the `resting` rows, whose episodes are over."""
        self.renew()
        self.simulations.advance(controls, then=self._follow)
        self.terminated, self.truncated = self._outcomes[:, 0] > 0, self._outcomes[:, 1] > 0
        if self.task.pays_each_host:
            self.rewards = self.rewards[:, None].repeat(self._batch.most_hosts, axis=1)
        for row, task in enumerate(self._row_tasks):
            if row not in resting:
                self.observations[row], reward = task.step(self.simulations.counters(row))
                self.rewards[row] = task.for_each_host(reward) if task.pays_each_host else reward

    @property
    def seconds(self) -> Floats:
        return self.simulations.readings[:, 0]

    def close(self) -> None:
        self.simulations.close()

    def renew(self) -> None:
        """Leaves the arrays so far to whoever was handed them."""
        task, size = self.task, self.size
        self.observations = np.empty((size, *task.observation_space.shape), np.float32)
        self.rewards, self._outcomes = np.zeros(size), np.zeros((size, 3), np.intp)
        self.drops = self._outcomes[:, 2]

    def _steps(self, rows: slice) -> Steps:
        simulations = self.simulations
        return Steps(self._batch, rows, simulations.earlier[rows], simulations.readings[rows])

    def _follow(self, rows: slice) -> None:
        """Threads call this at the same time, each for the rows that it has just simulated."""
        steps, task = self._steps(rows), self.task
        conclude(steps, self._outcomes[rows])
        if not self._row_tasks:
            if task.needs_routes:
                for row, routes in self.simulations.new_routes(rows):
                    self._batch.reroute(row, routes)
            task.observe.fill(steps, self.observations[rows])
            task.pay.fill(steps, self.rewards[rows])

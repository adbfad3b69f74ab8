"""Simulations of one network that run side by side, and begin anew as they end."""

import numpy as np
from numpy.typing import NDArray

from dc_gym.backend import Floats
from dc_gym.host.actions import ActionName
from dc_gym.host.view import Tier
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.batch import SimBatch
from dc_gym.task.batch.tables import Job
from dc_gym.task.batch.task import BatchTask
from dc_gym.task.layout import Flags, layout_of
from dc_gym.task.task import Task


class Arena:
    """The vector env without its `infos`, and with a say in what each row plays next."""

    def __init__(self, example: Scenario, size: int, tier: Tier, action: ActionName) -> None:
        """No scenario that it plays may have more jobs than the example."""
        self.job_count = len(example.jobs)
        self._batch = SimBatch(size, self.job_count, threads=1)
        task = Task(example, "default", "goodput", action, tier)  # the cheapest reward, and unused
        self._task = BatchTask(task, self._batch, example)

    def begin(self, row: int, scenario: Scenario, seed: int) -> None:
        self._batch.reset(row, scenario, seed)
        self._task.begin(row, layout_of(scenario))

    def step(self, actions: Floats) -> None:
        self._task.step(self._task.controls(actions))

    @property
    def rows(self) -> NDArray[np.float32]:
        """Envs × hosts × the tier's fields."""
        return self._task.observations

    @property
    def ended(self) -> Flags:
        """In the latest step."""
        return self._task.outcomes.terminated | self._task.outcomes.truncated

    @property
    def seconds(self) -> Floats:
        return self._batch.readings[:, 0]

    @property
    def jobs(self) -> Floats:
        """Envs × jobs × the columns of `Job`."""
        readings, count = self._batch.readings, self.job_count
        return readings[:, -count * (len(Job) + 1) : -count].reshape(-1, count, len(Job))

    @property
    def charged_seconds(self) -> Floats:
        """Envs × jobs."""
        return self._task.outcomes.charged_seconds

    def close(self) -> None:
        self._batch.close()

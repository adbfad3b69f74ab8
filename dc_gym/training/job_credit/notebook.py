"""The teacher's lessons from all of training, so that rare networks are not forgotten."""

import numpy as np

from dc_gym.training.job_credit.jobs import Singles

_MOST_LESSONS = 1_000_000
_KEPT_SHARE = 0.25  # of a sample's; a host's rows in neighbouring windows are much alike


class Notebook:
    """When it is full, new lessons replace old ones at random."""

    def __init__(self, seed: int | None) -> None:
        self._rng, self._count = np.random.default_rng(seed), 0
        self._table = np.empty((0, 0), np.float32)

    def add(self, rows: Singles, lessons: Singles) -> None:
        table = np.hstack((rows, lessons))
        table = self._rng.choice(table, int(len(table) * _KEPT_SHARE) + 1, replace=False)
        if not self._count:
            self._table = np.empty((_MOST_LESSONS, table.shape[1]), np.float32)
        places = self._count + np.arange(len(table))
        anywhere = self._rng.integers(_MOST_LESSONS, size=len(table))
        self._table[np.where(places < _MOST_LESSONS, places, anywhere)] = table
        self._count += len(table)

    def draw(self, count: int) -> Singles:
        """Each is a host's row, and then the teacher's outputs."""
        return self._table[self._rng.integers(min(self._count, _MOST_LESSONS), size=count)]

"""Gets the compiled core: from Numba's cache, or by compiling it."""

import numpy as np

from dc_gym.simulator.core.loop import advance

__all__ = ["UNSET", "advance", "load_core"]

UNSET = np.empty((0, 0))  # in place of classes or paths, for 0 on every host


def load_core() -> None:
    """Do now what the first step would."""
    advance(np.empty(0, np.int64), UNSET, UNSET, UNSET, 0, np.empty((0, 0)))

"""How the kernels' steps are compiled, and the arrays that they take."""

from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from dc_gym.compiling import Function

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]
Records = Any  # a row's fields are attributes


def making_step(function: Function) -> Function:
    return cast(Function, numba.njit(error_model="numpy", forceinline=True)(function))


def step(function: Function) -> Function:
    """One that makes no array, so that Numba need not count references."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function))

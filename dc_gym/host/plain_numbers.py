"""Formulas that are written for arrays, run on Python's own numbers.

NumPy takes several times as long over a single number, which is more than the daemon can spare.
"""

import math
import operator
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

_NUMPY = SimpleNamespace(
    minimum=min,
    maximum=max,
    log2=math.log2,
    exp2=math.exp2,
    less=operator.lt,
    greater=operator.gt,
    logical_not=operator.not_,
)


def for_numbers(*formulas: Callable[..., Any]) -> Any:
    """Copies of one module's functions, as attributes. They call each other, and not NumPy."""
    names = formulas[0].__globals__ | {"np": _NUMPY}
    copies = {each.__name__: FunctionType(each.__code__, names) for each in formulas}
    names |= copies
    return SimpleNamespace(**copies)

"""What a host can set: its cap, and with the wider actions also its urgency and its path."""

import math
from typing import Any, Literal, get_args

import numpy as np

from dc_gym.errors import InputError, suggest

ActionName = Literal["cap", "cap_priority", "cap_priority_path"]
ACTIONS: tuple[ActionName, ...] = get_args(ActionName)  # each has one value more for a host
HOST_SHAPES: dict[str, tuple[int, ...]] = dict(zip(ACTIONS, [(), (2,), (3,)], strict=True))
NEUTRAL = 1.0, 1.0, 0.0  # no cap, the first class, and ECMP's path
SPRAYED = 1  # as a path: packets take all of them

CLASS_COUNT = 4
CAP_FLOOR = 0.01  # the least cap, as a share of the link, unless a scenario sets another


def values_per_host(name: ActionName) -> int:
    return math.prod(HOST_SHAPES[name])


def checked_action(name: object, field: str = "action") -> ActionName:
    if name not in ACTIONS:
        raise InputError(f"{field}: none is called {name!r:.60}; {suggest(name, ACTIONS)}")
    return name


def class_of(urgency: Any) -> Any:
    """Equal quarters: an urgency above 0.75 is class 0, and one up to 0.25 is class 3."""
    return np.minimum(np.maximum(np.floor((1 - urgency) * CLASS_COUNT), 0.0), CLASS_COUNT - 1.0)


def urgency_of(priority_class: float) -> float:
    """The urgency that picks a class, from 0, which goes first, to 3."""
    return 1 - priority_class / (CLASS_COUNT - 1)

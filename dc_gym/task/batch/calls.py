"""How Python calls the compiled code."""

from collections.abc import Callable
from typing import Any

import numba


class Caller:
    """Skips Numba's look at the type of every table, which takes about as long as the work.

    So each function must always be given the types that it was given first.
    """

    def __init__(self) -> None:
        self._entries: dict[Callable[..., None], Callable[..., None]] = {}

    def __call__(self, function: Any, *given: Any) -> None:
        if (entry := self._entries.get(function)) is None:
            entry = self._entries[function] = function.compile(tuple(map(numba.typeof, given)))
        entry(*given)

    def __reduce__(self) -> tuple[Any, ...]:
        return Caller, ()  # machine code cannot be copied

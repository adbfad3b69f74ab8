"""One fixed cap for every host: `static:0.25` is a quarter of the link rate."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Static:
    """The default is the best that benchmarks/tune_baselines.py found."""

    hosts: int
    share: float = 0.9

    def reset(self, seed: int) -> None:
        pass

    def act(self, observation: Any, info: dict[str, Any]) -> NDArray[np.float32]:
        return np.full(self.hosts, self.share, dtype=np.float32)


def make_agent(env: Any, share: str = str(Static.share)) -> Static:
    try:
        value = float(share)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise ValueError("the share must be a number from 0 to 1, like static:0.25")
    return Static(env.action_space.shape[0], value)

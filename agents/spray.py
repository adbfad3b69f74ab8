"""Packet spraying: every RoCE packet takes a shortest path of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TIER = "cluster"
ACTION = "cap_priority_path"


@dataclass
class Spray:
    env: Any

    def reset(self, seed: int) -> None:
        pass

    def act(self, observation: Any, info: dict[str, Any]) -> NDArray[np.float64]:
        return np.ones((len(info["counters"].host_cap_bps), 3))


make_agent = Spray

"""What the agent is asked to do: its spaces, and how readings become observations and rewards."""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from dc_gym.backend import Counters, Floats
from dc_gym.env.layout import Layout
from dc_gym.env.observations import OBSERVATIONS, Observation, field_names
from dc_gym.env.plugins import choose
from dc_gym.env.rewards import REWARDS, Reward
from dc_gym.env.score import score_seconds
from dc_gym.env.snapshot import BuiltIn, Snapshot
from dc_gym.env.telemetry import per_host
from dc_gym.env.telemetry.fields import FIELDS as PER_HOST_FIELDS
from dc_gym.errors import InputError
from dc_gym.scenario.scenario import Scenario

Vector = NDArray[np.float32]


class Task:
    """Built-in functions take a batch as well. Users' own take one env, and are checked."""

    def __init__(
        self, scenario: Scenario, observation: str | Observation, reward: str | Reward
    ) -> None:
        self._observe = choose("observation", observation, OBSERVATIONS)
        self._reward = choose("reward", reward, REWARDS)
        self.observes_batches = isinstance(self._observe, BuiltIn)
        self.rewards_batches = isinstance(self._reward, BuiltIn)

        topology = scenario.topology
        self.observation_names = field_names(self._observe, topology)
        shape: tuple[int, ...]
        if self.observation_names:
            low, high, shape = 0.0, 1.0, (len(self.observation_names),)
        elif self._observe is per_host:
            low, high, shape = 0.0, 1.0, (len(topology.hosts), len(PER_HOST_FIELDS))
            self.observation_names = PER_HOST_FIELDS
        else:
            idle, high = Counters.at_start(scenario), float(np.finfo(np.float32).max)
            low, shape = -high, np.shape(self._observe(idle, idle))
        self.observation_space = gymnasium.spaces.Box(low, high, shape, np.float32)
        self.action_space = gymnasium.spaces.Box(0.0, 1.0, (len(topology.hosts),), np.float32)

    def observation(self, before: Snapshot, after: Snapshot) -> Vector:
        if isinstance(self._observe, BuiltIn):
            return self._observe.of_snapshots(before, after).astype(np.float32)
        assert before.counters is not None and after.counters is not None
        values = np.array(self._observe(before.counters, after.counters), dtype=np.float32)
        if values.shape != (shape := self.observation_space.shape):
            raise InputError(
                f"observation: its shape went from {shape} to {values.shape}; keep one"
            )
        if not np.isfinite(values).all():
            raise InputError(
                "observation: the function gave NaN or infinity; return finite numbers, also at "
                "reset, when no time has passed"
            )
        return values

    def reward(self, before: Snapshot, after: Snapshot) -> Floats | float:
        if isinstance(self._reward, BuiltIn):
            return self._reward.of_snapshots(before, after)
        assert before.counters is not None and after.counters is not None
        if not math.isfinite(reward := float(self._reward(before.counters, after.counters))):
            raise InputError(f"reward: the function gave {reward}; return a finite number")
        return reward


def caps_bps(action: ArrayLike, layout: Layout) -> Floats:
    """The caps that an action, or a batch of them, stands for."""
    try:
        shares = np.asarray(action, dtype=float)
    except (TypeError, ValueError):
        raise _bad_action(f"{action!r:.60} is not an array of numbers", layout) from None
    if shares.shape != layout.host_rates_bps.shape:
        raise _bad_action(f"has shape {shares.shape}", layout)
    if np.count_nonzero(finite := np.isfinite(shares)) < shares.size:
        *row, host = where = np.unravel_index(finite.argmin(), shares.shape)
        name = layout.scenarios[0].topology.hosts[host] + (f" in env {row[0]}" if row else "")
        value = "NaN" if np.isnan(shares[where]) else "infinite"
        raise _bad_action(f"the cap of {name} is {value}", layout)
    clipped: Floats = np.minimum(np.maximum(shares, layout.host_cap_floor), 1.0)
    return np.ascontiguousarray(clipped * layout.host_rates_bps)


def _bad_action(problem: str, layout: Layout) -> InputError:
    count = " rows of ".join(map(str, layout.host_rates_bps.shape))
    return InputError(f"action: {problem}; give {count} numbers from 0 to 1, one for each host")


def describe(counters: Counters, seed: int) -> dict[str, Any]:
    """An env's `info`. It holds `score_seconds` once the episode has ended."""
    jobs, ended = [], True
    for job, state in zip(counters.scenario.jobs, counters.jobs, strict=True):
        ended = ended and state.ended
        jobs.append(
            {
                "name": job.name,
                "kind": job.kind,
                "status": state.status,
                "seconds": state.seconds,
                "progress": state.progress,
                "bytes_sent": state.bytes_sent,
                "error": state.error,
                **state.results,
            }
        )
    info = {
        "seed": seed,
        "seconds": counters.seconds,
        "late_steps": counters.late_steps,
        "drops": int(np.add.reduce(counters.port_drops)),
        "jobs": tuple(jobs),
        "counters": counters,
    }
    if ended:
        info["score_seconds"] = score_seconds(counters)
    return info


def episode_seed(seed: int | None, stream: np.random.Generator) -> int:
    return int(stream.integers(2**31)) if seed is None else seed

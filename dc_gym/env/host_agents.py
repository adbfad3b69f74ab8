"""Agents of the tiers `host` and `hinted`, one on each host, as one agent of an env."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dc_gym.backend import Counters
from dc_gym.errors import InputError, prefixing
from dc_gym.host.actions import HOST_SHAPES
from dc_gym.host.agent_file import AgentFile
from dc_gym.host.policy import Policy, local_action
from dc_gym.task.batch import Batch, Steps
from dc_gym.task.views import TIER_ROWS, host_views


class OnEachHost(ABC):
    """It reads the Counters so that the agents inside it never do."""

    def __init__(self, env: Any) -> None:
        self._env = env.unwrapped
        self._previous: Counters | None = None

    def reset(self, seed: int) -> None:
        self._previous = None

    def act(self, observation: Any, info: dict[str, Any]) -> NDArray[np.float32]:
        after: Counters = (info or {}).get("counters") or self._env.counters
        before = self._previous if self._previous is not None and after.seconds else after
        self._previous = after
        if before is after:
            self._batch = Batch(1, [after.scenario])
        action = self._decide(before, after)
        padded = np.ones((self._env.action_space.shape[0], *action.shape[1:]), np.float32)
        padded[: len(action)] = action  # a mixture has room for its largest network
        return padded

    @abstractmethod
    def _decide(self, before: Counters, after: Counters) -> NDArray[np.float64]: ...


class HostRules(OnEachHost):
    def __init__(self, file: AgentFile, env: Any) -> None:
        super().__init__(env)
        self._file, self._seed = file, 0
        self._agents = [file.make()]  # at once, so that what is wrong with it shows at once
        self._unused = list(self._agents)
        if name := getattr(self._agents[0], "congestion_control", None):
            with prefixing(f"agent {file.name}"):
                self._env.override({"congestion_control": name})

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._seed = seed

    def _decide(self, before: Counters, after: Counters) -> NDArray[np.float64]:
        views = host_views(before, after, self._file.tier, self._batch)
        if before is after:
            self._agents = [self._new_agent(host) for host in range(len(views))]
        answers = [agent.act(view) for agent, view in zip(self._agents, views, strict=True)]
        shape = HOST_SHAPES[self._file.action]
        if (action := _as_array(answers, (len(answers), *shape))) is None:
            wrong = next(answer for answer in answers if _as_array(answer, shape) is None)
            fix = "(cap, urgency)" if shape else 'a cap, or declare ACTION = "cap_priority"'
            raise InputError(f"action: act(host) gave {wrong!r:.60}; return {fix}")
        return action

    def _new_agent(self, host: int) -> Any:
        agent = self._unused.pop() if self._unused else self._file.make()
        if hasattr(agent, "reset"):  # not with the episode's own seed, which draws the scenario
            agent.reset(int(np.random.SeedSequence([self._seed, host]).generate_state(1)[0]))
        return agent


class HostPolicies(OnEachHost):
    """What a HostPolicy on each host would do, in one pass."""

    def __init__(self, policy: Policy, env: Any) -> None:
        super().__init__(env)
        self._policy = policy

    def _decide(self, before: Counters, after: Counters) -> NDArray[np.float64]:
        steps = Steps.between(before, after, self._batch)
        rows = TIER_ROWS[self._policy.tier].of_one(steps, np.float32)
        return local_action(self._policy.outputs(rows), rows)


def warm_up(file: AgentFile, idle: Counters) -> None:
    """Compiles now what the first `act` would, for a caller who holds that to a time limit."""
    if file.policy:
        TIER_ROWS[file.tier].of_one(Steps.between(idle, idle), np.float32)
    else:
        host_views(idle, idle, file.tier)


def _as_array(answers: Any, shape: tuple[int, ...]) -> NDArray[np.float64] | None:
    try:
        array = np.array(answers, float)
    except (TypeError, ValueError):
        return None
    return array if array.shape == shape else None

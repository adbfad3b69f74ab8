"""Agents, by name or from a file, seated in an env."""

from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from dc_gym.env.host_agents import HostPolicies, HostRules
from dc_gym.env.policy import PolicyAgent
from dc_gym.errors import InputError, prefixing
from dc_gym.host.actions import NEUTRAL, ActionName, values_per_host
from dc_gym.host.agent_file import AgentFile, open_agent
from dc_gym.host.view import TIERS
from dc_gym.task.actions import action_space

Env = gymnasium.Env[Any, Any]


class Agent(Protocol):
    """What `load_agent` returns, and so does `make_agent(env)` in a file of the tier `cluster`."""

    def reset(self, seed: int) -> None:
        """Called before each episode."""

    def act(self, observation: Any, info: dict[str, Any]) -> ArrayLike:
        """Each host's cap, as a share of its link rate; or a row that begins with it."""


def load_agent(name: str, env: Env) -> Agent:
    """Make an agent for `env`: by name, or from a file or a checkpoint. `:argument` may follow.

    It is handed what its tier may see. The env takes its actions, whichever kind it was made for.
    """
    return seat_agent(open_agent(name), env)


def seat_agent(file: AgentFile, env: Env) -> Agent:
    task = getattr(env.unwrapped, "task", None)
    tier, action = getattr(task, "tier", "cluster"), getattr(task, "action", file.action)
    if TIERS.index(file.tier) > TIERS.index(tier):
        problem = f"is of the tier {file.tier}, and this env shows only the tier {tier}"
        raise InputError(f"agent {file.name}: {problem}; make the env without `tier`")
    if task:
        with prefixing(f"agent {file.name}"):
            task.accept(file.action)
    agent: Agent
    if file.tier != "cluster":
        agent = HostPolicies(file.policy, env) if file.policy else HostRules(file, env)
    else:
        if file.policy:
            file = replace(file, maker=partial(PolicyAgent, file.policy))
        agent = file.make(env if action == file.action else _WithAction(env, file.action))
    return agent if action == file.action else _Translated(agent, action)


def _translated(action: ArrayLike, name: ActionName) -> Any:
    """For an env that was made for that kind of action. What the agent does not set is neutral."""
    try:
        values = np.asarray(action, float)
    except (TypeError, ValueError):
        return action  # the env says what is wrong with it
    values = values.astype(np.float32) if getattr(action, "dtype", 0) == np.float32 else values
    rows = values.reshape(*values.shape[:1], -1) if values.size else values
    if rows.ndim != 2 or not len(missing := NEUTRAL[rows.shape[1] : values_per_host(name)]):
        return values
    return np.hstack((rows, np.full((len(rows), len(missing)), missing, rows.dtype)))


class _Translated:
    def __init__(self, agent: Agent, action: ActionName) -> None:
        self._agent, self._action = agent, action

    def reset(self, seed: int) -> None:
        self._agent.reset(seed)

    def act(self, observation: Any, info: dict[str, Any]) -> Any:
        return _translated(self._agent.act(observation, info), self._action)


class _WithAction(gymnasium.ActionWrapper[Any, Any, Any]):
    """The env as if it had been made for the agent's kind of action."""

    def __init__(self, env: Env, name: ActionName) -> None:
        super().__init__(env)
        self.action_space = action_space(name, (env.action_space.shape or ())[0])

    def action(self, action: ArrayLike) -> Any:
        return _translated(action, self.get_wrapper_attr("task").action)

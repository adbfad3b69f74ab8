"""An agent that holds only copies, so that nothing it does reaches the episode that is recorded."""

import copy
import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, TypeVar, cast

import gymnasium
from numpy.typing import ArrayLike

from dc_gym.backend import HOST_COUNTERS, PORT_COUNTERS, Counters
from dc_gym.env.agents import seat_agent
from dc_gym.env.datacenter import DataCenterEnv
from dc_gym.env.host_agents import warm_up
from dc_gym.host.agent_file import open_agent
from dc_gym.job_board import JobBoard, changed_jobs
from dc_gym.runs.run_folder import replaced_settings
from dc_gym.scenario.routes import Routes
from dc_gym.task.info import describe

Value = TypeVar("Value")
Guard = Callable[[str], AbstractContextManager[object]]  # surrounds a call, and is told its name


def separate(value: Value) -> Value:
    """A copy that shares nothing, not even what is meant to be frozen."""
    return pickle.loads(pickle.dumps(value))  # type: ignore[no-any-return]


class _StandIn(DataCenterEnv):
    """The agent's env. For planners, a copy of it in mid-episode is a copy of the recorded one."""

    _recorded: DataCenterEnv | None = None

    def reset(self, **options: Any) -> Any:
        self._recorded = None  # from here on it has an episode of its own
        return super().reset(**options)

    def __deepcopy__(self, memo: dict[int, Any]) -> DataCenterEnv:
        if self._recorded is None:
            return super().__deepcopy__(memo)
        return copy.deepcopy(self._recorded, memo)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._recorded is None:
            return super().__reduce_ex__(protocol)
        return _itself, (copy.deepcopy(self._recorded),)


def _itself(value: Value) -> Value:
    return value


class IsolatedAgent:
    """Plays in `env`, which takes on the settings that the agent overrides before an episode.

    `task` holds the `observation` and `reward` that `env` was made with.
    """

    def __init__(
        self, name: str, env: DataCenterEnv, guard: Guard = nullcontext, **task: Any
    ) -> None:
        self._env, self._guard = env, guard
        self._own = _StandIn(separate(env.template), env.backend, **task)
        self._taken_on = self._own.template
        with self._own, guard("make_agent"):
            file = open_agent(name)
            self._agent = seat_agent(file, self._own)
        self._cold_file = None if file.tier == "cluster" else file
        self.declared: dict[str, str] = {"tier": file.tier, "action": file.action}
        self._pinned = False
        self._take_on_overrides()
        self.as_made = env.template

    def pin_scenario(self) -> None:
        """From now on, `env` takes on no more of its overrides."""
        self.as_made, self._pinned = self._env.template, True

    @property
    def later_changes(self) -> list[str]:
        """The settings that it has overridden since `make_agent`."""
        if self._own.template is self._taken_on and self._env.template is self.as_made:
            return []
        templates = self._env.template, self._own.template
        return sorted({key for each in templates for key in replaced_settings(self.as_made, each)})

    def reset(self, seed: int) -> None:
        if self._cold_file is not None:
            warm_up(self._cold_file, self._own.counters)
            self._cold_file = None
        self._own._recorded = None
        with self._own, self._guard("reset"):  # closed, or jobs that it started would run on
            self._agent.reset(seed)
        self._take_on_overrides()
        self._env.task.accepted |= self._own.task.accepted
        self._seed, self._started = seed, False

    def act(self, observation: Any, info: dict[str, Any]) -> ArrayLike:
        if self.declared["tier"] != "cluster":  # then it is handed plain numbers anyway
            with self._guard("act"):
                return self._agent.act(observation, info)
        if not self._started:
            self._start_episode()
        own_info = describe(self._copy_of(info["counters"]), self._seed)
        with self._guard("act"):
            return self._agent.act(observation, own_info)

    def close(self) -> None:
        self._own.close()

    def _take_on_overrides(self) -> None:
        if self._own.template is not self._taken_on and not self._pinned:
            self._taken_on = self._own.template
            self._env.template = separate(self._taken_on)

    def _start_episode(self) -> None:
        gymnasium.Env.reset(self._own, seed=self._seed)  # seeds its `np_random`
        self._scenario = self._own.scenario = separate(self._env.scenario)
        self._own._recorded, self._started = self._env, True
        self._board, self._copied = JobBoard(self._scenario), cast(Counters | None, None)
        self._routes: tuple[Any, Any] = None, None  # the latest, and their copy

    def _copy_of(self, counters: Counters) -> Counters:
        board = self._board
        for index in changed_jobs(counters, since=self._copied):
            if (job := counters.jobs[index]).ended:
                board.post(index, separate(job))
            elif job.status == "running":
                board.post(index, job._replace(results=dict(job.results)))
        self._copied = counters
        if counters.routes is not self._routes[0]:
            self._routes = counters.routes, Routes(counters.routes)  # of tuples
        arrays = {name: getattr(counters, name).copy() for name in PORT_COUNTERS + HOST_COUNTERS}
        jobs, routes = tuple(board.states), self._routes[1]
        own = replace(counters, scenario=self._scenario, jobs=jobs, routes=routes, **arrays)
        return board.stamp(own)

"""The episodes that a recipe trains on, and the check that they suit it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from dc_gym.backend import Counters, Floats
from dc_gym.env.agents import Agent, seat_agent
from dc_gym.env.connections import ConnectionTask
from dc_gym.env.datacenter import DataCenterEnv
from dc_gym.env.mixture import MAKERS, Mixture
from dc_gym.env.parallel import host_space
from dc_gym.env.policy import central_caps, per_host_caps
from dc_gym.env.time_out import is_settled
from dc_gym.errors import InputError
from dc_gym.files.plugins import choose
from dc_gym.host.actions import values_per_host
from dc_gym.host.agent_file import open_agent
from dc_gym.host.policy import local_action, with_urgencies
from dc_gym.scenario.loading import ScenarioSource
from dc_gym.task.rewards import REWARDS
from dc_gym.task.task import Vector
from dc_gym.task.telemetry import outlook_of, per_host
from dc_gym.training.recipe import Recipe

# Lower seeds are left to evaluation and benchmarks, so that training never sees their episodes.
FIRST_TRAINING_SEED = 1_000_000


def make_env(recipe: Recipe, name: str, seed: int, is_observed: bool = True) -> DataCenterEnv:
    if not is_observed and recipe.tier != "cluster":  # such an agent makes its own rows
        recipe = recipe.model_copy(update={"tier": "cluster", "observation": "ports"})
    return _env_of(recipe, MAKERS[name](seed) if name in MAKERS else name)


def _env_of(recipe: Recipe, scenario: ScenarioSource | Mixture) -> DataCenterEnv:
    observation = recipe.observation_name if recipe.tier == "cluster" else "default"
    options = {"action": recipe.action, "tier": recipe.tier}
    env = DataCenterEnv(scenario, recipe.backend, observation, recipe.reward, **options)
    env.task.pays_each_host = recipe.view == "per_host"
    return env


def load_teacher(recipe: Recipe, env: DataCenterEnv) -> Agent:
    """It may be of a higher tier than its pupil, and then has an env of its own to look at."""
    assert recipe.imitation
    teacher, is_local = open_agent(recipe.imitation.agent), recipe.tier != "cluster"
    # The bundled teacher's caps make sense without its classes. Another agent's may not.
    may_drop_classes = is_local and teacher.name.partition(":")[0] == "teacher"
    if recipe.action == "cap" and teacher.action != "cap" and not may_drop_classes:
        fix = "add action: cap_priority"
        raise InputError(f"imitation.agent: {teacher.name} sets priorities; {fix}")
    if is_local:
        env = DataCenterEnv(env.scenario.to_dict(), recipe.backend, action="cap_priority")
    return seat_agent(teacher, env)


def pays_each_host(recipe: Recipe) -> bool:
    """Whether the reward function returns more than one value for an idle step."""
    if recipe.reward in REWARDS:
        return False
    reward = choose("reward", recipe.reward, REWARDS)
    idle = Counters.at_start(make_env(recipe, next(iter(recipe.scenarios)), seed=0).scenario)
    # One that cannot do without traffic is judged by its first real step instead.
    with suppress(Exception), np.errstate(all="ignore"):
        return np.size(reward(idle, replace(idle, seconds=idle.scenario.step_seconds))) > 1
    return False


def checked_space(recipe: Recipe) -> tuple[Box, int]:
    """What the policy sees at a time, and the most hosts that an episode can have."""
    names = dict.fromkeys((*recipe.scenarios, *(recipe.evaluation.scenarios or ())))
    if recipe.view == "per_connection":
        return ConnectionTask(list(names), tier=recipe.tier).observation_space, 0
    made_up = [name for name in names if name in MAKERS]
    if recipe.view == "central" and made_up:
        fix = "name scenarios on one topology, or use view: per_host"
        raise InputError(f"scenarios: a central policy cannot train on `{made_up[0]}`; {fix}")
    if (recipe.view == "central" or recipe.head_start) and pays_each_host(recipe):
        obstacle = "use view: per_host" if recipe.view == "central" else f"drop {recipe.head_start}"
        fix = f"return their mean, or {obstacle}"
        raise InputError(f"reward: the function gives a value for each host; {fix}")
    found: dict[tuple[int, ...], tuple[str, Box]] = {}
    largest = Mixture([(MAKERS[name], 1) for name in made_up]).templates
    most_hosts = max((len(each.examples[0].topology.hosts) for each in largest), default=0)
    for name in names:
        env = make_env(recipe, name, seed=0)
        most_hosts = max(most_hosts, hosts := len(env.scenario.topology.hosts))
        if recipe.view == "per_host":
            space = host_space(env)
            found[space.shape] = name, space
            idle = Counters.at_start(env.scenario)  # these compile here, not in every env runner
            per_host(idle, idle) if recipe.tier == "cluster" else outlook_of(idle)
        else:
            whole = env.observation_space
            assert isinstance(whole, Box)
            space = Box(whole.low.ravel(), whole.high.ravel(), dtype=np.float32)
            found[(hosts, *space.shape)] = name, space
        if recipe.imitation:
            load_teacher(recipe, env)
    if len(found) > 1:
        (first, _), (second, _), *_ = found.values()
        fix = "keep to one topology, or use view: per_host with rows of one length"
        raise InputError(f"scenarios: {first} and {second} have different spaces; {fix}")
    return space, most_hosts


class Episodes:
    """Draws a scenario for each episode, takes a policy's outputs, and scales the reward."""

    info: dict[str, Any]  # these two are the running episode's
    telemetry: Any  # the `per_host` observation, whichever one a `cluster` policy sees

    def __init__(self, recipe: Recipe) -> None:
        parts = [(MAKERS.get(name, name), w) for name, w in recipe.scenarios.items()]
        self._recipe, self.env = recipe, _env_of(recipe, Mixture(parts))
        self._rng = np.random.default_rng()

    def reset(self, seed: int | None) -> Vector:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        episode_seed = int(self._rng.integers(FIRST_TRAINING_SEED, 2**31))
        observation, self.info = self.env.reset(seed=episode_seed)
        return self._seen(observation, self.env.counters)

    def step(self, outputs: NDArray[np.floating]) -> tuple[Vector, Any, bool, bool, dict[str, Any]]:
        """The reward is a float, or an array if the reward function pays each host."""
        recipe, before = self._recipe, self.env.counters
        action = self._action(outputs.clip(-1, 1))
        seen, reward, terminated, truncated, self.info = self.env.hold(action, recipe.action_repeat)
        if is_settled(self.env, self.info):
            terminated, truncated = True, False
        reward *= recipe.reward_scale
        if limit := recipe.reward_limit:
            is_penalised = _failed_jobs(self.env.counters) > _failed_jobs(before)
            reward = np.minimum(reward if is_penalised else np.maximum(reward, -limit), limit)
        return self._seen(seen, before), reward, terminated, truncated, self.info

    @property
    def groups(self) -> NDArray[np.int64]:
        """A number from 1 that the hosts of a job share. 0 where an output would not count.

        A host in several jobs goes with the one that its row shows: the one with least left.
        Groups shape the exploration and the critic; the actor never sees them.
        """
        outlook = outlook_of(counters := self.env.counters)
        active, left = outlook.jobs["active"].tolist(), outlook.jobs["left_seconds"].tolist()
        shown: dict[int, int] = {}
        for host, job in outlook.roles[:, :2].tolist():
            if active[job] and (host not in shown or left[job] < left[shown[host]]):
                shown[host] = job
        groups, first_hosts = np.zeros(len(counters.host_cap_bps), np.int64), dict[int, int]()
        for host, job in sorted(shown.items()):
            groups[host] = 1 + first_hosts.setdefault(job, host)
        if self._recipe.tier != "cluster":  # its policy cannot know that a host will stay idle
            groups = np.where(groups, groups, 1 + np.arange(len(groups)))
        return groups

    def close(self) -> None:
        self.env.close()

    def _action(self, outputs: NDArray[np.floating]) -> Floats:
        """The outputs go host by host, and may have room for more hosts than there are."""
        recipe, hosts = self._recipe, len(self.env.scenario.topology.hosts)
        outputs = outputs.reshape(-1, values_per_host(recipe.action))[:hosts]
        if recipe.tier != "cluster":
            return local_action(outputs, self._rows)
        if recipe.view == "central":
            caps = central_caps(outputs[:, 0])
        else:
            caps = per_host_caps(outputs[:, 0], self.telemetry)
        return with_urgencies(caps, outputs)

    def _seen(self, observation: Vector, before: Counters) -> Vector:
        if self._recipe.view == "central":
            return observation.ravel()
        observation = observation[: len(before.host_cap_bps)]  # without the padding
        if self._recipe.tier != "cluster":
            self._rows = observation
            return observation
        is_telemetry = self._recipe.observation_name == "per_host"
        self.telemetry = observation if is_telemetry else per_host(before, self.env.counters)
        return observation


def _failed_jobs(counters: Counters) -> int:
    """How many of the jobs that count in the score have failed or timed out."""
    jobs = zip(counters.scenario.jobs, counters.jobs, strict=True)
    return sum(job.scored and state.status in ("failed", "timed_out") for job, state in jobs)

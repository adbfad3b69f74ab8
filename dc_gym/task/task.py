"""What the agent is asked to do: its spaces, and how readings become observations and rewards."""

from collections.abc import Sequence
from operator import length_hint
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from dc_gym.backend import Controls, Counters, Floats
from dc_gym.errors import InputError
from dc_gym.files.plugins import choose
from dc_gym.host.actions import ACTIONS, HOST_SHAPES, ActionName, checked_action
from dc_gym.host.rows import FIELDS as TIER_FIELDS
from dc_gym.host.view import checked_tier
from dc_gym.scenario.scenario import Scenario
from dc_gym.task.actions import action_space, controls_of
from dc_gym.task.batch import Batch, BuiltIn, Steps
from dc_gym.task.observations import OBSERVATIONS, Observation, field_names
from dc_gym.task.own import OwnFunction, OwnObservation, OwnReward
from dc_gym.task.rewards import CHARGING_TIME_OUTS, REWARDS, Reward, progress
from dc_gym.task.score import log_scores
from dc_gym.task.telemetry import per_host
from dc_gym.task.telemetry.fields import FIELDS as PER_HOST_FIELDS
from dc_gym.task.views import TIER_ROWS

Vector = NDArray[np.float32]

_ACTION_OF_SHAPE = {HOST_SHAPES[name]: name for name in ACTIONS[1:]}


class Task:
    """It follows one env's episode, as a batch of one. The spaces fit each of the examples."""

    def __init__(
        self,
        examples: Sequence[Scenario],
        observation: str | Observation = "default",
        reward: str | Reward = "default",
        action: str = "cap",
        tier: str = "cluster",
        pays_each_host: bool = False,  # for a face that has an agent for each host
    ) -> None:
        self.examples, self._batch = examples, Batch(1, examples)
        self.pays_each_host = pays_each_host
        self.action, self.tier = checked_action(action), checked_tier(tier)
        self.accepted: set[ActionName] = set()
        self.accept(self.action)
        if self.tier != "cluster" and observation != "default":
            fix = "leave it out, and wrap the env to change its rows"
            raise InputError(f"observation: it would show more than the tier {tier} knows; {fix}")
        observe: Any = TIER_ROWS.get(tier) or choose("observation", observation, OBSERVATIONS)
        pay: Any = choose("reward", reward, REWARDS)
        self.is_built_in = isinstance(observe, BuiltIn) and isinstance(pay, BuiltIn)
        self.needs_routes = observe is per_host or pay is progress
        self.observe: Any = _wrapped(observe, observation, OwnObservation)
        self.pay: Any = _wrapped(pay, reward, OwnReward)
        self.charges_time_out = any(pay is REWARDS[name] for name in CHARGING_TIME_OUTS)
        self.observation_names, self.observation_space = self._described()
        self.action_space = action_space(self.action, self._batch.most_hosts)

    def accept(self, action: ActionName) -> None:
        """Beside its own kind, for an agent that gives those."""
        if action == "cap_priority_path" and not all(each.roce for each in self.examples):
            raise InputError(
                "action: only RoCE's packets can be given paths; set `transport: roce`"
            )
        self.accepted.add(action)

    def load_kernels(self) -> None:
        """Compile now what an episode would, and leave the one under way alone."""
        idle = Counters.at_start(self.examples[0])
        steps, hosts = Steps.between(idle, idle), len(idle.host_cap_bps)
        for function, dtype in ((self.observe, np.float32), (self.pay, np.float64)):
            if isinstance(function, BuiltIn):
                function.of_one(steps, dtype)
        controls_of(np.ones(hosts), "cap", (hosts,), steps.batch)
        log_scores(steps)

    def begin(self, idle: Counters) -> Vector:
        """Returns the episode's first observation."""
        self._batch.begin(0, idle.scenario)
        self._seen = self._paid = idle
        steps = self._since(idle, idle)
        if isinstance(self.pay, BuiltIn):
            self.pay.of_one(steps)  # it compiles now, before an emulator's clock runs
        return self._observation(idle, steps)

    def controls(self, action: ArrayLike) -> Controls:
        """The action may have room for the largest network, or for just this episode's hosts."""
        name = _ACTION_OF_SHAPE.get(getattr(action, "shape", ())[1:])
        hosts, most = len(self._seen.host_cap_bps), self._batch.most_hosts
        if hosts < most == length_hint(action):
            action = action[:hosts]  # type: ignore[index]
        name = name if name in self.accepted else self.action
        return controls_of(action, name, (hosts,), self._batch)

    def step(self, now: Counters) -> tuple[Vector, Floats | float]:
        """The latest step's observation, and the reward for all the steps since the last call."""
        steps = self._since(self._seen, now)
        if isinstance(self.pay, BuiltIn):
            paid = steps if self._paid is self._seen else self._since(self._paid, now)
            reward = float(self.pay.of_one(paid))
        else:
            reward = self.pay(self._paid, now, self.pays_each_host)
        self._paid = now
        return self._observation(now, steps), reward

    def skip(self, now: Counters) -> None:
        """A step that the agent does not see. A tier's rows remember it all the same."""
        if self.tier != "cluster":
            self._observation(now, self._since(self._seen, now))
        self._seen = now

    def for_each_host(self, reward: Any) -> Floats:
        """With room for the largest network. One number is everybody's."""
        if np.ndim(reward):
            return np.pad(reward, (0, self._batch.most_hosts - len(reward)))
        return np.full(self._batch.most_hosts, reward)

    def _since(self, before: Counters, now: Counters) -> Steps:
        return Steps.between(before, now, self._batch)

    def _observation(self, now: Counters, steps: Steps) -> Vector:
        before, self._seen = self._seen, now
        if isinstance(self.observe, BuiltIn):
            return np.asarray(self.observe.of_one(steps, np.float32))
        return np.asarray(self.observe(before, now, self.observation_space.shape))

    def _described(self) -> tuple[tuple[str, ...] | None, Box]:
        """The observation's names, if it is built in, and its space."""
        if not isinstance(self.observe, BuiltIn):
            shape = self.observe.largest_shape(list(map(Counters.at_start, self.examples)))
            most = float(np.finfo(np.float32).max)
            return None, Box(-most, most, shape, np.float32)
        space = Box(0.0, 1.0, self.observe.shape(self._batch), np.float32)
        if self.tier != "cluster" or self.observe is per_host:
            return TIER_FIELDS.get(self.tier, PER_HOST_FIELDS), space
        return field_names(self.observe, self.examples), space


def _wrapped(function: Any, given: object, kind: type[OwnFunction]) -> BuiltIn | OwnFunction:
    return function if isinstance(function, BuiltIn) else kind(function, given)

"""RLlib's env runner, playing in arenas whose networks change every few samples."""

import ctypes
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SINGLE_SPACES, INPUT_ENV_SPACES
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED, NUM_EPISODES

from dc_gym.host.actions import values_per_host
from dc_gym.scenario.loading import load_scenario
from dc_gym.training.episodes import FIRST_TRAINING_SEED, source_of
from dc_gym.training.job_credit.rollouts import Rollouts, Samples
from dc_gym.training.job_credit.settings import CreditSettings
from dc_gym.training.recipe import Recipe


class ArenaRunner(SingleAgentEnvRunner):
    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        self._recipe: Recipe = config.env_config["recipe"]
        pair = config.env_config["space"], Box(-1, 1, (values_per_host(self._recipe.action),))
        keys = INPUT_ENV_SPACES, INPUT_ENV_SINGLE_SPACES, DEFAULT_MODULE_ID
        super().__init__(config=config, **kwargs | {"spaces": dict.fromkeys(keys, pair)})
        self._settings = CreditSettings.model_validate(config.credit)
        self._rng = np.random.default_rng(self._seed)
        self._rollouts: list[Rollouts] = []
        self._count = 0

    def make_env(self) -> None:
        """It has arenas instead."""

    def assert_healthy(self) -> None:
        assert self.module is not None

    def sample(self, **_: Any) -> Samples:  # type: ignore[override]
        """The oldest arena makes way each time, so that they hold episodes of every age."""
        if len(self._rollouts) == self._settings.arenas:
            self._rollouts.pop(0).close()
            _return_free_memory()
        while len(self._rollouts) < self._settings.arenas:
            self._rollouts.append(self._new_rollouts())
        networks = self.module.for_numpy()  # type: ignore[union-attr]
        samples = Samples.joined([each.sample(networks) for each in self._rollouts])
        for key, name in ((NUM_ENV_STEPS_SAMPLED, "steps"), (NUM_EPISODES, "episodes")):
            total = sum(getattr(each, name) for each in self._rollouts)
            self.metrics.log_value(key, total, reduce="sum")
        return samples

    def stop(self) -> None:
        for each in self._rollouts:
            each.close()

    def _new_rollouts(self) -> Rollouts:
        recipe, seed = self._recipe, int(self._rng.integers(FIRST_TRAINING_SEED, 2**31))
        weights = np.array(list(recipe.scenarios.values()))
        name = str(self._rng.choice(list(recipe.scenarios), p=weights / weights.sum()))
        template = load_scenario(source_of(name, seed))
        return Rollouts(template, seed, recipe.tier, recipe.action, self._settings)


def _return_free_memory() -> None:
    """Each simulation touches other pages of its roomy tables, and glibc would keep them all."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)

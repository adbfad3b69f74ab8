"""Evolution strategies on the score itself, for policies of connections (Salimans et al., 2017).

Each perturbation is played with both signs on one episode, so that the luck of the draw cancels.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from dc_gym.backend import Counters, Floats
from dc_gym.errors import InputError
from dc_gym.host.congestion import RULES
from dc_gym.host.policy import Policy
from dc_gym.scenario.model import Count, Section, locating
from dc_gym.scenario.units import Size
from dc_gym.training.cluster import ray_executor
from dc_gym.training.episodes import FIRST_TRAINING_SEED
from dc_gym.training.learner import Row, Session
from dc_gym.training.recipe import Recipe
from dc_gym.training.refusals import raising_refusals
from dc_gym.training.search_spaces import NetworkSpace, ParameterSpace
from dc_gym.training.trials import Trial, mixture_for

_STATE_FILE = "search.npy"
_MOST_DRAWS = 100
_MOST_DIFFERENCE = 0.08  # of a pair's losses, so that one time-out does not decide a step
_NEIGHBOURS_MARGIN = 0.02  # by which jobs that do not adopt the policy may lose unpunished
_HALVING_ITERATIONS = 150
_RECENCY = 4  # in the average, a point weighs about as this power of its number


class EvolutionSettings(Section):
    """The recipe's `config`."""

    hidden_units: int = Field(6, strict=True, ge=0, le=48)
    scenarios_per_iteration: Count = 12
    pairs_per_scenario: Count = 3
    noise: float = Field(0.6, gt=0)  # in the steps of `search_spaces`
    lr: float = Field(0.6, gt=0)  # likewise. It has halved after 150 iterations
    harm_weight: float = Field(1, ge=0)  # on a loss against the scenario's own algorithm
    sharing_weight: float = Field(0, ge=0)  # a job's time ignores whether some of its flows starve
    plain_neighbours: float = Field(0, ge=0, le=1)  # the share of episodes with half adoption
    most_bytes: Size = Field(10**12)  # larger scenarios are drawn again
    num_env_runners: int | None = Field(None, ge=0)  # 0 does without Ray


class Evolution:
    """A `Learner`. What it gives is a running average of its points, which is the less noisy."""

    def __init__(
        self, recipe: Recipe, space: ParameterSpace, mapper: Callable[..., Any] = map
    ) -> None:
        self._recipe, self._settings = recipe, checked_settings(recipe)
        self._space, self._mapper = space, mapper
        self._point, self.average = np.zeros((2, space.size))

    def policy(self) -> Policy:
        assert isinstance(self._space, NetworkSpace)
        tier = self._recipe.tier
        return Policy("per_connection", tier, self._space.layers(self.average), {}, tier)

    def prepare(self) -> None:
        """It starts from the rule as it stands."""

    def iterate(self, number: int) -> Row:
        settings, rng = self._settings, np.random.default_rng([self._recipe.seed, number])
        shape = settings.scenarios_per_iteration, settings.pairs_per_scenario, self._space.size
        directions = rng.standard_normal(shape)
        points = self._point + settings.noise * np.stack((directions, -directions), axis=2)
        seeds = rng.integers(FIRST_TRAINING_SEED, 2**31, size=len(points)).tolist()
        play = partial(_losses, self._recipe, settings, self._space)
        losses = np.array(list(self._mapper(play, seeds, points)))
        differences = (losses[..., 0] - losses[..., 1]).clip(-_MOST_DIFFERENCE, _MOST_DIFFERENCE)
        if spread := np.sqrt(np.square(differences).mean()):
            gradient = (differences[..., None] * directions).mean(axis=(0, 1)) / spread
            self._point -= settings.lr / (1 + number / _HALVING_ITERATIONS) * gradient
        self.average += (self._point - self.average) * (_RECENCY + 1) / (_RECENCY + number)
        learned = {"loss": losses.mean(), "spread": spread}
        return {"steps": losses.size, "episodes": losses.size + len(seeds), "learner": learned}

    def save(self, checkpoint: Path) -> None:
        np.save(checkpoint / _STATE_FILE, [self._point, self.average])

    def restore(self, checkpoint: Path) -> None:
        self._point, self.average = np.load(checkpoint / _STATE_FILE)


def _losses(
    recipe: Recipe, settings: EvolutionSettings, space: ParameterSpace, seed: int, points: Floats
) -> Floats:
    """The logarithm of each point's score over the baseline's, and more for whoever it harms."""
    rng = np.random.default_rng(seed)
    trial = _affordable_trial(recipe, settings.most_bytes, rng)
    is_mixed = rng.random() < settings.plain_neighbours
    adopters = trial.half_of_the_jobs(rng) if is_mixed else np.ones_like(trial.scored)
    baseline, ours = trial.play(None), adopters[trial.scored]

    def loss(point: Floats) -> float:
        end = trial.play(space.control(point), adopters)
        ratios = trial.log_seconds_at(end) - trial.log_seconds_at(baseline)
        harm = max(ratios[ours].mean(), 0)
        harm += 0 if ours.all() else max(ratios[~ours].mean() - _NEIGHBOURS_MARGIN, 0)
        sharing = _log_sharing(baseline) - _log_sharing(end)
        return float(
            ratios.mean() + settings.harm_weight * harm + settings.sharing_weight * sharing
        )

    return np.apply_along_axis(loss, -1, points)


def _log_sharing(end: Counters) -> float:
    """Of each traffic matrix's goodput times its Jain's index."""
    results = [job.results for job in end.jobs if job.results.get("fairness")]
    return float(sum(np.log(each["goodput_bps"] * each["fairness"]) for each in results))


def _affordable_trial(recipe: Recipe, most_bytes: int, rng: np.random.Generator) -> Trial:
    mixture = mixture_for(tuple(recipe.scenarios.items()))
    for seed in rng.integers(FIRST_TRAINING_SEED, 2**31, size=_MOST_DRAWS).tolist():
        trial = Trial(mixture.draw(seed), seed)
        if (
            trial.scored.any()
            and np.dot(trial.scored, trial.scenario.job_expected_bytes) <= most_bytes
        ):
            return trial
    raise InputError("scenarios: none has a job that ends within config.most_bytes; raise that")


def checked_settings(recipe: Recipe) -> EvolutionSettings:
    if recipe.view != "per_connection":
        raise InputError("view: ES trains a policy for connections; use per_connection")
    for key in (
        "backend",
        "action",
        "reward",
        "reward_scale",
        "reward_limit",
        "action_repeat",
        "start_from",
        "imitation",
    ):
        if getattr(recipe, key) != Recipe.model_fields[key].default:
            raise InputError(f"{key}: ES does not use it; remove it")
    with locating("config: "):
        return EvolutionSettings.model_validate(recipe.config)


@contextmanager
def open_learner(session: Session) -> Iterator[Evolution]:
    settings = checked_settings(recipe := session.recipe)
    [rule] = (name for name, tier in RULES.items() if tier == recipe.tier)
    space = NetworkSpace(rule, settings.hidden_units, recipe.seed)
    if settings.num_env_runners == 0:
        yield Evolution(recipe, space)
        return
    with ray_executor(session.ray_address) as executor, raising_refusals():
        yield Evolution(recipe, space, executor.map)

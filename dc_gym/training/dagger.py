"""Imitation by DAgger: the policy plays, a teacher labels its states, and it fits all labels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from pydantic import Field
from torch import Tensor, nn

from dc_gym.errors import InputError
from dc_gym.host.actions import values_per_host
from dc_gym.host.policy import Policy
from dc_gym.host.policy_file import FILE_NAME, load_policy
from dc_gym.scenario.model import Count, Section, locating
from dc_gym.training.cluster import node_cores, ray_executor
from dc_gym.training.export import export
from dc_gym.training.labelling import label_episodes
from dc_gym.training.learner import Row, Session
from dc_gym.training.recipe import Recipe
from dc_gym.training.refusals import raising_refusals
from dc_gym.training.shared_module import SharedModule, SharedSettings

_LABELS_FILE = "labels.npy"
_MOST_LABELS = 250_000  # about 40 MB. Past it, a random part is kept
_UPDATES_PER_EPISODE = 30
_CAP_QUANTILE = (
    0.6  # of the teacher's caps, which is fitted: too low a cap costs more than too high
)
# For whitening. A host's own row has fields that only a few networks ever move.
_LEAST_DEVIATIONS = {"cluster": 0.05, "hinted": 0.15, "host": 0.15}


class DAggerSettings(Section):
    """The recipe's `config`."""

    episodes_per_iteration: Count = 32
    lr: float = Field(0.002, gt=0)  # at the start of each iteration's fit, in which it falls to 0
    minibatch_size: Count = 512
    plain_neighbours: float = Field(0, ge=0, le=1)  # the share of episodes with hosts on plain TCP
    num_env_runners: int | None = Field(None, ge=0)  # by default, one for each core
    network: SharedSettings = Field(SharedSettings.model_validate({}), alias="model_config")


class DAgger:
    """A `Learner` for the actor of a `SharedModule`. Its checkpoints hold no pickle."""

    def __init__(
        self,
        recipe: Recipe,
        module: SharedModule,
        settings: DAggerSettings,
        mapper: Callable[..., Any] = map,
        runners: int = 1,
    ) -> None:
        """An iteration's episodes are split into `runners` parts, which `mapper` plays."""
        self._recipe, self._module, self._settings = recipe, module, settings
        self._mapper, self._runners = mapper, runners
        self._outputs = module.values_per_host
        self._table = np.empty((0, module.inputs.in_features + self._outputs), np.float32)

    def policy(self) -> Policy:
        return export(self._module, self._recipe)

    def prepare(self) -> None:
        """Nothing comes before its own iterations."""

    def iterate(self, number: int) -> Row:
        settings, rng = self._settings, np.random.default_rng([self._recipe.seed, number])
        seeds = rng.integers(2**31, size=settings.episodes_per_iteration)
        pupil = self.policy() if number > 1 else None
        play = partial(label_episodes, self._recipe, pupil, settings.plain_neighbours)
        parts = np.array_split(seeds, min(self._runners, len(seeds)))
        tables, steps = zip(*chain.from_iterable(self._mapper(play, parts)), strict=True)
        is_first, table = not pupil, np.concatenate((self._table, *tables))
        self._table = rng.choice(table, min(len(table), _MOST_LABELS), replace=False)
        if not len(table):
            raise InputError("scenarios: no host had anything to send; add jobs that do")
        if is_first and not self._recipe.start_from:
            rows = torch.from_numpy(table[:, : -self._outputs])
            self._module.whiten(rows, _LEAST_DEVIATIONS[self._recipe.tier])
        learned = {"imitation_loss": self._fit(rng), "labels": len(self._table)}
        return {"steps": sum(steps), "episodes": len(seeds), "learner": learned}

    def save(self, checkpoint: Path) -> None:
        np.save(checkpoint / _LABELS_FILE, self._table)

    def restore(self, checkpoint: Path) -> None:
        self._module.adopt(load_policy(checkpoint / FILE_NAME))
        if (labels := checkpoint / _LABELS_FILE).exists():  # CreditPPO saved none
            self._table = np.load(labels)

    def _fit(self, rng: np.random.Generator) -> float:
        """Returns the mean loss of the updates."""
        actor, count = nn.Sequential(self._module.inputs, self._module.actor), self._outputs
        updates, total = self._settings.episodes_per_iteration * _UPDATES_PER_EPISODE, 0.0
        optimizer = torch.optim.Adam(actor.parameters(), self._settings.lr)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, updates)
        for _ in range(updates):
            batch = torch.from_numpy(rng.choice(self._table, self._settings.minibatch_size))
            loss = _loss(actor(batch[:, :-count])[:, :count] - batch[:, -count:])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        return total / updates


def _loss(errors: Tensor) -> Tensor:
    """Quantile regression for the cap, and least squares for the urgency if there is one."""
    of_caps = 2 * torch.maximum((1 - _CAP_QUANTILE) * errors[:, 0], -_CAP_QUANTILE * errors[:, 0])
    return of_caps.mean() + errors[:, 1:].square().sum(dim=1).mean()


@contextmanager
def open_learner(session: Session) -> Iterator[DAgger]:
    recipe = session.recipe
    settings = _checked_settings(recipe)
    torch.manual_seed(recipe.seed)
    module = SharedModule(
        observation_space=Box(-np.inf, np.inf, (1, 1 + session.space.shape[0])),
        action_space=Box(-1, 1, (values_per_host(recipe.action),)),
        model_config=settings.network.model_dump(),
    )
    module.start_from(recipe)
    # Emulators that run side by side would slow each other.
    if settings.num_env_runners == 0 or recipe.abilities.wall_clock:
        yield DAgger(recipe, module, settings)
        return
    with ray_executor(session.ray_address) as executor, raising_refusals():
        runners = settings.num_env_runners or sum(node_cores())
        yield DAgger(recipe, module, settings, executor.map, runners)


def _checked_settings(recipe: Recipe) -> DAggerSettings:
    if not recipe.imitation:
        raise InputError("imitation: DAgger needs a teacher; add imitation: {agent: NAME}")
    if recipe.view != "per_host":
        raise InputError("view: DAgger trains the policy that every host runs; use per_host")
    for key in ("reward_scale", "reward_limit"):
        if getattr(recipe, key) != Recipe.model_fields[key].default:
            raise InputError(f"{key}: DAgger does not use it; remove it, or use algorithm: PPO")
    with locating("config: "):
        return DAggerSettings.model_validate(recipe.config)

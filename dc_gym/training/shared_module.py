"""PPO's networks for the per-host view: one actor that every host runs, and a central critic."""

import math
from typing import Any, Self

import torch
from pydantic import Field
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from dc_gym.scenario.model import Count, Section
from dc_gym.training.exploration import GroupGaussian
from dc_gym.training.perceptrons import centre_and_scale, perceptron, whiten

_LEAST_SPREAD = 0.01
_INPUT_GAIN = 2.0  # the fields vary by much less than 1
_LEAST_DEVIATION = 0.05


class SharedSettings(Section):
    """The recipe's `model_config`."""

    fcnet_hiddens: tuple[Count, ...] = Field((64, 64), min_length=1)
    exploration: float = Field(0.15, gt=_LEAST_SPREAD, le=1)  # 0.1 is about 20% of the cap

    @classmethod
    def of(cls, model_config: Any) -> Self:
        """RLlib adds keys of its own."""
        return cls(**{key: model_config[key] for key in cls.model_fields if key in model_config})


class SharedModule(TorchRLModule, ValueFunctionAPI):
    """Takes `StackedEnv`'s tables. Only rows that count are computed."""

    def setup(self) -> None:
        shape: Any = self.observation_space.shape  # type: ignore[union-attr]
        settings = SharedSettings.of(self.model_config)
        sizes = [shape[1] - 1, *settings.fcnet_hiddens]
        self.values_per_host = self.action_space.shape[0] // shape[0]  # type: ignore[union-attr,index]
        last = nn.Linear(sizes[-1], 2 * self.values_per_host)  # their means, then their spreads
        self.inputs = nn.Linear(sizes[0], sizes[0]).requires_grad_(False)  # see `whiten`
        centre_and_scale(
            self.inputs, torch.full((sizes[0],), 0.5), torch.eye(sizes[0]) * _INPUT_GAIN
        )
        self.actor = perceptron(sizes).append(last)
        self.host_encoder = perceptron(sizes)
        self.critic = perceptron([2 * sizes[-1], sizes[-1]]).append(nn.Linear(sizes[-1], 1))
        self.action_dist_cls = GroupGaussian
        with torch.no_grad():
            last.weight *= 0.01
            last.bias.zero_()
            last.bias[self.values_per_host :] = math.log(settings.exploration - _LEAST_SPREAD)

    def whiten(self, rows: Tensor) -> None:
        whiten(self.inputs, rows, _LEAST_DEVIATION)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        tables = batch[Columns.OBS]
        counted = tables[..., 0].nonzero(as_tuple=True)
        means, spreads = self.actor(self.inputs(tables[counted][:, 1:])).chunk(2, dim=1)
        log_spreads = (spreads.clamp(max=0).exp() + _LEAST_SPREAD).log()
        blank = tables.new_zeros(*tables.shape[:2], count := self.values_per_host)
        # A job's caps share their noise, and so do its urgencies, but not with each other.
        groups = (tables[..., :1] - 1) * count + torch.arange(1, count + 1, device=tables.device)
        parts = (
            blank.index_put(counted, means),
            blank.index_put(counted, log_spreads),
            groups.relu(),
        )
        return {Columns.ACTION_DIST_INPUTS: torch.cat(parts, dim=1).flatten(1)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        tables = batch[Columns.OBS]
        counted = tables[..., 0].nonzero(as_tuple=True)
        hosts = self.host_encoder(self.inputs(tables[counted][:, 1:]))
        groups = tables[..., 0]
        # Each job counts alike in the score, however many hosts it has.
        weights = 1 / (groups[counted[0]] == groups[counted][:, None]).sum(dim=1, keepdim=True)
        blank = hosts.new_zeros(len(tables), hosts.shape[1])
        sums = blank.index_add(0, counted[0], hosts * weights)
        jobs = blank[:, :1].index_add(0, counted[0], weights).clamp(min=1)
        values: Tensor = self.critic(torch.cat((sums / jobs, sums / 4), dim=1))
        return values[:, 0]

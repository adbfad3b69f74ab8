"""The networks for the per-host view: one actor that every host runs, and PPO's central critic."""

import math
from itertools import pairwise
from typing import Any, Self

import torch
from pydantic import Field
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from dc_gym.errors import InputError
from dc_gym.files.shelves import locate
from dc_gym.host.policy import Layer, Policy, merged
from dc_gym.host.policy_file import load_policy
from dc_gym.scenario.model import Count, Section
from dc_gym.training.exploration import GroupGaussian
from dc_gym.training.recipe import Recipe

_LEAST_SPREAD = 0.01
_INPUT_GAIN = 2.0  # the fields vary by much less than 1
_WHITE_DEVIATION = 0.7
_SPRAYING_OUTPUT = 1.5  # where a path starts. From 0, every host would take the same spine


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
        self._scale_inputs(torch.full((sizes[0],), 0.5), torch.eye(sizes[0]) * _INPUT_GAIN)
        self.actor = _perceptron(sizes).append(last)
        self.host_encoder = _perceptron(sizes)
        self.critic = _perceptron([2 * sizes[-1], sizes[-1]]).append(nn.Linear(sizes[-1], 1))
        self.action_dist_cls = GroupGaussian
        with torch.no_grad():
            last.weight *= 0.01
            last.bias.zero_()
            last.bias[2 : self.values_per_host] = _SPRAYING_OUTPUT
            last.bias[self.values_per_host :] = math.log(settings.exploration - _LEAST_SPREAD)

    def whiten(self, rows: Tensor, least_deviation: float) -> None:
        """Make the fixed first layer give these rows' fields uncorrelated, and with equal spreads.

        The fields differ from each other by little, and a network would hardly learn from that.
        What varies by less than `least_deviation` is not magnified in full.
        """
        variances, axes = torch.linalg.eigh(rows.T.cov(correction=0))
        gains = _WHITE_DEVIATION * (variances + least_deviation**2).rsqrt()
        self._scale_inputs(rows.mean(dim=0), axes * gains @ axes.T)

    def start_from(self, recipe: Recipe) -> None:
        """Adopt the policy that the recipe's `start_from` names, if any."""
        if not (name := recipe.start_from):
            return
        policy = load_policy(locate("agent", name))
        layers = _layers_of(policy)[:-1]
        if (
            (policy.view, policy.observation) != (recipe.view, recipe.observation_name)
            or policy.action != recipe.action
            or [len(layer.biases) for layer in layers]
            != [linear.out_features for linear in self._linears()[:-1]]
            or any(layer.activation != "relu" for layer in layers[1:])
        ):
            fix = "give a per-host policy with this recipe's observation, action and fcnet_hiddens"
            raise InputError(f"start_from: {name} has another network; {fix}")
        self.adopt(policy)

    def adopt(self, policy: Policy) -> None:
        """Give the actor its weights. The last layer's outputs for the spreads stay as they are."""
        for linear, layer in zip(self._linears(), _layers_of(policy), strict=True):
            linear.weight.data[: len(layer.biases)] = torch.from_numpy(layer.weights.T)
            linear.bias.data[: len(layer.biases)] = torch.from_numpy(layer.biases)

    def _linears(self) -> list[nn.Linear]:
        return [self.inputs, *(part for part in self.actor if isinstance(part, nn.Linear))]

    def _scale_inputs(self, centre: Tensor, weights: Tensor) -> None:
        self.inputs.weight.copy_(weights)
        self.inputs.bias.copy_(-weights @ centre)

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


def _perceptron(sizes: list[int]) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        linear = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(linear.weight, math.sqrt(2))
        nn.init.zeros_(linear.bias)
        layers.extend([linear, nn.ReLU()])
    return layers


def _layers_of(policy: Policy) -> tuple[Layer, ...]:
    """With one output layer. The policies that CreditPPO made end in two linear ones."""
    return (*policy.layers[:-2], *merged(policy.layers[-2:]))

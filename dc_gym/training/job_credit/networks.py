"""The actor that every host runs, and a critic that values one job and knows all about it."""

import copy
from itertools import pairwise
from typing import Any

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from dc_gym.training.job_credit.jobs import FACT_COUNT
from dc_gym.training.job_credit.rollouts import Networks, Perceptron
from dc_gym.training.perceptrons import centre_and_scale, perceptron, whiten
from dc_gym.training.shared_module import SharedSettings

_CRITIC_HIDDENS = 96, 64
_LEAST_DEVIATION = 0.15
_CORRECTION_GAINS = 0.1, 0.4  # for the cap and the urgency; one noisy update must move them little


class CreditModule(TorchRLModule):
    """The actor's output is the sum of its guess of the teacher's and of a correction.

    What is exported is `average`, the actor's running mean, in which its jitter cancels.
    """

    def setup(self) -> None:
        (fields,), (count,) = self.observation_space.shape, self.action_space.shape  # type: ignore[union-attr,misc]
        hiddens = SharedSettings.of(self.model_config).fcnet_hiddens
        gains = torch.tensor(_CORRECTION_GAINS[:count]).diag()
        total = nn.Linear(2 * count, count).requires_grad_(False)
        centre_and_scale(total, torch.zeros(2 * count), torch.cat((torch.eye(count), gains), dim=1))
        self.actor = _network([fields, *hiddens], 2 * count).append(total)
        self.critic = _network([fields + FACT_COUNT, *_CRITIC_HIDDENS], 1)
        self.average = copy.deepcopy(self.actor).requires_grad_(False)

    def whiten(self, rows: Tensor, critic_inputs: Tensor) -> None:
        for network, inputs in ((self.actor, rows), (self.critic, critic_inputs)):
            whiten(network[0], inputs, _LEAST_DEVIATION)

    def follow_actor(self, weight: float) -> None:
        for mean, latest in zip(self.average.parameters(), self.actor.parameters(), strict=True):
            mean.lerp_(latest.detach(), weight)

    def guesses(self, rows: Tensor) -> Tensor:
        outputs: Tensor = self.actor[:-1](rows)
        return outputs.chunk(2, dim=1)[0]

    def for_numpy(self) -> Networks:
        return Networks(_arrays(self.actor), _arrays(self.critic))

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {Columns.ACTIONS: self.average(batch[Columns.OBS])}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        guesses, corrections = self.actor[:-1](batch[Columns.OBS]).chunk(2, dim=1)
        corrections = corrections * torch.tensor(_CORRECTION_GAINS[: guesses.shape[1]])
        return {"means": guesses.detach() + corrections, "corrections": corrections}


def _network(sizes: list[int], outputs: int) -> nn.Sequential:
    inputs, last = (
        nn.Linear(sizes[0], sizes[0]).requires_grad_(False),
        nn.Linear(sizes[-1], outputs),
    )
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(inputs, *perceptron(sizes), last)


def _arrays(network: nn.Sequential) -> Perceptron:
    """Linear layers that follow one another become one."""
    layers: list[tuple[Any, Any]] = []
    for before, part in pairwise((None, *network)):
        if isinstance(part, nn.Linear):
            weights, biases = part.weight.detach().numpy().T, part.bias.detach().numpy()
            if isinstance(before, nn.Linear):
                earlier, offsets = layers.pop()
                weights, biases = earlier @ weights, offsets @ weights + biases
            layers.append((weights.copy(), biases.copy()))
    return layers

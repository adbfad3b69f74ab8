"""What our networks are made of."""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

_WHITE_DEVIATION = 0.7


def perceptron(sizes: list[int]) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        linear = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(linear.weight, math.sqrt(2))
        nn.init.zeros_(linear.bias)
        layers.extend([linear, nn.ReLU()])
    return layers


def whiten(layer: Any, rows: Tensor, least_deviation: float) -> None:
    """Make a frozen linear layer give these rows' fields uncorrelated, and with equal spreads.

    The fields differ from each other by little, and PPO would hardly learn from that little.
    What varies by less than `least_deviation` is not magnified in full.
    """
    variances, axes = torch.linalg.eigh(rows.T.cov(correction=0))
    gains = _WHITE_DEVIATION * (variances + least_deviation**2).rsqrt()
    centre_and_scale(layer, rows.mean(dim=0), axes * gains @ axes.T)


def centre_and_scale(layer: Any, centre: Tensor, weights: Tensor) -> None:
    layer.weight.copy_(weights)
    layer.bias.copy_(-weights @ centre)

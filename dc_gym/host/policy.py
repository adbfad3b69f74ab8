"""A trained policy, and how one host runs it. It needs neither Ray nor torch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dc_gym.host.actions import ActionName
from dc_gym.host.rows import FIELDS, OneRow
from dc_gym.host.view import HostView, Tier

Floats = NDArray[np.float64]
View = Literal["per_host", "central", "per_connection"]

CAP_OCTAVES = 7  # so the lowest cap is 1/128 of the link rate
# A host that moves up a class overtakes its own packets, which TCP takes for a loss.
PROMOTION_MARGIN = 1 / 8
_CALM, _QUIET, _HUNGER, _URGENCY = map(
    FIELDS["host"].index, ("calm_time", "quiet_time", "hunger", "urgency")
)

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
    "elu": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
}


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Floats  # inputs × outputs
    biases: Floats
    activation: str


@dataclass(frozen=True, eq=False)
class Policy:
    """A multilayer perceptron, applied to each host's or connection's row, or to all hosts'."""

    view: View
    observation: str  # a built-in name, its tier's, or the `file.py:name` that it was trained with
    layers: tuple[Layer, ...]
    origin: dict[str, Any]  # how it was trained
    tier: Tier = "cluster"
    action: ActionName = "cap"

    def outputs(self, inputs: NDArray[np.floating]) -> Floats:
        """What RLlib calls the action: from −1 to 1."""
        values: Floats = np.asarray(inputs, dtype=float)
        for layer in self.layers:
            values = ACTIVATIONS[layer.activation](values @ layer.weights + layer.biases)
        return np.minimum(np.maximum(values, -1), 1)  # `clip` takes longer than a layer


def local_outputs(caps: ArrayLike) -> Floats:
    """The outputs that give these caps, in the tiers `host` and `hinted`."""
    return np.asarray(np.log2(np.maximum(caps, 2.0**-CAP_OCTAVES)) / CAP_OCTAVES)


def with_urgencies(caps: Floats, outputs: NDArray[np.floating]) -> Floats:
    """The action. A host's first output gave its cap; any more are its urgency and its path."""
    others = (outputs[..., 1:] + 1) / 2
    return np.concatenate((caps[..., None], others), axis=-1) if others.size else caps


def local_action(outputs: NDArray[np.floating], rows: NDArray[np.floating]) -> Floats:
    """Of a policy of the tier `host` or `hinted`, from its outputs for these rows."""
    outputs, fields = outputs.astype(float), np.moveaxis(rows, -1, 0)
    caps = _cap(outputs[..., 0], fields)
    if outputs.shape[-1] == 1:
        return np.asarray(caps)
    return np.stack((caps, _urgency(outputs[..., 1], fields)), axis=-1)


def _cap(output: Any, row: Any) -> Any:
    """It halves at even intervals below 0, but only for a host that has seen contention."""
    return np.exp2(CAP_OCTAVES * np.minimum(output, 0.0) * (row[_CALM] < 1))


def _urgency(output: Any, row: Any) -> Any:
    """Whatever a policy has learned, an idle or a starving host is in the first class."""
    wanted = (output + 1) / 2
    urgency = np.minimum(wanted, np.maximum(wanted - PROMOTION_MARGIN, row[_URGENCY]))
    return np.maximum(urgency, 1.0 * ((row[_QUIET] >= 1) | (row[_HUNGER] >= 1)))


def merged(layers: Iterable[Layer]) -> tuple[Layer, ...]:
    """The same function in fewer layers: a linear one joins the next."""
    fewer: list[Layer] = []
    for layer in layers:
        if fewer and fewer[-1].activation == "linear":
            first, weights = fewer.pop(), layer.weights
            biases = first.biases @ weights + layer.biases
            fewer.append(Layer(first.weights @ weights, biases, layer.activation))
        else:
            fewer.append(layer)
    return tuple(fewer)


class HostPolicy:
    """A policy of the tier `host` or `hinted`, as one host's agent."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._row = replace(policy, layers=merged(policy.layers)), OneRow(policy.tier)

    def act(self, host: HostView) -> Any:
        fields, sets_class = (row := self._row(host)).tolist(), self._policy.action != "cap"
        if fields[_QUIET] >= 1:  # it is idle, as most hosts mostly are, and then no output counts
            return (1.0, 1.0) if sets_class else 1.0
        outputs = self._policy.outputs(row).tolist()
        cap = float(_cap(outputs[0], fields))
        return (cap, float(_urgency(outputs[1], fields))) if sets_class else cap

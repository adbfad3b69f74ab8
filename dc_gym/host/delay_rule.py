"""Our rule for a connection, written as a small ReLU network so that it runs as any policy does.

A connection steers its queueing delay towards a target, both in octaves. The target falls as its
window grows, which makes equal connections share evenly. It has a bonus that shrinks as its job's
rank grows, so long jobs yield to short ones with no help from the switches. The bonus is never
negative: a target that kept falling would pass below real hosts' jitter, and a long job would never
finish. A queue that stays long is taken for a rival's that ignores delay, and the target then
follows it up.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dc_gym.host.policy import Floats, Layer
from dc_gym.host.rounds import FIELDS, RANKS
from dc_gym.host.view import Tier

_PIVOT_OCTAVES = 10  # ranks count from 1,024 packets, so that their weights hardly move their mean
_SHIFT = 16  # which takes a value through a ReLU unchanged
_GATE = 64  # which shuts one


class Correction(NamedTuple):
    """What adds to the rule's step and to its first action.

    The step keeps its bounds, so no correction can shrink a window while its path is empty.
    """

    direct: Floats  # for the step and the first action, a weight for each field and then a bias
    units: Floats  # the same for each further hidden unit
    outputs: Floats  # for the step and the first action, a weight for each of those units


def rule_layers(
    tier: Tier, given: Mapping[str, float], correction: Correction | None = None
) -> tuple[Layer, ...]:
    """Each quantity below is a row of weights, whose last is for the constant 1."""
    *rows, one = np.eye(len(FIELDS[tier]) + 1)
    field = dict(zip(FIELDS[tier], rows, strict=True))
    octaves = {name: 16 * field[name] - _PIVOT_OCTAVES * one for name in RANKS if name in field}
    rank = sum(given[f"{name}_weight"] * each for name, each in octaves.items())
    target = (
        given["target"] * one
        - 8 * given["window_weight"] * field["window"]
        + 8 * given["rtt_weight"] * field["base_rtt"]
        - 8 * given["connections_weight"] * field["connections"]
        + given["two_way_weight"] * field["received_share"]
        - given["recent_loss_weight"] * field["recent_loss"]
        - 8 * given["shallow_weight"] * (one - field["loss_delay"])
    )
    step = given["gain"] * (target - 8 * field["delay"])
    step -= 8 * given["damping"] * field["inflation_change"]
    first_action = given["opening"] * one + 8 * given["opening_rtt_weight"] * field["base_rtt"]
    first_action -= 8 * given["opening_connections_weight"] * field["connections"]
    direct, more_units, outputs = correction or (np.zeros((2, 1)), [], np.empty((2, 0)))
    first_layer = [
        given["bonus"] * one - rank,
        step + direct[0] + _SHIFT * one,
        8 * given["drain"] * field["inflation"],  # a deeper cut would empty the queue
        given["loss_cut"] * field["loss"] + given["mark_cut"] * field["marks"],
        first_action + direct[1] + _SHIFT * one,
        field["opening"],
        8 * field["mean_delay"] - given["rival_delay"] * one,
        one - 8 * field["inflation"] / given["idle_inflation"],
        *more_units,
    ]

    units = np.eye(len(first_layer) + 1)
    bonus, step, deepest_cut, cut, first_action, is_opening, rivalry, idleness = units[:8]
    (more_step, more_opening), one = outputs @ units[8:-1], units[-1]
    step = step - _SHIFT * one + given["gain"] * (bonus + given["rival_weight"] * rivalry)
    step += more_step
    second_layer = [  # the first two keep the step between the deepest cut and the most growth
        step + deepest_cut - _GATE * is_opening,
        step - given["growth"] * one - _GATE * is_opening,
        given["idle_growth"] * idleness - deepest_cut - cut + _SHIFT * one - _GATE * is_opening,
        first_action + more_opening - _GATE * (one - is_opening),
    ]
    output = [np.array([1, -1, 1, 1, -_SHIFT], float)]
    return _layer(first_layer, "relu"), _layer(second_layer, "relu"), _layer(output, "linear")


def _layer(units: list[Floats], activation: str) -> Layer:
    columns = np.array(units).T
    return Layer(columns[:-1], columns[-1], activation)

"""What a search varies. A point is a vector, in which a step of 1 is a useful one on every axis."""

from dataclasses import dataclass

import numpy as np

from dc_gym.backend import Floats
from dc_gym.host.congestion import RULES, Control, with_parameters
from dc_gym.host.congestion_parameters import PARAMETERS
from dc_gym.host.delay_rule import Correction, rule_layers
from dc_gym.host.fixed_point import packed
from dc_gym.host.policy import Layer
from dc_gym.host.rounds import FIELDS, RANKS

_RANGE_SHARE = 0.05  # of a parameter's range
_TYPICAL = {  # about each field's mean and deviation over broad training, for whitening
    "delay": (0.35, 0.15),
    "mean_delay": (0.35, 0.13),
    "inflation": (0.25, 0.15),
    "inflation_change": (0, 0.1),
    "base_rtt": (0.15, 0.2),
    "loss": (0, 0.2),
    "recent_loss": (0.1, 0.3),
    "loss_delay": (0.85, 0.22),
    "marks": (0, 0.3),
    "rate": (-0.2, 0.17),
    "window": (0.25, 0.2),
    "unsent": (0.7, 0.4),
    "sent": (0.5, 0.16),
    "burst": (0.35, 0.2),
    "age": (0.65, 0.15),
    "received_share": (0.2, 0.25),
    "connections": (0.1, 0.15),
    "opening": (0, 1),
    "job_progress": (0.45, 0.3),
    "job_left": (0.7, 0.15),
    "job_age": (0.7, 0.15),
}
_ACTION_STEP, _RANK_STEP, _UNIT_STEP = 0.007, 0.02, 0.1
_LAST_RANK = 14 / 16  # 16,384 packets, which training's longer jobs still pass


@dataclass(frozen=True)
class ParameterSpace:
    """Those of one of our congestion controls. Its origin is their defaults."""

    name: str

    @property
    def size(self) -> int:
        return len(PARAMETERS[self.name])

    def values(self, point: Floats) -> dict[str, float]:
        defaults, least, most = np.array(list(PARAMETERS[self.name].values())).T
        values = defaults + _RANGE_SHARE * (most - least) * point[: len(defaults)]
        return dict(zip(PARAMETERS[self.name], values.clip(least, most).tolist(), strict=True))

    def control(self, point: Floats) -> Control:
        return with_parameters(self.name, self.values(point))


@dataclass(frozen=True)
class NetworkSpace(ParameterSpace):
    """A rule's parameters, and a network that corrects it. At the origin, that adds nothing.

    It sees ranks only up to a limit. Real connections last far longer than any in training, and a
    correction that went on falling with their age would shut their windows.
    """

    hidden_units: int
    seed: int

    @property
    def size(self) -> int:
        fields = FIELDS[RULES[self.name]]
        inputs = len(set(fields) - set(RANKS)) + 1  # of a hidden unit, with its bias
        return super().size + 2 * (len(fields) + 1) + self.hidden_units * (inputs + 2)

    def layers(self, point: Floats) -> tuple[Layer, ...]:
        """As in `rule_layers`, a quantity is a row of weights whose last is for the constant 1."""
        tier, units = RULES[self.name], self.hidden_units
        means, deviations = np.array([*(_TYPICAL[name] for name in FIELDS[tier]), (0, 1)]).T
        fields, is_rank = np.eye(len(means)), np.isin([*FIELDS[tier], "one"], RANKS)
        one, inputs = fields[-1], np.count_nonzero(~is_rank)
        # A rank enters as the limit, less a unit that gives what it lacks of the limit.
        shortfalls = _LAST_RANK * one - fields[is_rank]
        limited = np.where(is_rank[:, None], _LAST_RANK * one, fields)
        whitened = (limited - np.outer(means, one)) / deviations[:, None]

        direct, hidden, outputs = np.split(
            point[super().size :], np.cumsum([2 * len(one), units * inputs])
        )
        start = np.random.default_rng(self.seed).normal(0, inputs**-0.5, (units, inputs))
        hidden = (start + _UNIT_STEP * hidden.reshape(units, inputs)) @ whitened[~is_rank]
        direct = np.where(is_rank, _RANK_STEP, _ACTION_STEP) * direct.reshape(2, -1)
        outputs = 2 * _ACTION_STEP * outputs.reshape(2, units)
        outputs = np.hstack((-(direct / deviations)[:, is_rank], outputs))
        correction = Correction(direct @ whitened, np.vstack((shortfalls, hidden)), outputs)
        return rule_layers(tier, self.values(point), correction)

    def control(self, point: Floats) -> Control:
        return Control("learned", RULES[self.name], packed(self.layers(point)))

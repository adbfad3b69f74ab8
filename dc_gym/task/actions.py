"""From an agent's action to the controls that it stands for."""

import math

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from dc_gym.backend import Controls, Floats
from dc_gym.compiling import cached
from dc_gym.errors import InputError
from dc_gym.host.actions import ACTIONS, HOST_SHAPES, ActionName, class_of
from dc_gym.task.batch import LAYOUT, Batch
from dc_gym.task.compiled import inline, load
from dc_gym.task.layout import Indices, Layout

inline(class_of)
_HOST_VALUES = "numbers", "pairs of a cap and an urgency", "rows of a cap, an urgency and a path"


def action_space(name: ActionName, hosts: int) -> Box:
    return Box(0.0, 1.0, (hosts, *HOST_SHAPES[name]), np.float32)


def controls_of(
    action: ArrayLike, name: ActionName, shape: tuple[int, ...], batch: Batch
) -> Controls:
    """`shape` counts the hosts, or the envs and their hosts. Absent hosts' values are ignored."""
    try:
        shares = np.array(action, dtype=float, order="C")
    except (TypeError, ValueError):
        raise _bad_action(f"{action!r:.60} is not an array of numbers", shape, name) from None
    if shares.shape != shape + HOST_SHAPES[name]:
        raise _bad_action(f"has shape {shares.shape}", shape, name)
    layouts = batch.addresses(LAYOUT, slice(None))
    shares = shares.reshape(len(layouts), shape[-1], -1)
    caps_bps, classes = np.empty(shares.shape[:2]), np.empty(shares.shape[:2])
    if wrong := _set_controls(layouts, shares, caps_bps, classes):
        row, host, part = wrong
        owner = batch.scenarios[row].topology.hosts[host] + f" in env {row}" * (len(shape) > 1)
        value = "NaN" if np.isnan(shares[wrong]) else "infinite"
        raise _bad_action(
            f"the {('cap', 'urgency', 'path')[part]} of {owner} is {value}", shape, name
        )
    paths = shares[..., 2].clip(0, 1).reshape(shape) if name == "cap_priority_path" else None
    return Controls(
        caps_bps.reshape(shape), None if name == "cap" else classes.reshape(shape), paths
    )


@cached
def _set_controls(
    layouts: Indices, shares: Floats, caps_bps: Floats, classes: Floats
) -> tuple[int, int, int] | None:
    """From envs × hosts × values. Returns the place of the first that is no finite number."""
    for row in range(len(shares)):
        layout = load(Layout, layouts[row])
        for host, rate_bps in enumerate(layout.host_rates_bps):
            for part in range(shares.shape[2]):
                if not math.isfinite(shares[row, host, part]):
                    return row, host, part
            caps_bps[row, host] = min(max(shares[row, host, 0], layout.cap_floor), 1.0) * rate_bps
            classes[row, host] = class_of(shares[row, host, min(1, shares.shape[2] - 1)])
    return None


def _bad_action(problem: str, shape: tuple[int, ...], name: ActionName) -> InputError:
    count = " rows of ".join(map(str, shape))
    what = _HOST_VALUES[ACTIONS.index(name)]
    return InputError(f"action: {problem}; give {count} {what} from 0 to 1, one for each host")

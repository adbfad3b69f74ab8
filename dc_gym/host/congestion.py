"""A congestion control by name: the kernel's own, one of ours, or the user's file."""

import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from dc_gym.errors import InputError, listing, prefixing, suggest
from dc_gym.files.plugins import callable_of, load_module
from dc_gym.files.shelves import expand_home, locate
from dc_gym.host.congestion_parameters import PARAMETERS
from dc_gym.host.delay_rule import rule_layers
from dc_gym.host.fixed_point import fixed, packed
from dc_gym.host.policy import Policy
from dc_gym.host.policy_file import load_policy
from dc_gym.host.rounds import checked_connection_tier
from dc_gym.host.view import Tier

KernelsOwn = Literal["cubic", "reno", "bbr", "dctcp"]
KERNELS_OWN: tuple[str, ...] = get_args(KernelsOwn)
WITHOUT_SETTINGS = *KERNELS_OWN, "none"
RULES: dict[str, Tier] = {"tuned": "host", "tuned_hinted": "hinted"}
NAMES = dict.fromkeys(KERNELS_OWN, "The kernel's own.") | {
    "swift": "Swift, which steers each connection's delay towards a target.",
    "mltcp": "MLTCP over Reno, under which periodic jobs slide apart.",
    "tuned": "Our rule, under which old connections yield to new ones.",
    "tuned_hinted": "The same, and long jobs yield to those that are nearly done.",
    "learned": "The rule tuned, with a correction that the recipe learned trained.",
    "learned_hinted": "The same for tuned_hinted.",
    "dcqcn": "RoCE's usual one, which cuts the rate on marks.",
    "hpcc": "HPCC, which follows the load that switches report.",
    "rlcc": "RL-CC's scheme, which scales the rate by the delay.",
    "none": "PFC alone.",
    "learned_roce": "The rule tuned, with a correction that was trained on RoCE.",
}
ROCE_ONLY = "dcqcn", "hpcc", "rlcc", "none"
_LACKED = {"tcp": ROCE_ONLY, "roce": (*KERNELS_OWN, "mltcp")}


@dataclass(frozen=True, eq=False)
class Control:
    """What a back end needs to run one."""

    algorithm: str  # a name of its own, `learned` for any weights, or `driven` from Python
    tier: Tier = "host"
    settings: NDArray[np.int32] = field(default_factory=lambda: fixed([]))
    make_agent: Callable[[], Any] | None = None  # if it is driven: one agent for each connection


def checked_control(text: str, folder: Path) -> str:
    """With its file's path made absolute. It reads no file, since a stored run needs none."""
    if text in NAMES:
        return text
    if text.partition(":")[0] in PARAMETERS:
        _parameters(text)
        return text
    path = (folder / expand_home(text)).absolute()
    if path.suffix in (".npz", ".py") or "/" in text or (text and os.path.isdir(path)):  # noqa: PTH112
        return str(path)
    raise InputError(f"none is called {text!r:.60}; {suggest(text, [*NAMES, 'FILE.npz'])}")


def refuse_on(transport: str, text: str) -> None:
    if (name := text.partition(":")[0]) in _LACKED[transport]:
        others = listing(each for each in NAMES if each not in _LACKED[transport])
        problem = f"the transport {transport} has no {name}"
        raise InputError(f"{problem}; change `transport`, or use one of {others}")


def open_control(text: str, defaults: Mapping[str, Mapping[str, float]] | None = None) -> Control:
    """Of what `checked_control` gave. `defaults` replaces some parameters' own, by algorithm."""
    if text in WITHOUT_SETTINGS:
        return Control(text)
    if (name := text.partition(":")[0]) in PARAMETERS:
        values = {key: parameter.default for key, parameter in PARAMETERS[name].items()}
        return with_parameters(
            name, {**values, **(defaults or {}).get(name, {}), **_parameters(text)}
        )
    if (path := locate("agent", text)).suffix == ".py":
        return _python_control(path)
    policy = load_policy(path)
    with prefixing(str(path)):
        return policy_control(policy)


def with_parameters(name: str, values: Mapping[str, float]) -> Control:
    if name in RULES:
        return Control("learned", RULES[name], packed(rule_layers(RULES[name], values)))
    return Control(name, settings=fixed([values[key] for key in PARAMETERS[name]]))


def policy_control(policy: Policy) -> Control:
    if policy.view != "per_connection":
        raise InputError("is a policy for hosts, not for connections; give it as --agent FILE")
    return Control("learned", policy.tier, packed(policy.layers))


def _python_control(path: Path) -> Control:
    module = load_module(path)
    tier = checked_connection_tier(getattr(module, "TIER", "host"), f"{path}: TIER")
    return Control("driven", tier, make_agent=callable_of(module, "make_agent", path))


def _parameters(text: str) -> dict[str, float]:
    """Those given in `NAME` or `NAME:KEY=VALUE,KEY=VALUE`."""
    name, _, pairs = text.partition(":")
    known, values = PARAMETERS[name], {}
    for pair in pairs.split(",") if pairs else ():
        key, _, given = map(str.strip, pair.partition("="))
        if key not in known or key in values:
            fix = "give each once" if key in values else suggest(key, known)
            raise InputError(f"{name} has no further parameter {key!r:.60}; {fix}")
        values[key], (_, least, most) = math.nan, known[key]
        with suppress(ValueError):
            values[key] = float(given)
        if not least <= values[key] <= most:
            raise InputError(f"{name}'s {key} must be from {least} to {most}, not {given!r:.60}")
    return values

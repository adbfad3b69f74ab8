"""An agent's file: what it declares, and the parameters that follow its name."""

import inspect
import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from dc_gym.errors import InputError, prefixing, suggest
from dc_gym.files.plugins import callable_of, load_module
from dc_gym.files.shelves import locate
from dc_gym.host.actions import ActionName, checked_action
from dc_gym.host.congestion import KERNELS_OWN, Control, checked_control, open_control
from dc_gym.host.policy import HostPolicy, Policy
from dc_gym.host.policy_file import load_policy
from dc_gym.host.view import Tier, checked_tier

_WANTED: dict[type, str] = {bool: "true or false", int: "a whole number", float: "a number"}


@dataclass(frozen=True)
class AgentFile:
    name: str  # as it was given
    tier: Tier
    action: ActionName
    maker: Callable[..., Any]  # with its parameters filled in
    policy: Policy | None = None
    control: Control | None = None  # if it is one of our congestion controls, and caps no host

    def __post_init__(self) -> None:
        if self.action == "cap_priority_path" and self.tier != "cluster":
            raise InputError(
                f"agent {self.name}: a host alone knows no paths; use the tier cluster"
            )

    def make(self, *env: Any) -> Any:
        """A HostAgent. Only an agent of the tier `cluster` takes the env, and is an Agent."""
        try:
            agent = self.maker(*env)
        except ValueError as error:
            raise InputError(f"agent {self.name}: {error}") from error
        for method in ("reset(seed)", "act(observation, info)") if env else ("act(host)",):
            if not callable(getattr(agent, method.partition("(")[0], None)):
                problem = f"make_agent must return an object with {method}"
                raise InputError(f"agent {self.name}: {problem}")
        return agent


def policy_agent(policy: Policy, name: str = "policy") -> AgentFile:
    return AgentFile(name, policy.tier, policy.action, partial(HostPolicy, policy), policy)


def open_agent(name: str) -> AgentFile:
    """By name, or from a file or a checkpoint. `:VALUE` or `:KEY=VALUE,KEY=VALUE` may follow."""
    file, argument = str(name), None
    if (text := re.sub("^(tcp|roce):", "", file)) != file and not re.match(r"\s*\w+\s*=", text):
        return _tcp_agent(name, text)
    if ":" in file and not file.endswith((".py", ".npz")) and not os.path.isdir(file):  # noqa: PTH112
        file, argument = file.rsplit(":", 1)
    if (path := locate("agent", file)).suffix == ".npz":
        if argument is not None:
            raise InputError(f"agent {name}: a policy takes no argument")
        if (policy := load_policy(path)).view == "per_connection":
            return _tcp_agent(name, str(path))
        return policy_agent(policy, name)

    module = load_module(path)
    make_agent = callable_of(module, "make_agent", path)
    tier = checked_tier(getattr(module, "TIER", "cluster"), f"{path}: TIER")
    action = checked_action(getattr(module, "ACTION", "cap"), f"{path}: ACTION")
    signature, env = inspect.signature(make_agent), ["env"] * (tier == "cluster")
    values: list[Any] = [] if argument is None else [argument]
    named: dict[str, Any] = {}
    if argument is not None and hasattr(module, "TIER"):
        own = dict(list(signature.parameters.items())[len(env) :])
        values, named = _parameters(argument, own, name)
    if not env and "env" in signature.parameters:
        problem = f"an agent of the tier {tier} is not handed the env"
        raise InputError(f"agent {name}: {problem}; remove it from make_agent, or remove TIER")
    try:
        signature.bind(*env, *values, **named)
    except TypeError:
        fix = "takes no argument" if values else f"needs an argument: {file}:VALUE"
        raise InputError(f"agent {name}: its make_agent({''.join(env)}) {fix}") from None
    return AgentFile(name, tier, action, lambda *env: make_agent(*env, *values, **named))


def _tcp_agent(name: str, text: str) -> AgentFile:
    with prefixing(f"agent {name}: congestion_control"):
        control = open_control(text := checked_control(text, Path()))
    maker = partial(load_module(locate("agent", "tcp")).make_agent, text)
    return AgentFile(
        name, control.tier, "cap", maker, None, None if text in KERNELS_OWN else control
    )


def _parameters(
    argument: str, known: Mapping[str, inspect.Parameter], agent: str
) -> tuple[list[Any], dict[str, Any]]:
    """A bare value is for the first parameter."""
    if not known or not re.match(r"\s*\w+\s*=", argument):
        return [_value(argument, next(iter(known.values()), None), agent)], {}
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values())
    named = {}
    for pair in argument.split(","):
        key, equals, text = map(str.strip, pair.partition("="))
        if not equals or key in named:
            raise InputError(f"agent {agent}: write KEY=VALUE,KEY=VALUE, with each key once")
        if key not in known and not takes_any:
            raise InputError(f"agent {agent}: has no parameter {key!r}; {suggest(key, known)}")
        named[key] = _value(text, known.get(key), agent)
    return [], named


def _value(text: str, parameter: inspect.Parameter | None, agent: str) -> Any:
    """Of the parameter's type, or its default's. Without one, a number if it reads as a number."""
    kind: type = type(getattr(parameter, "default", None))
    if parameter and parameter.annotation in (float, "float"):  # as in `gain: float = 1`
        kind = float
    number = math.nan
    with suppress(ValueError):
        number = float(text)
    if kind is bool and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind is int and number.is_integer():
        return int(number)
    if kind not in (bool, int, str) and not math.isnan(number):
        return int(text) if kind is not float and text.isdecimal() else number
    if parameter and (wanted := _WANTED.get(kind)):
        problem = f"{parameter.name} must be {wanted}, like {parameter.default}, not {text!r:.60}"
        raise InputError(f"agent {agent}: {problem}")
    return text

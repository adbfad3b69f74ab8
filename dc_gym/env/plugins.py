"""Users' own code, loaded from a file: agents, rewards and observations."""

import hashlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import gymnasium
from numpy.typing import ArrayLike

from dc_gym.env.policy import PolicyAgent
from dc_gym.env.policy_file import load_policy
from dc_gym.errors import InputError, suggest
from dc_gym.scenario.files import locate

Function = TypeVar("Function", bound=Callable[..., Any])


class Agent(Protocol):
    """What an agent file's `make_agent(env)` returns."""

    def reset(self, seed: int) -> None:
        """Called before each episode."""

    def act(self, observation: Any, info: dict[str, Any]) -> ArrayLike:
        """Each host's cap, as a share of its link rate."""


def load_agent(name: str, env: gymnasium.Env[Any, Any]) -> Agent:
    """Make an agent for `env`: by name, or from a file or a checkpoint. `:argument` may follow."""
    file, argument = str(name), None
    if ":" in file and not file.endswith((".py", ".npz")) and not os.path.isdir(file):  # noqa: PTH112
        file, argument = file.rsplit(":", 1)
    if (path := locate("agent", file)).suffix == ".npz":
        make_agent = partial(PolicyAgent, load_policy(path))
    else:
        make_agent = load_callable(path, "make_agent")
    arguments = (env,) if argument is None else (env, argument)
    try:
        inspect.signature(make_agent).bind(*arguments)
    except TypeError:
        fix = f"needs an argument: {file}:VALUE" if argument is None else "takes no argument"
        raise InputError(f"agent {name}: its make_agent(env) {fix}") from None
    try:
        agent: Agent = make_agent(*arguments)
    except ValueError as error:
        raise InputError(f"agent {name}: {error}") from error
    for method in ("reset(seed)", "act(observation, info)"):
        if not callable(getattr(agent, method.partition("(")[0], None)):
            raise InputError(f"agent {name}: make_agent must return an object with {method}")
    return agent


def choose(what: str, given: str | Function, built_in: Mapping[str, Function]) -> Function:
    """A reward or observation given as a function, a built-in name or `file.py:name`."""
    if isinstance(given, str) and given in built_in:
        return built_in[given]
    function: Any = given
    if isinstance(given, str) and ".py:" in given:
        file, name = given.rsplit(":", 1)
        function = load_callable(Path(file), name)
    if not callable(function):
        fix = suggest(given, [*built_in, "file.py:name"])
        raise InputError(f"{what}: none is called {given!r:.60}; {fix}")
    try:
        inspect.signature(function).bind("before", "after")
    except TypeError:
        raise InputError(f"{what} {given}: must take two arguments, (before, after)") from None
    return function  # type: ignore[no-any-return]


def load_callable(path: Path, name: str) -> Any:
    # A name of its own, so that a file called random.py shadows nothing.
    module_name = "dc_gym_plugin_" + hashlib.sha256(bytes(path.absolute())).hexdigest()[:12]
    spec = importlib.util.spec_from_file_location(module_name, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise InputError(
            f"{path}: not a Python file; give the path of a .py file, or of a policy's .npz"
        )
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == spec.origin
        ]
        where = f"line {lines[-1]}: " if lines else ""
        raise InputError(f"{path}: {where}{type(error).__name__}: {error}") from error
    if not callable(function := getattr(module, name, None)):
        raise InputError(f"{path}: defines no function or class {name!r}; add it")
    return function

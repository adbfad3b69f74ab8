"""From a recipe to RLlib's configuration."""

import importlib
import sys
from pathlib import Path
from typing import Any

from gymnasium.spaces import Box
from ray import cloudpickle
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from dc_gym.errors import InputError, MachineError, suggest
from dc_gym.files.plugins import load_callable
from dc_gym.scenario.model import locating
from dc_gym.training.episodes import pays_each_host
from dc_gym.training.ray_internals import settings_of
from dc_gym.training.recipe import Recipe
from dc_gym.training.shared_module import SharedModule, SharedSettings
from dc_gym.training.views import CentralEnv, HostAgentsEnv, StackedEnv

CORES_PER_EMULATOR = 2  # with fewer, emulators slow each other's workers
_SHARED_POLICY = "host"
_RLLIB_ALGORITHMS = ("PPO", "SAC", "APPO", "IMPALA")
_SECONDS_PER_EMULATED_SAMPLE = 24 * 3600  # every wait inside the emulator has its own deadline


def configure(recipe: Recipe, space: Box, most_hosts: int) -> Any:
    """Our defaults, then the config class's own settings for the model, then the recipe's."""
    config = _config_class(recipe.algorithm)()
    config.debugging(log_level="ERROR", log_sys_usage=False)
    config.fault_tolerance(restart_failed_env_runners=True, env_runner_health_probe_timeout_s=1)
    config.fault_tolerance(delay_between_env_runner_restarts_s=1)  # its error waits that long
    known = settings_of(config)
    for key in recipe.config.keys() - known.keys():
        raise InputError(
            f"config.{key}: {recipe.algorithm} has no such setting; {suggest(key, known)}"
        )
    settings: dict[str, Any] = dict(recipe.config)
    if model := settings.pop("model_config", None):
        config.rl_module(model_config=model)
    config.update_from_dict(settings)
    chosen = settings_of(config)
    if chosen["env_to_module_connector"] or chosen["module_to_env_connector"]:
        fix = "change what it sees with `observation` instead"
        raise InputError(f"algorithm: a policy file cannot hold its connectors; {fix}")

    env: type = CentralEnv
    is_plain_ppo = isinstance(config, PPOConfig) and not chosen["rl_module_spec"]
    if recipe.view == "per_host" and is_plain_ppo and not pays_each_host(recipe):
        env = StackedEnv
        with locating("config.model_config: "):
            SharedSettings.model_validate(model or {})
        config.rl_module(rl_module_spec=RLModuleSpec(SharedModule))
        config.environment(normalize_actions=False)  # slow, and the env clips them itself
    elif recipe.view == "per_host":
        env = HostAgentsEnv
        config.multi_agent(policies={_SHARED_POLICY}, policy_mapping_fn=_shared_policy)
        buffer = getattr(config, "replay_buffer_config", None) or {}
        if buffer.get("type") in ("EpisodeReplayBuffer", "PrioritizedEpisodeReplayBuffer"):
            config.replay_buffer_config = buffer | {"type": f"MultiAgent{buffer['type']}"}
    if recipe.head_start and env is not StackedEnv:
        raise InputError(
            f"{recipe.head_start}: needs PPO or DAgger, and view: per_host; use those, or remove it"
        )
    env_config = {"recipe": recipe, "space": space, "most_hosts": most_hosts}
    config.environment(env, env_config=env_config, disable_env_checking=True)
    if recipe.abilities.wall_clock:  # the network would run on while the learner works
        config.env_runners(
            batch_mode="complete_episodes",
            num_envs_per_env_runner=1,
            sample_timeout_s=_SECONDS_PER_EMULATED_SAMPLE,
        )
    return config


def place_runners(config: Any, recipe: Recipe, node_cores: list[int]) -> None:
    """Fill the cluster, unless the recipe says how many env runners to use."""
    cores_each = config.num_cpus_per_env_runner
    if recipe.abilities.wall_clock and "num_cpus_per_env_runner" not in recipe.config:
        cores_each = min(CORES_PER_EMULATOR, max(*node_cores, 1))
    room = sum(int(cores // cores_each) for cores in node_cores) if cores_each else sum(node_cores)
    count = config.num_env_runners if "num_env_runners" in recipe.config else max(room, 1)
    if cores_each and count > room:
        problem = f"Ray has room for {room} env runners of {cores_each} cores, not {count}"
        raise MachineError(f"config.num_env_runners: {problem}; ask for fewer, or add nodes")
    config.env_runners(num_env_runners=count, num_cpus_per_env_runner=cores_each)


def module_id(config: Any) -> str:
    """RLlib's name for the one policy that is trained."""
    [name] = config.policies
    return str(name)


def _shared_policy(*_: Any, **__: Any) -> str:
    return _SHARED_POLICY


def _config_class(name: str) -> Any:
    if name.upper() in _RLLIB_ALGORITHMS:
        name = f"ray.rllib.algorithms.{name.lower()}:{name.upper()}Config"
    where, _, class_name = name.rpartition(":")
    if where.endswith(".py"):
        found = load_callable(Path(where), class_name)
        # Ray's other processes could not import it by name.
        cloudpickle.register_pickle_by_value(sys.modules[found.__module__])
    else:
        try:
            found = getattr(importlib.import_module(where), class_name)
        except (ImportError, AttributeError, TypeError, ValueError):
            fix = suggest(name, [*_RLLIB_ALGORITHMS, "DAgger", "file.py:Class", "module:Class"])
            raise InputError(f"algorithm: none is called {name!r}; {fix}") from None
    if not (isinstance(found, type) and issubclass(found, AlgorithmConfig)):
        fix = "name a subclass of AlgorithmConfig, like PPOConfig"
        raise InputError(f"algorithm: {name} is not an RLlib config class; {fix}")
    return found

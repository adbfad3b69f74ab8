"""Datacenter bandwidth control as a Gymnasium environment.

    env = gymnasium.make("dc_gym/DataCenter-v0", scenario="default")

The names in `__all__` are the public API. The subpackages are internal.
"""

import gymnasium

from dc_gym.backend import Counters, JobState
from dc_gym.env.datacenter import DataCenterEnv
from dc_gym.env.parallel import parallel_env
from dc_gym.env.plugins import Agent, load_agent
from dc_gym.env.telemetry import host_fields
from dc_gym.errors import EmulatorError, InputError, MachineError
from dc_gym.results.frames import load_runs
from dc_gym.scenario.loading import load_scenario
from dc_gym.training.cluster import local_ray

__all__ = [
    "Agent",
    "Counters",
    "DataCenterEnv",
    "EmulatorError",
    "InputError",
    "JobState",
    "MachineError",
    "host_fields",
    "load_agent",
    "load_runs",
    "load_scenario",
    "local_ray",
    "parallel_env",
]

gymnasium.register(
    "dc_gym/DataCenter-v0",
    entry_point="dc_gym:DataCenterEnv",
    vector_entry_point="dc_gym.env.vector:make_vector_env",
    nondeterministic=True,  # real packets on the wall clock
)

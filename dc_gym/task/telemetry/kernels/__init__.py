"""The arithmetic of the `per_host` observation: first `project`, then `observe`.

Each is followed by its steps, in order. `Traffic` explains roles, crossings and links.
"""

from dc_gym.task.telemetry.kernels.observation import observe
from dc_gym.task.telemetry.kernels.projection import project

__all__ = ["observe", "project"]

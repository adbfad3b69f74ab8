"""Several congestion controls on one simulated episode, with no Python in the loop."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from dc_gym.backend import Counters, Floats
from dc_gym.env.mixture import MAKERS, Mixture
from dc_gym.host.congestion import Control
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.backend import SimBackend
from dc_gym.task.score import charged_seconds

Weights = tuple[tuple[str, float], ...]  # scenarios by name


@cache
def mixture_for(scenarios: Weights) -> Mixture:
    return Mixture([(MAKERS.get(name, name), weight) for name, weight in scenarios])


class Trial:
    """The scenario is drawn and laid out once, which costs as much as playing it."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario, self.seed, self._backend = scenario, seed, SimBackend()
        self.scored = np.array([job.scored for job in scenario.jobs])

    def half_of_the_jobs(self, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Of those with a completion time, rounded up. The others are all among them."""
        chosen = np.ones_like(self.scored)
        chosen[rng.permutation(self.scored.nonzero()[0])[1::2]] = False
        return chosen

    def play(self, control: Control | None, adopters: NDArray[np.bool_] | None = None) -> Counters:
        """Jobs that do not adopt it keep the scenario's algorithm, as all do without one."""
        self._backend.reset(self.scenario, self.seed)
        if control:
            self._backend.use(control, adopters)
        end = self._backend.run_on()
        assert end is not None
        return end

    def log_seconds(
        self, control: Control | None, adopters: NDArray[np.bool_] | None = None
    ) -> Floats:
        return self.log_seconds_at(self.play(control, adopters))

    def log_seconds_at(self, end: Counters) -> Floats:
        """Of each job that has a completion time."""
        seconds: Floats = charged_seconds(end)[self.scored]
        return np.log(seconds)

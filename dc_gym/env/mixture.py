"""What an env plays: one scenario, or several or made-up ones, of which each seed picks one."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from dc_gym.backend import Backend
from dc_gym.env.backends import refuse_unfit
from dc_gym.env.random_bottlenecks import largest_bottlenecks, random_bottleneck
from dc_gym.env.random_clusters import largest_clusters, random_cluster
from dc_gym.env.random_scenarios import largest_scenarios, random_scenario
from dc_gym.errors import InputError
from dc_gym.scenario.loading import ScenarioSource, ScenarioTemplate, load_scenario
from dc_gym.scenario.model import keys_of
from dc_gym.scenario.scenario import Scenario

MAX_SCENARIOS = 1000

Maker = Callable[[int], dict[str, Any]]  # makes up a scenario from a seed
Weighted = Sequence[tuple[ScenarioSource | Maker, float]]

# Each name stands for a newly made-up scenario in every episode.
MAKERS: dict[str, Maker] = {
    "random": random_scenario,
    "random_cluster": random_cluster,
    "random_bottleneck": random_bottleneck,
}
_LARGEST = {
    random_scenario: largest_scenarios,
    random_cluster: largest_clusters,
    random_bottleneck: largest_bottlenecks,
}


class Mixture:
    """It never changes. Its `templates` are its named scenarios, and the largest made-up ones."""

    def __init__(self, parts: Weighted, overrides: Sequence[Mapping[str, Any]] = ()) -> None:
        """The overrides are for what the makers make."""
        self._overrides, self._weights = overrides, [weight for _, weight in parts]
        self._chances = np.divide(self._weights, sum(self._weights))
        self.sources = [part if callable(part) else load_scenario(part) for part, _ in parts]
        self.templates = [source for source in self.sources if not callable(source)]
        for maker, largest in _LARGEST.items():
            if maker in self.sources:
                self.templates += map(self._made_up, largest())

    def draw(self, seed: int) -> Scenario:
        """The scenario of the episode with this seed."""
        source = self.sources[0]
        if len(self.sources) > 1:
            # A stream of its own, or the pick would go hand in hand with the first range.
            rng = np.random.default_rng([seed, 1])
            source = self.sources[rng.choice(len(self.sources), p=self._chances)]
        return (self._made_up(source(seed)) if callable(source) else source).draw(seed)

    def examples(self, backend: Backend) -> list[Scenario]:
        """One of each template. Raises InputError unless the back end can run every episode."""
        for template in self.templates:
            refuse_unfit(template, backend)
        return [template.draw(seed=0) for template in self.templates]

    def overridden(self, overrides: Mapping[str, Any], backend: Backend) -> "Mixture":
        """With new values in every scenario, if an env that was made for this one can take them."""
        sources = [s if callable(s) else load_scenario(s, overrides) for s in self.sources]
        parts = list(zip(sources, self._weights, strict=True))
        changed = Mixture(parts, _followed_by(self._overrides, overrides))
        for old, new in zip(self.templates, changed.examples(backend), strict=True):
            if new.topology.shape != old.examples[0].topology.shape:
                raise InputError("override: hosts and links fix the spaces; make a new env instead")
        return changed

    def __deepcopy__(self, memo: object) -> "Mixture":
        return self

    def _made_up(self, document: dict[str, Any]) -> ScenarioTemplate:
        template = load_scenario(document)
        for overrides in self._overrides:
            template = load_scenario(template, overrides)
        return template


Scenarios = ScenarioSource | Sequence[ScenarioSource] | Mixture


def mixture_of(given: Any) -> Mixture:
    """Of a scenario, a maker's name, a list of those, or a dict of their weights."""
    if isinstance(given, Mixture):
        return given
    if isinstance(given, Mapping) and _holds_weights(given):
        pairs = list(given.items())
    else:
        pairs = [
            (source, 1.0) for source in (given if isinstance(given, list | tuple) else [given])
        ]
    if not 1 <= len(pairs) <= MAX_SCENARIOS:
        raise InputError(f"scenario: give 1 to {MAX_SCENARIOS:,} scenarios, not {len(pairs):,}")
    for source, weight in pairs:
        if callable(source):
            raise InputError(f"scenario: give a name, a path or a dict, not {source!r:.60}")
        if not 0 < weight < math.inf:
            raise InputError(f"scenario: {source} has the weight {weight}; give one above 0")
    return Mixture([(MAKERS[s] if _names_a_maker(s) else s, weight) for s, weight in pairs])


def episode_seed(seed: int | None, stream: np.random.Generator) -> int:
    return int(stream.integers(2**31)) if seed is None else seed


def _followed_by(
    earlier: Sequence[Mapping[str, Any]], later: Mapping[str, Any]
) -> list[Mapping[str, Any]]:
    """Without the values that `later` replaces, since every made-up scenario replays them all."""
    # None may remove an entry of a list, after which the same key names another.
    if not earlier or any(value is None for value in earlier[-1].values()):
        return [*earlier, dict(later)]
    replaced = tuple(f"{key}." for key in later)
    kept = {key: value for key, value in earlier[-1].items() if not f"{key}.".startswith(replaced)}
    return [*earlier[:-1], kept | dict(later)]


def _names_a_maker(source: object) -> bool:
    """A user's file of that name comes first."""
    return isinstance(source, str) and source in MAKERS and not os.path.isfile(source)  # noqa: PTH113


def _holds_weights(given: Mapping[Any, Any]) -> bool:
    are_numbers = all(isinstance(value, Real) for value in given.values())
    return bool(given) and are_numbers and given.keys().isdisjoint(keys_of(Scenario))

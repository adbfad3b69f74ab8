"""From a name, a path or a dict to scenarios that are ready to run."""

import copy
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from dc_gym.errors import InputError, listing, one_line, prefixing
from dc_gym.files.documents import plain_copy, read_yaml
from dc_gym.files.shelves import locate
from dc_gym.scenario.hardware import BY_HARDWARE
from dc_gym.scenario.kinds import default_name, job_class
from dc_gym.scenario.model import Location, locating
from dc_gym.scenario.placement import place_at_random
from dc_gym.scenario.ranges import find_ranges, option_of
from dc_gym.scenario.scenario import Scenario
from dc_gym.scenario.stored import convert_stored
from dc_gym.scenario.streams.drawing import Drawer
from dc_gym.scenario.streams.settings import Streaming
from dc_gym.scenario.topology_files import read_topology

_MAX_DRAWS = 100
_MIX = ("stream", "mix")  # its ranges are drawn for each job

AnyModel = TypeVar("AnyModel", bound=BaseModel)


class ScenarioTemplate:
    """A checked scenario file whose ranges have yet to be drawn. Made by `load_scenario`."""

    def __init__(self, document: dict[str, Any], name: str, source: str, folder: Path) -> None:
        self.name = name
        self._document, self.source, self._folder = document, source, folder
        with locating(f"{source}: "):
            self._ranges = dict(find_ranges(document))
        if () in self._ranges:
            raise InputError(f"{source}: only values can be ranges, not the whole scenario")
        self._episode_ranges = {at: r for at, r in self._ranges.items() if at[:2] != _MIX}
        self._drawer = Drawer(folder) if "stream" in document else None
        # Try both ends of every range and every option of every choice before anything starts.
        most_options = max((len(found.options) for found in self._ranges.values()), default=1)
        self._example = self._with_option(0)
        others = (self._with_option(n, like=self._example) for n in range(1, most_options))
        self.examples = (self._example, *others)  # between them they hold every end and option

    @property
    def warnings(self) -> list[str]:
        """What its files hold that has no effect."""
        return self._drawer.warnings if self._drawer else []

    def draw(self, seed: int) -> Scenario:
        """The scenario of the episode with this seed."""
        draws = self._drawer or any(job.draws_anew for job in self._example.jobs)
        if not (self._ranges or draws) and self._example.placement == "fixed":
            return self._example
        rng = np.random.default_rng(seed)
        for _ in range(_MAX_DRAWS):
            try:
                values = {at: found.draw(rng) for at, found in self._episode_ranges.items()}
                return self._placed(self._filled(values), rng)
            except InputError as error:  # values that are each valid can still clash
                clash = error
        raise clash

    def to_dict(self) -> dict[str, Any]:
        """The scenario with its topology and defaults filled in, and its ranges kept."""
        document = self._example.to_dict()
        if any(at[0] in ("topology", "hardware", "transport", "roce") for at in self._ranges):
            self._leave_to_each_episode(document)
        if self._drawer:
            own = self._filled(self._options(0))
            stream = self._validated(Streaming, Streaming.part_of(own)).stream
            del document["jobs"][len(own.get("jobs", ())) :]
            document["stream"] = stream.to_dict(self._folder)
        for job, saved, given in zip(
            self._example.jobs, document["jobs"], self._document.get("jobs", ()), strict=False
        ):
            if job.takes_servers:  # its hosts follow from settings that may be ranges
                del saved["hosts"]
                saved |= {key: given[key] for key in ("hosts", "servers") if key in given}
        for location in self._ranges:
            _assign(document, location, _look_up(self._document, location))
        return document

    def _leave_to_each_episode(self, document: dict[str, Any]) -> None:
        """Remove the defaults that follow a range, such as a time-out that follows the rate."""
        others = [example.to_dict() for example in self.examples[1:]]
        for *path, key in BY_HARDWARE:
            own = _look_up(document, tuple(path))
            if any(_look_up(other, tuple(path)).get(key) != own.get(key) for other in others):
                own.pop(key, None)

    def _options(self, option: int) -> dict[Location, Any]:
        return {at: option_of(found, option) for at, found in self._episode_ranges.items()}

    def _with_option(self, option: int, like: Scenario | None = None) -> Scenario:
        document = self._filled(self._options(option))
        return self._checked(self._expanded(document, partial(Drawer.example, option=option)), like)

    def _filled(self, values: dict[Location, Any]) -> dict[str, Any]:
        document = copy.deepcopy(self._document)
        for location, value in values.items():
            _assign(document, location, value)
        return document

    def _placed(self, document: dict[str, Any], rng: np.random.Generator) -> Scenario:
        document.setdefault("jobs", [])
        if document.get("placement") == "random":
            place_at_random(document, self._folder, self._example.topology, rng)
        document = self._expanded(document, partial(Drawer.jobs, rng=rng))
        for job in document["jobs"]:
            if job_class(job["kind"], self._folder).draws_anew and job.get("seed") is None:
                job["seed"] = int(rng.integers(2**32))
        return self._checked(document, like=self._example)

    def _expanded(
        self, document: dict[str, Any], jobs_of: Callable[[Drawer, Streaming], list[Any]]
    ) -> dict[str, Any]:
        """With its stream as ordinary jobs."""
        if self._drawer is None:
            return document
        streaming = self._validated(Streaming, Streaming.part_of(document))
        with prefixing(self.source):
            jobs = jobs_of(self._drawer, streaming)
        del document["stream"]
        return document | {"jobs": [*streaming.jobs, *jobs]}

    def _validated(self, section: type[AnyModel], document: dict[str, Any]) -> AnyModel:
        with locating(f"{self.source}: "):
            return section.model_validate(document, context={"folder": self._folder})

    def _checked(self, document: dict[str, Any], like: Scenario | None) -> Scenario:
        scenario = self._validated(Scenario, document)
        if like is not None and scenario.topology.shape != like.topology.shape:
            raise InputError(
                f"{self.source}: topology: a range changes the hosts or links, which fix the "
                "spaces; keep ranges to rates, buffers, delays and thresholds"
            )
        return scenario


ScenarioSource = str | os.PathLike[str] | Mapping[str, Any] | ScenarioTemplate


def load_scenario(
    scenario: ScenarioSource, overrides: Mapping[str, Any] | None = None
) -> ScenarioTemplate:
    """Read and check a scenario given by bundled name, by path or as a dict.

    `overrides` replaces values by dotted key: `{"topology.rate": "10Mbit", "jobs.0.rounds": 3}`.
    None removes an entry of a list. Raises InputError, naming the file, the field and the fix.
    """
    try:
        return _load(scenario, overrides)
    except InputError as error:
        raise InputError(one_line(str(error))) from None


def _load(scenario: ScenarioSource, overrides: Mapping[str, Any] | None) -> ScenarioTemplate:
    if isinstance(scenario, ScenarioTemplate):
        if not overrides:
            return scenario
        document = copy.deepcopy(scenario._document)
        name, source, folder = scenario.name, scenario.source, scenario._folder
    elif isinstance(scenario, Mapping):
        name, source, folder = "scenario", "scenario", Path.cwd()
        document = plain_copy(dict(scenario), source)
    elif isinstance(scenario, str | os.PathLike):
        path = locate("scenario", scenario)
        document = read_yaml(path)
        name, source, folder = path.stem, os.fspath(scenario), path.absolute().parent
    else:
        raise InputError(f"scenario: give a name, a path or a dict, not {scenario!r:.60}")
    convert_stored(document)
    overrides = plain_copy(dict(overrides or {}), source)
    topology_folder = Path() if "topology" in overrides else folder
    if "topology" in overrides:
        document["topology"] = overrides.pop("topology")
    topology_file = _read_topology(document, source, topology_folder)
    for key, value in overrides.items():
        override(document, key, value, source)
    try:
        return ScenarioTemplate(plain_copy(document, source), name, source, folder)
    except InputError as error:
        if topology_file and str(error).startswith(f"{source}: topology"):
            raise InputError(f"{error} (the topology is in {topology_file})") from None
        raise


def _read_topology(document: dict[str, Any], source: str, folder: Path) -> Path | None:
    """Replace a topology's name or path by its content. Returns the file, if there was one."""
    given = document.get("topology")
    own = dict(given) if isinstance(given, dict) else {"file": given}
    if not isinstance(name := own.pop("file", None), str):
        return None
    with prefixing(f"{source}: topology"):
        path = locate("topology", name, folder)
        document["topology"] = read_topology(path) | own
    return path


def override(document: dict[str, Any], key: str, value: Any, source: str) -> None:
    parts = re.findall(r"[^.\[\]]+", key) or [key]
    section: Any = document
    for depth, part in enumerate(parts):
        slot: str | int = part
        if isinstance(section, list):
            names = [
                item.get("name", default_name(str(item["kind"]), i)) if _is_job(item) else None
                for i, item in enumerate(section)
            ]
            slots = {name: i for i, name in enumerate(names) if isinstance(name, str)}
            slots |= {str(index): index for index in range(len(section))}
            if part not in slots:
                fix = f"use one of {listing(slots)}" if slots else "set the whole list"
                raise InputError(f"{source}: {key}: there is no entry {part!r}; {fix}")
            slot = slots[part]
        elif isinstance(section, dict):
            section.setdefault(slot, {})
        else:
            parent = ".".join(parts[:depth])
            raise InputError(f"{source}: {key}: {parent} is a single value; set {parent} itself")
        if depth < len(parts) - 1:
            section = section[slot]
        elif value is None and isinstance(section, list):
            section.pop(int(slot))
        else:
            section[slot] = value


def _is_job(item: Any) -> bool:
    return isinstance(item, dict) and "kind" in item


def _look_up(document: Any, location: Location) -> Any:
    for part in location:
        document = document[part]
    return document


def _assign(document: Any, location: Location, value: Any) -> None:
    _look_up(document, location[:-1])[location[-1]] = copy.deepcopy(value)

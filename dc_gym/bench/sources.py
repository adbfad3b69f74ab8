"""The files behind a benchmark's names, pinned so that a change to any of them is noticed."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dc_gym.bench.code import Code, code_of, edited
from dc_gym.errors import InputError
from dc_gym.files.shelves import bundled, expand_home, locate
from dc_gym.host.congestion import WITHOUT_SETTINGS, checked_control
from dc_gym.host.congestion_parameters import PARAMETERS
from dc_gym.scenario.loading import load_scenario


@dataclass(frozen=True)
class Source:
    """An agent, a reward or an observation."""

    given: str
    absolute: str  # means the same in any working folder
    files: tuple[Path, ...]
    digest: str
    code: Code  # its Python files, with those that they import

    @property
    def is_bundled(self) -> bool:
        return bool(self.files) and set(self.files) <= set(bundled("agent").values())

    def refuse_if_edited(self) -> None:
        if _digest(self.absolute, self.files) != self.digest:
            raise edited(self.given)
        self.code.refuse_if_edited(self.given)


def pin(given: str, folder: Path) -> Source:
    """`given` is a name or a path, then perhaps `:argument`, which can be a path too."""
    whole = os.path.exists(folder / expand_home(given))  # noqa: PTH110 (never raises)
    if not whole and given.startswith(("tcp:", "roce:")):
        return _pin_control(given, folder)
    parts, files = [given] if whole else given.rsplit(":", 1), []
    for index, part in enumerate(parts):
        path = (folder / expand_home(part)).absolute()
        if index == 0 and part in (shelf := bundled("agent")):
            files.append(shelf[part])
        elif index == 0 and os.path.exists(path):  # noqa: PTH110
            files.append(locate("agent", path))  # a checkpoint stands for its policy file
            parts[index] = str(files[-1])
        elif ("." in part or "/" in part) and os.path.isfile(path):  # noqa: PTH113
            files.append(path)
            parts[index] = str(path)
        elif index == 0 and path.suffix:  # so that the complaint names the place that we tried
            parts[index] = str(path)
    return _source(given, ":".join(parts), *files)


def _pin_control(given: str, folder: Path) -> Source:
    transport, _, control = given.partition(":")
    files = _control_files(control.removeprefix("congestion_control="), folder)
    own = [path for path in files if path not in bundled("agent").values()]
    return _source(given, f"{transport}:{own[0]}" if own else given, locate("agent", "tcp"), *files)


def _control_files(control: str, folder: Path) -> list[Path]:
    """A congestion control's policy or Python file, if it has one."""
    try:
        name = checked_control(control, folder)
    except InputError:
        return []  # loading it will say what is wrong
    is_built_in = name.partition(":")[0] in (*WITHOUT_SETTINGS, *PARAMETERS)
    return [] if is_built_in else [locate("agent", name)]


def _source(given: str, absolute: str, *files: Path) -> Source:
    code = code_of(path for path in files if path not in bundled("agent").values())
    return Source(given, absolute, files, _digest(absolute, files), code)


def pin_function(given: str, folder: Path) -> Source:
    """A reward or an observation: a built-in name, or `file.py:name`."""
    if ".py:" in given:
        return pin(given, folder)
    return Source(given, given, (), _digest(given, ()), code_of(()))


def scenario_digest(scenario: dict[str, Any]) -> str:
    """Of its settings, and of the data sets and matrices that it reads."""
    text = json.dumps(_settings(scenario), sort_keys=True)
    return _digest(text, tuple(_data_files(scenario["jobs"])))


def _settings(scenario: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in scenario.items() if key != "description"}


def data_digest(scenario: dict[str, Any]) -> str:
    """Of all the data that it reads. `scenario_digest` is stored, so it cannot take in more."""
    files = _data_files([scenario["jobs"], scenario.get("stream")], ("path", "sizes", "arrivals"))
    own = [path for path in files if path.is_absolute()]  # not a bundled name
    return _digest("", (*own, *_control_files(str(scenario.get("congestion_control")), Path())))


def is_same_scenario(now: dict[str, Any], stored: dict[str, Any], stored_digest: str) -> bool:
    """Also if it has gained keys since it was stored, as long as those hold their defaults."""
    if scenario_digest(as_then := _only_keys_of(stored, now)) != stored_digest:
        return False
    try:
        return as_then == now or _settings(load_scenario(as_then).to_dict()) == _settings(now)
    except InputError:
        return False


def _only_keys_of(stored: Any, now: Any) -> Any:
    if isinstance(stored, dict) and isinstance(now, dict):
        return {key: _only_keys_of(stored[key], now[key]) for key in now if key in stored}
    if isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        return list(map(_only_keys_of, stored, now))
    return now


def _data_files(value: Any, keys: tuple[str, ...] = ("path",)) -> Iterator[Path]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key in keys and isinstance(item, str):
                yield Path(item)
            elif key in ("data", "mix"):
                yield from _data_files(item, keys)
    elif isinstance(value, list):
        for item in value:
            yield from _data_files(item, keys)


def _digest(text: str, paths: tuple[Path, ...]) -> str:
    for path in paths:  # a file that moved is still the same file
        text = text.replace(str(path), "")
    digest = hashlib.sha256(text.encode(errors="replace"))
    for path in paths:
        try:
            with path.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; check the path") from None
    return digest.hexdigest()[:16]

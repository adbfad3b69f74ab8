"""Finding and reading the files users name: bundled or their own, however they were saved."""

import codecs
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import yaml

from dc_gym.errors import InputError, one_line, suggest

MAX_YAML_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000
MAX_CHARACTERS = 10_000_000  # with aliases expanded

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the three folders inside the package; a checkout keeps them at its top.
_BUNDLE = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
_SHELVES = {
    "scenario": ("inputs", ".yaml"),
    "suite": ("inputs/suites", ".yaml"),
    "topology": ("topologies", ".yaml"),
    "agent": ("agents", ".py", ".npz"),
    "recipe": ("agents", ".yaml"),
}


def bundled(what: str) -> dict[str, Path]:
    """The bundled files of one kind, by name."""
    folder, *suffixes = _SHELVES[what]
    root = _BUNDLE / folder
    paths = [path for suffix in suffixes for path in root.rglob(f"*{suffix}")]
    return {
        path.relative_to(root).with_suffix("").as_posix(): path
        for path in sorted(paths, key=lambda path: (len(path.parts), path))
        if path.parent != root / "suites"
    }


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Like `Path.expanduser`, which raises when no user has the name."""
    try:
        return Path(path).expanduser()
    except (RuntimeError, ValueError):
        return Path(path)


def locate(what: str, name: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """The bundled file of that name, or else the user's file at that path."""
    shelf = bundled(what)
    if name in shelf:
        return shelf[str(name)]
    path = folder / expand_home(name)
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on unreadable folders)
        return path
    if what == "agent" and str(name) and os.path.isdir(path):  # noqa: PTH112
        return path / "policy.npz"  # of a training folder, or of one of its checkpoints
    if path.suffix:
        raise InputError(f"{path}: no such {what} file; check the path")
    raise InputError(f"no {what} or file is called {str(name)!r:.80}; {suggest(name, shelf)}")


def read_text(path: Path, max_bytes: int) -> str:
    """A text file in UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from None
    if len(content) > max_bytes:
        raise InputError(f"{path}: past the limit of {max_bytes / 1e6:g} MB; use a smaller file")
    utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if utf16 else ["utf-8-sig", "cp1252"]:
        try:
            if "\0" not in (text := content.decode(encoding)):
                return text
        except UnicodeDecodeError:
            continue
    raise InputError(f"{path}: not a text file; save it as plain UTF-8 text")


class _Refusal(yaml.MarkedYAMLError):
    """YAML that parses, but that we do not take. Its `note` is the fix."""


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Refuses a key given twice, where PyYAML would silently keep the last."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r:.60} is given twice"
                    raise _Refusal(problem=problem, problem_mark=key.start_mark, note="keep one")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# PyYAML's own rules read `no` as false, `010` as 8, `1:30` as 90, and `1e-3` as text.
for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*(_[0-9]+)*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def _check_limits(depth: int, values: int, source: str) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"{source}: nested past the limit of {MAX_DEPTH} levels; flatten it")
    if values > MAX_VALUES:
        raise InputError(f"{source}: past the limit of {MAX_VALUES:,} values; make it smaller")


def _check_yaml_size(text: str, source: str) -> None:
    """Count values, aliases expanded, before anything is built from them."""
    values = 0
    open_collections: list[tuple[str | None, int]] = []
    anchored_values: dict[str | None, int] = {}
    for event in yaml.parse(text, _Loader):
        values += anchored_values.get(event.anchor, 1) if type(event) is yaml.AliasEvent else 1
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            fix = "remove the tag, or put the value in quotes"
            mark: Any = event.start_mark
            raise _Refusal(problem="a `!` tag", problem_mark=mark, note=fix)
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before = open_collections.pop()
            anchored_values[anchor] = values - values_before
        _check_limits(len(open_collections), values, source)


def parse_yaml(text: str, source: str) -> Any:
    try:
        _check_yaml_size(text, source)
        return plain_copy(yaml.load(text, _Loader), source)
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        tabbed = mark and "\t" in "".join(text.splitlines()[mark.line : mark.line + 1])
        fix = "indent with spaces, not tabs" if tabbed else "check its brackets and indentation"
        if isinstance(error, _Refusal):
            fix = str(error.note)
        raise InputError(one_line(f"{source}: {where}broken YAML ({problem}); {fix}")) from None


def read_yaml(path: Path) -> dict[str, Any]:
    document = parse_yaml(read_text(path, MAX_YAML_BYTES), str(path))
    if not isinstance(document, dict):
        found = "nothing" if document is None else f"{document!r:.40}"
        raise InputError(f"{path}: holds {found}; write YAML lines of the form `key: value`")
    return document


def plain_copy(document: Any, source: str) -> Any:
    """A copy in plain dicts and lists that shares nothing, within the size limits."""
    values = characters = 0

    def copy(value: Any, depth: int) -> Any:
        nonlocal values, characters
        values += 1
        _check_limits(depth, values, source)
        if isinstance(value, str) and (characters := characters + len(value)) > MAX_CHARACTERS:
            raise InputError(f"{source}: past the limit of {MAX_CHARACTERS:,} characters; cut it")
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if isinstance(value, Mapping):
            return {copy(str(key), depth): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        if isinstance(value, set | frozenset):
            raise InputError(f"{source}: a set has no order; write {value!r:.60} as a list")
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return copy(document, 0)

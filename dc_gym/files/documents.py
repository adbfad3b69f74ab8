"""YAML as users mean it, within limits on size and nesting."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import yaml

from dc_gym.errors import InputError, one_line
from dc_gym.files.foreign import format_of
from dc_gym.files.text import read_text

MAX_YAML_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000
MAX_CHARACTERS = 10_000_000  # with aliases expanded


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
        fix = error.note if isinstance(error, _Refusal) else _likely_fix(text, mark and mark.line)
        raise InputError(one_line(f"{source}: {where}broken YAML ({problem}); {fix}")) from None


def _likely_fix(text: str, line: int | None) -> str:
    if line is not None:
        lines = text.splitlines()[: line + 1]
        if "\t" in "".join(lines[line:]):
            return "indent with spaces, not tabs"
        if "".join(lines[line:]).startswith("```"):
            return "remove the ``` lines"
        for number, content in enumerate(lines, 1):  # the parser trips only further down
            if re.search(r"(^ *-?|:)\N{NO-BREAK SPACE}", content):
                return f"line {number} has a no-break space; type a plain one"
    return "check its brackets and indentation"


def read_yaml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_YAML_BYTES)
    try:
        document = parse_yaml(text, str(path))
    except InputError:
        format_of(path, text)  # which may have a better message
        raise
    if not isinstance(document, dict):
        format_of(path, text)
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

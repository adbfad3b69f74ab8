"""htsim's connection matrices: `Nodes N`, `Connections M`, then `src->dst start T size B`."""

import math
import re
from pathlib import Path
from typing import Literal

import numpy as np

from dc_gym.errors import InputError
from dc_gym.scenario.model import FieldError
from dc_gym.workloads.flows.arrivals import USUAL_PORT, Arrivals
from dc_gym.workloads.flows.sizes import MAX_FLOW_BYTES

StartUnit = Literal["ps", "ns", "us"]

_UNIT_SECONDS = {"ps": 1e-12, "ns": 1e-9, "us": 1e-6}
_PAIR = re.compile(r"(\d{1,9})\s*->\s*(\d{1,9})(?!\S)(.*)")
_COUNT = re.compile(r"(nodes|connections|triggers|failures)\s+(\d{1,9})")
_LAYOUT = "write a flow like `0->1 start 0 size 2000000`"
_UNMODELLED = {
    "trigger": "triggers are not modelled; give each flow a `start`, or use a `collective` job",
    "failure": "failures are not modelled here; list them under the scenario's `faults`",
    "prio": "a flow's own priority is not modelled; remove it",
}


def parse_connections(path: Path, text: str, start_unit: StartUnit | None) -> Arrivals:
    """Its sources and targets are the file's node numbers."""
    counts: dict[str, int] = {}
    flows = []
    for number, line in enumerate(text.lower().splitlines(), start=1):
        line = line.partition("#")[0].strip()
        try:
            if count := _COUNT.fullmatch(line):
                counts[count[1]] = int(count[2])
            elif line:
                flows.append(_flow(line, counts.get("nodes", math.inf)))
        except ValueError as error:
            raise InputError(f"{path}: row {number}: {error}") from None
    if not flows:
        raise InputError(f"{path}: holds no flows; {_LAYOUT}")
    if (stated := counts.get("connections", len(flows))) != len(flows):
        problem = f"says `Connections {stated}` but lists {len(flows)}"
        raise InputError(f"{path}: {problem}; correct the number, or add the missing rows")
    flows.sort(key=lambda flow: flow[0])
    starts, sources, targets, sizes_bytes = map(np.array, zip(*flows, strict=True))
    if start_unit is None and starts.any():
        problem = f"htsim reads the starts in {path} as picoseconds or microseconds, by sender"
        raise FieldError(f"is missing, and {problem}; write ps or us", "start_unit")
    start_seconds = starts * _UNIT_SECONDS[start_unit or "ps"]
    return Arrivals(start_seconds, sources, targets, sizes_bytes, np.full(len(flows), USUAL_PORT))


def _flow(line: str, node_count: float) -> tuple[float, int, int, int]:
    for word, problem in _UNMODELLED.items():
        if word in line:
            raise ValueError(problem)
    if not (pair := _PAIR.fullmatch(line)) or len(words := pair[3].split()) % 2:
        raise ValueError(f"cannot read {line!r:.40}; {_LAYOUT}")
    source, target = int(pair[1]), int(pair[2])
    if source == target:
        raise ValueError(f"node {source} sends to itself; choose another")
    if max(source, target) >= node_count:
        raise ValueError(f"there is no node {max(source, target)} among {node_count}; correct it")
    fields = dict(zip(words[::2], words[1::2], strict=True))
    if unknown := fields.keys() - {"id", "start", "size"}:
        raise ValueError(f"{min(unknown)!r:.40} is not modelled; keep to id, start and size")
    start, size_bytes = _number(fields, "start"), _number(fields, "size")
    if not 1 <= size_bytes <= MAX_FLOW_BYTES:
        raise ValueError("size must be from 1 B to 1 TB; for endless flows, use a `matrix` job")
    return start, source, target, round(size_bytes)


def _number(fields: dict[str, str], key: str) -> float:
    if not re.fullmatch(r"\d{1,20}(\.\d*)?(e\+?\d\d?)?", fields.get(key, "")):
        raise ValueError(f"needs a {key} of zero or more; {_LAYOUT}")
    return float(fields[key])

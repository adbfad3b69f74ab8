"""AICB's workload files, as SimAI runs them: a header of parallel sizes, a count, and the layers.

A layer has a name, a dependency, and a time, a collective and a size for each of three phases: the
forward pass, the gradients of its input, and those of its weights. Its last column is not used.
"""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from dc_gym.errors import InputError, prefixing, suggest
from dc_gym.files.foreign import AICB_WORKLOAD, format_of, rows_of
from dc_gym.files.text import read_text
from dc_gym.workloads.collective.settings import Operation
from dc_gym.workloads.llm.load import Group, Load

MAX_FILE_BYTES = 10_000_000
_MOST_LAYERS = 1000  # more are joined
_OPERATIONS: dict[str, Operation] = {
    "allreduce": "allreduce",
    "allgather": "allgather",
    "broadcast": "allgather",  # which puts about as much on each link of a ring
    "reducescatter": "reduce_scatter",
    "alltoall": "all_to_all",
}
_SIZE_KEYS = {
    "tensor": "model_parallel_npu_group",
    "expert": "ep",
    "pipeline": "pp",
    "micro_batches": "ga",
}
_GROUPS: dict[str, Group] = {"ep": "expert", "dp_ep": "expert_data"}
_LAYOUT = "write its 12 columns, like `mlp -1 500 ALLREDUCE 4096 500 NONE 0 500 NONE 0 100`"


class Workload(NamedTuple):
    load: Load
    sizes: dict[str, int]  # by the fields of Layout. `data` is missing if the file does not say


def read_workload(path: Path) -> Workload:
    text = read_text(path, MAX_FILE_BYTES)
    if not format_of(path, text, AICB_WORKLOAD):
        raise InputError(f"{path}: has no `model_parallel_NPU_group:`; give a workload of AICB")
    with prefixing(str(path)):
        (number, header), *rows = [*rows_of(text.lower())] or [(1, [])]
        stated = _stated(number, " ".join(header).replace(":", " ").split())
        sizes = _sizes(number, stated)
        if not rows or rows[0][1] != [str(len(rows) - 1)]:
            problem = f"row {number + 1}: must count the layers, which are {max(len(rows) - 1, 0)}"
            raise InputError(f"{problem}; correct the number or the rows")
        return Workload(_load(rows[1:], sizes["micro_batches"], stated.get("pp_comm", 0)), sizes)


def _stated(number: int, words: list[str]) -> dict[str, int]:
    stated = {}
    for key, value in pairwise([*words, ""]):
        if key in (*_SIZE_KEYS.values(), "all_gpus", "checkpoints", "pp_comm"):
            if not re.fullmatch(r"[0-9]{1,15}(\.0*)?", value):
                raise InputError(f"row {number}: {key} must be a whole number, not {value!r:.40}")
            stated[key] = int(float(value))
    return stated


def _sizes(number: int, stated: dict[str, int]) -> dict[str, int]:
    sizes = {name: stated.get(key, 1) for name, key in _SIZE_KEYS.items()}
    problem = None
    if _SIZE_KEYS["tensor"] not in stated:
        problem = "is not the header; remove the rows above that"
    elif not all(sizes.values()):
        problem = "a parallel size is 0; make it 1 or more"
    elif stated.get("checkpoints"):
        problem = "checkpoints are not modelled; generate it without recomputation"
    elif sizes["pipeline"] > 1 and not stated.get("pp_comm"):
        problem = "a pipeline needs the bytes between its stages; add pp_comm"
    elif gpus := stated.get("all_gpus"):
        sizes["data"], rest = divmod(gpus, sizes["tensor"] * sizes["pipeline"])
        problem = "all_gpus is no multiple of the parallel sizes; correct it" if rest else None
    if problem:
        raise InputError(f"row {number}: {problem}")
    return sizes


def _load(rows: list[tuple[int, list[str]]], micro_batches: int, boundary_bytes: int) -> Load:
    """It spells out all micro-batches. Its sums are spread evenly over them and the layers."""
    seconds, counts = [0.0, 0.0, 0.0], Counter[object]()
    sums: list[dict[tuple[Operation, Group], float]] = [defaultdict(float) for _ in range(4)]
    for number, row in rows:
        words = row[-12:]  # a name may have several
        numbers = (words[column] for column in (2, 4, 5, 7, 8, 10))
        if len(words) != 12 or not all(re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", n) for n in numbers):
            raise InputError(f"row {number}: cannot be read; {_LAYOUT}")
        for phase in range(3):
            nanoseconds, name, size = words[2 + 3 * phase : 5 + 3 * phase]
            seconds[phase] += float(nanoseconds) / 1e9
            if name != "none" and float(size):
                key = _exchange(number, name, "data" if phase == 2 else "tensor")
                # The backward pass reaches the rows above the first layer last, with nothing left.
                is_closing = phase == 2 and seconds[0] < 1e-6
                sums[phase + is_closing][key] += float(size) / (1 if phase == 2 else micro_batches)
                counts[phase, key] += 1
    if not any(sums) and not boundary_bytes:
        raise InputError("has no collective; add one")
    forward, backward, overlapped, closing = sums
    return Load(
        min(-(-max(counts.values(), default=1) // micro_batches), _MOST_LAYERS),
        seconds[0] / micro_batches,
        sum(seconds[1:]) / micro_batches,
        boundary_bytes,
        dict(forward),
        dict(backward),
        last_backward=dict(overlapped),
        closing=dict(closing),
    )


def _exchange(number: int, name: str, usual: Group) -> tuple[Operation, Group]:
    operation, _, group = name.partition("_")
    if operation not in _OPERATIONS or group not in ("", *_GROUPS):
        problem = f"row {number}: the collective {name.upper()!r:.40} is not modelled"
        raise InputError(f"{problem}; {suggest(operation, map(str.upper, _OPERATIONS))}")
    return _OPERATIONS[operation], _GROUPS.get(group, usual)

"""The flow files of HPCC's and ConWeave's ns-3, and HPCC's file of results."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dc_gym.errors import InputError
from dc_gym.files.foreign import rows_of
from dc_gym.workloads.flows.arrivals import USUAL_PORT, Arrivals, Floats
from dc_gym.workloads.flows.sizes import MAX_FLOW_BYTES

RESULTS_FILE = "fct.txt"
_FIRST_SECONDS = 2.0  # of their experiments
_FIRST_SOURCE_PORT, _FIRST_ADDRESS = 10_000, 0x0B000001
_LAYOUT = "write a flow like `0 1 3 100 2000000 2.0`: from, to, class, port, bytes and start"


def parse_flows(path: Path, text: str) -> Arrivals:
    """Its sources and targets are the file's node numbers."""
    rows = rows_of(text)
    number, first = next(rows)
    if not re.fullmatch(r"\d{1,9}", " ".join(first), re.ASCII):
        fix = "add that, or remove the rows above it"
        raise InputError(f"{path}: row {number}: must be the number of flows; {fix}")
    table = np.fromiter(_flows(path, rows), np.dtype((float, 6)))
    if int(first[0]) != len(table) or not len(table):
        problem = f"counts {int(first[0])} flows, but the file has {len(table)}"
        raise InputError(f"{path}: row {number}: {problem}; correct the number or the rows")
    table = table[table[:, -1].argsort(kind="stable")]
    sources, targets, classes, ports, sizes_bytes = table[:, :-1].T.astype(np.int64, order="C")
    if np.ptp(classes):
        fix = "give all the same, or make a job of each"
        raise InputError(f"{path}: a flow's own class is not modelled; {fix}")
    starts = table[:, -1] - _FIRST_SECONDS * (table[0, -1] >= _FIRST_SECONDS)
    return Arrivals(starts.round(9), sources, targets, sizes_bytes, ports)


def _flows(path: Path, rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[float, ...]]:
    for number, words in rows:
        if not words[0][0].isdigit():
            continue  # their samples end with notes. The count shows if it was a flow
        try:
            *whole, start = [*words[:3], str(USUAL_PORT), *words[3:]] if len(words) == 5 else words
            source, target, priority_class, port, size_bytes = map(int, whole)
            if not 0 <= min(source, target) <= max(source, target, priority_class, port) < 10**9:
                raise ValueError
            if not (0 <= float(start) < 1e9 and min(priority_class, port) >= 0):
                raise ValueError
        except ValueError:
            raise InputError(f"{path}: row {number}: cannot be read; {_LAYOUT}") from None
        if source == target:
            raise InputError(f"{path}: row {number}: node {source} sends to itself; choose another")
        if not 1 <= size_bytes <= MAX_FLOW_BYTES:
            raise InputError(f"{path}: row {number}: a size must be from 1 B to 1 TB; correct it")
        yield source, target, priority_class, port, size_bytes, float(start)


def node_numbers(hosts: Sequence[str]) -> list[int]:
    """Hosts from those simulators' topologies have theirs in their names."""
    are_numbered = all(re.fullmatch(r"h(0|[1-9][0-9]{0,8})", host) for host in hosts)
    return [int(host[1:]) if are_numbered else index for index, host in enumerate(hosts)]


def results_text(
    flows: Arrivals, hosts: Sequence[str], end_seconds: Floats, ideal_seconds: Floats
) -> str:
    """A row for each flow that finished, in that order, and with times in nanoseconds."""
    addresses = [f"{_FIRST_ADDRESS + (node << 8):08x}" for node in node_numbers(hosts)]
    pairs, source_ports = Counter[int](), []
    for pair in (flows.sources * len(hosts) + flows.targets).tolist():
        source_ports.append(_FIRST_SOURCE_PORT + pairs[pair])
        pairs[pair] += 1
    order = end_seconds.argsort(kind="stable")[: np.count_nonzero(np.isfinite(end_seconds))]
    times = flows.start_seconds + _FIRST_SECONDS, end_seconds - flows.start_seconds, ideal_seconds
    columns = flows.sources, flows.targets, np.array(source_ports), flows.ports, flows.sizes_bytes
    table = np.column_stack((*columns, *(np.round(1e9 * each) for each in times)))[order]
    return "".join(
        f"{addresses[source]} {addresses[target]} {' '.join(map(str, rest))}\n"
        for source, target, *rest in map(np.ndarray.tolist, table.astype(np.int64))
    )

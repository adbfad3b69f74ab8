"""Other simulators' files, known by how they begin."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dc_gym.errors import InputError

_HEAD_CHARACTERS = 20_000
_GAP = r'[ \t,;"]+'


class Format(NamedTuple):
    name: str
    pattern: str  # of a line near its top, in any letter case
    fix: str


_AS_TOPOLOGY = "give it as a scenario's `topology`"
_AS_FLOWS = "give it as the `path` of a `flows` job"
_AS_GRAPH = "we do not read those, so write it as a `graph`"
HPCC_TOPOLOGY = Format(
    "a topology of HPCC, ConWeave or SimAI", rf"\d+{_GAP}\d+{_GAP}[\d.]+ ?[kmg]?b", _AS_TOPOLOGY
)
HTSIM_TOPOLOGY = Format("a topology of htsim", rf"(tiers|podsize){_GAP}\d", _AS_TOPOLOGY)
HTSIM_FLOWS = Format("a connection matrix of htsim", r"\d+ *-> *\d+ ", _AS_FLOWS)
HPCC_FLOWS = Format(
    "a flow file of HPCC or ConWeave", rf'(\d+{_GAP}){{4,5}}[\d.e+-]+[ \t,;"]*$', _AS_FLOWS
)
AICB_WORKLOAD = Format(
    "a workload of AICB", ".*model_parallel_npu_group:", "give it as the `path` of an `llm` job"
)
_FORMATS = (
    HPCC_TOPOLOGY,
    HTSIM_TOPOLOGY,
    HTSIM_FLOWS,
    HPCC_FLOWS,
    AICB_WORKLOAD,
    Format("a result file of HPCC", r"(0b[\da-f]{6} ){2}\d", "give its flow file instead"),
    Format(
        "a configuration of HPCC's ns-3",
        r"(cc_mode|topology_file) \S",
        "we do not read those, so name its TOPOLOGY_FILE and FLOW_FILE in a scenario",
    ),
    Format("a network of ASTRA-sim", r"(npus_count|units-count)\W*:", _AS_GRAPH),
    Format("a GraphML graph", "<graphml", _AS_GRAPH),
    Format("a Graphviz or GML graph", r"(strict |di)?graph\b[^:\n]*[{\[]", _AS_GRAPH),
    Format("a network of OMNeT++", r"submodules: *$", _AS_GRAPH),
    Format("a Mininet script", r"(from|import) mininet", _AS_GRAPH),
)


def format_of(path: Path, text: str, *wanted: Format) -> Format | None:
    """None if it is unknown. Raises InputError, naming the format, if it is not one of those."""
    head = text[:_HEAD_CHARACTERS].replace("\r", "\n").lower()
    for each in _FORMATS:
        if re.search(rf'^[ \t"]*{each.pattern}', head, re.MULTILINE):
            if each not in wanted:
                raise InputError(f"{path}: is {each.name}; {each.fix}")
            return each
    return None


def rows_of(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the words of each row, without blank rows and comments."""
    for number, line in enumerate(re.sub('[,;"]', " ", text).splitlines(), start=1):
        if words := line.partition("#")[0].split():
            yield number, words

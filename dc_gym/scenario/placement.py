"""`placement: random`: the jobs get other hosts in every episode."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dc_gym.scenario.topology import Topology

_SWAPS_PER_HOST = 12  # enough to forget the start, on the networks of the benchmark tasks
_HOST_KEYS = ("hosts", "src", "dst", "receiver", "senders", "host")


def place_at_random(document: dict[str, Any], topology: Topology, rng: np.random.Generator) -> None:
    """Rename the hosts in a checked scenario's jobs and faults, all by one permutation.

    So jobs share hosts as written. Each also keeps the number of switches that its hosts hang on.
    """
    groups = [set(_named_hosts(job)) for job in document["jobs"]]
    groups_of = {host: [group for group in groups if host in group] for host in topology.hosts}
    switch = {host: topology.edge_switch(host) for host in topology.hosts}
    moved_to = {host: host for host in topology.hosts}

    def spans(a: str, b: str) -> list[int]:
        return [len({switch[moved_to[h]] for h in group}) for group in groups_of[a] + groups_of[b]]

    count = len(topology.hosts)
    for first, second in rng.integers(count, size=(_SWAPS_PER_HOST * count, 2)).tolist():
        a, b = topology.hosts[first], topology.hosts[second]
        changes_switch = switch[moved_to[a]] != switch[moved_to[b]]
        before = changes_switch and spans(a, b)
        moved_to[a], moved_to[b] = moved_to[b], moved_to[a]
        if changes_switch and spans(a, b) != before:
            moved_to[a], moved_to[b] = moved_to[b], moved_to[a]
    for section in (*document["jobs"], *document.get("faults", ())):
        _rename(section, moved_to)
    document["placement"] = "fixed"


def _host_fields(section: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    for owner in (section, section.get("driver") or {}):
        yield from ((owner, key) for key in _HOST_KEYS if owner.get(key) is not None)


def _named_hosts(job: dict[str, Any]) -> Iterator[str]:
    for owner, key in _host_fields(job):
        yield from owner[key] if isinstance(owner[key], list) else [owner[key]]


def _rename(section: dict[str, Any], names: Mapping[str, str]) -> None:
    for owner, key in _host_fields(section):
        old = owner[key]
        owner[key] = [names[host] for host in old] if isinstance(old, list) else names[old]

"""Hosts for jobs that only count theirs, and with `placement: random` others in every episode."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, get_origin

import numpy as np
from pydantic import ValidationError

from dc_gym.scenario.job import Job
from dc_gym.scenario.kinds import job_class, kind_of
from dc_gym.scenario.model import FieldError, refuse_repeats
from dc_gym.scenario.topology import Topology

_SWAPS_PER_HOST = 12  # enough to forget the start, on the networks of the benchmark tasks


def name_counted_hosts(jobs: Sequence[Any], folder: Path, topology: Topology) -> list[Any]:
    """For unchecked jobs: `hosts: 4` is the first four hosts among those with the fewest jobs."""
    kinds = {}
    for index, job in enumerate(jobs):
        with suppress(ValueError):  # its field will say what is wrong
            kinds[index] = kind_of(job, folder)
    users = Counter(host for i, kind in kinds.items() for host in named_hosts(jobs[i], kind))
    named, most = list(jobs), len(topology.hosts)
    for index in sorted(
        kinds, key=lambda index: not jobs[index].get("servers")
    ):  # those come first
        kind = kinds[index]
        if kind.takes_servers and not isinstance(jobs[index].get("hosts"), list):
            try:
                named[index] = _on_servers(jobs[index], kind, folder, topology, users)
            except FieldError as error:
                raise FieldError(str(error), index, *error.location) from None
            users.update(named_hosts(named[index], kind))
        elif type(count := jobs[index].get("hosts")) is int and _lists_hosts(kind):
            if not 0 < count <= most:
                problem = f"must be from 1 to the topology's {most} hosts, not {count}"
                raise FieldError(f"{problem}; change it, or add hosts", index, "hosts")
            users.update(hosts := sorted(topology.hosts, key=users.__getitem__)[:count])
            named[index] = jobs[index] | {"hosts": hosts}
    return named


def needed_hosts(settings: dict[str, Any], kind: type[Job], folder: Path) -> int:
    """Of a job that `takes_servers`. Raises ValidationError if its other settings are wrong."""
    own = {key: value for key, value in settings.items() if key != "hosts"}
    count = kind.model_validate(own, context={"folder": folder}).host_count()
    if (given := settings.get("hosts", count)) != count:
        problem = f"is {given!r:.60}, but its parallel sizes multiply to {count} GPUs"
        raise FieldError(f"{problem}; change one of them, or remove this", "hosts")
    return count


def _on_servers(
    job: dict[str, Any], kind: type[Job], folder: Path, topology: Topology, users: Counter[str]
) -> dict[str, Any]:
    """With the hosts of the servers that it lists, or else of the first free ones."""
    try:
        count = needed_hosts(job, kind, folder)
    except ValidationError:
        return {key: job[key] for key in job if key != "hosts"}  # its field will say what is wrong
    servers, numbers = topology.by_server(topology.hosts), job.get("servers")
    if numbers is None:
        hosts = [host for gpus in servers if not any(map(users.get, gpus)) for host in gpus]
        if count > len(hosts):
            problem = (
                f"needs {count:,} GPUs, and {len(hosts):,} of {len(topology.hosts):,} are free"
            )
            raise FieldError(f"{problem}; lower its parallel sizes, or add servers")
    else:
        refuse_repeats(map(str, numbers), "servers")
        if max(numbers, default=0) >= len(servers):
            raise FieldError(f"must be from 0 to {len(servers) - 1}; correct it", "servers")
        hosts = [host for number in numbers for host in servers[number]]
        if not (numbers and len(hosts) - len(servers[numbers[-1]]) < count <= len(hosts)):
            problem = f"have {len(hosts):,} GPUs, but its parallel sizes multiply to {count:,}"
            raise FieldError(f"{problem}; change one of them", "servers")
    return job | {"hosts": hosts[:count], "servers": None}


def _lists_hosts(kind: type[Job]) -> bool:
    """A kind that takes a number itself has its own meaning for it."""
    return "hosts" in kind.host_keys and get_origin(kind.model_fields["hosts"].annotation) is tuple


def place_at_random(
    document: dict[str, Any], folder: Path, topology: Topology, rng: np.random.Generator
) -> None:
    """Rename the hosts in a checked scenario's jobs and faults, all by one permutation.

    So jobs share hosts as written. Each also keeps the number of switches that its hosts hang on,
    unless there are servers of several GPUs: those move whole, to any place.
    """
    groups, movable = [], [(fault, "host") for fault in document.get("faults", ())]
    document["jobs"] = name_counted_hosts(document["jobs"], folder, topology)
    for job in document["jobs"]:
        kind = job_class(job["kind"], folder)
        kind.name_hosts(job, topology)
        groups.append(named_hosts(job, kind))
        movable += [slot_of(job, key) for key in kind.host_keys]
    moved_to = (
        _moved_servers(topology, rng) if topology.inner_ports else _moved(groups, topology, rng)
    )
    for owner, key in movable:
        if (old := owner.get(key)) is not None:
            owner[key] = [moved_to[h] for h in old] if isinstance(old, list) else moved_to[old]
    document["placement"] = "fixed"


def _moved(groups: list[set[str]], topology: Topology, rng: np.random.Generator) -> dict[str, str]:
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
    return moved_to


def _moved_servers(topology: Topology, rng: np.random.Generator) -> dict[str, str]:
    servers = sorted(topology.by_server(topology.hosts), key=len)
    shuffled = sorted((servers[index] for index in rng.permutation(len(servers))), key=len)
    return dict(zip(chain(*servers), chain(*shuffled), strict=True))


def named_hosts(settings: dict[str, Any], kind: type[Job]) -> set[str]:
    """The hosts that a job's unchecked settings name."""
    given = [owner.get(key) for owner, key in (slot_of(settings, key) for key in kind.host_keys)]
    names = (name for value in given for name in (value if isinstance(value, list) else [value]))
    return {name for name in names if isinstance(name, str)}


def slot_of(settings: dict[str, Any], dotted_key: str) -> tuple[dict[str, Any], str]:
    """The mapping that a key like `driver.host` leads to, or an empty one, and the last part."""
    *parents, key = dotted_key.split(".")
    for parent in parents:
        settings = inner if isinstance(inner := settings.get(parent), dict) else {}
    return settings, key

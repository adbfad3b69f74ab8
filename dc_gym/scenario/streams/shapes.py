"""A job that has yet to be placed and sized: the hosts it needs, and how its work grows."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_origin

import numpy as np
from pydantic import TypeAdapter

from dc_gym.scenario.job import Job
from dc_gym.scenario.kinds import AnyJob, kind_of
from dc_gym.scenario.model import FieldError, keys_of
from dc_gym.scenario.placement import named_hosts, needed_hosts, slot_of
from dc_gym.scenario.streams.settings import Settings, Streaming
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.traffic import WIRE_BYTES_PER_BYTE, Floats

_JOB: TypeAdapter[Job] = TypeAdapter(AnyJob)
# The setting that makes a job longer, by preference, and two values to try it with.
_SIZE_KEYS = {"rounds": (1, 2), "size": (10**6, 2 * 10**6)}


class Line(NamedTuple):
    """An amount that grows with a job's size."""

    fixed: float
    each: float

    def at(self, size: int) -> float:
        return self.fixed + self.each * size


class Shape:
    """Its settings leave `place_count` hosts open, which are filled in by `host_keys`' order."""

    def __init__(self, settings: Settings, scenario: Streaming, pool: Sequence[str], folder: Path):
        kind, topology = kind_of(settings, folder), scenario.topology
        if kind.takes_servers and not isinstance(settings.get("hosts"), list):
            if settings.get("servers") is not None:
                raise FieldError("is chosen by the stream; remove it", "servers")
            settings = settings | {"hosts": needed_hosts(settings, kind, folder)}
        self.settings, self._context = settings, {"folder": folder}
        self._open = _open_keys(settings, kind)
        self.place_count = sum(count or 1 for count in self._open.values())
        self.named = named_hosts(settings, kind)
        stand_ins = [host for host in pool if host not in self.named][: self.place_count]
        if len(stand_ins) < self.place_count:
            problem = f"needs {self.place_count:,} hosts, and the stream has {len(stand_ins)}"
            raise FieldError(f"{problem} to give; ask for fewer, or add hosts")
        size_key = next((key for key in _SIZE_KEYS if key in keys_of(kind)), None)
        self.size_key = None if size_key in settings else size_key
        sizes = _SIZE_KEYS[self.size_key] if self.size_key else (0, 1)
        jobs = [self._job(stand_ins, size, topology) for size in sizes]
        self.sent_bytes = _line(sizes, [job.expected_bytes(topology) for job in jobs])
        computing = [job.computing_seconds_on(scenario.hardware) for job in jobs]
        self.computing_seconds = _line(sizes, computing)
        if self.size_key and not (self.sent_bytes.each > 0 or self.computing_seconds.each > 0):
            raise FieldError("cannot be worked out from a time alone; give it", self.size_key)
        amounts = jobs[0].traffic(topology)
        self._stand_ins, total = stand_ins, sum(amounts.values())
        self.example = self.filled(stand_ins, sizes[0])
        self._peers: dict[str, dict[str, float]] = {}
        for (sender, receiver), amount in amounts.items():
            self._peers.setdefault(sender, {})[receiver] = amount / total

    def filled(self, hosts: Sequence[str], size: int) -> Settings:
        """The settings of an ordinary job."""
        settings, taken = dict(self.settings), 0
        for (*parents, key), count in self._open.items():
            owner = settings
            for parent in parents:
                inner = owner[parent] = copy.copy(owner[parent])
                owner = inner
            owner[key] = list(hosts[taken : taken + count]) if count else hosts[taken]
            taken += count or 1
        if self.size_key:
            settings[self.size_key] = size if self.size_key == "rounds" else f"{size}B"
        return settings

    def link_seconds_per_byte(self, hosts: Sequence[str], topology: Topology) -> Floats:
        """How long a byte of its data keeps each link busy: switch ports, then the hosts' own."""
        moved = dict(zip(self._stand_ins, hosts, strict=True))
        ports, own = np.zeros(len(topology.ports)), np.zeros(len(topology.hosts))
        for sender, shares in self._peers.items():
            host = moved.get(sender, sender)
            weights = {moved.get(peer, peer): share for peer, share in shares.items()}
            ports += topology.route_shares(host, weights)
            own[topology.host_index[host]] = topology.card_share(host, weights)
        shares_per_bps = ports / topology.port_rates_bps, own / topology.host_rates_bps
        return 8 * WIRE_BYTES_PER_BYTE * np.concatenate(shares_per_bps)

    def seconds_alone(self, seconds_per_byte: float) -> Line:
        """It computes, and sends at the pace of its busiest link."""
        sent, compute = self.sent_bytes, self.computing_seconds
        return Line(*(a * seconds_per_byte + b for a, b in zip(sent, compute, strict=True)))

    def _job(self, hosts: Sequence[str], size: int, topology: Topology) -> Job:
        job = _JOB.validate_python(self.filled(hosts, size), context=self._context)
        job.check(topology)
        return job


def takes_hosts(kind: type[Job], key: str) -> bool:
    """Whether a setting holds a list of hosts."""
    field = kind.model_fields.get(key) if key in kind.host_keys else None
    return field is not None and get_origin(field.annotation) is not None


def _open_keys(settings: Settings, kind: type[Job]) -> dict[tuple[str, ...], int | None]:
    """The host settings to fill in, and how long a list each wants. None for a single name."""
    if not kind.host_keys:
        problem = f"a stream cannot place a {settings['kind']} job, which has no host_keys"
        raise FieldError(f"{problem}; list it under `jobs`", "kind")
    found: dict[tuple[str, ...], int | None] = {}
    for dotted in kind.host_keys:
        path = tuple(dotted.split("."))
        if len(path) > 1 and not isinstance(settings.get(path[0]), dict):
            continue
        owner, key = slot_of(settings, dotted)
        given = owner.get(key)
        if not takes_hosts(kind, dotted):
            if given is None:
                found[path] = None
        elif type(given) is int and given > 0:
            found[path] = given
        elif not isinstance(given, list):
            problem = "is missing" if given is None else f"cannot be {given!r:.60}"
            raise FieldError(f"{problem}; give a number of hosts like 4, or their names", *path)
    return found


def _line(sizes: Sequence[int], amounts: Sequence[float]) -> Line:
    each = (amounts[1] - amounts[0]) / (sizes[1] - sizes[0])
    return Line(amounts[0] - each * sizes[0], each)

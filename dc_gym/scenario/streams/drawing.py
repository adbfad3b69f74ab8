"""From a stream's settings and a seed to ordinary jobs."""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dc_gym.errors import InputError, listing, one_line
from dc_gym.scenario.job import check_hosts
from dc_gym.scenario.kinds import kind_of
from dc_gym.scenario.model import locating
from dc_gym.scenario.placement import named_hosts
from dc_gym.scenario.ranges import option_of, resolved
from dc_gym.scenario.streams.arrivals import Arrival, ArrivalsFile, read_arrivals
from dc_gym.scenario.streams.hosts import Racks, Servers
from dc_gym.scenario.streams.settings import Settings, Stream, Streaming
from dc_gym.scenario.streams.shapes import Shape
from dc_gym.scenario.topology import Topology

_TRIALS = 5
_MOST_KEPT_SHAPES = 4096


class _Sized(NamedTuple):
    shape: Shape
    stand_ins: list[str]
    size: int
    alone_seconds: float


class Drawer:
    """Draws the streams of one scenario file, and keeps what all of them share."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shapes: dict[str, Shape] = {}
        self._files: dict[str, ArrivalsFile] = {}

    @property
    def warnings(self) -> list[str]:
        names = dict.fromkeys(
            name for file in self._files.values() for name in file.ignored_columns
        )
        problem = f"ignored the columns {listing(map(repr, names), 50)}, which name no setting"
        return [one_line(f"stream.arrivals: {problem}")] if names else []

    def jobs(self, scenario: Streaming, rng: np.random.Generator) -> list[Settings]:
        """Raises InputError if they could not all end within the time limit."""
        stream, topology = scenario.stream, scenario.topology
        arrivals = self._arrivals(stream, rng)
        pool = self._pool(stream, topology)
        racks = (Servers if topology.inner_ports else Racks)(topology, pool, rng)
        sized, link_seconds = [], np.zeros(len(topology.ports) + len(topology.hosts))
        for arrival in arrivals:
            shape = self._shape(arrival, scenario, pool)
            stand_ins = racks.any_hosts(shape.place_count, but=shape.named)
            seconds_per_byte = shape.link_seconds_per_byte(stand_ins, topology)
            alone, size = shape.seconds_alone(float(seconds_per_byte.max())), 0
            if shape.size_key:
                size = max(round((_wanted_seconds(arrival, shape) - alone.fixed) / alone.each), 1)
            link_seconds += shape.sent_bytes.at(size) * seconds_per_byte
            sized.append(_Sized(shape, stand_ins, size, alone.at(size)))
        host_seconds = sum(len(job.stand_ins) * job.alone_seconds for job in sized)
        work_seconds = racks.bottleneck_seconds(link_seconds, host_seconds)
        starts = _starts(stream, arrivals, work_seconds)
        _refuse_too_long(starts, sized, work_seconds, scenario.time_limit_seconds)
        jobs = []
        for arrival, start, job in zip(arrivals, starts, sized, strict=True):
            hosts, start = racks.take(job.stand_ins, job.shape.named, start, job.alone_seconds)
            own = {"start": f"{round(start * 1e6)}us", "name": arrival.name}
            jobs.append(job.shape.filled(hosts, job.size) | own)
        return jobs

    def example(self, scenario: Streaming, option: int) -> list[Settings]:
        """As many jobs as a draw has, with every entry of the mix. Refuses a stream that is bad."""
        stream, topology = scenario.stream, scenario.topology
        pool, of_entries = self._pool(stream, topology), []
        for entry in () if stream.arrivals else _entries(stream):
            settings = resolved(entry.settings, lambda found: option_of(found, option))
            arrival = entry._replace(settings=settings)
            of_entries.append(self._shape(arrival, scenario, pool).example)
        fitting, refusals = [], []
        for seed in range(_TRIALS):  # the rare draw that is too long is drawn again
            try:
                fitting.append(self.jobs(scenario, np.random.default_rng(seed)))
            except InputError as error:
                refusals.append(error)
            if len(refusals) > _TRIALS // 2:
                raise refusals[0]
            if len(fitting) > _TRIALS // 2:
                break
        return of_entries + fitting[0][len(of_entries) :]

    def _arrivals(self, stream: Stream, rng: np.random.Generator) -> list[Arrival]:
        """In order. A drawn one starts at a share of the stream's length."""
        if stream.arrivals:
            if (key := repr((stream.arrivals, stream.mix))) not in self._files:
                self._files[key] = read_arrivals(stream, self._folder)
            arrivals = self._files[key].arrivals
        else:
            entries = _entries(stream)
            shares = np.array([entry.get("share", 1) for entry in stream.mix], float)
            picks = rng.choice(len(entries), stream.count or 0, p=shares / shares.sum()).tolist()
            # Poisson arrivals, given their number; the first one starts the episode.
            gaps = rng.exponential(size=len(picks))
            starts = ((gaps.cumsum() - gaps) / gaps.sum()).tolist()
            arrivals = [entries[p]._replace(start=s) for p, s in zip(picks, starts, strict=True)]
        wanted = stream.alone.draw(rng, len(arrivals)) if stream.alone else itertools.repeat(None)
        return [
            arrival._replace(
                settings=resolved(arrival.settings, lambda found: found.draw(rng))
                if arrival.has_ranges
                else arrival.settings,
                alone_seconds=arrival.alone_seconds or seconds,
                name=arrival.name or f"{arrival.label}-s{number}",
            )
            for number, (arrival, seconds) in enumerate(zip(arrivals, wanted, strict=False))
        ]

    def _pool(self, stream: Stream, topology: Topology) -> list[str]:
        """Hosts that the mix names are kept for the jobs that name them."""
        with locating("stream."):
            check_hosts(topology, hosts=stream.hosts or ())
        named: set[str] = set()
        for index, entry in enumerate(stream.mix):
            with locating(f"stream.mix[{index}]."):
                named |= named_hosts(entry, kind_of(entry, self._folder))
        return [host for host in stream.hosts or topology.hosts if host not in named]

    def _shape(self, arrival: Arrival, scenario: Streaming, pool: list[str]) -> Shape:
        if (key := f"{len(pool)} {scenario.hardware} {arrival.settings}") not in self._shapes:
            if len(self._shapes) >= _MOST_KEPT_SHAPES:
                self._shapes.clear()
            with locating(arrival.where):
                self._shapes[key] = Shape(arrival.settings, scenario, pool, self._folder)
        return self._shapes[key]


def _entries(stream: Stream) -> list[Arrival]:
    return [Arrival.of_entry(entry, index) for index, entry in enumerate(stream.mix)]


def _wanted_seconds(arrival: Arrival, shape: Shape) -> float:
    if arrival.alone_seconds is None:
        fix = "give it, or a time alone, as in stream.alone: {median: 500ms, sigma: 1.2, max: 8s}"
        raise InputError(f"{arrival.where}{shape.size_key}: is missing; {fix}")
    return arrival.alone_seconds


def _starts(stream: Stream, arrivals: list[Arrival], work_seconds: float) -> list[float]:
    starts = [arrival.start for arrival in arrivals]
    if stream.load is None:
        return starts
    if not work_seconds:
        raise InputError("stream.load: none of the jobs says what it sends; give `arrivals` only")
    first, length = (starts[0], starts[-1] - starts[0]) if stream.arrivals else (0, 1)
    return [(start - first) * work_seconds / stream.load / (length or 1) for start in starts]


def _refuse_too_long(
    starts: list[float], sized: list[_Sized], work_seconds: float, limit_seconds: float
) -> None:
    if starts[0] >= limit_seconds:
        problem = f"the first job starts at {starts[0]:,.0f} s, past the time limit"
        raise InputError(f"stream.arrivals: {problem}; count the starts from 0, or give a `load`")
    ends = (start + job.alone_seconds for start, job in zip(starts, sized, strict=True))
    if (seconds := max(work_seconds, *ends)) >= limit_seconds:
        problem = f"the fabric needs about {seconds:,.1f} s to carry its {len(starts):,} jobs"
        fix = "raise time_limit, or use fewer or shorter jobs"
        raise InputError(f"stream: {problem}, past the time limit of {limit_seconds:g} s; {fix}")

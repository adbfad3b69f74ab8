"""An episode's steps, thinned to what a chart can show. Peaks and totals survive the thinning."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dc_gym.backend import CLASS_COUNT
from dc_gym.errors import InputError
from dc_gym.scenario.topology import Topology

_BATCH_VALUES = 500_000
_MAX_CAP_CELLS = 260_000  # hosts × points
_MOST_PAUSED = 64  # ports


class Growth(NamedTuple):
    """Of the counters, over the steps that cover a span of time."""

    seconds: float
    sent_bytes: NDArray[np.int64]  # the switches' ports, then each host's own
    drops: NDArray[np.int64]  # the switches' ports
    timeouts: NDArray[np.int64] | None  # by host; older run folders lack them


def read_timeline(path: Path, topology: Topology, most_points: int) -> dict[str, Any]:
    """The series and the per-link totals of a steps.parquet, which is never in memory whole."""
    with _opened(path) as file:
        return _Thinning(file, topology, most_points).timeline()


def read_growth(path: Path, spans_seconds: list[tuple[float, float]]) -> list[Growth]:
    with _opened(path) as file:
        edges = np.insert(file.read(["seconds"])["seconds"].to_numpy(), 0, 0)
        starts, ends = np.transpose(spans_seconds)
        firsts = edges.searchsorted(starts, "right") - 1
        lasts = np.minimum(edges.searchsorted(ends), len(edges) - 1)

        def growth(column: str) -> Any:
            if column not in file.schema_arrow.names:
                return [None] * len(spans_seconds)
            before, after = _rows_at(file, column, np.stack((firsts, lasts)) - 1)
            return after - before

        sent_bytes = np.hstack((growth("port_sent_bytes"), growth("host_sent_bytes")))
        seconds = edges[lasts] - edges[firsts]
        return list(map(Growth, seconds, sent_bytes, growth("port_drops"), growth("host_timeouts")))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except FileNotFoundError:
        raise InputError(
            f"{path}: is missing; copy the whole run folder, or run it again"
        ) from None
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise InputError(f"{path}: cannot be read ({error}); run it again") from None


def _batches(file: Any, column: str) -> Iterator[NDArray[np.int64]]:
    """Steps × ports, or steps × hosts."""
    width = file.schema_arrow.field(column).type.list_size
    rows = max(_BATCH_VALUES // width, 1)
    for batch in file.iter_batches(rows, columns=[column], use_threads=False):
        yield batch[column].flatten().to_numpy().reshape(-1, width)


def _rows_at(file: Any, column: str, steps: NDArray[np.intp]) -> NDArray[np.int64]:
    """Step -1 is the episode's start, when every counter is 0."""
    width = file.schema_arrow.field(column).type.list_size
    found, done = np.zeros((*steps.shape, width), np.int64), 0
    for rows in _batches(file, column):
        is_here = (steps >= done) & (steps < done + len(rows))
        found[is_here] = rows[steps[is_here] - done]
        done += len(rows)
    return found


def significant(values: Any, digits: int = 4) -> list[float]:
    """Shorter to write down, and no different to look at."""
    return [float(f"{value:.{digits}g}") for value in np.asarray(values).tolist()]


class _Thinning:
    def __init__(self, file: Any, topology: Topology, most_points: int) -> None:
        self._file, self._topology = file, topology
        if file.schema_arrow.metadata is None or (
            file.schema_arrow.metadata[b"ports"].decode().split("\n")
            != [port.name for port in topology.ports]
        ):
            raise ValueError("its ports are not those of the scenario beside it")
        self._seconds = file.read(["seconds"])["seconds"].to_numpy()
        if not (steps := len(self._seconds)):
            raise ValueError("it has no steps")
        points = min(most_points, _MAX_CAP_CELLS // len(topology.hosts))
        self._stride = -(-steps // points)
        self._firsts = np.arange(0, steps, self._stride)  # each point's first step
        self._lasts = np.append(self._firsts[1:], steps) - 1

    def timeline(self) -> dict[str, Any]:
        topology, firsts, lasts = self._topology, self._firsts, self._lasts
        delivered_bytes, port_bytes = self._counter("port_sent_bytes", topology.downlink_indices)
        drops, port_drops = self._counter("port_drops", slice(None))
        _, host_bytes = self._counter("host_sent_bytes", slice(0))
        queue_bytes, port_peak_bytes = self._queues()
        step_seconds = np.maximum(np.diff(self._seconds, prepend=0), 1e-9)
        point_seconds = np.add.reduceat(step_seconds, firsts)
        rates_bps = np.concatenate((topology.port_rates_bps, topology.host_rates_bps))
        use = 8 * np.concatenate((port_bytes, host_bytes)) / rates_bps / step_seconds.sum()
        delivered_mbit = 8e-6 * delivered_bytes
        return {
            "steps_per_point": self._stride,
            "edges_seconds": [0, *significant(self._seconds[lasts], 7)],
            "cap_percent": self._mean_caps().round().astype(int).T.tolist(),
            "mean_mbps": significant(np.add.reduceat(delivered_mbit, firsts) / point_seconds),
            "peak_mbps": significant(np.maximum.reduceat(delivered_mbit / step_seconds, firsts)),
            "peak_queue_bytes": np.maximum.reduceat(queue_bytes, firsts).tolist(),
            "drops": np.add.reduceat(drops, firsts).tolist(),
            "classes": self._commonest_classes(),
            "peak_rtt_ms": self._longest_round_trips_ms(),
            "pauses": self._pauses(point_seconds),
            "late": self._late(step_seconds),
            # The switches' ports, and for `use` then each host's own.
            "port_use": use.round(3).tolist(),
            "port_drops": port_drops.tolist(),
            "port_peak_queue_bytes": port_peak_bytes.tolist(),
        }

    def _late(self, step_seconds: NDArray[np.float64]) -> dict[str, Any]:
        """The steps that ended late, and the points that hold them."""
        so_far = self._file.read(["late_steps"])["late_steps"].to_numpy()
        steps = np.flatnonzero(np.diff(so_far, prepend=0))
        return {
            "steps": len(steps),
            "longest_seconds": float(step_seconds[steps].max(initial=0)),
            "points": np.unique(steps // self._stride).tolist(),
        }

    def _counter(self, column: str, among: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each step's growth, summed over some ports or hosts, and the final count of all."""
        totals = []
        for rows in _batches(self._file, column):
            totals.append(rows[:, among].sum(axis=1))
        return np.diff(np.concatenate(totals), prepend=0), rows[-1]

    def _queues(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The longest queue of each step, and of each port."""
        peaks = [
            (rows.max(axis=1), rows.max(axis=0))
            for rows in _batches(self._file, "port_queue_bytes")
        ]
        of_steps, of_ports = zip(*peaks, strict=True)
        return np.concatenate(of_steps), np.max(of_ports, axis=0)

    def _mean_caps(self) -> NDArray[np.float64]:
        """Points × hosts, in percent of the link rate."""
        steps = self._lasts - self._firsts + 1
        sums = self._point_sums(_batches(self._file, "host_cap_bps"), len(self._topology.hosts))
        percent: NDArray[np.float64] = 100 * sums / self._topology.host_rates_bps / steps[:, None]
        return percent

    def _commonest_classes(self) -> list[list[int]] | None:
        """Hosts × points, or None if no host ever left the first class."""
        if not self._has("host_class") or not any(map(np.any, _batches(self._file, "host_class"))):
            return None
        is_in = (
            rows[..., None] == np.arange(CLASS_COUNT) for rows in _batches(self._file, "host_class")
        )
        steps = self._point_sums(is_in, len(self._topology.hosts), CLASS_COUNT)
        classes: list[list[int]] = steps.argmax(axis=2).T.tolist()
        return classes

    def _pauses(self, point_seconds: NDArray[np.float64]) -> dict[str, Any] | None:
        """The ports that were paused longest, in the order in which that began, or None."""
        column, topology = "port_pause_seconds", self._topology
        if not self._has(column) or not (totals := self._counter(column, slice(0))[1]).any():
            return None
        longest = np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), _MOST_PAUSED)]
        so_far = np.concatenate([rows[:, longest] for rows in _batches(self._file, column)])
        shares = np.diff(so_far[self._lasts], axis=0, prepend=0) / point_seconds[:, None]
        order = np.argsort((so_far > 0).argmax(axis=0), kind="stable")
        pausing = [topology.ports[index] for index in longest[order]]
        return {
            "ports": [f"{port.peer} → {port.node}" for port in pausing],
            "percent": np.ceil(100 * shares[:, order].T - 1e-6).astype(int).tolist(),
            "seconds": float(totals.sum()),
        }

    def _longest_round_trips_ms(self) -> list[float] | None:
        if not self._has("host_rtt_seconds"):
            return None
        seconds = np.concatenate(
            [rows.max(axis=1) for rows in _batches(self._file, "host_rtt_seconds")]
        )
        peaks_ms = 1e3 * np.maximum.reduceat(seconds, self._firsts)
        return significant(peaks_ms, 3) if peaks_ms.any() else None

    def _has(self, column: str) -> bool:
        """Older run folders lack the newer counters."""
        return column in self._file.schema_arrow.names

    def _point_sums(self, batches: Iterable[NDArray[Any]], *shape: int) -> NDArray[np.float64]:
        """Each point's sum over its steps."""
        sums, done = np.zeros((len(self._firsts), *shape)), 0
        for rows in batches:
            points = np.arange(done, done := done + len(rows)) // self._stride
            starts = np.flatnonzero(np.diff(points, prepend=-1))
            sums[points[starts]] += np.add.reduceat(rows, starts, dtype=float)
        return sums

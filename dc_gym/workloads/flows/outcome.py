"""What became of a job's flows: its part in the score, its summary and its file."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dc_gym.backend import PROGRESS_FLOOR
from dc_gym.scenario.scenario import Scenario
from dc_gym.workloads.flows.arrivals import Arrivals, Floats, Integers
from dc_gym.workloads.flows.hpcc_files import RESULTS_FILE, results_text
from dc_gym.workloads.flows.ideal import ideal_seconds
from dc_gym.workloads.flows.settings import Flows

FLOWS_FILE = "flows.parquet"
SIZE_CLASSES = {"small": "up to 100 kB", "medium": "100 kB to 10 MB", "large": "over 10 MB"}
_CLASS_LIMITS_BYTES = 100_000, 10_000_000


class RunningMean:
    """The geometric mean of the flows' times so far. As a job does, one that has not finished
    counts for at least a step. Only the flows under way cost any work."""

    def __init__(self, start_seconds: Floats, step_seconds: float) -> None:
        self._start_seconds, self._step_seconds = start_seconds, step_seconds
        self._begun, self._log_sum = 0, 0.0
        self._under_way: Integers = np.zeros(0, np.int64)

    def seconds(self, now_seconds: float, ends_of: Callable[[Integers], Floats]) -> float:
        """`ends_of` gives the ends of some flows by their indices, and NaN for those to come."""
        begun = int(self._start_seconds.searchsorted(now_seconds, "right"))
        self._under_way = np.concatenate((self._under_way, np.arange(self._begun, begun)))
        self._begun, end_seconds = begun, ends_of(self._under_way)
        starts, is_open = self._start_seconds[self._under_way], np.isnan(end_seconds)
        self._log_sum += np.log((end_seconds - starts)[~is_open]).sum()
        self._under_way = self._under_way[is_open]
        so_far = np.log(np.maximum(now_seconds - starts[is_open], self._step_seconds)).sum()
        to_come = (len(self._start_seconds) - self._begun) * np.log(self._step_seconds)
        return float(np.exp((self._log_sum + so_far + to_come) / len(self._start_seconds)))


class Outcome:
    """Of a job that has ended. Times count from its start, and an unfinished flow's end is NaN."""

    def __init__(
        self,
        scenario: Scenario,
        job: Flows,
        flows: Arrivals,
        states: tuple[Floats, Integers],
        job_seconds: float,
    ) -> None:
        self.scenario, self.job, self.job_seconds = scenario, job, job_seconds
        count = len(flows)
        if job.background:  # flows whose turn never came are none of the job's
            count = int(flows.start_seconds.searchsorted(job_seconds))
        self.flows = flows.first(count)
        self.end_seconds, self.delivered_bytes = states[0][:count], states[1][:count]

    @cached_property
    def ideal_seconds(self) -> Floats:
        return ideal_seconds(self.scenario, self.flows)

    @cached_property
    def seconds(self) -> Floats:
        """Each flow's time. One that was cut short is penalised as such a job is, so that it is
        slower than any that finished; in the background, by its own pace."""
        flows, job = self.flows, self.job
        allowed: Floats | float = self.scenario.time_limit_seconds - job.start_seconds
        if job.background:
            allowed = self.job_seconds - flows.start_seconds
        projected = allowed / np.maximum(self.delivered_bytes / flows.sizes_bytes, PROGRESS_FLOOR)
        penalty = np.maximum(projected, self.ideal_seconds)
        return np.where(np.isnan(self.end_seconds), penalty, self.end_seconds - flows.start_seconds)

    @property
    def charged_seconds(self) -> float:
        return self._geometric_mean(self.seconds)

    def results(self) -> dict[str, Any]:
        slowdowns, finished = self.seconds / self.ideal_seconds, ~np.isnan(self.end_seconds)
        by_size = figures_by_size(self.flows.sizes_bytes, slowdowns, finished)
        until_seconds = np.fmin(self.end_seconds, self.job_seconds)
        ran = self._geometric_mean(until_seconds - self.flows.start_seconds)
        return by_size.pop("all") | {"by_size": by_size, "uncharged_seconds": ran}

    def outputs(self) -> dict[str, bytes]:
        import pyarrow as pa  # slow to import
        import pyarrow.parquet as pq

        flows, hosts = self.flows, pa.array(self.scenario.topology.hosts)
        columns = {
            "src": hosts.take(flows.sources),
            "dst": hosts.take(flows.targets),
            "size_bytes": flows.sizes_bytes,
            "start_seconds": self.job.start_seconds + flows.start_seconds,
            "seconds": self.seconds,
            "ideal_seconds": self.ideal_seconds,
            "slowdown": self.seconds / self.ideal_seconds,
            "finished": ~np.isnan(self.end_seconds),
        }
        pq.write_table(pa.table(columns), file := pa.BufferOutputStream(), compression="zstd")
        files = {FLOWS_FILE: bytes(file.getvalue())}
        if self.scenario.roce:
            times = self.end_seconds, self.ideal_seconds
            files[RESULTS_FILE] = results_text(flows, self.scenario.topology.hosts, *times).encode()
        return files

    def _geometric_mean(self, seconds: Floats) -> float:
        begun = seconds[seconds > 0]
        return float(np.exp(np.log(begun).mean())) if len(begun) else self.scenario.step_seconds


def figures_by_size(
    sizes_bytes: Integers, slowdowns: Floats, finished: NDArray[np.bool_]
) -> dict[str, dict[str, Any]]:
    """For each of SIZE_CLASSES, and then for `all`. Unfinished flows rank last, with no figure."""
    slowdowns = np.where(finished, slowdowns, np.nan)

    def percentile(chosen: NDArray[np.bool_], share: float) -> float | None:
        ranked = np.sort(slowdowns[chosen])  # NaN goes last
        places = np.arange(len(ranked))
        found = np.interp(share * (len(ranked) - 1), places, ranked) if len(ranked) else np.nan
        return None if np.isnan(found) else float(found)

    def figures(chosen: NDArray[np.bool_]) -> dict[str, Any]:
        count = int(chosen.sum())
        return {
            "flow_count": count,
            "unfinished_flows": count - int(finished[chosen].sum()),
            "mean_flow_bytes": float(sizes_bytes[chosen].mean()) if count else None,
            "slowdown_p50": percentile(chosen, 0.5),
            "slowdown_p99": percentile(chosen, 0.99),
        }

    classes = np.searchsorted(_CLASS_LIMITS_BYTES, sizes_bytes)
    by_size = {name: figures(classes == index) for index, name in enumerate(SIZE_CLASSES)}
    return by_size | {"all": figures(classes >= 0)}

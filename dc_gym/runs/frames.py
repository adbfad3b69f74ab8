"""Saved runs as one data frame, with a row for each episode."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dc_gym.errors import InputError, listing, one_line
from dc_gym.files.claiming import LOCK_FILE
from dc_gym.host.view import checked_tier
from dc_gym.runs.run_folder import (
    AGENTS_OWN_SETTINGS,
    Record,
    episode_path,
    explaining_damage,
    read_record,
    read_summary,
)
from dc_gym.runs.speed_up import Score
from dc_gym.scenario.loading import load_scenario
from dc_gym.workloads.matrix.tally import jain_index

BENCHMARK_FILE = "benchmark.json"
REFERENCE = "tcp"  # the agent that speed-ups are measured against
CONTROL = "control"  # in place of a tier, for a row that plays on a changed network
_MAX_DEPTH = 6


def load_runs(*paths: str | os.PathLike[str]) -> pd.DataFrame:
    """The episodes in run folders, benchmark folders, and folders that hold either.

    docs/runs.md lists the columns. Raises InputError for a folder that is half-written or of
    a newer format, and for runs of different scenarios under one task name.
    """
    rows: list[Record] = []
    first_of_task: dict[str, tuple[Path, Record]] = {}
    for folder, summary in _distinct_runs([Path(path) for path in paths]):
        with explaining_damage(folder / "summary.json"):
            task, scenario = summary["task"], _task_scenario(summary)
            episodes = [_row(folder, summary, index) for index in range(len(summary["episodes"]))]
            if changed := _changes_to_the_task(summary):
                task = f"{task}, with {listing(changed)} changed by {summary['agent']}"
                episodes = [row | {"task": task, "headline": False} for row in episodes]
            rows += sorted(episodes, key=lambda row: row["seed"])
            other, expected = first_of_task.setdefault(task, (folder, scenario))
        if not _in_one_benchmark(other, folder) and (keys := _differences(expected, scenario)):
            problem = f"ran different scenarios as task {task!r} (they differ in {listing(keys)})"
            raise InputError(one_line(f"{other} and {folder} {problem}; load them apart"))
    if not rows:
        where = listing(map(str, paths)) or "load_runs"
        raise InputError(f"{where}: holds no episode; give a folder made by dc-gym run or bench")
    return pd.DataFrame(rows)


def reference_name(frame: pd.DataFrame) -> str:
    """What the agent `tcp` stands for, since over RoCE it leaves the tasks' own control alone."""
    controls = set(frame.loc[frame["agent"] == REFERENCE, "roce_control"])
    if len(controls) == 1 and "" not in controls:
        return f"default {controls.pop()}"
    return REFERENCE


def benchmark_of(run_folder: Path) -> Path | None:
    above = run_folder.resolve().parents[3:4]  # runs/BACKEND/TASK/AGENT
    return above[0] if above and (above[0] / BENCHMARK_FILE).is_file() else None


def _distinct_runs(paths: list[Path]) -> Iterator[tuple[Path, Record]]:
    seen = set()
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on unreadable folders)
            raise InputError(f"{path}: not a folder; give one made by dc-gym run or bench")
        if not (runs := list(_runs_under(path, _MAX_DEPTH))):
            raise InputError(f"{path}: holds no episode; give a folder made by dc-gym run or bench")
        for folder, summary in runs:
            if folder.resolve() not in seen:
                seen.add(folder.resolve())
                yield folder, summary


def _runs_under(folder: Path, depth: int) -> Iterator[tuple[Path, Record]]:
    try:
        names = sorted(path.name for path in folder.iterdir() if path.name != LOCK_FILE)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; check its permissions") from None
    if BENCHMARK_FILE in names:
        yield from _benchmark_runs(folder)
    elif "summary.json" in names or (
        "scenario.yaml" in names and ("episodes" in names or len(names) == 1)
    ):
        yield folder, read_summary(folder)
    elif depth:
        for name in names:
            if not name.startswith(".") and (folder / name).is_dir():
                yield from _runs_under(folder / name, depth - 1)


def _benchmark_runs(folder: Path) -> list[tuple[Path, Record]]:
    """In the suite's order. A run with no summary has yet to finish its first episode."""
    suite = read_record(folder / BENCHMARK_FILE)
    summaries = sorted(folder.glob("runs/*/*/*/summary.json"))
    runs = [(path.parent, read_summary(path.parent)) for path in summaries]
    try:
        order = {key: list(suite[f"{key}s"]) for key in ("backend", "task", "agent")}
        return sorted(runs, key=lambda run: [order[key].index(run[1][key]) for key in order])
    except (LookupError, TypeError, ValueError):
        problem = "does not match the runs beside it; run the benchmark again in a new folder"
        raise InputError(f"{folder / BENCHMARK_FILE}: {problem}") from None


def _changes_to_the_task(summary: Record) -> list[str]:
    keys = set(summary.get("scenario_before_agent", ())) - set(AGENTS_OWN_SETTINGS)
    if "buffer_factor" in summary:  # the suite changed it, and the row says so
        keys.discard("topology")
    return sorted(keys.union(*(each.get("changed_by_agent", ()) for each in summary["episodes"])))


def _in_one_benchmark(first: Path, second: Path) -> bool:
    """Which checked on resuming that their task was the same."""
    benchmark = benchmark_of(first)
    return benchmark is not None and benchmark == benchmark_of(second)


def _differences(first: Record, second: Record) -> list[str]:
    """Keys that a later dc_gym added are no difference while they hold their defaults."""
    if first != second and ".py:" not in str([first, second]):  # opening results runs no one's code
        with suppress(InputError):
            first, second = (load_scenario(each).to_dict() for each in (first, second))
    return [key for key in first | second if first.get(key) != second.get(key)]


def _task_scenario(summary: Record) -> Record:
    """As it was before the agent changed any setting, less the keys that change no episode."""
    scenario = summary["scenario"] | summary.get("scenario_before_agent", {})
    return {key: value for key, value in scenario.items() if key not in ("description", "control")}


def _row(folder: Path, summary: Record, index: int) -> Record:
    if not (steps := episode_path(folder, index) / "steps.parquet").is_file():
        raise InputError(f"{steps}: is missing, so the run is half-written; copy or run it again")
    episode = summary["episodes"][index]
    jobs = episode["jobs"]
    scored = [job for job in jobs if job["charged_seconds"] is not None]
    goodputs = _values("goodput_bps", jobs)
    waits_seconds = _values("queueing_delay_seconds", jobs)
    round_tails = [np.quantile(times, 0.99) for times in _values("round_seconds", jobs) if times]
    score = Score.of(episode)
    sweep = {key: _as_cell(value) for key, value in summary.get("sweep", {}).items()}
    tier = checked_tier(summary["tier"], f"{folder}: tier")
    is_roce = (scenario := summary["scenario"]).get("transport") == "roce"
    return {
        "backend": str(summary["backend"]),
        "task": str(summary["task"]),
        "agent": str(summary["agent"]),
        "tier": CONTROL if "buffer_factor" in summary else tier,
        "action": str(summary["action"]),
        "policy": str(summary.get("policy", "")),
        "seed": int(episode["seed"]),
        "headline": bool(summary.get("headline", True)),
        "score_seconds": score.seconds,
        "return": _number(episode["return"]),
        "drops": _number(episode["drops"]),
        "failed": score.failed,
        "refused": any("Connection refused" in (job["error"] or "") for job in jobs),
        "crashed": "crash" in episode,
        "doubtful": bool(episode["doubts"]),
        "round_p99_seconds": float(max(round_tails, default=math.nan)),
        "query_p99_seconds": float(max(_values("query_p99_seconds", jobs), default=math.nan)),
        "goodput_bps": float(sum(goodputs)) if goodputs else math.nan,
        "fairness": _number(_fairness(jobs)),
        "loss": float(max(_values("loss", jobs), default=math.nan)),
        "queueing_delay_seconds": float(max(waits_seconds, default=math.nan)),
        "job_seconds": {job["name"]: float(job["charged_seconds"]) for job in scored},
        "error": episode.get("crash") or next(iter(_values("error", jobs)), ""),
        "run_folder": folder,
        "episode": index,
        "uncharged_seconds": score.uncharged_seconds,
        "worst_slowdown": math.nan if score.failed else _number(episode.get("worst_slowdown")),
        "bound_seconds": _number(episode.get("bound_seconds")),
        "roce_control": str(scenario["congestion_control"]) if is_roce else "",
        "sweep_of": str(summary.get("sweep_of", "")),
        "sweep": sweep,
        **sweep,
    }


def _as_cell(value: Any) -> str | float:
    """A swept value. A list or a mapping becomes text."""
    return value if isinstance(value, str | int | float) else json.dumps(value)


def _values(key: str, jobs: list[Record]) -> list[Any]:
    return [job[key] for job in jobs if job.get(key) is not None]


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _fairness(jobs: list[Record]) -> float | None:
    """Jain's index of the jobs' mean sending rates; for a lone traffic matrix, of its flows'."""
    if len(jobs) == 1:
        return jobs[0].get("fairness")
    return jain_index([job["bytes_sent"] / job["seconds"] if job["seconds"] else 0 for job in jobs])

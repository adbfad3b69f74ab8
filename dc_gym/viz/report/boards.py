"""Leaderboards and tables by task, arranged for the page's template."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dc_gym.bench.statistics import by_task, leaderboard
from dc_gym.bench.tables import (
    SHARING,
    Table,
    is_simulated,
    matrix_tables,
    ranked_episodes,
    setting_text,
    swept_settings,
    tabulate,
)
from dc_gym.bench.versions import UNRECORDED, mixing_notes
from dc_gym.runs.frames import CONTROL, REFERENCE, benchmark_of
from dc_gym.runs.run_folder import Record, read_summary
from dc_gym.viz.paper import axis_range
from dc_gym.viz.sharing import Sharing, sharings
from dc_gym.viz.slowdowns import slowdowns
from dc_gym.viz.sweeps import sweeps

_SPEED_UPS = ("speed_up", "speed_up_low", "speed_up_high")


def boards(frame: pd.DataFrame) -> list[Record]:
    """Emulated results come first, since they are the truth."""
    return [
        _board(backend, contest)
        for backend in sorted(set(frame["backend"]), key=is_simulated)
        for contest in _contests(frame[frame["backend"] == backend])
    ]


def version_notes(frame: pd.DataFrame) -> list[str]:
    """Over all of the page's benchmarks, since two that share a task are ranked together."""
    made_by: dict[Path, list[Record]] = defaultdict(list)
    for folder in set(frame["run_folder"]):
        if benchmark := benchmark_of(folder):
            stamps = read_summary(folder).get("made_by", [UNRECORDED])
            made_by[folder.resolve().relative_to(benchmark)] += stamps
    return mixing_notes(made_by)


def _contests(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Tasks share a leaderboard if they share a benchmark, or else if the same agents ran them."""
    contests = defaultdict(list)
    for task, own in frame.groupby("task", sort=False):
        benchmarks = frozenset(filter(None, map(benchmark_of, set(own["run_folder"]))))
        contests[benchmarks or frozenset(own["agent"])].append(task)
    for tasks in sorted(contests.values(), key=len, reverse=True):
        yield frame[frame["task"].isin(tasks)]


def _board(backend: str, frame: pd.DataFrame) -> Record:
    board, of_tasks = leaderboard(frame), by_task(frame)
    rows: list[Any] = board.to_dict("records")
    cells: list[Any] = of_tasks.to_dict("records")
    _place_on_one_axis(rows, *axis_range(board))
    settings, seeds = swept_settings(cells), _seeds_to_open(frame)
    ranked_tasks = set(ranked_episodes(frame)["task"])
    tasks: dict[str, Record] = {}
    for cell in cells:
        task = {
            "name": cell["sweep_of"] or cell["task"],
            "settings": [setting_text(cell["sweep"].get(key, "–")) for key in settings],
            "aside": cell["task"] not in ranked_tasks,
            "cells": {},
            "bound_seconds": _bound_seconds(cells, cell["task"]),
        }
        cell["seed"] = seeds[cell["task"], cell["agent"]]
        tasks.setdefault(cell["task"], task)["cells"][cell["agent"]] = cell
    agents = {row["agent"]: row["tier"] for row in rows + cells}
    return {
        "backend": backend,
        "rows": rows,
        "agents": sorted(agents, key=lambda agent: agent != REFERENCE),
        "best_first": [row["agent"] for row in sorted(rows, key=_merit, reverse=True)],
        "tiers": agents,
        "tasks": tasks,
        "settings": settings,
        "sweeps": sweeps(of_tasks),
        "slowdowns": slowdowns(frame),
        "sharings": [(each, _sharing_table(each)) for each in sharings(frame)],
        "matrices": matrix_tables(of_tasks),
        "bounded": bool(of_tasks["bound_seconds"].notna().any()),
        "compared": any(math.isfinite(r["speed_up"]) for r in rows if r["agent"] != REFERENCE),
    }


def _merit(row: Record) -> tuple[bool, float, float]:
    """Across tiers. Controls come last, and before them those that have no speed-up."""
    speed_up, score_seconds = row["speed_up"], row["score_seconds"]
    figures = np.nan_to_num([speed_up, -score_seconds], nan=-math.inf)
    return row["tier"] != CONTROL, *figures


def _sharing_table(sharing: Sharing) -> Table:
    return next(tabulate(pd.DataFrame(sharing.rows), SHARING[1:], "Sharing a link"))


def _bound_seconds(cells: list[Record], task: str) -> float:
    """The lowest, since agents may have played different seeds. Unknown if any agent's is."""
    return float(np.min([cell["bound_seconds"] for cell in cells if cell["task"] == task]))


def _seeds_to_open(frame: pd.DataFrame) -> dict[Any, int]:
    """For each task and agent, a seed that it ran: a failed one first, then one that tcp ran."""
    of_tcp = frame["agent"] == REFERENCE
    paired = of_tcp.groupby([frame["task"], frame["seed"]]).transform("any")
    order = frame.assign(paired=paired).sort_values(
        ["failed", "paired", "seed"], ascending=[False, False, True]
    )
    return dict(order.groupby(["task", "agent"])["seed"].first().items())


def _place_on_one_axis(rows: list[Record], low: float, high: float) -> None:
    """Add `at`: where a speed-up, its bounds and 1 lie on a log axis, in percent of its length."""
    for row in rows:
        values = {key: row[key] for key in _SPEED_UPS} | {"even": 1}
        shares = np.interp(np.log(list(values.values())), np.log([low, high]), [0, 1])
        row["at"] = {key: f"{share:.1%}" for key, share in zip(values, shares, strict=True)}

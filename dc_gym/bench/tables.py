"""A benchmark's figures as people read them: rounded, titled and with notes."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dc_gym.backend import PROGRESS_FLOOR, abilities_of
from dc_gym.errors import listing
from dc_gym.host.view import TIERS
from dc_gym.runs.frames import CONTROL, REFERENCE, reference_name
from dc_gym.runs.intervals import Ratio, ratio_text
from dc_gym.runs.speed_up import PENALISED, PENALTY_NOTE
from dc_gym.scenario.units import seconds_text

Row = Mapping[Any, Any]
NOTHING = "–"
GROUPS = (*TIERS, CONTROL)  # of rows, in order
BOUND = (
    "The bound is a score that no agent can beat: it follows from the jobs' bytes and computing, "
    "and the links' rates. It may lie well below the best score that can be reached."
)
CONTROLS = "A control plays on a network with larger buffers, so it is never ranked."
PENALTIES = (
    "A job that fails or times out gets a penalty: the time it was allowed, divided by its "
    f"progress (at least {PROGRESS_FLOOR:.0%}). A {PENALISED} marks the figures of such episodes. "
    "Their score is then no measured time, and the worst job leaves them out. No penalty counts in "
    "the agent's favour: an episode that the agent failed is at best a tie, and where only tcp "
    "failed, tcp counts with the time that its jobs really ran, or as a tie if that is shorter."
)
WORST_OVER_ALONE = (
    "worst/alone is the largest ratio of a job's time to its time alone, as a geometric mean over "
    "episodes. Times alone are simulated, on either back end."
)
TEXT_COLUMNS = ("task", "tier", "agent", "best other", "sizes", "shares")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def is_simulated(backend: str) -> bool:
    return abilities_of(backend).simulated


def backend_label(backend: str) -> str:
    return abilities_of(backend).label


def ranked_episodes(episodes: pd.DataFrame) -> pd.DataFrame:
    """Those of the headline tasks, and among them those with a score, if there are any."""
    if episodes["headline"].any():
        episodes = episodes[episodes["headline"]]
    scored = episodes.dropna(subset="score_seconds")
    return scored if len(scored) else episodes


def task_label(row: Row, column: str = "task") -> str:
    return str(row.get(column) or row["task"]) + ("" if row.get("headline", True) else " (guard)")


def swept_settings(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row.get("sweep", ())))


def setting_text(value: object) -> str:
    """As a suite file has it."""
    return value if isinstance(value, str) else json.dumps(value)


def share_text(share: float) -> str:
    """Rounding never makes some into none, or into all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def amount_text(value: float) -> str:
    """Three digits or more, so that a little never reads as nothing."""
    return (
        f"{value:.0f}" if value >= 100 else np.format_float_positional(value, 3, False, False, "-")
    )


def _figure(
    column: str, text: Callable[[Any], str] = str, scale: float = 1, marked_by: str = ""
) -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        mark = PENALISED * bool(row.get(marked_by))
        return NOTHING if math.isnan(row[column]) else text(row[column] * scale) + mark

    return cell


def _interval(column: str) -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        ratio = Ratio(row[column], row[f"{column}_low"], row[f"{column}_high"])
        mark = PENALISED * bool(row["charged_pairs"])
        return NOTHING if math.isnan(ratio.value) else f"{ratio}{mark}"

    return cell


_CELLS: dict[str, Callable[[Row], str]] = {
    "task": lambda row: task_label(row, "sweep_of"),
    "tier": lambda row: str(row["tier"]),
    "agent": lambda row: str(row["agent"]),
    "n": _figure("episodes"),
    "score (s)": _figure("score_seconds", seconds_text, marked_by="failure_rate"),
    "bound (s)": _figure("bound_seconds", seconds_text),
    "worst/alone": _figure("worst_slowdown", ratio_text, marked_by="failure_rate"),
    "speed-up": _interval("speed_up"),
    "IQM": _figure("speed_up_iqm", ratio_text),
    "P(better)": _figure("probability_of_improvement", "{:.2f}".format),
    "margin": _interval("margin"),
    "best other": lambda row: row["best_other"] or NOTHING,
    "emu/sim": _figure("emulated_over_simulated", ratio_text),
    "worst job": _figure("worst_job_slowdown", ratio_text, marked_by="charged_pairs"),
    "failed": lambda row: share_text(row["failure_rate"]),
    "all finished": lambda row: f"{row['finished_episodes']}/{row['episodes']}",
    "refused": _figure("refusals"),
    "crashed": _figure("crashes"),
    "doubtful": _figure("doubtful"),
    "drops": _figure("drops", amount_text),
    "fairness": _figure("fairness", ratio_text),
    "round p99 (ms)": _figure("round_p99_seconds", amount_text, 1e3),
    "query p99 (ms)": _figure("query_p99_seconds", amount_text, 1e3),
    "goodput (Mbit/s)": _figure("goodput_bps", amount_text, 1e-6),
    "queue (ms)": _figure("queueing_delay_seconds", amount_text, 1e3),
    "loss (%)": _figure("loss", amount_text, 100),
    "link use": _figure("link_use", share_text),
    "converged": lambda row: f"{row['converged']}/{row['events']}",
    "after (ms)": _figure("convergence_seconds", amount_text, 1e3),
    "shares": lambda row: ", ".join(f"{job} {share_text(s)}" for job, s in row["shares"].items()),
    "sizes": lambda row: str(row["sizes"]),
    "flows": _figure("flow_count"),
    "unfinished": _figure("unfinished_flows"),
    "median": _figure("slowdown_p50", ratio_text),
    "p99": _figure("slowdown_p99", ratio_text),
}
_SPEED = (
    "tier",
    "agent",
    "n",
    "score (s)",
    "bound (s)",
    "worst/alone",
    "speed-up",
    "IQM",
    "P(better)",
    "margin",
    "worst job",
)
_TRAFFIC = ("goodput (Mbit/s)", "queue (ms)", "loss (%)")
_TAILS = ("round p99 (ms)", "query p99 (ms)", *_TRAFFIC, "drops", "fairness")
LEADERBOARD = (*_SPEED, "emu/sim", "failed", "doubtful")
TASKS = ("task", *_SPEED, "emu/sim", "all finished", "doubtful")
HEALTH = ("task", "tier", "agent", *_TAILS, "failed", "refused", "crashed")
MATRICES = ("task", "agent", *_TRAFFIC, "fairness")
SHARING = ("task", "agent", "fairness", "link use", "converged", "after (ms)", "shares")
SLOWDOWNS = ("task", "agent", "sizes", "flows", "unfinished", "median", "p99")


def tabulate(statistics: pd.DataFrame, columns: Sequence[str], subject: str) -> Iterator[Table]:
    """One table for each back end, without the columns that would be empty."""
    for backend, own in statistics.groupby("backend", sort=False):
        records = own.to_dict("records")
        cells = {name: [_CELLS[name](row) for row in records] for name in columns}
        cells = {name: column for name, column in cells.items() if set(column) != {NOTHING}}
        if tasks := cells.get("task"):
            names = [row["task"] for row in records]
            opens = [now != was for was, now in zip(["", *names], names, strict=False)]
            settings = {
                key: [setting_text(row["sweep"].get(key, NOTHING)) for row in records]
                for key in swept_settings(records)
            }
            labels = [label * is_first for label, is_first in zip(tasks, opens, strict=True)]
            cells = {"task": labels} | settings | cells | {"task": labels}
        title = f"{subject}, {backend_label(str(backend))}"
        if "tasks" in own:
            title += f", over {own['tasks'].max()} task{'s' * (int(own['tasks'].max()) > 1)}"
        if "speed-up" in cells:
            title += ": speed-up over tcp"
            has_intervals = any("[" in cell for cell in cells["speed-up"])
            title += " [95% interval]" * has_intervals
        if any(PENALISED in cell for column in cells.values() for cell in column):
            title += f"; {PENALTY_NOTE}"
        yield Table(title, list(cells), [list(row) for row in zip(*cells.values(), strict=True)])


def matrix_tables(tasks: pd.DataFrame) -> list[Table]:
    """For the tasks of `by_task` that have a traffic matrix."""
    return list(tabulate(tasks.dropna(subset="loss"), MATRICES, "Traffic matrices"))


def explanations(frame: pd.DataFrame) -> list[str]:
    """Of the bound, of controls, of RoCE and of tasks with no score, where there are any."""
    has_bound = "bound_seconds" in frame and bool(frame["bound_seconds"].notna().any())
    found = [BOUND] * has_bound + [CONTROLS] * (CONTROL in set(frame.get("tier", ())))
    if (name := reference_name(frame)) != REFERENCE:
        found.append(f"These tasks use RoCE, so tcp stands for no agent, under the {name}.")
    headline = frame[frame["headline"]]
    if unscored := set(headline["task"]) - set(ranked_episodes(headline)["task"]):
        found.append(
            f"Left out of the leaderboard for having no score: {listing(sorted(unscored))}."
        )
    return found


def notes(frame: pd.DataFrame, not_run: Sequence[Mapping[str, str]]) -> list[str]:
    """What a reader of the tables has to know."""
    found = []
    by_reason = defaultdict(list)
    for entry in not_run:
        by_reason[entry["backend"], entry["reason"]].append(entry)
    for (backend, reason), entries in by_reason.items():
        agents, tasks = (dict.fromkeys(e[key] for e in entries) for key in ("agent", "task"))
        who = "" if REFERENCE in agents and len(agents) > 1 else f"{listing(agents)}, for "
        found.append(f"Not run on {backend}: {who}{listing(_sweeps_joined(tasks))}: {reason}")
    for agent, crashes in frame[frame["crashed"]].groupby("agent", sort=False):
        first = crashes.iloc[0]
        found.append(
            f"{agent} crashed in {len(crashes)} of its episodes, which get the worst possible "
            f"score. On {first['task']}, seed {first['seed']}: {first['error']}"
        )
    if "worst_slowdown" in frame and frame["worst_slowdown"].notna().any():
        found.append(WORST_OVER_ALONE)
    found += explanations(frame)
    if frame["failed"].any():
        found.append(PENALTIES)
    if doubtful := int(frame["doubtful"].sum()):
        found.append(
            f"Doubtful episodes: {doubtful}. CPU time ran short or steps were late. They are "
            "counted like the others; episodes.csv says which they are."
        )
    return found


def _sweeps_joined(tasks: Iterable[str]) -> list[str]:
    """A sweep's tasks are called like `small step=10ms`."""
    points = defaultdict(list)
    for task in tasks:
        points[re.sub(r" \S+=.*", "", task)].append(task)
    return [f"{name} ({len(own)} settings)" if own[1:] else own[0] for name, own in points.items()]

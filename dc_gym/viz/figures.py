"""Speed-ups and their intervals, drawn at the size of a paper's page."""

import math
import re
import textwrap
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from dc_gym.backend import FLOW_ENGINE
from dc_gym.bench.tables import GROUPS, backend_label, task_label
from dc_gym.runs.speed_up import PENALISED
from dc_gym.viz import paper
from dc_gym.viz.sweeps import sweeps

_ROW_INCHES = 0.19
_PANELS_ACROSS = 4
# Okabe and Ito's colours. The shapes differ too, for print in grey.
_MARKS: dict[str, dict[str, Any]] = {
    "emulated": {"color": "#0072B2", "marker": "o", "markersize": 3.5},
    "simulated": {"color": "#D55E00", "marker": "D", "markersize": 3, "markerfacecolor": "white"},
    FLOW_ENGINE.label: {
        "color": "#009E73",
        "marker": "s",
        "markersize": 3,
        "markerfacecolor": "white",
    },
}


def save_figures(folder: Path, board: pd.DataFrame, tasks: pd.DataFrame, reference: str) -> None:
    """There are none if no task has a score."""
    by_task = {
        task_label(own.iloc[0].to_dict()): own for _, own in tasks.groupby("task", sort=False)
    }
    # Within a tier the best is first, by the emulator if it ran. An agent with no rank goes last.
    ranked = board.dropna(subset="speed_up").sort_values("backend", kind="stable")
    agents = list(dict.fromkeys([*ranked["agent"], *tasks["agent"]]))
    tiers = dict(zip(tasks["agent"], tasks["tier"], strict=True))
    agents.sort(key=lambda agent: GROUPS.index(tiers[agent]))
    subject = f"Speed-up over {reference}"
    titles = {"leaderboard": subject, "tasks": f"{subject}, task by task"}
    with paper.paper_style():
        for name, panels in {"leaderboard": _by_task_count(board), "tasks": by_task}.items():
            if drawn := {title: own for title, own in panels.items() if own["speed_up"].count()}:
                paper.save_figure(_draw(drawn, agents, tiers, subject), folder, name, titles[name])
        for sweep in sweeps(tasks):
            paper.save_figure(sweep.draw(), folder, sweep.file_name, sweep.title)


def _by_task_count(board: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Back ends that ran different numbers of tasks do not share a panel."""
    counts = board.groupby("backend")["tasks"].transform("max")
    return {
        "One task" if count == 1 else f"Geometric mean of {count} tasks": own
        for count, own in board.groupby(counts)
    }


def _draw(
    panels: Mapping[str, pd.DataFrame], agents: list[str], tiers: Mapping[str, str], subject: str
) -> Figure:
    across = min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    width = paper.COLUMN_INCHES if across == 1 else paper.PAGE_INCHES
    figure = Figure((width, down * (0.62 + _ROW_INCHES * len(agents)) + 0.45), layout="constrained")
    grid = paper.panel_grid(figure, len(panels), across)
    for axes, (title, rows) in zip(grid, panels.items(), strict=True):
        axes.set_title(
            _wrapped(title, 100 // max(across, 3)),
            fontsize="small" if across > 3 else None,
        )
        _draw_panel(axes, rows, agents)
        for height, (above, below) in enumerate(pairwise(agents)):
            if tiers[above] != tiers[below]:
                axes.axhline(height + 0.5, color="0.45", linewidth=0.5)
    names = [f"{paper.short_name(agent)} ({tiers[agent]})" for agent in agents]
    grid[0].set_yticks(range(len(agents)), names)
    grid[0].set_ylim(len(agents) - 0.5, -0.5)
    backends = sorted({backend for rows in panels.values() for backend in rows["backend"]})
    keys = [Line2D([], [], lw=1, label=key, **_MARKS[key]) for key in map(backend_label, backends)]
    figure.legend(handles=keys, loc="outside upper right", ncols=2)
    label = f"{subject}, with 95% interval (log scale)"
    if any(rows["charged_pairs"].any() for rows in panels.values()):
        label += f"\n{PENALISED} Jobs failed; their penalties never count as speed"
    figure.supxlabel(label, fontsize=7.5)
    return figure


def _wrapped(title: str, width: int) -> str:
    """A swept key may break after its dots, which a tab marks meanwhile."""
    wrapper = textwrap.TextWrapper(width, max_lines=4, expand_tabs=False, replace_whitespace=False)
    return wrapper.fill(re.sub(r"\.(?=[a-z])", ".\t", title)).replace("\t", "")


def _draw_panel(axes: Axes, rows: pd.DataFrame, agents: list[str]) -> None:
    axes.set_xscale("log")
    axes.axvline(1, color="0.45", linewidth=0.7)
    ran, rows = set(rows["agent"]), rows.dropna(subset="speed_up")
    for agent in sorted(set(agents) - set(rows["agent"])):
        text, at = "not ranked" if agent in ran else "not run", (0.03, agents.index(agent))
        axes.annotate(text, at, xycoords=("axes fraction", "data"), va="center", color="0.4")
    low, high = paper.axis_range(rows)
    backends = sorted(set(rows["backend"]))
    for number, backend in enumerate(backends):
        own = rows[rows["backend"] == backend]
        heights = own["agent"].map(agents.index) + 0.36 * (number - (len(backends) - 1) / 2)
        marks = _MARKS[backend_label(backend)]
        axes.hlines(heights, own["speed_up_low"], own["speed_up_high"], marks["color"], lw=1)
        axes.plot(own["speed_up"], heights, linestyle="none", markeredgewidth=0.8, **marks)
        charged = own["charged_pairs"] > 0
        rights = own[["speed_up", "speed_up_high"]].max(axis=1).clip(upper=high)
        for at in zip(rights[charged], heights[charged], strict=True):
            axes.annotate(PENALISED, at, (3, 0), textcoords="offset points", va="center")
    axes.set_xlim(low, high)
    ticks = _ticks(low, high)
    axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _ticks(low: float, high: float) -> list[float]:
    """Two or three round ratios, evenly spaced on the log scale, with 1 among them."""
    for step in (1.05, 1.1, 1.2, 1.25, 1.5, 2, 3, 4, 10, 100, 10_000):
        powers = range(math.ceil(math.log(low, step)), math.floor(math.log(high, step)) + 1)
        if len(powers) <= 3:
            break
    return [float(f"{step**power:.{3 if power > 0 and step < 2 else 2}g}") for power in powers]

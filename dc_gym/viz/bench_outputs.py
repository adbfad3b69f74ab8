"""The tables and figures of a benchmark folder, made anew from its runs."""

import json
from pathlib import Path

import pandas as pd

from dc_gym.bench import tables
from dc_gym.bench.formats import to_csv, to_latex, to_markdown
from dc_gym.files.saving import explaining_write_errors, save_file
from dc_gym.runs.frames import REFERENCE, reference_name
from dc_gym.viz.figures import save_figures
from dc_gym.viz.paper import paper_style, save_figure
from dc_gym.viz.sharing import EXPLANATION, Sharing, sharings
from dc_gym.viz.slowdowns import Slowdowns, slowdowns


def write_outputs(
    folder: Path, frame: pd.DataFrame, board: pd.DataFrame, tasks: pd.DataFrame, notes: list[str]
) -> list[tables.Table]:
    """Returns the tables on congestion control, which are worth printing too."""
    texts = {
        "leaderboard.csv": to_csv(board),
        "tasks.csv": to_csv(tasks),
        # Where an episode is stored depends on which worker was first.
        "episodes.csv": to_csv(frame.drop(columns=["job_seconds", "run_folder", "episode"])),
    }
    for name, readable in {
        "leaderboard": list(tables.tabulate(board, tables.LEADERBOARD, "Leaderboard")),
        "tasks": list(tables.tabulate(tasks, tables.TASKS, "By task")),
        "health": list(tables.tabulate(tasks, tables.HEALTH, "Tails, drops and failures")),
    }.items():
        texts |= _documents(name, readable, notes)
    # A figure stands without the tables' notes, so only figures give the baseline its real name.
    reference = reference_name(frame)
    in_figures, in_tables = {"agent": {REFERENCE: reference}}, {"agent": {reference: REFERENCE}}
    frame = frame.replace(in_figures)
    if of_flows := slowdowns(frame):
        rows = pd.DataFrame(
            {"backend": s.backend, "task": s.task} | row for s in of_flows for row in s.rows
        ).replace(in_tables)
        readable = list(tables.tabulate(rows, tables.SLOWDOWNS, "Slowdown by flow size"))
        texts |= {"slowdowns.csv": to_csv(rows)} | _documents("slowdowns", readable, [])
    of_links = []
    if shared := sharings(frame):
        rows = pd.DataFrame(row for each in shared for row in each.rows).replace(in_tables)
        of_links = list(tables.tabulate(rows, tables.SHARING, "Sharing a link"))
        texts["sharing.csv"] = to_csv(rows.assign(shares=rows["shares"].map(json.dumps)))
        texts |= _documents("sharing", of_links, [EXPLANATION])
    with explaining_write_errors(folder):
        for name, text in texts.items():
            save_file(folder / "tables" / name, text)
        save_figures(
            folder / "figures", board.replace(in_figures), tasks.replace(in_figures), reference
        )
        with paper_style():
            figures: list[Slowdowns | Sharing] = [*of_flows, *shared]
            for each in figures:
                save_figure(each.draw(), folder / "figures", each.file_name, each.title)
    return of_links + tables.matrix_tables(tasks)


def _documents(name: str, readable: list[tables.Table], notes: list[str]) -> dict[str, str]:
    return {f"{name}.md": to_markdown(readable, notes), f"{name}.tex": to_latex(readable, notes)}

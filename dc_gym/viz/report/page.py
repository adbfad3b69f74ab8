"""Puts the page together, and saves it."""

import base64
import hashlib
import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from dc_gym.bench import tables
from dc_gym.errors import InputError, listing
from dc_gym.files.saving import explaining_write_errors, save_file
from dc_gym.runs.frames import REFERENCE, load_runs
from dc_gym.runs.intervals import ratio_text
from dc_gym.runs.run_folder import explaining_damage
from dc_gym.runs.speed_up import PENALISED
from dc_gym.scenario.units import seconds_text
from dc_gym.viz import sharing
from dc_gym.viz.paper import data_url
from dc_gym.viz.report.boards import boards, version_notes
from dc_gym.viz.report.episodes import DATA_BYTES, Episodes

MAX_EPISODES = 10_000
_OPENING = b'<!DOCTYPE html>\n<html lang="en" data-generator="dc-gym report">'
_SCRIPTS = (
    "elements.js",
    "network.js",
    "chart.js",
    "saving.js",
    "card.js",
    "jobs.js",
    "address.js",
    "page.js",
)
_MOST_TROUBLES = 200
_BREAK = re.compile(r"(?<=[:,=/_])|(?<=\.)(?=[a-z])")  # in a name, and never inside a number


def write_report(folders: Sequence[Path], output: Path) -> None:
    """Replaces an earlier report, but no other file."""
    _refuse_to_overwrite(output)
    page = render_page(load_runs(*folders))
    _refuse_to_overwrite(output)  # reading may have taken a while
    with explaining_write_errors(output):
        save_file(output, page)


def _refuse_to_overwrite(output: Path) -> None:
    if not os.path.lexists(output):
        return
    with suppress(OSError):
        if output.is_file():
            with output.open("rb") as file:
                if file.read(len(_OPENING)) == _OPENING:
                    return
    raise InputError(f"{output}: exists and is not a report; choose another --output")


def render_page(frame: pd.DataFrame, data_bytes: int = DATA_BYTES) -> str:
    """The page for a frame of `load_runs`."""
    if len(frame) > MAX_EPISODES:
        problem = f"{len(frame):,} episodes are past the limit of {MAX_EPISODES:,} for one page"
        raise InputError(f"report: {problem}; give fewer folders")
    folders = listing(map(str, frame["run_folder"].unique()), most=4)
    with explaining_damage(f"{folders}: a summary.json"):
        episodes = Episodes(frame, data_bytes)
        notes = version_notes(frame)
    leaderboards = boards(frame)
    names = [table["backend"] for table in leaderboards]
    backends = {name: f"{tables.backend_label(name).capitalize()} ({name})" for name in names}
    troubles = [entry for entry in episodes.entries if set(entry["tags"]) - {"simulated"}]
    troubles.sort(key=lambda entry: (entry["crash"] is None, entry["cause"] is None))
    scripts = [get_plotlyjs(), "\n".join(map(_asset, _SCRIPTS))]
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["ratio"] = ratio_text
    environment.filters["amount"] = tables.amount_text
    environment.filters["seconds"] = seconds_text
    environment.filters["share"] = tables.share_text
    environment.filters["address"] = _address
    environment.filters["pieces"] = _BREAK.split
    environment.tests["known"] = math.isfinite
    return environment.from_string(_asset("page.html.j2")).render(
        tasks=list(frame["task"].unique()),
        agents=list(frame["agent"].unique()),
        backends=backends,
        all_simulated=all(map(tables.is_simulated, backends)),
        boards=leaderboards,
        data_url=data_url,
        baseline=REFERENCE,
        charged=PENALISED,
        penalties=tables.PENALTIES if frame["failed"].any() else None,
        explanations=tables.explanations(frame),
        on_sharing=sharing.EXPLANATION,
        text_columns=tables.TEXT_COLUMNS,
        version_notes=notes,
        episodes=episodes,
        troubles=troubles,
        most_troubles=_MOST_TROUBLES,
        version=metadata.version("dc-gym"),
        style=_asset("page.css"),
        scripts=scripts,
        script_sources=" ".join(map(_script_source, scripts)),
        data={
            "baseline": REFERENCE,
            "backends": backends,
            "networks": episodes.networks,
            "episodes": episodes.entries,
            "agents": list(
                dict.fromkeys(agent for table in leaderboards for agent in table["agents"])
            ),
            "rankings": [
                {"backend": t["backend"], "tasks": list(t["tasks"]), "agents": t["best_first"]}
                for t in leaderboards
            ],
            "first": _opening_view(leaderboards[0], troubles),
        },
    )


def _opening_view(board: dict[str, Any], troubles: list[dict[str, Any]]) -> dict[str, Any]:
    """A lone agent's page opens on its first failure."""
    own = [entry for entry in troubles if entry["agent"] in board["agents"]]
    if len(board["agents"]) == 1 and own:
        return {key: own[0][key] for key in ("backend", "task", "seed")}
    return {"backend": board["backend"], "task": next(iter(board["tasks"]))}


def _address(episode: dict[str, Any], job: str = "") -> str:
    """Of an agent's episode beside the baseline's, as address.js reads it."""
    view = {key: episode[key] for key in ("backend", "task", "seed")}
    agents = list(dict.fromkeys([REFERENCE, episode["agent"]]))
    chosen = {"under": episode["agent"], "job": job} if job else {}
    return "#" + urlencode(view | {"agent": agents} | chosen, doseq=True)


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _script_source(script: str) -> str:
    """For the content security policy, which lets these very scripts run and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"

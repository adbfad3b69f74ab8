"""`dc-gym list`: what can be named on the command line."""

import ast
from pathlib import Path

from rich.table import Table

from dc_gym.cli.console import out
from dc_gym.files.documents import read_yaml
from dc_gym.files.shelves import bundled
from dc_gym.host.congestion import NAMES, ROCE_ONLY


def list_bundled() -> None:
    """Show the bundled scenarios, topologies, agents, recipes, suites, rewards and observations."""
    from dc_gym.task.observations import OBSERVATIONS  # Numba is slow to import
    from dc_gym.task.rewards import REWARDS

    shelves = {
        "Scenarios": "scenario",
        "Topologies": "topology",
        "Agents": "agent",
        "Training recipes": "recipe",
        "Benchmark suites": "suite",
    }
    sections = {
        title: {name: _description(path) for name, path in bundled(what).items()}
        for title, what in shelves.items()
    }
    sections["Congestion controls"] = {
        f"{'roce' if name in (*ROCE_ONLY, 'learned_roce') else 'tcp'}:{name}": text
        for name, text in NAMES.items()
    }
    for title, functions in (("Rewards", REWARDS), ("Observations", OBSERVATIONS)):
        sections[title] = {name: function.__doc__ or "" for name, function in functions.items()}
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(no_wrap=True)
    for title, entries in sections.items():
        table.add_row(title, "", style="bold")
        for name, description in entries.items():
            table.add_row(f"  {name}", description.partition("\n")[0])
    out.print(table, soft_wrap=False)


def _description(path: Path) -> str:
    if path.suffix == ".npz":
        return f"A policy trained by the recipe {path.stem}."
    if path.suffix == ".py":
        return ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))) or ""
    return str(read_yaml(path).get("description", ""))

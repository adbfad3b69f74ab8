"""How often `dc-gym diagnose` names the true cause, on logs from `benchmarks.framework_logs`.

python -m benchmarks.diagnose_accuracy FOLDER

FOLDER has one folder of logs a run, and an index.json that gives each one's `folder` and `cause`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from dc_gym.diagnose.logs import diagnose_logs

Run = dict[str, Any]


def answered(corpus: Path) -> list[Run]:
    """The index's entries, each with the cause that was `named` and the `line` that was quoted."""
    runs: list[Run] = json.loads((corpus / "index.json").read_text())
    for run in runs:
        first = diagnose_logs([corpus / run["folder"]])["first_cause"] or {}
        run.update(named=first.get("cause"), line=first.get("text", ""))
    return runs


def report(runs: list[Run]) -> str:
    failed = [run for run in runs if run["cause"]]
    healthy = [run for run in runs if not run["cause"]]
    misses = [run for run in runs if run["named"] != run["cause"]]
    right = sum(run not in misses for run in failed)
    lines = [
        f"First cause named: {right} of {len(failed)} failed runs",
        f'"No failure" of a failed run: {sum(not run["named"] for run in failed)}',
        f"A failure in a healthy run: {sum(run in misses for run in healthy)} of {len(healthy)}",
        "",
        "| True cause | Runs | Right | Named instead |",
        "|---|--:|--:|---|",
    ]
    for cause in sorted({run["cause"] for run in runs}, key=lambda cause: (not cause, cause)):
        named = Counter(run["named"] for run in runs if run["cause"] == cause)
        wrong = ", ".join(f"{_shown(name)} {n}" for name, n in named.items() if name != cause)
        lines.append(f"| {_shown(cause)} | {named.total()} | {named[cause]} | {wrong} |")
    lines += [
        f"\n{run['folder']}: {run['fault']}, {run['moment']}: "
        f"{_shown(run['cause'])} taken for {_shown(run['named'])}\n  {run['line'][:200]}"
        for run in misses
    ]
    return "\n".join(lines)


def _shown(cause: str | None) -> str:
    return f"`{cause}`" if cause else "no failure"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    print(report(answered(parser.parse_args().folder)))

"""Make the logs: `python -m benchmarks.framework_logs FOLDER`. Run it again to go on.

Two thirds go to FOLDER/open, to write rules from, and a third to FOLDER/aside, to judge them by.
A run's folder has only the frameworks' own output, and its name says nothing of the fault.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path
from typing import Any

import dc_gym
from benchmarks.framework_logs.cases import CASES, TRAINER, Case, scenario
from dc_gym.runs.episode import play

SEED = 0


def split() -> dict[Path, Case]:
    """Each case by its folder, open ones first. Every third of a framework and cause is aside."""
    rng = random.Random(SEED)
    numbered = list(enumerate(rng.sample(CASES, len(CASES))))
    by_stratum = sorted(numbered, key=lambda pair: (pair[1].framework, pair[1].cause or ""))
    aside = {number for number, _ in by_stratum[rng.randrange(3) :: 3]}
    return {
        Path("aside" if number in aside else "open", f"{number:02}-{case.framework}"): case
        for number, case in sorted(numbered, key=lambda pair: pair[0] in aside)
    }


def run(case: Case, seed: int) -> tuple[str, dict[str, bytes]]:
    """How the job ended, and its logs by name."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        dc_gym.DataCenterEnv(scenario(case, Path(scratch))) as env,
    ):
        job = play(env, dc_gym.load_agent("tcp", env), seed).summary["jobs"][0]
        logs = {Path(name).name: text for name, text in env.files().items() if text}
        for path in Path(scratch).glob("app-*/*/std*"):  # where Spark's workers keep them
            logs[f"executor-{path.parent.name}-{path.name}.log"] = path.read_bytes()
    return job["status"], logs


def record(folder: Path, case: Case, status: str, logs: dict[str, bytes]) -> None:
    folder.mkdir(parents=True)
    for name, text in logs.items():
        (folder / name).write_bytes(text)
    index = folder.with_name("index.json")
    entries: list[dict[str, Any]] = json.loads(index.read_text()) if index.exists() else []
    failed = status != "finished"
    entry = {
        "folder": folder.name,
        "framework": case.framework,
        "fault": case.fault,
        "moment": case.moment,
        "failed": failed,
        "hung": status == "timed_out",
        "cause": case.cause if failed else None,
    }
    index.write_text(json.dumps([*entries, entry], indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--frameworks", nargs="+", choices=TRAINER, default=list(TRAINER))
    parser.add_argument("--most", type=int, default=len(CASES), help="runs to make this time")
    options = parser.parse_args()
    left = [
        (seed, options.folder / path, case)
        for seed, (path, case) in enumerate(split().items())
        if case.framework in options.frameworks and not (options.folder / path).exists()
    ]
    for seed, folder, case in left[: options.most]:
        status, logs = run(case, seed)
        print(f"{folder}: {case.fault}, {case.moment}: {status}", flush=True)
        if case.cause is None and status != "finished":
            print("  not kept, since nothing known has caused that; is the machine busy?")
        else:
            record(folder, case, status, logs)


if __name__ == "__main__":
    main()

"""Small scenarios, and ways to run them as a user would."""

import io
import json
import re
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pytest

from dc_gym.cli import main

ROOT = Path(__file__).parents[1]


def star(*jobs, hosts=4, rate="50Mbit", buffer="256kB", **settings):
    topology = {"kind": "star", "hosts": hosts, "rate": rate, "buffer": buffer}
    return {"topology": topology, "jobs": list(jobs), **settings}


def roce(*jobs, hosts=4, rate="100Gbit", **settings):
    topology = {"kind": "star", "hosts": hosts, "rate": rate}
    usual = {"transport": "roce", "topology": topology, "step": "100us", "time_limit": "1s"}
    return usual | {"jobs": list(jobs), **settings}


def transfer(size="200kB", src="h0", dst="h1", **settings):
    return {"kind": "transfer", "src": src, "dst": dst, "size": size, **settings}


def boosting(kind="lightgbm", workers=2, rounds=2, **settings):
    hosts = [f"h{index}" for index in range(workers)]
    small = {"num_leaves": 7} if kind == "lightgbm" else {"max_depth": 3}
    data = {"rows": 1000, "features": 8}
    return {
        "kind": kind,
        "hosts": hosts,
        "rounds": rounds,
        "data": data,
        "params": small,
    } | settings


# It times out whatever is done, but gets further under caps, and so is charged less.
HOPELESS_FLOOD = star(
    {"kind": "incast", "receiver": "h0", "senders": 7, "size": "32kB", "rounds": 1000},
    hosts=8,
    buffer="16kB",
    time_limit="1s",
)


def make(scenario, **options):
    return gymnasium.make("dc_gym/DataCenter-v0", scenario=scenario, **options)


def finish(env, cap=1.0):
    """Step to the episode's end. Returns its last info, with `return` and `truncated` added."""
    action, total = np.full(env.action_space.shape, cap, dtype=np.float32), 0.0
    while True:
        observation, reward, terminated, truncated, info = env.step(action)
        assert observation in env.observation_space
        total += reward
        if terminated or truncated:
            return info | {"return": total, "truncated": truncated}


def play(scenario, cap=1.0, seed=0, **options):
    with make(scenario, **options) as env:
        env.reset(seed=seed)
        return finish(env, cap) | {"files": env.unwrapped.files()}


def cli_here(*arguments, cwd="."):
    """`cli` without the seconds that a new interpreter takes to import and load the simulator."""
    command, out, err = ["dc-gym", *map(str, arguments)], io.StringIO(), io.StringIO()
    with (
        chdir(cwd),
        mock.patch.object(sys, "argv", command),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return subprocess.CompletedProcess(command, ending.value.code, out.getvalue(), err.getvalue())


def cli(*arguments, **options):
    command = [sys.executable, "-m", "dc_gym.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def write_scenario(folder, scenario):
    path = folder / "scenario.yaml"
    path.write_text(json.dumps(scenario))
    return path


def read_summary(folder):
    return json.loads((folder / "summary.json").read_text())

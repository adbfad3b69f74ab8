"""Digests of every simulated step and summary, to show that a change alters no result.

    python benchmarks/behaviour.py > after.txt
    PYTHONPATH=OLD_CHECKOUT python benchmarks/behaviour.py > before.txt
    diff before.txt after.txt

It keeps to the public API and the command line, so it runs against any release.
"""

import contextlib
import hashlib
import io
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow.parquet as pq

import dc_gym
from dc_gym.cli import main

INPUTS = Path(dc_gym.__file__).parents[1] / "inputs"
AGENTS = ("tcp", "random", "static:0.4", "aimd", "fair_share", "least_remaining", "ppo")
SEEDS = range(2)
# The suites, and the scenarios that take minutes each.
LEFT_OUT = "suites", "websearch", "tasks/roce_web", "tasks/roce_hadoop", "tasks/stream_datacenter"


def backend_for(scenario):
    """As packets, an LLM job would take hours."""
    return "flow" if "llm" in scenario else "sim"


def digest(parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:10]


def steps(scenario, agent_name):
    """What the env hands to an agent, and what it is handed back."""
    seen = defaultdict(list)
    with dc_gym.DataCenterEnv(scenario, backend_for(scenario), reward="progress") as env:
        agent = dc_gym.load_agent(agent_name, env)
        for seed in SEEDS:
            agent.reset(seed)
            observation, info = env.reset(seed=seed)
            while "score_seconds" not in info:
                before, action = info["counters"], agent.act(observation, info)
                observation, reward, *_, info = env.step(action)
                fields = dc_gym.host_fields(before, info["counters"])
                seen["actions"].append(np.asarray(action).tobytes())
                seen["observations"].append(observation.tobytes())
                seen["per_host"].append(np.array(list(fields.values())).tobytes())
                seen["rewards"].append(repr(reward).encode())
                seen["jobs"].append(repr(info["jobs"]).encode())
    return seen


def saved(scenario, agent_name):
    """What `dc-gym run` stores."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        options = ["--backend", backend_for(scenario), "--episodes", str(len(SEEDS))]
        command = ["dc-gym", "run", scenario, "--agent", agent_name, "--output", folder, *options]
        with mock.patch("sys.argv", command), contextlib.suppress(SystemExit):
            main()
        episodes = json.loads(Path(folder, "summary.json").read_text())["episodes"]
        tables = map(pq.read_table, sorted(Path(folder).rglob("steps.parquet")))
        return {
            "summary": [json.dumps(episodes).encode()],
            "steps": [repr(table.to_pydict()).encode() for table in tables],
        }


if __name__ == "__main__":
    names = [str(path.relative_to(INPUTS).with_suffix("")) for path in INPUTS.rglob("*.yaml")]
    for name in sys.argv[1:] or sorted(name for name in names if not name.startswith(LEFT_OUT)):
        for agent in AGENTS:
            try:
                recorded = steps(name, agent) | saved(name, agent)
            except dc_gym.InputError:
                print(name, "is refused by the simulator")
                break
            print(name, agent, *(f"{what}={digest(parts)}" for what, parts in recorded.items()))

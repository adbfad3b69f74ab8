"""The suites `roce` and `llm`: their versions, and that each of their agents plays."""

import pytest
import yaml

from dc_gym import load_runs
from dc_gym.files.shelves import locate
from tests.bench.suites import bench, write_suite
from tests.bench.test_cluster import suite_digest

MODEL = {"layers": 2, "hidden": 256, "heads": 4, "vocabulary": 1000}
JOB = {"kind": "llm", "model": MODEL, "data": 4, "sequence": 256, "rounds": 2}
SMALL = {
    "transport": "roce",
    "congestion_control": "none",
    "topology": {"kind": "rails", "servers": 4, "gpus": 2, "servers_per_leaf": 1, "spines": 2},
    "step": "200us",
    "jobs": [JOB, JOB],
}


@pytest.mark.parametrize(("name", "digest"), [("roce", "f552daae15ef"), ("llm", "bbc5b9043712")])
def test_version_1_never_changes(name, digest):
    assert suite_digest(name).startswith(digest)


@pytest.mark.parametrize("name", ["roce", "llm"])
def test_every_agent_finishes_a_small_task(tmp_path, name):
    suite = yaml.safe_load(locate("suite", name).read_text())
    write_suite(tmp_path, SMALL, agents=suite["agents"], backends=suite["backends"], episodes=1)
    result = bench(tmp_path)
    assert result.returncode == 0, result.stderr
    runs = load_runs(tmp_path / "out")
    assert set(runs["agent"]) == set(suite["agents"]) and not runs["failed"].any()


def test_a_figure_does_not_call_roce_tcp(tmp_path):
    write_suite(tmp_path, SMALL, agents=["spray"], backends=["flow"], episodes=1)
    assert "tcp stands for no agent, under the default none" in bench(tmp_path).stdout
    figure = (tmp_path / "out" / "figures" / "leaderboard.svg").read_text()
    assert "Speed-up over default none" in figure and "tcp" not in figure

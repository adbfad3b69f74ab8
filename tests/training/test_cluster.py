"""Training and benchmarking on a Ray cluster of two nodes, both on loopback."""

import os
import secrets
import signal
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

import dc_gym
from dc_gym.training.cluster import private_environment
from tests.bench.suites import write_suite
from tests.helpers import cli
from tests.training.runs import progress, training, write_recipe


@pytest.mark.long
def test_training_survives_the_loss_of_a_node_and_a_benchmark_runs_there(tmp_path):
    secret = {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_AUTH_MODE": "token"}
    environment = os.environ | private_environment(tmp_path) | secret
    write_recipe(tmp_path)
    write_suite(tmp_path, agents=["out"])
    start = [sys.executable, Path(__file__).with_name("two_nodes.py")]
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short,
        Popen(
            start, env=environment | {"RAY_TMPDIR": short}, stdin=PIPE, stdout=PIPE, text=True
        ) as cluster,
    ):
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        with training(tmp_path, "--ray-address", address, env=environment) as process:
            assert process.until_iteration(1)["env_runners"] == 2
            print("kill", file=cluster.stdin, flush=True)
            process.until(lambda: sum(r.get("env_runners") == 1 for r in progress(tmp_path)) > 2)
            process.send_signal(signal.SIGINT)
            assert process.status() == 130, process.output
        steps = [row["steps"] for row in progress(tmp_path)]
        assert steps == sorted(set(steps))

        bench = "bench", "suite.yaml", "--ray-address", address, "--output", "bench"
        result = cli(*bench, cwd=tmp_path, env=environment | {"TMPDIR": short})
    assert result.returncode == 0, result.stderr
    frame = dc_gym.load_runs(tmp_path / "bench")
    assert len(frame) == 4 and not frame["failed"].any()

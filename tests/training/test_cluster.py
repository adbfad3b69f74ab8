"""Training and benchmarking on a Ray cluster of two nodes, both on loopback."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

import dc_gym
from dc_gym.training.cluster import private_environment
from tests.bench.suites import write_suite
from tests.helpers import cli
from tests.training.runs import progress, training, write_recipe


def kill_family(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def node(log_path, environment, *flags):
    start = [Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats"]
    start += ["--num-cpus=1", "--object-store-memory=200000000", "--node-ip-address=127.0.0.1"]
    with log_path.open("w") as log:
        process = subprocess.Popen([*start, *flags], env=environment, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 90
        while "Ray runtime started" not in log_path.read_text():
            assert process.poll() is None and time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.1)
        yield process
    finally:
        if process.poll() is None:
            kill_family(process)


def test_training_survives_the_loss_of_a_node_and_a_benchmark_runs_there(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"127.0.0.1:{port}"
    secret = {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_AUTH_MODE": "token"}
    environment = os.environ | private_environment(tmp_path) | secret | {"PYTHONUNBUFFERED": "1"}
    write_recipe(tmp_path)
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:
        head = "--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={short}"
        with (
            node(tmp_path / "head.log", environment, *head),
            node(tmp_path / "second.log", environment, f"--address={address}") as second,
        ):
            with training(tmp_path, "--ray-address", address, env=environment) as process:
                assert process.until_iteration(1)["env_runners"] == 2
                kill_family(second)
                process.until(
                    lambda: [row["env_runners"] for row in progress(tmp_path)[1:]].count(1) > 2
                )
                process.send_signal(2)
                assert process.status() == 130, process.output
            steps = [row["steps"] for row in progress(tmp_path)]
            assert steps == sorted(set(steps))

            write_suite(tmp_path, agents=[{"agent": "out", "name": "trained"}])
            flags = "--ray-address", address, "--output", "bench"
            result = cli("bench", "suite.yaml", *flags, cwd=tmp_path, env=environment)
    assert result.returncode == 0, result.stderr
    frame = dc_gym.load_runs(tmp_path / "bench")
    assert len(frame) == 4 and not frame["failed"].any()

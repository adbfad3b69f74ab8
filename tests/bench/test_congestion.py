"""The suite `congestion`: its version, and what sits out where it cannot run."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from dc_gym import InputError, load_runs, load_scenario
from dc_gym.bench import code
from dc_gym.bench.plan import Choices, make_plan
from dc_gym.bench.sources import pin
from dc_gym.bench.trial import try_loading
from dc_gym.viz.sharing import sharings
from tests.bench.suites import SCENARIO, bench, bench_command, own_lock, write_suite
from tests.bench.test_cluster import suite_digest
from tests.emulator.test_kernel_features import kernel_has
from tests.helpers import ROOT, star, transfer
from tests.kernel import bpf_problem
from tests.viz.runs import save_run


def unfit(task, *agents):
    choices = Choices({"backends": ["sim"]}, tasks=[task], only_agents=agents)
    trial = try_loading(make_plan("congestion", choices))
    return {run.entrant.name: reason for run, reason in trial.unfit}


def test_version_1_never_changes():
    assert suite_digest("congestion").startswith("7de2b308557e")


def test_an_algorithm_that_can_run_no_task_sits_out_but_a_misspelt_one_is_refused():
    assert unfit("staggered_100g-v1", "tcp:bbr", "tcp:dctcp").keys() == {"tcp:bbr"}
    assert unfit("staggered-v1", "tcp:dctcp")["tcp:dctcp"].startswith("congestion_control: dctcp")
    with pytest.raises(InputError, match="cannot load agent tcp:cubik"):
        unfit("staggered-v1", "tcp:cubik")


@pytest.mark.parametrize(
    "name", ["tcp:mine/policy.npz", "tcp:mine", "tcp:congestion_control=mine", "roce:mine"]
)
def test_a_policy_for_connections_is_pinned(tmp_path, name):
    (policy := tmp_path / "mine/policy.npz").parent.mkdir()
    policy.write_bytes(b"one")
    [_, run] = make_plan(write_suite(tmp_path, agents=[name]), Choices()).runs
    source = run.entrant.source
    assert source.absolute == f"{name.split(':')[0]}:{policy}" and not source.is_bundled
    source.refuse_if_edited()
    policy.write_bytes(b"two")
    with pytest.raises(InputError, match="changed while the benchmark ran"):
        source.refuse_if_edited()


def test_a_policy_is_named_without_its_folders_and_a_missing_one_is_refused(tmp_path):
    (policy := tmp_path / "mine.npz").write_bytes(b"one")
    [_, run] = make_plan(write_suite(tmp_path, agents=[f"tcp:{policy}"]), Choices()).runs
    assert run.entrant.name == "tcp:mine.npz"
    assert pin("tcp:swift:beta=0.5", Path()).is_bundled
    with pytest.raises(InputError, match=f"{tmp_path}/other.npz: no such"):
        pin("tcp:other.npz", tmp_path)


def test_a_tasks_own_policy_is_pinned(tmp_path):
    suite = write_suite(tmp_path, SCENARIO | {"congestion_control": "mine.npz"})
    digests = set()
    for content in (b"one", b"two"):
        (tmp_path / "mine.npz").write_bytes(content)
        digests.add(make_plan(suite, Choices()).runs[0].task.data_digest)
    assert len(digests) == 2


@pytest.mark.parametrize("name", ["windows.bpf.c", "swift.h"])
def test_the_packages_digest_covers_the_kernels_programs(tmp_path, monkeypatch, name):
    shutil.copytree(ROOT / "dc_gym/linux/bpf", folder := tmp_path / "linux/bpf")
    monkeypatch.setattr(code, "_PACKAGE", tmp_path)
    before = code.package_digest.__wrapped__()
    (folder / name).write_text((folder / name).read_text() + "\n")
    assert code.package_digest.__wrapped__() != before


def test_the_flow_beside_the_agents_keeps_cubic(tmp_path):
    """Swift yields to a flow that fills the queue, but shares evenly with itself."""
    task = "tasks/beside_cubic_100g-v1"
    both = load_scenario(task, {"jobs.cubic.congestion_control": None}).to_dict()
    for name, scenario in {"beside": task, "both": both}.items():
        save_run(tmp_path / name, scenario, "tcp:swift", task=name)
    shares = {each.task: each.rows[0]["shares"]["agent"] for each in sharings(load_runs(tmp_path))}
    assert shares["beside"] < 0.25 and shares["both"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.emulator
@pytest.mark.parametrize("uid", [0, 54321], ids=["a container's root", "a user"])
def test_without_rights_our_algorithms_sit_out_the_emulator_in_one_line(tmp_path, uid):
    agents = ["tcp:swift", "tcp:tuned"]
    write_suite(
        tmp_path, star(transfer(), hosts=2), agents=agents, backends=["mininet"], episodes=1
    )
    unshare = ["unshare", "--user", f"--map-user={uid}", f"--map-group={uid}"]
    if subprocess.run([*unshare, "unshare", "--user", "true"], check=False).returncode:
        pytest.skip("user namespaces cannot be nested here")
    command = [*unshare, *bench_command("--output", "out")]
    options = {"cwd": tmp_path, "env": own_lock(tmp_path), "text": True, "timeout": 120}
    result = subprocess.run(command, capture_output=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    assert list(load_runs(tmp_path / "out")["agent"]) == ["tcp"]
    [line] = [line for line in result.stdout.splitlines() if line.startswith("Not run")]
    assert line.startswith("Not run on mininet: tcp:swift, tcp:tuned, for small: ")
    assert "needs root" in line or bpf_problem()


@pytest.mark.emulator
def test_a_task_with_delay_is_emulated_or_else_skipped_in_one_line(tmp_path):
    task = {"scenario": "small.yaml", "sweep": {"topology.delay": ["1ms", "0ms"]}}
    write_suite(tmp_path, star(transfer(), hosts=2), tasks=[task], backends=["mininet"], episodes=1)
    result = bench(tmp_path)
    assert result.returncode == 0, result.stderr
    skipped = json.loads((tmp_path / "out/benchmark.json").read_text())["not_run"]
    assert len(skipped) == (0 if kernel_has("sch_netem") else 1)
    assert len(load_runs(tmp_path / "out")) == 2 - len(skipped)
    assert all("sch_netem" in entry["reason"] for entry in skipped)
    assert result.stdout.count("Not run on mininet") == len(skipped)

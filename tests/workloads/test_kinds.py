"""The contract that every kind of job keeps on both back ends, a user's own included."""

import pickle
import shutil
import subprocess
import sys

import pytest

import dc_gym
from dc_gym.scenario.kinds import built_in_kinds
from tests.helpers import ROOT, boosting, cli, play, read_summary, roce, star, transfer

RELAY = f"{ROOT}/examples/relay.py:Relay"
# Each is bound by the network, so that a busy machine changes its time little.
JOBS = {
    "lightgbm": boosting("lightgbm", 4, rounds=1, data={"rows": 1000, "features": 150}),
    "xgboost": boosting("xgboost", 4, data={"rows": 1000, "features": 12}),
    "transfer": transfer("2MB"),
    "incast": {"kind": "incast", "receiver": "h0", "senders": ["h1", "h2"], "size": "200kB"},
    "matrix": {"kind": "matrix", "pattern": "stride", "size": "2MB"},
    "collective": {"kind": "collective", "hosts": ["h0", "h1", "h2"], "size": "400kB", "rounds": 2},
    "flows": {"kind": "flows", "sizes": "websearch", "load": 0.3, "count": 3, "seed": 1},
    "own": {"kind": RELAY, "hosts": ["h0", "h1", "h2"], "size": "1MB"},
}


def test_the_contract_covers_every_kind_that_has_a_model_and_a_real_run():
    kinds = built_in_kinds().items()
    modelled = {name for name, kind in kinds if kind.simulated_by and kind.emulated_by}
    assert modelled == JOBS.keys() - {"own"}


@pytest.mark.parametrize("kind", JOBS)
def test_every_kind_runs_over_roce_and_as_long_in_the_flow_engine(kind):
    scenario = roce(JOBS[kind], rate="10Gbit", congestion_control="none", step="1ms")
    [packets], [flows] = (play(scenario, 0.5, backend=name)["jobs"] for name in ("sim", "flow"))
    assert packets["status"] == flows["status"] == "finished"
    assert packets.keys() == flows.keys()
    assert flows["seconds"] == pytest.approx(packets["seconds"], rel=0.05)
    assert flows["bytes_sent"] == pytest.approx(packets["bytes_sent"], rel=0.08)  # it counts no ACK


@pytest.mark.emulator
@pytest.mark.parametrize("kind", JOBS)
def test_both_back_ends_take_as_long_and_send_as_much(kind):
    scenario = star(JOBS[kind], rate="20Mbit")
    [real], [simulated] = (play(scenario, 0.5, backend=name)["jobs"] for name in ("mininet", "sim"))
    assert real["status"] == simulated["status"] == "finished"
    assert real.keys() == simulated.keys()
    assert simulated["seconds"] == pytest.approx(real["seconds"], rel=0.15)
    assert simulated["bytes_sent"] == pytest.approx(real["bytes_sent"], rel=0.1)


@pytest.mark.parametrize("backend", ["sim", pytest.param("mininet", marks=pytest.mark.emulator)])
@pytest.mark.unhurried
def test_the_example_runs_and_its_saved_scenario_opens_again(backend, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "my files")
    options = ["--backend", backend, "--agent", "least_remaining", "--output", "run"]
    result = cli("run", "my files/relay.yaml", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    [episode] = read_summary(tmp_path / "run")["episodes"]
    jobs = [(job["name"], job["status"]) for job in episode["jobs"]]
    assert jobs == [("relay-0", "finished"), ("transfer-1", "finished")]
    saved = dc_gym.load_scenario(tmp_path / "run" / "scenario.yaml", {"jobs.relay-0.size": "1kB"})
    assert saved.draw(0).jobs[0].size_bytes == 1000


def test_an_own_kind_is_placed_at_random_and_reaches_another_process():
    template = dc_gym.load_scenario(star(JOBS["own"], hosts=8, placement="random"))
    scenarios = [template.draw(seed) for seed in range(4)]
    assert len({scenario.jobs[0].hosts for scenario in scenarios}) > 1
    show = "import pickle, sys; print(*pickle.load(sys.stdin.buffer).jobs[0].hosts)"
    shown = subprocess.check_output([sys.executable, "-c", show], input=pickle.dumps(scenarios[0]))
    assert tuple(shown.decode().split()) == scenarios[0].jobs[0].hosts


HALF = "class Mine(jobs.Job):\n    def traffic(self, topology): return {('h0', 'h1'): 1}\n"
WHOLE = HALF + "    def expected_bytes(self, topology): return 1\n"


@pytest.mark.parametrize(
    ("source", "backend", "problem"),
    [
        ("Mine = dict", "sim", "Mine is no kind of job; derive it from dc_gym.jobs.Job"),
        ("1 / 0", "sim", "mine.py: line 2: ZeroDivisionError"),
        ("", "sim", "defines no function or class 'Mine'"),
        (HALF, "sim", r"Mine lacks expected_bytes\(\); add it"),
        (WHOLE, "sim", "the simulator does not model"),
        (WHOLE, "mininet", "has no real run"),
    ],
)
def test_a_wrong_kind_is_refused_by_field(source, backend, problem, tmp_path):
    (tmp_path / "mine.py").write_text(f"from dc_gym import jobs\n{source}")
    with pytest.raises(dc_gym.InputError, match=rf"jobs\[0\]\.kind: .*{problem}"):
        dc_gym.DataCenterEnv(star({"kind": f"{tmp_path}/mine.py:Mine"}), backend)


def test_an_own_kinds_hosts_are_checked():
    with pytest.raises(dc_gym.InputError, match=r"jobs\[0\]\.hosts: unknown host 'h9'"):
        dc_gym.load_scenario(star(JOBS["own"] | {"hosts": ["h0", "h9"]}))

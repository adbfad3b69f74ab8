"""Naming a congestion control, and the limits of a policy for connections."""

from dataclasses import replace

import numpy as np
import pytest

import dc_gym
from benchmarks.replay import random_policy
from dc_gym.files.shelves import locate
from dc_gym.host.agent_file import open_agent
from dc_gym.host.congestion import RULES, with_parameters
from dc_gym.host.congestion_parameters import PARAMETERS
from dc_gym.host.delay_rule import rule_layers
from dc_gym.host.policy import Layer, Policy
from dc_gym.host.policy_file import load_policy, save_policy
from dc_gym.host.rounds import FIELDS, RANKS
from tests.helpers import cli_here, read_summary, star, transfer, write_scenario

HUGE = Layer(np.full((21, 1), 300.0), np.zeros(1), "linear")


@pytest.mark.parametrize(
    ("agent", "complaint"),
    [
        ("tcp:swfit", "did you mean 'swift'?"),
        ("tcp:swift:targt=3", "did you mean 'target'?"),
        ("tcp:swift:target=nan", "target must be from 0.5 to 40, not 'nan'"),
        ("tcp:swift:beta=0.5,beta=0.6", "give each once"),
        ("tcp:missing.npz", "missing.npz: no such agent file"),
        (random_policy([65], "relu"), "[65] units are too large for the kernel"),
        (random_policy([4, 4, 4], "tanh"), "at most 2 of up to 64 units"),
        (random_policy([4], "silu"), "the kernel has no silu"),
        (replace(random_policy([], ""), layers=(HUGE,)), "limit of ±256"),
        (replace(random_policy([4], "relu"), tier="host"), "its tier and its first layer"),
        ("tcp:mine.py", "the kernel cannot run a Python agent for connections"),
    ],
    ids=lambda each: each if isinstance(each, str) else "policy",
)
def test_what_cannot_run_gets_one_line_and_changes_nothing(agent, complaint, tmp_path):
    (tmp_path / "mine.py").write_text("make_agent = object")
    if isinstance(agent, Policy):
        save_policy(agent, tmp_path / "p.npz")
        agent = "tcp:p.npz"
    path = write_scenario(tmp_path, star(transfer()))
    result = cli_here("run", path, "--agent", agent, "--output", "run", cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert complaint in result.stderr
    assert not (tmp_path / "run").exists()


def test_a_policy_for_hosts_is_no_congestion_control():
    path = locate("agent", "ppo_host")
    with pytest.raises(dc_gym.InputError, match="is a policy for hosts"):
        open_agent(f"tcp:{path}")


def test_a_run_opens_after_its_policy_has_gone(tmp_path):
    save_policy(random_policy([4], "relu"), tmp_path / "p.npz")
    path = write_scenario(tmp_path, star(transfer("20kB")))
    flags = "--agent", "p.npz", "--backend", "sim", "--output", "run"
    assert cli_here("run", path, *flags, cwd=tmp_path).returncode == 0
    summary = read_summary(tmp_path / "run")
    assert summary["tier"] == "hinted"
    assert summary["scenario"]["congestion_control"] == str(tmp_path / "p.npz")
    (tmp_path / "p.npz").unlink()
    assert cli_here("report", "run", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("name", RULES)
def test_the_kernel_can_hold_the_rule_with_any_parameters(name):
    rng = np.random.default_rng(0)
    for _ in range(100):
        corner = {key: rng.choice(each[1:]) for key, each in PARAMETERS[name].items()}
        assert with_parameters(name, corner).tier == RULES[name]


def test_the_rules_network_is_the_rule_that_the_manual_states():
    rng, names = np.random.default_rng(0), FIELDS["hinted"]
    for _ in range(200):
        p = {key: rng.uniform(*each[1:]) for key, each in PARAMETERS["tuned_hinted"].items()}
        f = dict(zip(names, rng.uniform(0, 0.5, len(names)), strict=True))
        f["opening"] = rng.random() < 0.2
        ranks = "sent", "burst", "age", "job_left", "job_age"
        rank = sum(p[f"{name}_weight"] * (16 * f[name] - 10) for name in ranks)
        target = p["target"] + max(p["bonus"] - rank, 0) + 8 * p["rtt_weight"] * f["base_rtt"]
        target -= 8 * (
            p["window_weight"] * f["window"] + p["connections_weight"] * f["connections"]
        )
        target -= p["recent_loss_weight"] * f["recent_loss"]
        target -= 8 * p["shallow_weight"] * (1 - f["loss_delay"])
        target += p["two_way_weight"] * f["received_share"]
        target += p["rival_weight"] * max(8 * f["mean_delay"] - p["rival_delay"], 0)
        step = p["gain"] * (target - 8 * f["delay"]) - 8 * p["damping"] * f["inflation_change"]
        action = np.clip(step, -8 * p["drain"] * f["inflation"], p["growth"])
        action -= p["loss_cut"] * f["loss"] + p["mark_cut"] * f["marks"]
        action += p["idle_growth"] * max(1 - 8 * f["inflation"] / p["idle_inflation"], 0)
        if f["opening"]:
            action = p["opening"] + 8 * p["opening_rtt_weight"] * f["base_rtt"]
            action -= 8 * p["opening_connections_weight"] * f["connections"]
        policy = Policy("per_connection", "hinted", rule_layers("hinted", p), {}, "hinted")
        [output] = policy.outputs(np.array(list(f.values())))
        assert output == pytest.approx(np.clip(action, -1, 1))


@pytest.mark.parametrize(("name", "tier"), RULES.items())
def test_no_rank_shuts_a_rules_window_beside_a_queue_of_one_packet(name, tier):
    """Real hosts' jitter looks like such a queue, so a long job would never finish."""
    defaults = {key: each.default for key, each in PARAMETERS[name].items()}
    policy = Policy("per_connection", tier, rule_layers(tier, defaults), {}, tier)
    path = dict.fromkeys(("delay", "mean_delay", "inflation", "window"), 1 / 8) | {"loss_delay": 1}
    for octaves in np.random.default_rng(0).uniform(0, 40, (200, len(RANKS))):
        fields = path | dict(zip(RANKS, octaves / 16, strict=True))
        assert policy.outputs(np.array([fields.get(each, 0) for each in FIELDS[tier]])) > 0


@pytest.mark.parametrize("name", ["learned", "learned_hinted", "learned_roce"])
def test_a_learned_policy_keeps_a_segment_beside_that_queue_however_old_its_connection(name):
    policy = load_policy(locate("agent", name))
    path = dict.fromkeys(("delay", "mean_delay", "inflation", "base_rtt"), 1 / 8)
    path |= {"window": 0, "rate": -2 / 8, "loss_delay": 1, "unsent": 1}
    for sent, age, job_left in np.random.default_rng(0).uniform(0, 40, (200, 3)) / 16:
        ranks = dict.fromkeys(("age", "job_age"), max(age, sent)) | {"job_left": job_left}
        fields = path | ranks | dict.fromkeys(("sent", "burst"), sent)
        assert policy.outputs(np.array([fields.get(each, 0) for each in FIELDS[policy.tier]])) > 0

"""Evolution strategies for connections, and policies for them from other libraries."""

import runpy
import sys

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

import dc_gym
from dc_gym.env.random_bottlenecks import random_bottleneck
from dc_gym.host.congestion import RULES, open_control
from dc_gym.host.congestion_parameters import PARAMETERS
from dc_gym.host.policy import Policy
from dc_gym.host.policy_file import load_policy
from dc_gym.host.rounds import FIELDS, RANKS
from dc_gym.training.evolution import Evolution
from dc_gym.training.recipe import load_recipe
from dc_gym.training.search_spaces import NetworkSpace, ParameterSpace
from dc_gym.training.trials import Trial
from tests.helpers import ROOT, play, star, transfer, write_scenario
from tests.training.runs import TWO_INTO_ONE, progress, train_here, write_recipe

SMALL = {"scenarios_per_iteration": 2, "pairs_per_scenario": 2}  # 10 episodes an iteration


def write_es_recipe(folder, config=(), **keys):
    keys = {"algorithm": "ES", "view": "per_connection", "tier": "host"} | keys
    write_recipe(folder, SMALL | dict(config), **keys)


@pytest.mark.parametrize("rule", RULES)
def test_the_search_begins_at_the_rule(rule):
    space, trial = NetworkSpace(rule, 4, 0), Trial(dc_gym.load_scenario(TWO_INTO_ONE).draw(0), 0)
    at_origin = trial.log_seconds(space.control(np.zeros(space.size)))
    assert at_origin.tolist() == trial.log_seconds(open_control(rule)).tolist()
    assert at_origin.tolist() != trial.log_seconds(space.control(np.ones(space.size))).tolist()


@pytest.mark.parametrize("rule", RULES)
def test_no_correction_shrinks_a_window_on_an_empty_path(rule):
    space, rng, tier = NetworkSpace(rule, 4, 0), np.random.default_rng(0), RULES[rule]
    point = rng.normal(0, 5, space.size)
    point[: ParameterSpace(rule).size] = 0
    rounds = rng.random((500, len(FIELDS[tier])))
    rounds[:, np.isin(FIELDS[tier], ["inflation", "loss", "marks", "opening"])] = 0
    assert Policy("per_connection", tier, space.layers(point), {}, tier).outputs(rounds).min() > 0


@pytest.mark.parametrize("rule", RULES)
def test_no_correction_tells_connections_apart_that_have_outlived_training(rule):
    space, rng, tier = NetworkSpace(rule, 4, 0), np.random.default_rng(0), RULES[rule]
    point = rng.normal(0, 1, space.size)
    for index, (name, parameter) in enumerate(PARAMETERS[rule].items()):
        if name.removesuffix("_weight") in RANKS:  # the rule itself shall ignore them
            point[index] = -20 * parameter.default / (parameter.most - parameter.least)
    policy = Policy("per_connection", tier, space.layers(point), {}, tier)
    rounds, is_rank = rng.uniform(0, 0.5, (500, len(FIELDS[tier]))), np.isin(FIELDS[tier], RANKS)
    rounds[:, FIELDS[tier].index("opening")] = rng.random(500) < 0.2
    young, old, ancient = (policy.outputs(rounds + more * is_rank) for more in (0, 1, 2))
    assert ancient == pytest.approx(old, abs=1e-4) and young != pytest.approx(old, abs=0.01)


def test_the_search_finds_a_window_that_fills_a_long_path(tmp_path):
    scenario = star(transfer("100kB"))
    scenario["topology"]["delay"] = "5ms"
    keys = {"scenarios": [str(write_scenario(tmp_path, scenario))], "config": SMALL | {"lr": 5}}
    space, trial = ParameterSpace("swift"), Trial(dc_gym.load_scenario(scenario).draw(0), 0)
    search = Evolution(load_recipe("learned", keys), space)
    before = trial.log_seconds(space.control(search.average))
    for number in range(1, 21):
        search.iterate(number)
    assert trial.log_seconds(space.control(search.average)) < before - 0.1


@pytest.mark.long
def test_a_training_resumed_without_ray_ends_as_one_on_ray_and_runs(tmp_path):
    for name, runners, stops in (("whole", None, [30]), ("parts", 0, [10, 30])):
        (folder := tmp_path / name).mkdir()
        write_es_recipe(folder, {"num_env_runners": runners})
        for episodes in stops:
            result = train_here(folder, "--episodes", episodes)
            assert result.returncode == 0, result.stderr
        assert progress(folder)[-1]["evaluation"]["speed_up"] > 0.8
    whole, parts, untrained = (
        load_policy(tmp_path / path).layers[0].weights
        for path in ("whole/out/policy.npz", "parts/out/policy.npz", "parts/out/untrained.npz")
    )
    assert np.array_equal(whole, parts) and not np.array_equal(whole, untrained)
    summary = play(TWO_INTO_ONE | {"congestion_control": str(folder / "out")}, backend="sim")
    assert [job["status"] for job in summary["jobs"]] == ["finished"] * 2


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"view": "per_host"}, "use per_connection"),
        ({"tier": "cluster"}, "use host or hinted"),
        ({"reward": "goodput"}, "reward: ES does not use it"),
        ({"config": {"nois": 1}}, "nois"),
    ],
)
def test_a_bad_recipe_gets_one_line_and_no_folder(keys, complaint, tmp_path):
    write_es_recipe(tmp_path, **keys)
    result = train_here(tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert complaint in result.stderr
    assert not (tmp_path / "out").exists()


def test_random_bottlenecks_are_valid_and_span_the_rates():
    drawn = [dc_gym.load_scenario(random_bottleneck(seed)).draw(seed) for seed in range(40)]
    assert {scenario.hardware for scenario in drawn} == {"emulator", "datacenter"}


@pytest.mark.parametrize(("library", "amount"), [("sb3", "2048"), ("rllib", "1")])
def test_the_examples_export_a_policy_that_runs(library, amount, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example", amount])
    runpy.run_path(str(ROOT / "examples" / f"connection_{library}.py"))
    assert len(dc_gym.record_trajectories(TWO_INTO_ONE, f"tcp:{library}.npz").actions) > 10


def test_an_exported_policy_acts_in_the_loop_as_its_model_does(tmp_path):
    model = PPO("MlpPolicy", dc_gym.sb3_connections_env(scenario=TWO_INTO_ONE), seed=0)
    torch.nn.init.normal_(model.policy.action_net.weight, std=0.2)
    dc_gym.export_policy(model, path := tmp_path / "p.npz")
    record = dc_gym.record_trajectories(TWO_INTO_ONE, f"tcp:{path}")
    actions = model.predict(record.observations, deterministic=True)[0][:, 0]
    assert record.actions == pytest.approx(actions, abs=0.005)
    assert actions.std() > 0.02


def test_a_model_too_large_for_the_kernel_is_not_exported(tmp_path):
    envs = dc_gym.sb3_connections_env(scenario=TWO_INTO_ONE)
    model = PPO("MlpPolicy", envs, policy_kwargs={"net_arch": [256, 256]})
    with pytest.raises(dc_gym.InputError, match="too large for the kernel"):
        dc_gym.export_policy(model, tmp_path / "p.npz")
    assert not list(tmp_path.iterdir())


def test_goodput_that_a_matrix_leaves_unused_is_charged(tmp_path):
    """PFC alone fills the link, and HPCC keeps 5% free and adds 4% of headers."""
    flows = {"kind": "matrix", "pattern": "hotspot", "connections": 2, "total_size": "10MB"}
    scenario = {"transport": "roce", "congestion_control": "none", "jobs": [flows]}
    scenario["topology"] = {"kind": "star", "hosts": 3, "rate": "100Gbit"}
    scenarios = [str(write_scenario(tmp_path, scenario))]

    def loss(weight):
        config = SMALL | {"sharing_weight": weight, "noise": 0.01}
        recipe = load_recipe("learned", {"scenarios": scenarios, "config": config})
        return Evolution(recipe, ParameterSpace("hpcc")).iterate(1)["learner"]["loss"]

    assert loss(1) - loss(0) == pytest.approx(0.09, abs=0.03)

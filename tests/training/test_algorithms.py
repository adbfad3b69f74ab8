"""Each algorithm and view under real RLlib, and the policy that is exported from it."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from ray import nodes
from ray.rllib.core.columns import Columns

import dc_gym
from dc_gym.files.shelves import locate
from dc_gym.host.actions import class_of
from dc_gym.host.policy import ACTIVATIONS, Layer, Policy, local_outputs
from dc_gym.host.policy_file import load_policy, save_policy
from dc_gym.training.configure import configure, module_id, place_runners
from dc_gym.training.episodes import Episodes, checked_space
from dc_gym.training.evaluation import Evaluator
from dc_gym.training.exploration import CORRELATION, GroupGaussian
from dc_gym.training.export import export
from dc_gym.training.folder import open_training
from dc_gym.training.labelling import label_episodes
from dc_gym.training.recipe import load_recipe
from dc_gym.training.rllib_learner import RLlibLearner
from tests.helpers import HOPELESS_FLOOD, write_scenario
from tests.training.runs import TWO_INTO_ONE

SMALL = {
    "config.num_env_runners": 0,
    "config.num_envs_per_env_runner": 1,
    "config.train_batch_size_per_learner": 64,
    "config.minibatch_size": 32,
    "config.min_time_s_per_iteration": 0,
}
SAC = {"config.num_steps_sampled_before_learning_starts": 32, "config.minibatch_size": None}
SAC["config.min_sample_timesteps_per_iteration"] = 24  # each step after the 32nd has an update


@pytest.fixture(scope="module")
def ray():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with dc_gym.local_ray():
        yield
    torch.set_num_threads(threads)


@contextmanager
def built(name, folder, overrides):
    scenarios = {"scenarios": [str(write_scenario(folder, TWO_INTO_ONE))], "evaluation": {}}
    recipe = load_recipe(name, SMALL | scenarios | overrides)
    algorithm = configure(recipe, *checked_space(recipe)).build_algo()
    try:
        yield algorithm, recipe
    finally:
        algorithm.stop()


def rllib_outputs(module, observations):
    inputs = module.forward_inference({Columns.OBS: torch.from_numpy(observations)})
    spread = module.get_inference_action_dist_cls().from_logits(inputs[Columns.ACTION_DIST_INPUTS])
    return spread.to_deterministic().sample().detach().numpy().ravel()


def test_ray_stays_on_loopback(ray):
    assert [node["NodeManagerAddress"] for node in nodes()] == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("ppo_scratch", {}),
        ("ppo_central", {}),
        ("sac", SAC),
        ("sac", SAC | {"view": "central"}),
        ("ppo_scratch", {"tier": "hinted", "action": "cap_priority"}),
        ("ppo_central", {"action": "cap_priority"}),
        ("sac", SAC | {"tier": "host", "action": "cap_priority"}),
    ],
)
def test_the_exported_policy_gives_rllibs_actions(ray, name, overrides, tmp_path):
    with built(name, tmp_path, overrides | {"action_repeat": 1}) as (algorithm, recipe):
        module = algorithm.get_module(module_id(algorithm.config))
        untrained = export(module, recipe)
        for _ in range(2):
            algorithm.train()
        save_policy(export(module, recipe), path := tmp_path / "policy.npz")
    assert not np.allclose(load_policy(path).layers[1].weights, untrained.layers[1].weights)
    assert (load_policy(path).tier, load_policy(path).action) == (recipe.tier, recipe.action)

    episodes = Episodes(recipe)
    observation, ended = episodes.reset(seed=0), False
    agent = dc_gym.load_agent(path, episodes.env)
    agent.reset(0)
    while not ended:
        if name == "ppo_scratch":
            observation = np.column_stack((episodes.groups, observation)).astype(np.float32)
        batch = observation if name == "sac" and recipe.view == "per_host" else observation[None]
        caps, *urgencies = agent.act(None, episodes.info).reshape(3, -1).T
        observation, _, ended, *_ = episodes.step(rllib_outputs(module, batch))
        in_force = episodes.env.counters
        assert in_force.host_cap_bps / 50e6 == pytest.approx(np.maximum(caps, 0.01), rel=1e-3)
        urgency = np.asarray(urgencies[0] if urgencies else [1] * 3, dtype=float)
        assert in_force.host_class.tolist() == class_of(urgency).tolist()


def test_imitation_reaches_the_learner(ray, tmp_path):
    teacher = {"imitation": {"agent": "static:0.2", "episodes": 16}}
    with built("ppo", tmp_path, teacher) as (algorithm, recipe):
        RLlibLearner(algorithm, recipe).prepare()
        algorithm.train()  # which hands the learner's weights back
        save_policy(export(algorithm.get_module("default_policy"), recipe), tmp_path / "p.npz")
    env = dc_gym.DataCenterEnv(TWO_INTO_ONE, "sim")
    caps = dc_gym.load_agent(tmp_path / "p.npz", env).act(*env.reset(seed=0))
    assert caps[:2] == pytest.approx([0.2, 0.2], rel=0.3)  # untrained, it gives 0.5


def test_a_tiers_policy_imitates_caps_and_urgencies_of_a_higher_tier(ray, tmp_path):
    (teacher := tmp_path / "teacher.py").write_text(
        "TIER, ACTION = 'hinted', 'cap_priority'\n"
        "class make_agent:\n"
        "    def act(self, host): return 0.25, 0.1\n"
    )
    keys = {"tier": "host", "action": "cap_priority"}
    keys["imitation"] = {"agent": str(teacher), "episodes": 8}
    with built("ppo_scratch", tmp_path, keys) as (algorithm, recipe):
        (learner := RLlibLearner(algorithm, recipe)).prepare()
        policy = learner.policy()
    [(table, _)] = label_episodes(recipe, policy, 0, [0])
    # Its outputs, since the guards may leave a host alone. Untrained, both are 0.
    outputs = policy.outputs(table[:, :-2]).mean(axis=0)
    assert outputs == pytest.approx([float(local_outputs(0.25)), 2 * 0.1 - 1], abs=0.15)


@pytest.mark.parametrize("key", [{"view": "central"}, {"observation": "hosts"}])
def test_a_recipe_cannot_show_a_tier_more_than_it_knows(key):
    with pytest.raises(dc_gym.InputError, match=f"{next(iter(key))}: .*tier host"):
        load_recipe("ppo_scratch", {"tier": "host"} | key)


def test_whitening_evens_out_the_fields_that_vary(ray, tmp_path):
    torch.manual_seed(0)
    rows = torch.randn(5000, 1) + 0.3 * torch.randn(5000, 42)
    rows[:, 0] = 1
    with built("ppo_scratch", tmp_path, {}) as (algorithm, _):
        algorithm.get_module().whiten(rows, least_deviation=0.05)
        covariance = algorithm.get_module().inputs(rows).T.cov()
    assert covariance[0].abs().max() < 1e-3
    assert torch.allclose(covariance[1:, 1:] / covariance[1, 1], torch.eye(41), atol=0.02)


def test_start_from_copies_a_policy_that_has_the_same_network(ray, tmp_path):
    overrides = {"start_from": "ppo", "config.model_config.fcnet_hiddens": [128, 64]}
    with built("ppo_scratch", tmp_path, overrides) as (algorithm, recipe):
        copy = RLlibLearner(algorithm, recipe).policy()
        with pytest.raises(dc_gym.InputError, match="start_from: ppo has another network"):
            RLlibLearner(algorithm, recipe.model_copy(update={"observation": "hosts"}))
    rows = np.random.default_rng(0).random((8, 42))
    assert copy.outputs(rows) == pytest.approx(load_policy(locate("agent", "ppo")).outputs(rows))


def test_a_held_action_gives_the_same_episode_in_fewer_decisions():
    ends = []
    for repeat in (1, 4):
        overrides = {
            "action_repeat": repeat,
            "scenarios": "tasks/three_jobs-v1",
            "reward_limit": None,
        }
        episodes, rewards = Episodes(load_recipe("ppo_scratch", overrides)), []
        episodes.reset(seed=0)
        while "score_seconds" not in episodes.info:
            rewards.append(episodes.step(np.zeros(12))[1])
        ends.append((episodes.info["score_seconds"], sum(rewards), len(rewards)))
    single, held = ends
    assert held[:2] == pytest.approx(single[:2]) and held[2] < single[2] / 3


def test_rewards_are_scaled_and_then_limited():
    def first_reward(scale, limit):
        overrides = {"reward": "goodput", "reward_scale": scale, "reward_limit": limit}
        episodes = Episodes(load_recipe("ppo_central", overrides))
        episodes.reset(seed=0)
        return episodes.step(np.ones(episodes.env.action_space.shape))[1]

    plain = first_reward(1, None)
    assert first_reward(10, None) == pytest.approx(10 * plain)
    assert first_reward(10, 2 * abs(plain)) == pytest.approx(2 * plain)


def test_scenarios_are_drawn_by_weight_and_never_with_an_evaluations_seed():
    weights = {"tasks/transfers-v1": 1e-9, "tasks/incast-v1": 1}
    episodes = Episodes(load_recipe("ppo_scratch", {"scenarios": weights}))
    for seed in range(10):
        episodes.reset(seed)
        assert episodes.env.scenario.jobs[0].kind == "incast"
        assert episodes.info["seed"] >= 1_000_000


def test_a_policy_that_throttles_every_host_is_evaluated_as_slower(tmp_path):
    scenarios = {"scenarios": [str(write_scenario(tmp_path, TWO_INTO_ONE))]}
    recipe = load_recipe("ppo_scratch", scenarios | {"evaluation.episodes": 1})
    slow = Layer(np.zeros((42, 1)), np.array([-0.8]), "linear")  # a ninth of the even share
    assert Evaluator(recipe)(Policy("per_host", "per_host", (slow,), {}))["speed_up"] < 0.5


def test_a_penalty_for_a_failed_job_is_no_speed_up_in_an_evaluation(tmp_path):
    scenarios = {"scenarios": [str(write_scenario(tmp_path, HOPELESS_FLOOD))]}
    recipe = load_recipe("ppo_scratch", scenarios | {"evaluation.episodes": 1})
    even = Layer(np.zeros((42, 1)), np.array([0.0]), "linear")
    result = Evaluator(recipe)(Policy("per_host", "per_host", (even,), {}))
    assert (result["speed_up"], result["charged_pairs"]) == (1, 1)


def test_a_folder_is_not_resumed_with_another_recipe(tmp_path):
    with open_training(tmp_path / "out", load_recipe("ppo_scratch", {})) as folder:
        folder.add({"iteration": 0})
    other = open_training(tmp_path / "out", load_recipe("ppo_scratch", {"seed": 1}))
    with pytest.raises(dc_gym.InputError, match="seed: differs from this recipe's"), other:
        pass


@pytest.mark.parametrize(
    ("name", "module"),
    [("relu", "ReLU"), ("tanh", "Tanh"), ("silu", "SiLU"), ("elu", "ELU")],
)
def test_a_policys_activations_are_torchs(name, module):
    values = torch.linspace(-4, 4, 17, dtype=torch.float64)
    assert ACTIVATIONS[name](values.numpy()) == pytest.approx(
        getattr(torch.nn, module)()(values).numpy()
    )


def test_shared_noise_has_the_density_that_it_claims():
    torch.manual_seed(0)
    means, log_spreads, groups = torch.rand(5), -torch.rand(5), torch.tensor([1.0, 1, 3, 1, 0])
    ours = GroupGaussian.from_logits(torch.cat((means, log_spreads, groups)).expand(20_000, -1))
    alike, spreads = (groups[:4, None] == groups[:4]).float(), log_spreads[:4].exp()
    covariance = (CORRELATION * alike + (1 - CORRELATION) * torch.eye(4)) * spreads.outer(spreads)
    samples = ours.sample()
    assert torch.allclose(samples[:, :4].T.cov(), covariance, atol=0.03)
    exact = torch.distributions.MultivariateNormal(means[:4], covariance).log_prob(samples[:, :4])
    assert (ours.logp(samples) - exact).std() < 1e-4


@pytest.mark.parametrize(("name", "runners"), [("ppo_scratch", 11), ("ppo_emulator", 5)])
def test_emulators_get_two_cores_each(name, runners):
    recipe = load_recipe(name, {})
    place_runners(config := configure(recipe, *checked_space(recipe)), recipe, node_cores=[8, 3])
    assert config.num_env_runners == runners


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"algorithm": "PP0"}, "algorithm: none is called 'PP0'"),
        ({"algorithm": "pathlib:Path"}, "not an RLlib config class"),
        ({"config.gama": 0.9}, "config.gama: .* 'gamma'"),
        ({"config.model_config.fcnet_hiddens": "wide"}, "model_config: fcnet_hiddens"),
        ({"view": "central"}, "a central policy cannot train on `random`"),
        ({"observation": "default"}, "a per-host view needs"),
        ({"imitation.agent": "nobody"}, "no agent or file is called 'nobody'"),
        ({"algorithm": "SAC", "config": {}}, "imitation: needs PPO"),
        ({"stop": {"speed_up": 2}}, "stop: would never be reached"),
        ({"scenarios": ["absent.yaml"]}, "no such scenario file"),
        ({"format": 2}, "format: 2 is newer"),
    ],
)
def test_bad_recipes_are_refused(overrides, words):
    with pytest.raises(dc_gym.InputError, match=words):
        recipe = load_recipe("ppo", overrides)
        configure(recipe, *checked_space(recipe))

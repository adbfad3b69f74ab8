"""`scenario="random"`, a list of scenarios or their weights, in every face of the env."""

import copy
import json
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

import dc_gym
from dc_gym.env.random_clusters import random_cluster
from dc_gym.env.random_scenarios import random_scenario
from dc_gym.host.policy import Layer, Policy
from dc_gym.host.policy_file import save_policy
from tests.helpers import finish, make, play, star, transfer

SMALL, LARGE = star(transfer("300kB"), hosts=2), star(transfer("600kB", "h4", "h1"), hosts=5)


def hosts_of(env):
    return len(env.unwrapped.scenario.topology.hosts)


def rows_of_bytes(before, after):
    return np.column_stack((after.host_sent_bytes, after.host_cap_bps)) / 1e9


@pytest.mark.parametrize("observation", ["default", "per_host", "ports", "hosts", rows_of_bytes])
@pytest.mark.parametrize("scenario", ["random", ["default", "incast"]])
def test_a_mixture_passes_gymnasiums_checks(scenario, observation):
    with make(scenario, backend="sim", observation=observation) as env:
        check_env(env.unwrapped, skip_render_check=True)
        for seed in range(5):
            assert env.reset(seed=seed)[0] in env.observation_space


MAKERS = {"random": random_scenario, "random_cluster": random_cluster}


@pytest.mark.parametrize("name", MAKERS)
def test_no_made_up_network_is_larger_than_the_spaces(name):
    env = make(name, backend="sim", observation="ports")
    for seed in range(100):
        network = {"topology": MAKERS[name](seed)["topology"], "jobs": [transfer()]}
        topology = dc_gym.load_scenario(network).draw(0).topology
        assert len(topology.hosts) <= env.action_space.shape[0]
        assert 4 * len(topology.ports) <= env.observation_space.shape[0]


@pytest.mark.parametrize("name", MAKERS)
def test_every_face_takes_the_name_of_a_maker(name):
    wanted = dc_gym.load_scenario(MAKERS[name](3)).draw(3).to_dict()
    for scenario in (name, [name], {name: 2}):
        env = make(scenario, backend="sim")
        assert env.reset(seed=3)[1]["counters"].scenario.to_dict() == wanted
    infos = dc_gym.parallel_env(name, "sim").reset(seed=3)[1]
    assert infos["h0"]["counters"].scenario.to_dict() == wanted
    envs = gymnasium.make_vec("dc_gym/DataCenter-v0", 1, scenario=name, backend="sim")
    assert np.array_equal(envs.reset(seed=3)[0][0], env.reset(seed=3)[0])


def test_made_up_clusters_leave_their_streams_time_to_end():
    for seed in range(40):
        scenario = dc_gym.load_scenario(random_cluster(seed)).draw(seed)
        assert max(job.start_seconds for job in scenario.jobs) < scenario.time_limit_seconds / 5


def test_the_emulator_refuses_random_clusters_before_it_draws_a_fast_one():
    with pytest.raises(dc_gym.InputError, match="can only be simulated"):
        make("random_cluster")


def test_an_episode_is_the_plain_envs_with_zeros_for_what_is_absent():
    env, plain = make([SMALL, LARGE], backend="sim"), make(SMALL, backend="sim")
    seed = next(s for s in range(20) if env.reset(seed=s) and hosts_of(env) == 2)
    plain.reset(seed=seed)
    for _ in range(3):
        padded, reward, *_ = env.step([0.5, 1, np.nan, 0, 0])
        own, own_reward, *_ = plain.step([0.5, 1])
    values = dict(zip(env.unwrapped.observation_names, padded, strict=True))
    present = [name.split(".")[0] in ("port0", "port1", "host0", "host1") for name in values]
    assert padded[present].tolist() == own.tolist() and reward == own_reward
    assert values["host0.cap"] == 0.5 and not padded[np.logical_not(present)].any()


def test_an_episodes_seed_repeats_it_and_its_random_scenario():
    env = make("random", backend="sim")
    env.reset(seed=3)
    seed = env.reset()[1]["seed"]
    score = finish(env)["score_seconds"]
    assert play("random", seed=seed, backend="sim")["score_seconds"] == score
    assert play(random_scenario(seed), seed=seed, backend="sim")["score_seconds"] == score


def test_scenarios_are_drawn_by_weight():
    env = make({"default": 1, "incast": 4}, backend="sim")
    kinds = [env.reset(seed=seed)[1]["jobs"][0]["kind"] for seed in range(100)]
    assert 70 <= kinds.count("incast") <= 90


@pytest.mark.parametrize("name", ["tcp", "tcp:reno", "random", "fair_share", "aimd", "ppo"])
def test_an_agent_plays_on_every_network_of_a_mixture(name):
    env, seen = make([SMALL, LARGE], backend="sim"), set()
    agent = dc_gym.load_agent(name, env)
    for seed in range(6):
        agent.reset(seed)
        observation, info = env.reset(seed=seed)
        while "score_seconds" not in info:
            observation, *_, info = env.step(agent.act(observation, info))
        assert info["jobs"][0]["status"] == "finished"
        assert (env.unwrapped.scenario.congestion_control == "reno") == (name == "tcp:reno")
        seen.add(hosts_of(env))
    assert seen == {2, 5}


def test_a_central_policy_is_refused_unless_it_fits_every_network(tmp_path):
    layer = Layer(np.zeros((18, 2)), np.zeros(2), "linear")
    save_policy(Policy("central", "hosts", (layer,), {}), path := tmp_path / "p.npz")
    dc_gym.load_agent(path, make([SMALL, SMALL], backend="sim"))
    with pytest.raises(dc_gym.InputError, match="trained to cap 2 hosts"):
        dc_gym.load_agent(path, make([SMALL, LARGE], backend="sim"))


def test_an_override_changes_every_scenario_or_none():
    env = make([LARGE, SMALL, "random"], backend="sim").unwrapped
    with pytest.raises(dc_gym.InputError, match="h3"):
        env.override({"jobs.0.src": "h3", "time_limit": "9s"})
    env.override({"step": "10ms"})
    for seed in range(12):
        env.reset(seed=seed)
        assert env.scenario.step_seconds == 0.01 and env.scenario.time_limit_seconds != 9


def test_a_curriculum_of_overrides_does_not_pile_up():
    env, sizes = make("random", backend="sim").unwrapped, set()
    for milliseconds in range(11, 20):
        env.override({"step": f"{milliseconds}ms"})
        env.override({"rto_min": f"{milliseconds + 10}ms"})
        sizes.add(len(pickle.dumps(env._mixture._overrides)))
    env.reset(seed=0)
    assert (env.scenario.step_seconds, env.scenario.rto_min_seconds) == (0.019, 0.029)
    assert len(sizes) == 1


def test_made_up_scenarios_take_overrides_in_their_order():
    env = make("random", backend="sim").unwrapped
    env.override({"jobs": [transfer(name=name) for name in "wxyz"]})
    env.override({"jobs.3.size": "5kB"})
    env.override({"jobs": [transfer(name=name) for name in "abc"]})
    env.override({"jobs.0": None})
    env.override({"jobs.0": None})
    env.reset(seed=0)
    assert [job.name for job in env.scenario.jobs] == ["c"]


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("scenario", ["random", [SMALL, LARGE]])
def test_a_copy_goes_on_alone(scenario, copier):
    env = make(scenario, backend="sim")
    env.reset(seed=5)
    env.step(np.ones(env.action_space.shape))
    twin, slow = copier(env), copier(env)
    slow_score, score = finish(slow, 0.3)["score_seconds"], finish(env)["score_seconds"]
    assert finish(twin)["score_seconds"] == score != slow_score
    assert np.array_equal(twin.reset()[0], env.reset()[0])


@pytest.mark.filterwarnings("ignore:No agents present")  # a small network uses only some of them
def test_pettingzoos_agents_are_each_episodes_hosts():
    parallel_api_test(dc_gym.parallel_env([SMALL, LARGE], "sim"), num_cycles=50)
    env = dc_gym.parallel_env("random", "sim")
    for seed in range(10):
        rows, _ = env.reset(seed=seed)
        hosts = dc_gym.load_scenario(random_scenario(seed)).draw(seed).topology.hosts
        assert list(rows) == env.agents == list(hosts) and set(hosts) <= set(env.possible_agents)


def test_a_file_named_random_is_still_that_file(tmp_path, monkeypatch):
    (tmp_path / "random").write_text(json.dumps(SMALL))
    monkeypatch.chdir(tmp_path)
    assert make("random", backend="sim").unwrapped.template.name == "random"
    assert make(["random"], backend="sim").action_space.shape == (2,)


def test_a_mixture_is_drawn():
    env = make([SMALL, LARGE], backend="sim", render_mode="rgb_array_list")
    env.reset(seed=0)
    env.step(np.ones(5))
    assert [frame.shape[2] for frame in env.render()] == [3, 3]


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ([], "give 1 to 1,000 scenarios"),
        (["default", "absent"], "no scenario or file is called 'absent'"),
        (["default", None], "give a name, a path or a dict"),
        ([["default"]], "give a name, a path or a dict"),
        ({"default": 0}, "default has the weight 0"),
    ],
)
def test_a_bad_mixture_is_refused_at_once(scenario, words):
    with pytest.raises(dc_gym.InputError, match=words):
        make(scenario, backend="sim")


@pytest.mark.emulator
@pytest.mark.unhurried
def test_the_emulator_changes_its_network_between_episodes():
    with make([SMALL, LARGE]) as env:
        seen = set()
        for seed in range(3):
            env.reset(seed=seed)
            assert finish(env)["jobs"][0]["status"] == "finished"
            seen.add(hosts_of(env))
    assert seen == {2, 5}

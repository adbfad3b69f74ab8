"""LLM jobs: their traffic, their pipeline, their place on the fabric, and AICB's files."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dc_gym
from dc_gym.runs.episode import last_info, steps_of
from dc_gym.workloads.llm.rings import shares_sent
from dc_gym.workloads.llm.transformers import MODELS
from tests.helpers import play, roce

SMALL = {"layers": 8, "hidden": 256, "heads": 8, "vocabulary": 1000}
EXPERTS = SMALL | {"experts": 4, "experts_per_token": 2}
RAILS = {"kind": "rails", "servers": 8, "gpus": 4, "servers_per_leaf": 2, "spines": 1}
AICB = """HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 1 pp: 2 vpp: 1 ga: 2 all_gpus: 8 checkpoints: 0 pp_comm 30000
3
grads\t-1\t1\tNONE\t0\t1\tNONE\t0\t1\tREDUCESCATTER\t800000\t100
mlp\t-1\t50000\tALLREDUCE\t10000\t60000\tALLGATHER\t4000\t40000\tNONE\t0\t100
mlp\t-1\t50000\tALLREDUCE\t10000\t60000\tALLGATHER\t4000\t40000\tNONE\t0\t100
"""  # noqa: E501


def llm(**settings):
    return {"kind": "llm", "model": SMALL, "sequence": 512, "rounds": 2} | settings


def on_rails(*jobs, fabric=None, **settings):
    usual = {"topology": RAILS | (fabric or {}), "congestion_control": "none", "time_limit": "20s"}
    return roce(*jobs, **usual | {"step": "1ms"} | settings)


def drawn(*jobs, seed=0, **settings):
    return dc_gym.load_scenario(on_rails(*jobs, **settings)).draw(seed)


@st.composite
def layouts(draw):
    tensor, data = draw(st.sampled_from([1, 2, 8])), draw(st.sampled_from([1, 2, 3, 4]))
    pipeline = draw(st.sampled_from([n for n in (1, 2, 4) if 1 < n * tensor * data <= 32]))
    job = llm(tensor=tensor, data=data, pipeline=pipeline, fsdp=draw(st.booleans()))
    if pipeline > 1 and draw(st.booleans()):
        job |= {"interleave": 2, "batch": data * pipeline * draw(st.integers(1, 3))}
    else:
        job["batch"] = data * draw(st.integers(1, 6))
    if data % 2 == 0 and draw(st.booleans()):
        job |= {"model": EXPERTS, "expert": 2}
    return job | {"connections": draw(st.integers(1, 2))}


@settings(max_examples=60)
@given(layouts())
def test_any_layout_sends_what_it_says_and_hides_only_its_computing(job):
    endless = {"rate": "10000Gbit", "inner_rate": "10000Gbit", "delay": "0us"}
    slow = {"efficiency": 0.001, "sequence": 32_768}
    scenario = on_rails(job | slow, fabric=endless, step="10s", time_limit="1h")
    last = play(scenario, backend="flow")["counters"]
    [state], [job] = last.jobs, last.scenario.jobs
    assert state.status == "finished"
    assert state.bytes_delivered == pytest.approx(last.scenario.job_expected_bytes[0], rel=1e-3)
    assert 1 <= state.seconds / job.computing_seconds() < 1.003


@settings(max_examples=8)
@given(layouts())
def test_packets_take_about_as_long_as_flows(job):
    scenario = on_rails(job | {"rounds": 1, "gpu": "a100", "efficiency": 0.1}, mtu=4096)
    flows, packets = (play(scenario, backend=name)["score_seconds"] for name in ("flow", "sim"))
    assert flows == pytest.approx(packets, rel=0.1)


def test_rings_use_every_rail_and_the_inner_links():
    topology = drawn(llm(data=8)).topology
    shares = shares_sent("allreduce", topology.hosts[:8], topology)
    each = 2 * 7 / 8
    assert {pair: share for pair, share in shares.items() if pair[0] == "h1"} == {
        ("h1", "h5"): each / 4,
        ("h1", "h2"): each * 3 / 4,
    }
    assert len(shares) == 16


@pytest.mark.parametrize("backend", ["sim", "flow"])
def test_traffic_inside_a_server_meets_neither_card_nor_cap(backend):
    free, capped = (play(on_rails(llm(tensor=4)), cap, backend=backend) for cap in (1, 0.01))
    assert free["score_seconds"] == capped["score_seconds"]
    assert not free["counters"].host_sent_bytes.any() and free["counters"].port_sent_bytes.any()


def test_a_slow_link_between_two_stages_holds_up_the_whole_pipeline():
    def results(**settings):
        return play(on_rails(llm(tensor=4, pipeline=2, batch=4), **settings), backend="flow")[
            "jobs"
        ][0]

    slow = {"kind": "slow_link", "link": ["h4", "leaf0"], "rate": "100Mbit"}
    usual, slowed = results(), results(faults=[slow])
    lost_seconds = slowed["iteration_seconds"] - usual["iteration_seconds"]
    assert (
        lost_seconds > 5 * 8 * (2 * 512 * 256 / 4) / 1e8
    )  # four messages there, and the last back
    assert slowed["exposed_seconds"] - usual["exposed_seconds"] == pytest.approx(lost_seconds)


@pytest.mark.parametrize(
    ("name", "billions"),
    [("llama2_7b", 6.74), ("llama3_70b", 70.6), ("gpt3_175b", 175), ("mixtral_8x7b", 46.7)],
)
def test_named_models_have_their_published_sizes(name, billions):
    model = MODELS[name]
    layer = model.attention_parameters + model.experts * model.expert_parameters
    total = model.layers * layer + 2 * model.vocabulary * model.hidden
    assert total / 1e9 == pytest.approx(billions, rel=0.01)


def test_a_published_iteration_is_met():
    """Korthikanti et al. (2022) measured 18.13 s."""
    job = {
        "kind": "llm",
        "model": "GPT3-175B",
        "gpu": "A100",
        "tensor": 8,
        "pipeline": 8,
        "rounds": 1,
    }
    job |= {"interleave": 3, "batch": 64, "sequence": 2048, "recompute": "full"}
    fabric = {"gpus": 8, "servers_per_leaf": 8, "rate": "200Gbit", "inner_rate": "2400Gbit"}
    info = play(on_rails(job, fabric=fabric, step="1s", time_limit="60s"), backend="flow")
    assert info["jobs"][0]["iteration_seconds"] == pytest.approx(18.13, rel=0.1)


def test_jobs_take_the_next_free_servers_or_those_that_they_list():
    jobs = drawn(
        llm(data=6),
        llm(data=4, servers=[5]),
        llm(data=4),
        llm(data=2, hosts=["h12", "h30"]),
        llm(data=4),
    ).jobs
    assert [job.hosts[0] for job in jobs] == ["h0", "h20", "h8", "h12", "h16"]


def test_servers_that_a_later_job_lists_are_not_free():
    jobs = drawn(llm(data=8), llm(data=8, servers=[0, 1])).jobs
    assert [job.hosts[0] for job in jobs] == ["h8", "h0"]


def test_a_job_may_have_far_more_rounds_than_time():
    job = llm(model="llama3_405b", tensor=4, data=8, rounds=10**6)
    assert play(on_rails(job, time_limit="10ms"), backend="flow")["truncated"]


def test_a_saved_template_still_draws_its_sizes():
    template = dc_gym.load_scenario(on_rails(llm(data={"choice": [4, 8]}), placement="random"))
    again = dc_gym.load_scenario(template.to_dict())
    hosts = [[each.draw(seed).jobs[0].hosts for seed in range(8)] for each in (template, again)]
    assert hosts[0] == hosts[1] and set(map(len, hosts[0])) == {4, 8} and len(set(hosts[0])) > 4


@pytest.mark.parametrize("seed", range(3))
def test_placement_and_streams_keep_servers_whole_and_to_one_job(seed):
    scenario = dc_gym.load_scenario("tasks/llm_stream-v1").draw(seed)
    moved = dc_gym.load_scenario("tasks/llm_eight_jobs-v1").draw(seed)
    for each in (scenario, moved):
        assert {len(gpus) for job in each.jobs for gpus in each.topology.by_server(job.hosts)} == {
            8
        }
    assert len({host for job in moved.jobs for host in job.hosts}) == 256
    for job in scenario.jobs:
        later = [other for other in scenario.jobs if other.start_seconds > job.start_seconds]
        sharing = [other.start_seconds for other in later if set(other.hosts) & set(job.hosts)]
        assert min(sharing, default=np.inf) > job.start_seconds + job.computing_seconds()


@pytest.mark.parametrize(
    ("agent", "least_gain"), [("spray", 1.2), ("crux", 1.5), ("crux:paths=false", 1.1)]
)
def test_baselines_beat_plain_ecmp(agent, least_gain):
    env = dc_gym.DataCenterEnv("tasks/llm_alike-v1", "flow")
    plain, own = (last_info(steps_of(env, dc_gym.load_agent(a, env), 0)) for a in ("tcp", agent))
    assert plain["score_seconds"] / own["score_seconds"] > least_gain


def test_cassini_shifts_two_equal_jobs_apart():
    job = {"kind": "llm", "model": "gpt3_1b", "tensor": 4, "data": 2, "batch": 8, "rounds": 30}
    jobs = job | {"servers": [0, 2]}, job | {"servers": [1, 3]}
    env = dc_gym.DataCenterEnv(on_rails(*jobs, fabric={"rate": "100Gbit"}, step="5ms"), "flow")
    plain, own = (
        last_info(steps_of(env, dc_gym.load_agent(a, env), 0)) for a in ("tcp", "cassini")
    )
    assert plain["score_seconds"] / own["score_seconds"] > 1.15


def from_file(tmp_path, text, **settings):
    (tmp_path / "load.txt").write_text(text)
    return {"kind": "llm", "path": str(tmp_path / "load.txt"), "rounds": 1} | settings


@pytest.mark.parametrize("saved", [str, lambda text: text.replace("\t", ";").lower() + "\n\n"])
def test_aicbs_file_gives_the_layout_the_times_and_the_bytes(tmp_path, saved):
    last = play(on_rails(from_file(tmp_path, saved(AICB))), backend="flow")["counters"]
    [job], [state] = last.scenario.jobs, last.jobs
    assert (job.layout.tensor, job.layout.pipeline, job.layout.data) == (2, 2, 2)
    assert (
        job.computing_seconds() == pytest.approx(3 * 150e-6, rel=1e-3)
        and state.status == "finished"
    )
    assert state.bytes_delivered == 8 * (2 * (10_000 + 2000 + 30_000) + 400_000)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\n3\n", "\n4\n", "row 2: must count the layers, which are 3"),
        ("REDUCESCATTER", "REDUCESCATER", "row 3: .* did you mean 'REDUCESCATTER'"),
        ("pp_comm 30000", "pp_comm 1.6e7", "row 1: pp_comm must be a whole number"),
        ("800000", "-1", "row 3: cannot be read"),
        (" pp_comm 30000", "", "row 1: a pipeline needs the bytes"),
        ("HYBRID", "My model\nHYBRID", "row 1: is not the header"),
        ("model_parallel_NPU_group", "tp", "give a workload of AICB"),
    ],
)
def test_a_bad_file_is_named(tmp_path, old, new, message):
    with pytest.raises(dc_gym.InputError, match=rf"jobs\[0\].path: .*load.txt: .*{message}"):
        drawn(from_file(tmp_path, AICB.replace(old, new)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hosts": ["h0", "h1"]}, "hosts: has 2 GPUs, but tensor 2 × pipeline 2 × data 2 makes 8"),
        ({"hosts": 16}, "hosts: is 16, but its parallel sizes multiply to 8 GPUs"),
        ({"servers": [0]}, "servers: have 4 GPUs, but its parallel sizes multiply to 8"),
        ({"servers": [0, 8]}, "servers: must be from 0 to 7"),
        ({"servers": [1, 1]}, "servers: '1' appears twice"),
        ({"tensor": 3}, "tensor: 3 does not divide the model's 8 attention heads; .* like 2"),
        ({"pipeline": 3}, "pipeline: 3 does not divide the model's 8 layers"),
        ({"expert": 2}, "expert: 2 does not divide the model's 1 experts"),
        ({"data": 16}, r"jobs\[0\]: needs 64 GPUs, and 32 of 32 are free"),
        ({"batch": 5}, "batch: 5 sequences cannot be split .* data × micro_batch = 2"),
        ({"batch": 6, "interleave": 2}, "batch: 6 sequences .* × pipeline = 4"),
        ({"model": "llama2_7"}, "model: no model is called 'llama2_7'; did you mean 'llama2_7b'"),
        ({"model": SMALL | {"hiden": 1}}, "model.hiden: unknown key"),
        ({"gpu": "v100"}, "gpu: no GPU is called 'v100'"),
    ],
)
def test_sizes_that_do_not_fit_are_refused(changes, message):
    with pytest.raises(dc_gym.InputError, match=message):
        drawn(llm(tensor=2, pipeline=2, data=2) | changes)

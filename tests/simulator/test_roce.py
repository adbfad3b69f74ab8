"""RoCE: its congestion controls, PFC, go-back-N, and the choice of paths."""

import copy

import numpy as np
import pytest

import dc_gym
from tests.helpers import cli_here, finish, play, roce, transfer, write_scenario

TWO_SPINES = {
    "kind": "leaf_spine",
    "leaves": 2,
    "spines": 2,
    "hosts_per_leaf": 2,
    "rate": "100Gbit",
}


def simulate(scenario, **options):
    return play(scenario, backend="sim", **options)


def incast(senders, size, **settings):
    jobs = [transfer(size, f"h{sender + 1}", "h0") for sender in range(senders)]
    return roce(*jobs, hosts=senders + 1, **settings)


def slowest_us(info):
    assert {job["status"] for job in info["jobs"]} == {"finished"}
    return 1e6 * max(job["seconds"] for job in info["jobs"])


@pytest.mark.parametrize(
    ("senders", "size", "control", "reference_us"),  # as HPCC's ns-3 gave them
    [
        (8, "1MB", "none", 668),
        (8, "1MB", "dcqcn", 1111),
        (8, "1MB", "hpcc", 749),
        (16, "10MB", "none", 13_284),
        (16, "10MB", "dcqcn", 15_796),
        (16, "10MB", "hpcc", 14_765),
        (60, "500kB", "none", 2494),
        (60, "500kB", "dcqcn", 2659),
        (60, "500kB", "hpcc", 2768),
    ],
)
def test_an_incast_takes_as_long_as_in_the_reference(senders, size, control, reference_us):
    info = simulate(incast(senders, size, congestion_control=control))
    assert slowest_us(info) == pytest.approx(reference_us, rel=0.1)
    assert info["drops"] == 0


@pytest.mark.parametrize("size", ["1B", "1001B", "3MB"])
def test_a_lone_flow_starts_at_line_rate_and_takes_its_ideal_time(size):
    job = {"kind": "flows", "sizes": size, "load": 0.1, "count": 1}
    [flows] = simulate(roce(job, topology="hpcc_fat_tree"))["jobs"]
    assert flows["slowdown_p50"] == pytest.approx(1, abs=0.005)


def test_pause_time_is_counted_at_the_ports_that_pause():
    last = simulate(incast(4, "20MB", congestion_control="none"))["counters"]
    # Each sends a quarter of the time, until all that it has left fits the buffer.
    assert last.port_pause_seconds[0] == 0
    assert last.port_pause_seconds[1:] / last.seconds == pytest.approx([0.62] * 4, abs=0.04)
    assert last.port_marks[0] > 0 == last.port_marks[1:].sum()


def test_pauses_spread_to_a_victim_that_congestion_control_spares():
    def victim_seconds(control):
        task = dc_gym.load_scenario("tasks/roce_victim-v1", {"congestion_control": control})
        return simulate(task)["jobs"][0]["seconds"]

    assert victim_seconds("none") > 2 * victim_seconds("hpcc")


def test_a_pause_holds_back_only_its_own_class():
    def victim_seconds(urgency):
        task = dc_gym.load_scenario("tasks/roce_victim-v1", {"congestion_control": "none"})
        env, action = dc_gym.DataCenterEnv(task, "sim", action="cap_priority"), np.ones((36, 2))
        env.reset(seed=0)
        action[:2, 1] = urgency
        return finish(env, action)["jobs"][0]["seconds"]

    assert victim_seconds(0.5) < 1.9e-3 < victim_seconds(1) / 2  # its link needs 1.7 ms


@pytest.mark.parametrize("control", ["none", "dcqcn", "swift", "learned_roce"])
def test_without_pfc_it_goes_back_for_what_was_dropped(control):
    scenario = incast(16, "1MB", congestion_control=control, roce={"pfc": False})
    scenario["topology"]["buffer"] = "500kB"
    last = simulate(scenario)["counters"]
    assert last.host_retransmits.sum() >= last.port_drops.sum() > 0 == last.port_pause_seconds.sum()
    assert [job.bytes_delivered for job in last.jobs] == [10**6] * 16


def test_the_timer_recovers_a_lost_tail():
    fault = {"kind": "link_down", "link": ["h1", "s0"], "for": "500us"}
    info = simulate(roce(transfer("10kB"), faults=[fault], rto_min="2ms"))
    assert slowest_us(info) == pytest.approx(2000, rel=0.01)
    assert info["counters"].host_timeouts.tolist() == [1, 0, 0, 0]


def ring(buffer):
    """Each host's flow crosses two links of a ring of five switches, all the same way round."""
    links = [[f"h{n}", f"s{n}"] for n in range(5)] + [
        [f"s{n}", f"s{(n + 1) % 5}"] for n in range(5)
    ]
    nodes = {"hosts": [f"h{n}" for n in range(5)], "switches": [f"s{n}" for n in range(5)]}
    topology = {"kind": "graph", "rate": "100Gbit", "buffer": buffer, **nodes}
    topology["links"] = [{"between": ends} for ends in links]
    jobs = [transfer("20MB", f"h{n}", f"h{(n + 2) % 5}") for n in range(5)]
    return roce(*jobs, topology=topology, congestion_control="none")


def test_a_deadlock_ends_the_episode_and_names_its_cycle():
    info = simulate(ring("300kB"))
    assert info["seconds"] < 0.01 and not info["truncated"]
    for job in info["jobs"]:
        assert job["status"] == "failed" and job["error"].startswith("simulated: PFC deadlock")
        cycle = job["error"].rpartition(": ")[2].split(", ")
        assert sorted(cycle) == [f"s{n}->s{(n + 1) % 5}" for n in range(5)]


def test_the_same_ring_is_no_deadlock_under_congestion_control():
    assert slowest_us(simulate(ring("4MB") | {"congestion_control": "hpcc"})) < 5000


def test_a_long_pause_behind_a_slow_link_is_no_deadlock():
    fault = {"kind": "slow_link", "link": ["h2", "leaf1"], "rate": "10Mbit", "for": "5ms"}
    topology = TWO_SPINES | {"buffer": "400kB"}
    scenario = roce(transfer("2MB", "h0", "h2"), topology=topology, faults=[fault], rto_min="50ms")
    info = simulate(scenario | {"congestion_control": "none"})
    assert slowest_us(info) > 5000 and info["counters"].port_pause_seconds.max() > 0.004


def spine_shares(info):
    last = info["counters"]
    ports = [last.scenario.topology.port_index["leaf0", f"spine{n}"] for n in range(2)]
    sent_bytes = last.port_sent_bytes[ports]
    return sent_bytes / sent_bytes.sum()


def test_sprayed_packets_take_all_paths_and_may_overtake():
    slow = {"kind": "slow_link", "link": ["leaf0", "spine1"], "rate": "45Gbit"}
    topology = TWO_SPINES | {"ecmp": "spray"}
    info = simulate(roce(transfer("4MB", "h0", "h2"), topology=topology, faults=[slow]))
    assert spine_shares(info) == pytest.approx([0.5, 0.5], abs=0.03)
    assert slowest_us(info) < 400 and not info["counters"].host_retransmits.any()


@pytest.mark.parametrize("backend", ["sim", "flow"])
def test_more_connections_a_pair_spread_over_the_spines(backend):
    def lesser_share(connections):
        job = {"kind": "collective", "hosts": ["h0", "h2"], "size": "1000003B", "rounds": 1}
        info = play(roce(job | {"connections": connections}, topology=TWO_SPINES), backend=backend)
        assert info["counters"].jobs[0].bytes_delivered == 4 * 500_002
        return spine_shares(info).min()

    assert lesser_share(1) < 0.1 and lesser_share(32) > 0.3


@pytest.mark.parametrize("backend", ["sim", "flow"])
@pytest.mark.parametrize(("path", "shares"), [(0.25, [1, 0]), (0.75, [0, 1]), (1, [0.5, 0.5])])
def test_an_agent_chooses_the_path(backend, path, shares):
    scenario = roce(transfer("4MB", "h0", "h2"), topology=TWO_SPINES)
    info = play(scenario, [1, 1, path], backend=backend, action="cap_priority_path")
    assert spine_shares(info) == pytest.approx(shares, abs=0.03)
    assert not info["counters"].routes


def test_paths_are_counted_as_the_topology_lists_them():
    scenario = roce(transfer("100kB", "h0", "h15"), topology={"kind": "fat_tree", "k": 4})
    scenario["topology"]["rate"] = "100Gbit"
    for backend in ("sim", "flow"):
        for number in range(4):
            action = [1, 1, (number + 0.5) / 4]
            last = play(scenario, action, backend=backend, action="cap_priority_path")["counters"]
            ports = last.scenario.topology.paths("h0", "h15")[number]
            assert np.flatnonzero(last.port_sent_bytes > 90_000).tolist() == sorted(ports)


def test_a_preset_sets_the_fabric_and_dcqcn():
    usual, simai = (
        dc_gym.load_scenario(roce(transfer(), roce={"preset": name})).draw(0)
        for name in ("hpcc", "simai")
    )
    assert (usual.mss_bytes, simai.mss_bytes) == (1000, 9000)
    assert usual.fabric.buffer_bytes == 32 * 2**20 and usual.congestion_control == "dcqcn"
    spelled_out = usual.open_control("dcqcn:increase_timer=900,additive=50,hyper=100,floor=100")
    assert simai.open_control().settings.tolist() == spelled_out.settings.tolist()


def test_our_policy_keeps_a_wide_incast_busy_with_a_short_queue():
    def converged(control):
        job = {"kind": "matrix", "pattern": "hotspot", "connections": 512}
        env = dc_gym.DataCenterEnv(roce(job, hosts=33, congestion_control=control), "sim")
        env.reset(seed=0)
        env.step(uncapped := np.ones(33))
        before, after = (env.hold(uncapped, 150)[-1]["counters"] for _ in range(2))
        use = (after.port_sent_bytes - before.port_sent_bytes).max() * 8 / 1e11 / 0.015
        pauses = (after.port_pause_seconds - before.port_pause_seconds).sum()
        return use, after.port_queue_bytes.max(), pauses

    use, queue_bytes, pause_seconds = converged("learned_roce")
    assert use > 0.9 and pause_seconds == 0 and queue_bytes < converged("dcqcn")[1] / 10


def test_python_can_be_the_congestion_control():
    def seconds(action):
        env = dc_gym.ConnectionEnv(roce(transfer("500kB")))
        env.reset(seed=0)
        steps = (env.step([action]) for _ in range(2000))
        return next(info["score_seconds"] for *_, terminated, _, info in steps if terminated)

    assert seconds(1) < 50e-6 < seconds(-0.2) / 2


@pytest.mark.parametrize("backend", ["sim", "flow"])
def test_a_copy_goes_on_alike(backend):
    env = dc_gym.DataCenterEnv("roce/flows", backend)
    env.reset(seed=1)
    env.step(np.ones(32))
    assert finish(copy.deepcopy(env))["counters"] == finish(env)["counters"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"roce.headroom": "20kB"}, "roce.headroom: link h0-s0 can deliver 28270B .*; raise it"),
        ({"roce.kmin": "2MB"}, "roce.kmax: is below kmin"),
        ({"topology.buffer": "100kB"}, "topology.buffer: leaves switch s0 nothing to share"),
        ({"congestion_control": "cubic"}, "the transport roce has no cubic; .*dcqcn"),
        ({"jobs.0.congestion_control": "reno"}, r"jobs\[0\].congestion_control: the transport"),
        ({"transport": "tcp", "congestion_control": "hpcc"}, "the transport tcp has no hpcc"),
        ({"transport": "tcp", "roce.pfc": False}, "roce: needs `transport: roce`"),
        ({"transport": "tcp", "topology.ecmp": "spray"}, "topology.ecmp: TCP would"),
        ({"hardware": "emulator"}, "hardware: RoCE cannot be emulated"),
        ({"jobs": [{"kind": "matrix", "pattern": "stride", "transport": "udp"}]}, "has UDP flows"),
    ],
)
def test_what_cannot_work_is_refused(changes, message):
    with pytest.raises(dc_gym.InputError, match=message):
        dc_gym.load_scenario(roce(transfer()), changes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tasks/roce_victim-v1"], "transport: roce can only be simulated; use the sim back end"),
        (["default", "--backend", "sim", "--agent", "spray"], "only RoCE's packets can be given"),
        (
            ["default", "--backend", "sim", "--agent", "roce:dcqcn"],
            "the transport tcp has no dcqcn",
        ),
    ],
)
def test_the_command_line_refuses_in_one_line(arguments, message, tmp_path):
    result = cli_here("run", *arguments, cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr
    assert len(result.stderr.splitlines()) == 1 and not list(tmp_path.iterdir())


def test_an_empty_section_means_the_defaults():
    assert simulate(roce(transfer(), roce=None))["seconds"] == simulate(roce(transfer()))["seconds"]


def test_no_agent_is_given_a_connection_inside_a_server():
    jobs = transfer("1MB", "h0", "h1"), transfer("1MB", "h0", "h2")
    env = dc_gym.ConnectionEnv(roce(*jobs, topology={"kind": "rails", "servers": 2, "gpus": 2}))
    assert all(env.reset(seed=seed)[0].any() for seed in range(8))


def test_a_deadlock_is_diagnosed(tmp_path):
    result = cli_here(
        "run", write_scenario(tmp_path, ring("300kB")), "--backend", "sim", cwd=tmp_path
    )
    assert "pfc deadlock" in result.stdout.replace("_", " ") and "close no cycle" in result.stdout

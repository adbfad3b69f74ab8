"""What holds over RoCE for any fabric, jobs, congestion control and actions, in either engine."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import dc_gym
from dc_gym.backend import CLASS_COUNT, Controls
from dc_gym.simulator.backend import FlowBackend, SimBackend
from tests.helpers import roce, transfer
from tests.simulator.test_properties import HOSTS, SEEDS, SHAPES, SIZES

RAILS = {"kind": "rails", "servers": 4, "gpus": 2, "servers_per_leaf": 2}
CONTROLS = "none", "dcqcn", "hpcc", "swift", "rlcc", "learned_roce"


@st.composite
def jobs(draw):
    first, second, *_ = hosts = draw(st.permutations(HOSTS))
    job = draw(
        st.sampled_from(
            [
                transfer(f"{draw(SIZES)}B", first, second),
                {"kind": "incast", "receiver": first, "senders": hosts[1:], "size": "3MB"},
                {"kind": "collective", "op": "all_to_all", "hosts": hosts, "size": "600kB"},
                {"kind": "flows", "sizes": "50kB", "fan_in": 8, "count": 40, "load": 0.05},
            ]
        )
    )
    rounds = {"rounds": 2} if job["kind"] in ("incast", "collective") else {}
    return job | rounds | {"start": f"{draw(st.integers(0, 200))}us"}


@st.composite
def scenarios(draw, controls=CONTROLS, pfc=True):
    delay_ns, gbit = draw(st.sampled_from([0, 300, 1000, 20_000])), draw(st.sampled_from([10, 400]))
    mtu_bytes = draw(st.sampled_from([256, 1000, 9000]))
    least_bytes = 2 * delay_ns * gbit // 8 + 3 * (mtu_bytes + 90)  # of headroom
    fabric = draw(st.sampled_from([*SHAPES, RAILS])) | {
        "rate": f"{gbit}Gbit",
        "delay": f"{delay_ns}ns",
    }
    fabric["buffer"] = f"{8 * (least_bytes + 30_000) + draw(st.sampled_from([1, 10**6]))}B"
    own = {"pfc": pfc, "pause_share": draw(st.sampled_from([0.01, 0.125, 1.0]))}
    if pfc and fabric["kind"] != "rails":  # whose inner links need more
        own["headroom"] = f"{least_bytes + 1}B"
    return roce(
        *draw(st.lists(jobs(), min_size=1, max_size=3)),
        topology=fabric,
        roce=own,
        mtu=mtu_bytes,
        congestion_control=draw(st.sampled_from(controls)),
        time_limit="20s",
    )


def states(document, seed, backend):
    """After each step, with random caps, classes and paths in the first ones."""
    scenario, rng = dc_gym.load_scenario(document).draw(seed), np.random.default_rng(seed)
    rates_bps, now = scenario.topology.host_rates_bps, backend.reset(scenario, seed)
    for step in range(10**5):
        if all(job.ended for job in now.jobs):
            return
        controls, count = Controls(rates_bps), len(rates_bps)
        if step < 6 and seed % 3:
            classes = rng.integers(CLASS_COUNT, size=count).astype(float)
            paths = rng.choice([0, 0, 0.3, 0.8, 1], count)
            controls = Controls(rates_bps * rng.choice([0.1, 1, 1], count), classes, paths)
        yield (now := backend.advance(controls, 5e-5 * 2 ** min(step, 12)))


def assert_all_delivered(last):
    assert [job.status for job in last.jobs] == ["finished"] * len(last.jobs)
    for job, state in zip(last.scenario.jobs, last.jobs, strict=True):
        is_incast = job.kind == "incast"
        wanted = (
            job.size_bytes * job.rounds if is_incast else job.expected_bytes(last.scenario.topology)
        )
        assert state.bytes_delivered == wanted


@settings(max_examples=80)
@given(scenarios(), SEEDS)
def test_pfc_drops_nothing_and_every_byte_arrives(document, seed):
    *_, last = states(document, seed, SimBackend())
    assert not last.port_drops.any()
    assert_all_delivered(last)


@settings(max_examples=40)
@given(scenarios(pfc=False), SEEDS)
def test_without_pfc_every_byte_arrives_all_the_same(document, seed):
    *_, last = states(document, seed, SimBackend())
    assert not last.port_pause_seconds.any()
    assert_all_delivered(last)


@settings(max_examples=60)
@given(scenarios(), SEEDS)
def test_switches_hold_what_their_ingresses_count_and_give_all_of_it_back(document, seed):
    backend = SimBackend()
    for now in states(document, seed, backend):
        tables, first = backend.world.tables, backend.prepared.blueprint.tables
        ingresses, ports = tables["ingresses"], tables["ports"]
        held_bytes = ingresses["held_bytes"].sum()
        assert held_bytes + ingresses["used_headroom_bytes"].sum() == now.port_queue_bytes.sum()
        assert (
            tables["switches"]["free_bytes"].sum() + held_bytes
            == first["switches"]["free_bytes"].sum()
        )
        assert (
            8e9 * (ports["sent_bytes"] - ports["sent_packets"] // 2) / ports["link_bps"]
            <= ports["ready_at"] + 2
        ).all()
        assert (now.port_pause_seconds <= now.seconds + 1e-9).all()
    drained = backend.advance(Controls(now.scenario.topology.host_rates_bps), 1.0)
    assert not (drained.port_queue_bytes.any() or ports["paused"].any())
    assert not backend.world._used("sockets")["packets_out"].any()
    from_hosts, to_hosts = ports["on_host"] == 1, ports["next_switch"] < 0
    assert ports["sent_bytes"][from_hosts].sum() == ports["sent_bytes"][to_hosts].sum()


@settings(max_examples=60)
@given(scenarios(("none", "hpcc")), SEEDS)
def test_the_flow_engine_delivers_every_byte_and_overfills_no_link(document, seed):
    before_bytes, before_seconds = 0, 0
    for now in states(document, seed, FlowBackend()):
        room_bytes = now.scenario.topology.port_rates_bps / 8 * (now.seconds - before_seconds)
        assert (now.port_sent_bytes - before_bytes <= room_bytes + 100 * 48).all()  # whole headers
        before_bytes, before_seconds = now.port_sent_bytes, now.seconds
    assert_all_delivered(now)

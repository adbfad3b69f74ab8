"""The simulator's TCP and ports, one mechanism at a time."""

import numpy as np
import pytest

import dc_gym
from benchmarks.late_caps import SIGNS, ExactShare
from dc_gym.backend import Controls
from dc_gym.errors import MachineError
from dc_gym.host.congestion import Control
from dc_gym.runs.episode import last_info, steps_of
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.backend import SimBackend
from dc_gym.simulator.blueprint import Blueprint
from dc_gym.simulator.compiler import UNSET, advance
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.ops import FINISHED, Op
from dc_gym.simulator.core.transports.tcp.fields import SOCKET
from dc_gym.simulator.faults import plan_faults
from dc_gym.simulator.plan import Plan, nanoseconds
from dc_gym.simulator.world import World
from tests.helpers import star, transfer

MSS_BYTES, FRAME_BYTES = 1448, 1514


def network(*jobs, topology=(), **settings):
    raw = star(*jobs, **settings)
    raw["topology"].update(topology)
    return Scenario.model_validate(raw)


def watch(scenario, step_seconds, seconds):
    """The counters after each uncapped step."""
    backend = SimBackend()
    backend.reset(scenario, 0)
    uncapped = Controls(np.array(scenario.topology.host_rates_bps))
    return [backend.advance(uncapped, step_seconds) for _ in range(round(seconds / step_seconds))]


def changes(history, counter, index=0):
    """When a counter rose, and by how much."""
    rises = np.diff([getattr(counters, counter)[index] for counters in history], prepend=0)
    return np.array([counters.seconds for counters in history])[rises > 0], rises[rises > 0]


def down(host, at, lasting=None):
    return {"kind": "link_down", "link": [host, "s0"], "at": at, "for": lasting}


def test_a_syn_is_resent_each_second_and_then_ever_more_slowly():
    history = watch(network(transfer(), faults=[down("h1", "0s")]), 0.01, 40)
    times, _ = changes(history, "host_sent_packets")
    assert np.diff(times) == pytest.approx([1, 1, 1, 1, 1, 2, 4, 8, 16], rel=0.08)


@pytest.mark.parametrize("lost", ["SYN", "SYN-ACK", "ACK"])
def test_a_handshake_survives_a_lost_packet(lost):
    at = {"SYN": "5ms", "SYN-ACK": "25ms", "ACK": "45ms"}[lost]
    faults = [down("h0" if lost == "SYN-ACK" else "h1", at, "10ms")]
    scenario = network(transfer("1kB"), topology={"delay": "10ms"}, faults=faults)
    [end] = watch(scenario, 10, 10)
    assert end.port_drops.sum() >= 1
    assert end.jobs[0].status == "finished"
    assert end.jobs[0].seconds == pytest.approx(0.3 if lost == "ACK" else 1.1, abs=0.15)


def test_a_handshake_that_never_completes_does_not_finish_its_job():
    faults = [down("h0", "25ms")]
    scenario = network(transfer(), topology={"delay": "10ms"}, faults=faults, time_limit="1h")
    assert watch(scenario, 3600, 3600)[-1].jobs[0].status == "timed_out"


@pytest.mark.parametrize("congestion_control", ["reno", "cubic"])
def test_the_window_starts_at_ten_segments_and_doubles(congestion_control):
    scenario = network(
        transfer("10MB"),
        rate="10Gbit",
        topology={"delay": "10ms"},
        congestion_control=congestion_control,
    )
    _, packets = changes(watch(scenario, 0.02, 0.14), "host_sent_packets")
    assert packets.tolist() == [1, 1 + 10, 20, 40]  # the SYN, then the handshake's ACK and data


@pytest.mark.parametrize("rto_min", [0.05, 0.2])
def test_timeouts_start_at_their_minimum_and_double(rto_min):
    scenario = network(transfer("10MB"), faults=[down("h1", "10ms")], rto_min=f"{rto_min}s")
    times, _ = changes(watch(scenario, 0.002, 20 * rto_min), "host_retransmits")
    assert rto_min <= times[0] - 0.01 <= rto_min + 0.04
    assert np.diff(times) == pytest.approx(rto_min * np.array([2, 4, 8]), rel=0.25)


def test_a_probe_repairs_a_lost_tail_long_before_a_timeout():
    slow = {"kind": "slow_link", "link": ["h1", "s0"], "rate": "5Mbit"}
    scenario = network(transfer(f"{9 * MSS_BYTES}B"), buffer="8kB", faults=[slow])
    [end] = watch(scenario, 1, 1)
    assert end.port_drops.sum() == end.host_retransmits[0] >= 1
    assert end.jobs[0].seconds < 0.1


def test_a_repair_that_arrives_shows_that_the_tail_before_it_was_lost():
    core = {"kind": "link_down", "link": ["left", "right"]}
    faults = [core | {"at": "720ms", "for": "10ms"}, core | {"at": "790ms", "for": "50ms"}]
    scenario = network(
        transfer(f"{10 * MSS_BYTES}B", "h0", "h3"),
        rate="1Mbit",
        topology={"kind": "dumbbell", "delay": "100ms"},
        faults=faults,
        rto_min="5s",
    )
    [end] = watch(scenario, 10, 10)
    assert end.port_drops.sum() >= 2 and end.jobs[0].seconds < 3


def test_a_timeout_is_taken_while_the_segment_waits_in_the_host_but_sends_no_copy():
    scenario, backend = network(transfer("100MB")), SimBackend()
    backend.reset(scenario, 0)
    backend.advance(Controls(scenario.topology.host_rates_bps), 0.1)
    end = backend.advance(Controls(np.full(4, 100.0)), 2)  # a frame takes two minutes
    assert end.host_timeouts[0] == 3 and end.host_retransmits[0] == 0


def test_a_timeout_that_was_only_a_delay_is_undone():
    slow = {"kind": "slow_link", "link": ["h1", "s0"], "rate": "20kbit", "at": "200ms", "for": "1s"}
    [end] = watch(network(transfer("5MB"), buffer="8MB", faults=[slow]), 10, 10)
    assert end.port_drops.sum() == 0 < end.host_timeouts[0]
    assert end.host_retransmits[0] <= end.host_timeouts[0] + 1  # and not a whole window


@pytest.mark.emulator
def test_a_wide_incast_that_is_capped_late_times_out_and_resends_as_on_linux():
    def figures(backend):
        with dc_gym.DataCenterEnv("failures/incast_refused", backend) as env:
            agent = ExactShare(SIGNS["capped after a loss"], env.template.draw(0))
            end = last_info(steps_of(env, agent, 0))["counters"]
        # The receiver's own time-outs depend on how soon the machine wakes the senders.
        return end.host_timeouts[1:].sum(), end.port_sent_bytes.max()

    assert figures("sim") == pytest.approx(figures("mininet"), rel=0.15)


def test_an_incasts_profile_sets_how_soon_its_senders_answer():
    queries = {"kind": "incast", "receiver": "h0", "senders": ["h1"], "size": "1kB", "rounds": 400}
    [end] = watch(network(queries | {"profile": {"answer": "10ms"}}), 10, 10)
    assert end.jobs[0].seconds == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("congestion_control", ["reno", "cubic"])
def test_losses_are_repaired_without_idling_or_needless_copies(congestion_control):
    jobs = [transfer("100MB", src, "h0") for src in ("h1", "h2", "h3")]
    scenario = network(*jobs, buffer="64kB", congestion_control=congestion_control)
    [end] = watch(scenario, 10, 10)
    assert end.port_drops.sum() > 100
    assert end.host_retransmits.sum() == pytest.approx(end.port_drops.sum(), rel=0.05)
    assert sum(job.bytes_delivered for job in end.jobs) > 0.93 * 50e6 / 8 * 10


@pytest.mark.parametrize("senders", [2, 8])
def test_dctcp_holds_the_queue_near_its_threshold(senders):
    threshold_packets = 20
    scenario = network(
        *(transfer("1GB", f"h{index + 1}", "h0") for index in range(senders)),
        hosts=senders + 1,
        rate="1Gbit",
        buffer="1MB",
        topology={"ecn_threshold": f"{threshold_packets * FRAME_BYTES}B"},
        congestion_control="dctcp",
    )
    history = watch(scenario, 0.001, 0.5)
    queues = [counters.port_queue_bytes.max() / FRAME_BYTES for counters in history[100:]]
    assert 0.7 * threshold_packets < np.median(queues) < threshold_packets + senders + 2
    assert history[-1].port_drops.sum() == 0
    assert history[-1].host_received_bytes[0] > 0.98 * 1e9 / 8 * 0.5


def test_a_cap_holds_the_sender_back_without_loss():
    scenario, backend = network(transfer("100MB")), SimBackend()
    backend.reset(scenario, 0)
    end = backend.advance(Controls(scenario.topology.host_rates_bps / 10), 5)
    assert end.host_sent_bytes[0] == pytest.approx(5e6 / 8 * 5, rel=0.005)
    assert end.port_drops.sum() == end.host_retransmits.sum() == 0


def test_a_port_keeps_its_exact_rate_at_100_gigabits():
    jobs = [transfer("10GB", src, "h0") for src in ("h1", "h2")]
    before, after = watch(network(*jobs, rate="100Gbit", buffer="16MB"), 0.02, 0.04)
    received_bytes = after.host_received_bytes[0] - before.host_received_bytes[0]
    assert received_bytes == pytest.approx(100e9 / 8 * 0.02, rel=1e-4)


def test_a_link_that_goes_down_loses_its_queue():
    jobs = [transfer("10MB", src, "h0") for src in ("h1", "h2")]
    *_, before, after = watch(network(*jobs, faults=[down("h0", "100.001ms")]), 0.01, 0.11)
    assert before.port_queue_bytes.max() > 10 * FRAME_BYTES
    assert after.port_queue_bytes.max() == 0
    assert after.host_received_bytes[0] - before.host_received_bytes[0] <= FRAME_BYTES


@pytest.mark.parametrize("limit", ["packet_capacity", "timer_capacity", "serial"])
def test_an_outgrown_table_is_an_error(limit):
    scenario, backend = network(transfer("10MB")), SimBackend()
    backend.reset(scenario, 0)
    if limit == "serial":
        backend.world.tables["sockets"].view(np.uint8).view(SOCKET)["serial"] = 2**31 - 100
    else:
        backend.world._sim[limit] = backend.world._sim["timer_count"]
    with pytest.raises(MachineError, match="outgrew"):
        backend.advance(Controls(np.array(scenario.topology.host_rates_bps)), 1)


def test_where_link_faults_overlap_the_worst_holds():
    def slow(rate, at, lasting):
        return down("h1", at, lasting) | {"kind": "slow_link", "rate": rate}

    faults = [slow("5Mbit", "0s", "3s"), slow("20Mbit", "1s", "3s"), down("h1", "5s", "3s")]
    scenario = network(transfer("1GB"), faults=[*faults, slow("20Mbit", "6s", "1s")], buffer="32kB")
    totals = [counters.host_received_bytes[1] for counters in watch(scenario, 1, 8)]
    assert np.diff(totals, prepend=0) * 8e-6 == pytest.approx([5, 5, 5, 20, 50, 0, 0, 0], rel=0.1)


def test_a_lost_fin_is_sent_again():
    scenario, plan = network(transfer(), faults=[down("h0", "40ms", "20ms")]), Plan()
    [client], [server] = plan.connections(0, ["h0"], "h1")
    plan.progress[0] = NONE, 1
    closer, reader = plan.process(0), plan.process(0)
    closer.do(Op.LISTEN, server, server + 1)
    closer.do(Op.SLEEP_UNTIL, nanoseconds(0.05))
    closer.do(Op.CLOSE, server, server + 1)
    reader.do(Op.CONNECT, client)
    reader.do(Op.RECEIVE, client, 1)
    reader.do(Op.END_JOB, FINISHED)
    plan_faults(scenario, plan)
    world = World(Blueprint(scenario, plan, Control(scenario.congestion_control)), 0)
    advance(world.addresses, np.full((1, 4), 50e6), UNSET, UNSET, 10**10, np.empty((1, 1000)))
    assert world.tables["jobs"]["end"][0] / 1e9 == pytest.approx(0.05 + 0.2, abs=0.02)
    assert world.tables["hosts"]["retransmits"].sum() == 1

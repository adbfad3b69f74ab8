"""The flow engine: max-min shares, and what it refuses."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dc_gym
from dc_gym.backend import Controls
from dc_gym.simulator.backend import FlowBackend
from tests.helpers import cli_here, play, read_summary, roce, transfer

LINK_BYTES = 12.5e9 * 1000 / 1048  # of data, a second
INCAST = {"kind": "incast", "receiver": "h0", "senders": 3, "size": "1MB"}


def rates(document, controls=None):
    """Of each job in a millisecond, as shares of a link."""
    scenario, backend = dc_gym.load_scenario(document).draw(0), FlowBackend()
    backend.reset(scenario, 0)
    now = backend.advance(controls or Controls(scenario.topology.host_rates_bps), 1e-3)
    return np.array([job.bytes_delivered for job in now.jobs]) / LINK_BYTES / 1e-3


def endless(*pairs):
    return [transfer("1GB", f"h{source}", f"h{target}") for source, target in pairs]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(4, 7)), min_size=1, max_size=10))
def test_every_flow_has_a_full_link_on_which_none_is_faster(pairs):
    topology = {"kind": "dumbbell", "hosts": 8, "rate": "100Gbit", "core_rate": "250Gbit"}
    shares = rates(roce(*endless(*pairs), topology=topology))
    links = [([host in pair for pair in pairs], 1) for host in range(8)]
    has_bottleneck = np.zeros(len(pairs), bool)
    for users, capacity in [*links, ([True] * len(pairs), 2.5)]:
        assert shares[users].sum() <= capacity
        if shares[users].sum() > capacity - 0.002:
            has_bottleneck |= np.array(users) & (shares > shares[users].max() - 0.001)
    assert has_bottleneck.all()


def test_a_cap_leaves_its_share_to_others_and_a_class_goes_first():
    scenario, caps_bps = roce(*endless((0, 3), (1, 3), (2, 3))), np.array([1e10, 1e11, 1e11, 1e11])
    assert rates(scenario, Controls(caps_bps)) == pytest.approx([0.1, 0.45, 0.45], abs=0.001)
    classes = np.array([0.0, 1, 2, 0])
    assert rates(scenario, Controls(caps_bps, classes)) == pytest.approx([0.1, 0.9, 0], abs=0.001)


@pytest.mark.parametrize(("neighbour", "is_slow_to_recover"), [("2MB", False), ("100MB", True)])
def test_dcqcn_recovers_from_a_neighbour_as_its_packets_do(neighbour, is_slow_to_recover):
    jobs = transfer("500MB", "h0", "h2"), transfer(neighbour, "h1", "h2")
    ideal, flow, packets = (
        play(roce(*jobs, congestion_control=control), backend=backend)["jobs"][0]["seconds"]
        for control, backend in (("none", "flow"), ("dcqcn", "flow"), ("dcqcn", "sim"))
    )
    assert flow == pytest.approx(packets, rel=0.1)
    assert (flow > 1.2 * ideal) == is_slow_to_recover


def test_a_fault_strikes_in_mid_step_and_ends():
    fault = {"kind": "link_down", "link": ["h0", "s0"], "at": "200us", "for": "300us"}
    assert rates(roce(*endless((0, 1)), faults=[fault])) == pytest.approx([0.7], abs=0.001)


def test_background_traffic_and_a_terabyte_cost_only_their_events():
    background = {"kind": "flows", "sizes": "10GB", "load": 0.2, "background": True}
    scenario = roce(transfer("1000GB"), background, step="1s", time_limit="500s")
    alone, beside = (
        play(s, backend="flow")["jobs"][0]
        for s in (scenario | {"jobs": [transfer("1000GB")]}, scenario)
    )
    assert (
        alone["seconds"] == pytest.approx(1e12 / LINK_BYTES)
        and beside["seconds"] > 1.1 * alone["seconds"]
    )


def test_a_batch_gives_each_row_what_a_single_env_gives():
    options = {"scenario": "roce/collectives", "backend": "flow"}
    envs, action = gymnasium.make_vec("dc_gym/DataCenter-v0", 2, **options), np.ones((2, 10))
    envs.reset(seed=5)
    env = dc_gym.DataCenterEnv(**options)
    env.reset(seed=6)
    for _ in range(3):
        assert envs.step(action)[0][1].tolist() == env.step(action[0])[0].tolist()
    assert not env.counters.port_queue_bytes.any()
    envs.close()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"congestion_control": "learned"}, "congestion_control: .* policies for connections"),
        ({"roce.pfc": False}, "roce.pfc: .* losses"),
        ({"transport": "tcp", "jobs": [INCAST]}, r"jobs\[0\].kind: .* an incast's losses"),
        ({"transport": "tcp", "topology.rate": "50Mbit"}, "hardware: the flow engine does not"),
    ],
)
def test_it_refuses_what_needs_packets(changes, message):
    with pytest.raises(dc_gym.InputError, match=f"{message}.*; use the sim back end"):
        dc_gym.DataCenterEnv(dc_gym.load_scenario(roce(transfer()), changes), "flow")


def test_its_results_carry_its_name(tmp_path):
    result = cli_here("run", "llm", "--backend", "flow", "--output", "run", cwd=tmp_path)
    assert "simulated by the flow engine" in result.stdout and "exposed" in result.stdout
    summary = read_summary(tmp_path / "run")
    assert summary["backend"] == "flow" and summary["episodes"][0]["simulated"]
    assert all(1 <= round(job["slowdown"], 3) < 3 for job in summary["episodes"][0]["jobs"])


@pytest.mark.parametrize(
    "back", [transfer("10kB", "h1", "h0"), transfer("50MB", "h1", "h0", start="10us")]
)
def test_acknowledgements_take_their_share_only_while_data_comes_back(back):
    scenario = roce(transfer("50MB"), back, congestion_control="none")
    flows, packets = (
        play(scenario, backend=name)["jobs"][0]["seconds"] for name in ("flow", "sim")
    )
    assert flows == pytest.approx(packets, rel=0.005)


def test_it_sprays_over_a_grid_of_very_many_paths():
    switches = {(x, y): f"s{x}_{y}" for x in range(16) for y in range(16)}
    links = [["h0", "s0_0"], ["h1", "s15_15"]]
    for (x, y), name in switches.items():
        links += [[name, switches[at]] for at in ((x + 1, y), (x, y + 1)) if at in switches]
    grid = {
        "kind": "graph",
        "hosts": ["h0", "h1"],
        "switches": [*switches.values()],
        "ecmp": "spray",
    }
    grid |= {"rate": "100Gbit", "links": [{"between": ends} for ends in links]}
    assert rates(roce(*endless((0, 1)), topology=grid)) == pytest.approx([1], abs=0.001)

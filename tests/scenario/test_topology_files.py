"""Other simulators' topologies and flows, and HPCC's results."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dc_gym
from tests.helpers import play, roce, transfer

STAR = "4 1 3\n0\n0 1 100Gbps 0.001ms 0\n0 2 100Gbps 1000ns 0.000\n3 0 25Gbps 2us 0\n"
NOTES = "\n\nFirst line: nodes, switches, links\nsrc0 dst0 rate delay error_rate\n...\n"
SERVERS = "7 2 2 1 8 A100\n4 5 6\n" + "".join(
    f"{gpu} {4 + gpu // 2} 2880Gbps 0.000025ms 0\n{gpu} 6 400Gbps 0.0005ms 0\n" for gpu in range(4)
)
_TIER = "Tier {}\nDownlink_speed_Gbps {}\nDownlink_Latency_ns 500\nRadix_Down {}\n"
HTSIM = (
    "# three tiers\nNodes 16\nTiers 3\nPodsize 4\n\n"
    f"{_TIER.format(0, 100, 2)}Radix_Up 2\nSwitch_Latency_ns 200\n"
    f"{_TIER.format(1, 100, 2)}Radix_Up 2\nBundle 1\n{_TIER.format(2, 400, 4)}"
)
FLOWS = "3\n2 1 3 100 5000 2.000002\n3 1 3 200 70000 2.0\n2 1 3 100 1 2.000001\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("foreign")


def topology_in(folder, text, **more):
    (folder / "net.txt").write_bytes(text.encode())
    document = roce(transfer(src="h1", dst="h2"), topology={"file": str(folder / "net.txt")} | more)
    return dc_gym.load_scenario(document).draw(0).topology


def with_flows(folder, text):
    (folder / "net.txt").write_text(STAR)
    (folder / "flows.txt").write_bytes(text.encode())
    job = {"kind": "flows", "path": str(folder / "flows.txt")}
    return dc_gym.load_scenario(roce(job, topology=str(folder / "net.txt")))


def test_hpccs_nodes_keep_their_numbers(folder):
    topology = topology_in(folder, STAR, buffer="9MB")
    assert (topology.hosts, topology.switches) == (("h1", "h2", "h3"), ("s0",))
    links = [(k.rate_bps, k.delay_seconds, k.buffer_bytes) for k in topology.links]
    assert links == [(10**11, 1e-6, 9e6), (10**11, 1e-6, 9e6), (25 * 10**9, 2e-6, 9e6)]


@pytest.mark.parametrize("clean", [STAR, SERVERS, HTSIM], ids=["hpcc", "simai", "htsim"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(" ", ";").upper(),
        lambda text: text.replace(" ", " \t").rstrip(),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(folder, clean, saved):
    assert topology_in(folder, saved(clean)) == topology_in(folder, clean)


def test_a_scenario_replaces_the_usual_rate_and_delay(folder):
    links = topology_in(folder, STAR, rate="40Gbit", delay="5us").links
    assert [(k.rate_bps / 1e9, k.delay_seconds) for k in links] == [
        (40, 5e-6),
        (40, 5e-6),
        (25, 2e-6),
    ]


def test_notes_may_follow_as_in_conweaves_files(folder):
    assert topology_in(folder, STAR + NOTES) == topology_in(folder, STAR)


def test_simais_nvswitches_are_inside_servers(folder):
    topology = topology_in(folder, SERVERS)
    assert topology.by_server(topology.hosts) == [["h0", "h1"], ["h2", "h3"]]
    assert (topology.edges("h0", "h1"), topology.edges("h1", "h2")) == (("s4",) * 2, ("s6",) * 2)
    assert topology.host_rates_bps.tolist() == [4e11] * 4


def test_htsims_tiers_make_a_fat_tree(folder):
    topology = topology_in(folder, HTSIM)
    assert (len(topology.hosts), len(topology.switches), len(topology.links)) == (16, 20, 48)
    assert [len(topology.paths("h0", target)) for target in ("h1", "h2", "h15")] == [1, 2, 4]
    assert topology.longest_way.delay_seconds == pytest.approx(6 * 500e-9 + 2 * 200e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STAR.replace("4 1 3", "4 1 5"), "row 1: counts 5 links, but the file has 3; correct"),
        (STAR.replace("4 1 3", "9 1 3"), "row 1: counts 9 nodes, but the file has 4"),
        (STAR.replace("4 1 3", "4 2 3"), "row 1: counts 2 switches, but the file has 1"),
        (STAR.replace("3 0 25", "7 0 25"), "row 5: there is no node 7 among 4"),
        (STAR.replace("0.000\n", "0.001\n"), "row 4: links that corrupt packets are not modelled"),
        ("My network\n" + STAR, "row 1: must count `nodes switches links`"),
        (HTSIM.replace("Bundle 1", "Bundle 2"), "bundle is not modelled"),
        (HTSIM.replace("Podsize", "Podsiz"), "row 4: .* did you mean 'podsize'"),
        (HTSIM.replace("Nodes 16", "Nodes 32"), "tier 2: Radix_Down must be 8"),
        (FLOWS, "is a flow file of HPCC or ConWeave; give it as the `path` of a `flows` job"),
        ('<?xml version="1.0"?>\n<graphml>', "is a GraphML graph; we do not read those"),
        ("topology: [ Ring ]\nnpus_count: [ 8 ]", "is a network of ASTRA-sim"),
        ("ENABLE_QCN 1\nCC_MODE 3\n", "is a configuration of HPCC's ns-3"),
    ],
)
def test_a_bad_or_foreign_topology_is_named(folder, text, message):
    with pytest.raises(dc_gym.InputError, match=f"topology: .*net.txt: .*{message}"):
        topology_in(folder, text)


def test_a_topology_given_as_a_scenario_is_named(folder):
    (folder / "net.txt").write_text(STAR + NOTES)
    with pytest.raises(
        dc_gym.InputError, match=r"is a topology of HPCC.*; give it as a scenario's"
    ):
        dc_gym.load_scenario(folder / "net.txt")


def test_hpccs_flows_give_hpccs_results(folder):
    text = play(with_flows(folder, FLOWS), backend="sim")["files"]["0-flows-0/fct.txt"].decode()
    rows = [line.split() for line in text.splitlines()]
    assert [" ".join(row[:6]) for row in rows] == [
        "0b000201 0b000101 10000 100 1 2000001000",
        "0b000201 0b000101 10001 100 5000 2000002000",
        "0b000301 0b000101 10000 200 70000 2000000000",
    ]
    assert all(0.99 < int(row[6]) / int(row[7]) < 1.1 for row in rows)


def test_conweaves_flows_have_no_port(folder):
    scenario = with_flows(folder, "1\n3 1 3 70000 2.5\n\nsrc dst 3 port size start\n").draw(0)
    flows = scenario.jobs[0].arrivals(scenario)
    assert [column.tolist() for column in vars(flows).values()] == [[0.5], [2], [0], [70000], [100]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FLOWS.replace("3 1 3", "9 1 3"), "has a flow of node 9, which is no host"),
        (FLOWS.replace("3 1 3", "0 1 3"), "has a flow of node 0, which is no host"),
        (FLOWS.replace("3 1 3", "1 1 3"), "row 3: node 1 sends to itself"),
        (FLOWS.replace("3 1 3", "3 1 4"), "a flow's own class is not modelled"),
        (FLOWS.replace("3\n", "2\n", 1), "row 1: counts 2 flows, but the file has 3"),
        (FLOWS.replace("70000", "lots"), "row 3: cannot be read"),
        (STAR, "is a topology of HPCC"),
    ],
)
def test_a_bad_flow_file_is_named(folder, text, message):
    with pytest.raises(dc_gym.InputError, match=rf"jobs\[0\].path: .*flows.txt: {message}"):
        with_flows(folder, text)


@settings(max_examples=150)
@given(st.sampled_from([STAR, SERVERS, HTSIM, FLOWS]), st.data())
def test_a_damaged_file_is_read_or_refused_in_one_line(folder, text, data):
    start = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.text("0123456789 \n.-e²#x", max_size=5))
    damaged = text[:start] + junk + text[start + data.draw(st.integers(0, 6)) :]
    try:
        read = (
            with_flows(folder, damaged).draw(0).topology
            if text == FLOWS
            else topology_in(folder, damaged)
        )
    except dc_gym.InputError as error:
        assert "\n" not in str(error)
    else:
        assert len(read.hosts) > 1

"""What the compiled core needs of Numba, and what it promises to those who extend it."""

import re
import subprocess
import sys

import numba
import numpy as np
import pytest

from dc_gym.backend import HOST_COUNTERS, PORT_COUNTERS, Controls
from dc_gym.simulator.backend import SimBackend
from dc_gym.simulator.core import transports
from dc_gym.simulator.core.congestion.hooks import socket_fields
from dc_gym.simulator.core.functions import compiled, dispatched
from dc_gym.simulator.core.memory import Overlay, extended, record
from dc_gym.simulator.core.records import ALGORITHM_STATE, SOCKET
from tests.helpers import ROOT, transfer
from tests.simulator.test_tcp import network


def test_a_function_is_compiled_only_for_a_caller():
    @compiled
    def twice(number: int) -> int:
        return 2 * number

    @compiled
    def never_called(number: int) -> int:
        return number.no_such_field

    caller = numba.njit(lambda small: twice(1) + twice(2) + twice(small))
    assert caller(np.int32(3)) == 12


def test_a_hook_leads_to_the_function_of_its_number_or_to_none():
    @compiled
    def second(first: int, second: int) -> int:
        return second

    @compiled
    def add(first: int, second: int, third: int) -> int:
        return first + third

    @compiled
    def multiply(first: int, second: int, third: int) -> int:
        return first * third

    hook = dispatched(second, {0: add, 2: multiply})
    caller = numba.njit(lambda number: hook(3, number, 5))
    assert [caller(number) for number in range(3)] == [8, 0, 15]


def test_a_transports_fields_lie_beside_the_common_ones():
    rows = np.zeros(2, extended(SOCKET, record("own")))

    @numba.njit
    def fill(rows):
        rows[1].own, rows[1].base.cwnd = -1, 7

    fill(rows)
    plain = rows.view(np.uint8).view(SOCKET)
    assert rows["cwnd"].tolist() == plain["cwnd"].tolist() == [0, 7]
    assert not any(plain[name].any() for name in SOCKET.names if name != "cwnd")


def test_the_loop_and_the_fabric_name_no_transport():
    core = ROOT / "dc_gym/simulator/core"
    for file in (*core.glob("*.py"), *core.glob("fabric/*.py"), *core.glob("congestion/*.py")):
        imports = re.findall(r"^(?:from|import) .*", file.read_text(), re.MULTILINE)
        names = " ".join(imports).replace("process", "")  # which holds "roce"
        assert not re.search("|".join(transports.NAMES), names), file


def test_an_algorithm_keeps_its_state_in_its_own_room():
    state = Overlay(ALGORITHM_STATE, count=-3, share=0.5)
    state_of, sockets = state.reader, np.zeros(2, SOCKET)
    sockets["algorithm_state"] = state.initial

    @numba.njit
    def count_up(sockets):
        state_of(sockets[1]).count += 1
        return state_of(sockets[1]).share

    assert count_up(sockets) == 0.5
    assert sockets["algorithm_state"][:, 0].tolist() == [-3, -2]
    assert not any(sockets[name].any() for name in SOCKET.names if name != "algorithm_state")
    with pytest.raises(ValueError, match="itemsize"):
        Overlay(ALGORITHM_STATE, **{f"field_{number}": 0 for number in range(17)})


def test_each_socket_follows_its_own_algorithm():
    def short_queues(default, second=None):
        flows = transfer("2MB"), transfer("2MB", "h2", "h3")
        slow_receivers = [
            {"kind": "slow_link", "link": [host, "s0"], "rate": "5Mbit", "at": "0s"}
            for host in ("h1", "h3")
        ]
        topology = {"hosts": 4, "ecn_threshold": "6kB"}
        scenario = network(
            *flows, topology=topology, faults=slow_receivers, congestion_control=default
        )
        backend = SimBackend()
        backend.reset(scenario, 0)
        sockets = backend.world.tables["sockets"]
        for name, value in socket_fields(second or default).items():
            sockets[name][sockets["job"] == 1] = value
        end = backend.advance(Controls(np.array(scenario.topology.host_rates_bps)), 2)
        ports = scenario.topology.downlink_indices[[1, 3]]
        # DCTCP holds its queue near the threshold, where the others go on to fill the buffer.
        return (end.port_queue_bytes[ports] < 15_000).tolist()

    assert short_queues("cubic") == [False, False]
    assert short_queues("cubic", second="dctcp") == [False, True]
    assert short_queues("dctcp", second="reno") == [True, False]


def test_each_declared_counter_reads_the_field_of_its_name():
    scenario, backend = network(transfer()), SimBackend()
    backend.reset(scenario, 0)
    end = backend.advance(Controls(np.array(scenario.topology.host_rates_bps)), 0.02)
    hosts, ports = backend.world.tables["hosts"], backend.world.tables["ports"]
    ports = ports[ports["on_host"] == 0]
    assert end.host_backlog_bytes.any()
    for table, names in ((ports, PORT_COUNTERS), (hosts, HOST_COUNTERS)):
        for name in names:
            field = "priority_class" if name == "host_class" else name.partition("_")[2]
            assert getattr(end, name).tolist() == table[field].tolist(), name


def test_refusing_a_scenario_needs_no_numba():
    check = "import sys, dc_gym.simulator.refusals; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)

"""What a RoCE scenario adds to the core's tables, and the words for a deadlock among them."""

from typing import Any

import numpy as np

from dc_gym.backend import CLASS_COUNT
from dc_gym.scenario.roce import ACK_BYTES, Roce, reserved_bytes
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.core import calendar, records
from dc_gym.simulator.core.fabric.lossless.fields import INGRESS, SAMPLE
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.network import Network
from dc_gym.simulator.tables import Table, new_table


def add_tables(roce: Roce, scenario: Scenario, network: Network, tables: dict[str, Table]) -> None:
    topology, frame_bytes, ports = scenario.topology, scenario.frame_bytes, tables["ports"]
    links = [port.link for port in network.all_ports]
    marking_bytes = np.array(list(map(roce.marking_bytes, links))).T
    ports["ecn_threshold_bytes"], ports["ecn_ceiling_bytes"] = marking_bytes
    tables["switches"]["free_bytes"] = [
        roce.shared_bytes(topology, switch, frame_bytes) for switch in topology.switches
    ]
    # A port that is faster than a host's may hold more, as it has more on its wire.
    faster = np.maximum(ports["link_bps"] / topology.host_rates_bps.min(), 1)
    ingresses = new_table(
        INGRESS,
        len(ports),
        share=np.minimum(roce.pause_share * faster, 1),
        switch=ports["next_switch"],
        headroom_bytes=[roce.headroom_bytes(link, frame_bytes) for link in links],
    )
    tables |= {
        "ingresses": np.tile(ingresses, CLASS_COUNT),
        "samples": new_table(SAMPLE, 0),
        "slots": new_table(records.NUMBER, calendar.SLOTS, value=NONE),
        "busy_slots": new_table(records.WORD, calendar.WORDS),
        "appointments": new_table(calendar.APPOINTMENT, 0),
    }


def sim_fields(roce: Roce, scenario: Scenario, most_appointments: int) -> dict[str, Any]:
    delay_seconds, byte_seconds, _ = scenario.topology.longest_way
    return {
        "is_lossless": True,
        "ack_bytes": ACK_BYTES,
        "delayed_ack": NEVER // 2,  # there are none
        "reserved_bytes": reserved_bytes(scenario.frame_bytes),
        "most_marking_chance": roce.pmax,
        "longest_rtt": max(round(1e9 * (2 * delay_seconds + scenario.mss_bytes * byte_seconds)), 1),
        "appointment_capacity": most_appointments,
        "free_appointment": NONE,
    }


def deadlock_error(network: Network, ingresses: Table) -> str:
    by_class = ingresses.reshape(CLASS_COUNT, -1)
    priority_class, port = np.argwhere(by_class["is_stuck"])[0].tolist()
    walked: list[int] = []
    while port not in walked:
        walked.append(port)
        port = int(by_class["waits_for"][priority_class, port])
    cycle = ", ".join(network.all_ports[each].name for each in walked[walked.index(port) :])
    problem = f"PFC deadlock in class {priority_class}"
    return f"simulated: {problem}; each of these ports is paused until the next one sends: {cycle}"

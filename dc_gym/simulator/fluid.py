"""What the flow engine adds to the core's tables."""

from typing import Any

import numpy as np

from dc_gym.host.congestion import Control
from dc_gym.host.congestion_parameters import PARAMETERS
from dc_gym.host.fixed_point import ONE
from dc_gym.scenario.roce import ACK_BYTES, RATED_BPS, TELEMETRY_BYTES
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.core import records
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.shares.fields import CROSSING, LINK
from dc_gym.simulator.network import Network
from dc_gym.simulator.tables import Table, new_table

MOST_CROSSINGS = 16_000_000
_PATIENCE_TIMERS = 10  # fitted to the packet simulator. Anything from 6 to 24 does about as well


def tables_for(
    scenario: Scenario, control: Control, network: Network, ports: Table
) -> dict[str, Table]:
    """Congestion control is ideal, but for HPCC's headers and target, and DCQCN's recovery."""
    is_outer = np.array([not p.link.is_inner for p in network.all_ports])
    uses_hpcc = is_outer * (control.algorithm == "hpcc")
    frame_bytes = scenario.frame_bytes + uses_hpcc * TELEMETRY_BYTES
    ack_bytes = _ack_bytes(scenario) + uses_hpcc * TELEMETRY_BYTES
    target = control.settings[0] / ONE if uses_hpcc.any() else 1
    usable_share = np.where(uses_hpcc > ports["on_host"], target, 1)
    links = new_table(
        LINK,
        len(ports),
        first_crossing=NONE,
        data_share=scenario.mss_bytes / frame_bytes * usable_share,
        both_ways_share=frame_bytes / (frame_bytes + ack_bytes),
    )
    if control.algorithm == "dcqcn":
        settings = dict(zip(PARAMETERS["dcqcn"], control.settings / ONE, strict=False))
        timer_ns = 1000 * settings["increase_timer"]
        links["recovery_ns"] = is_outer * timer_ns * RATED_BPS / 1e6 / settings["hyper"]
        links["patience_ns"] = _PATIENCE_TIMERS * timer_ns
    return {
        "links": links,
        "crossings": new_table(CROSSING, 0),
        "found_links": new_table(records.NUMBER, len(ports)),
        "found_sockets": new_table(records.NUMBER, 0),
    }


def sim_fields(scenario: Scenario) -> dict[str, Any]:
    return {
        "shares_links": True,
        "ack_bytes": _ack_bytes(scenario),
        "crossing_capacity": MOST_CROSSINGS,
        "free_crossing": NONE,
    }


def _ack_bytes(scenario: Scenario) -> int:
    """For each full packet. TCP acknowledges every second one."""
    return ACK_BYTES if scenario.roce else (scenario.frame_bytes - scenario.mss_bytes) // 2

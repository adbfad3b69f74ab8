"""A flow's time alone on its path of an idle network: the wire, and TCP's slow start."""

import numpy as np

from dc_gym.linux.sockets import TCP_HEADER_BYTES
from dc_gym.scenario.roce import ACK_BYTES, HEADER_BYTES
from dc_gym.scenario.scenario import Scenario
from dc_gym.scenario.topology import MTU_FRAME_BYTES, Topology, Way
from dc_gym.scenario.wires import SHAPER_BURST_SECONDS
from dc_gym.simulator.hardware import HARDWARE
from dc_gym.workloads.flows.arrivals import Arrivals, Floats

_INITIAL_WINDOW = 10
_SYN_BYTES = 74


def ideal_seconds(scenario: Scenario, flows: Arrivals) -> Floats:
    return _over_roce(scenario, flows) if scenario.roce else _over_tcp(scenario, flows)


def _over_roce(scenario: Scenario, flows: Arrivals) -> Floats:
    """Until its last acknowledgement is back."""
    delay, on_all, on_slowest = _ways(scenario.topology, flows)
    wire_bytes = flows.sizes_bytes + HEADER_BYTES * -(-flows.sizes_bytes // scenario.mss_bytes)
    leading_bytes = np.minimum(wire_bytes, scenario.frame_bytes)
    on_wire = (leading_bytes + ACK_BYTES) * on_all + (wire_bytes - leading_bytes) * on_slowest
    ideal: Floats = 2 * delay + on_wire
    return ideal


def _over_tcp(scenario: Scenario, flows: Arrivals) -> Floats:
    """From the first SYN until the last byte has arrived."""
    hardware, mss_bytes = HARDWARE[scenario.hardware], scenario.mss_bytes
    delay, on_all, on_slowest = _ways(scenario.topology, flows)
    delay = delay + (hardware.host_latency_ns + hardware.host_jitter_ns / 2) / 1e9
    on_all = on_all * hardware.stores_and_forwards
    segments, frame_bytes = -(-flows.sizes_bytes // mss_bytes), mss_bytes + TCP_HEADER_BYTES
    round_trip = 2 * delay + (frame_bytes + TCP_HEADER_BYTES) * on_all
    wire_bytes = flows.sizes_bytes + TCP_HEADER_BYTES * segments

    def if_held_up(rounds: Floats | int, sent: Floats | int) -> Floats:
        """The time to the end, if the wire is never idle after waiting for so many rounds."""
        left_bytes = wire_bytes - sent * frame_bytes
        if hardware.stores_and_forwards:
            leading_bytes = np.minimum(left_bytes, frame_bytes)
            on_wire = leading_bytes * on_all + (left_bytes - leading_bytes) * on_slowest
        else:  # a shaper lets a burst through at once, and pays for each packet afterwards
            last_bytes = wire_bytes - (segments - 1) * frame_bytes
            burst_bytes = np.clip(
                SHAPER_BURST_SECONDS / on_slowest, MTU_FRAME_BYTES, hardware.most_burst_bytes
            )
            on_wire = np.maximum(left_bytes - last_bytes - burst_bytes, 0) * on_slowest
        return np.where(left_bytes > 0, rounds * round_trip + on_wire, 0)

    limit = scenario.window_segments
    rounds, sent, window = 0, 0, _INITIAL_WINDOW
    sending = if_held_up(0, 0)
    while window < limit:
        rounds, sent, window = rounds + 1, sent + window, 2 * window
        sending = np.maximum(sending, if_held_up(rounds, sent))
    at_limit = np.maximum(segments - 1 - sent, 0) // limit
    sending = np.maximum(sending, if_held_up(rounds + at_limit, sent + at_limit * limit))
    handshake = 2 * (delay + _SYN_BYTES * on_all)
    handshake += TCP_HEADER_BYTES * on_slowest * hardware.stores_and_forwards
    ideal: Floats = handshake + sending + delay
    return ideal


def _ways(topology: Topology, flows: Arrivals) -> Floats:
    """The three numbers of a Way, for each flow."""
    edges = list(topology.hops_to_edge)
    to_edges = [topology.ways_to(edge) for edge in edges]
    between = np.array([[ways[start] for ways in to_edges] for start in edges], float)
    edge_of = np.array([edges.index(port.peer) for port in topology.uplinks])
    sources, targets = flows.sources, flows.targets
    servers = topology.host_servers
    is_inner = (servers[sources] == servers[targets]).astype(int)
    links = (
        (ports[0].link, ports[-1].link)
        for ports in map(topology.ports_of.__getitem__, topology.hosts)
    )
    own = np.array([[Way().plus(link) for link in pair] for pair in links])
    core = between[edge_of[sources], edge_of[targets]] * (1 - is_inner[:, None])
    parts = own[sources, is_inner], core, own[targets, is_inner]
    ways: Floats = parts[0] + parts[1] + parts[2]
    ways[:, 2] = np.max([part[:, 2] for part in parts], axis=0)
    return ways.T

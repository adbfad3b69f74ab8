"""Hosts: what an agent sets on one, and what its links have sent."""

from dc_gym.simulator.core.fabric.ports import apply_rate
from dc_gym.simulator.core.functions import compiled
from dc_gym.simulator.core.records import Host, Sim, port_at


@compiled
def set_controls(sim: Sim, host: Host, cap_bps: float, priority_class: int, path: float) -> None:
    """Its links share the cap as they share its rate."""
    host.priority_class, host.path = priority_class, path or sim.usual_path
    host.marked_class = priority_class if sim.honours_classes else 0
    if host.cap_bps != cap_bps:
        host.cap_bps = cap_bps
        for index in range(host.first_port, host.end_port):
            port = port_at(sim.ports, index)
            port.cap_bps = cap_bps * (port.link_bps / host.link_bps)
            apply_rate(sim, port)


@compiled
def read_links(sim: Sim, host: Host) -> None:
    """Its backlog is no less than what waits in its own queues."""
    host.sent_bytes = host.sent_packets = queued_bytes = 0
    for index in range(host.first_port, host.end_port):
        port = port_at(sim.ports, index)
        host.sent_bytes += port.sent_bytes
        host.sent_packets += port.sent_packets
        queued_bytes += port.queue_bytes
    host.backlog_bytes = max(host.backlog_bytes, queued_bytes)

"""Ports that pause. They mark a packet as it leaves, by the queue that is behind it."""

from dc_gym.host.actions import SPRAYED
from dc_gym.simulator.core import calendar
from dc_gym.simulator.core.chance import uniform
from dc_gym.simulator.core.fabric import classes
from dc_gym.simulator.core.fabric.lossless import pfc
from dc_gym.simulator.core.fabric.lossless.fields import (
    TELEMETRY,
    UNORDERED,
    Packet,
    packet_at,
    sample_at,
)
from dc_gym.simulator.core.fabric.ports import count_queued, count_sent_by_job, drop
from dc_gym.simulator.core.fabric.routes import steered
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NONE, prefetch
from dc_gym.simulator.core.records import (
    ECN_MARKED,
    PACKET,
    Port,
    Sim,
    hop_at,
    host_at,
    port_at,
    socket_at,
)

_MOST_LOAD_NS = 10**9
_PACKET_BYTES = PACKET.itemsize


@inlined
def send(sim: Sim, socket_index: int, index: int) -> None:
    """Put a packet of data whose size and contents are set on its socket's route."""
    if not sim.exhausted:
        socket, packet = socket_at(sim.sockets, socket_index), packet_at(sim.packets, index)
        host = host_at(sim.hosts, socket.host)
        packet.socket, packet.receiver, packet.hop = socket_index, socket.peer, socket.route
        packet.priority_class, packet.load, packet.load_ns = host.marked_class, 0, 0
        packet.path = host.path
        if host.path == SPRAYED:
            packet.path, packet.flags = uniform(sim), packet.flags | UNORDERED
        socket.packets_out += 1
        forward(sim, index, socket.link)


@inlined
def send_ack(sim: Sim, socket_index: int, size_bytes: int) -> int:
    """Returns when an acknowledgement that leaves now arrives, or NONE if it is lost.

    It takes its time from all the ports on its way at once, which halves the events. It leaves its
    host first, and waits in each switch for as long as the first class's queue is now.
    """
    socket, at = socket_at(sim.sockets, socket_index), sim.now + 0
    count_sent_by_job(sim, socket_index, size_bytes)
    hop, port_index = socket.route + 0, socket.link + 0
    while port_index != NONE:
        port = port_at(sim.ports, port_index)
        if port.down:
            port.drops += 1
            return NONE
        at += _occupy(sim, port, size_bytes) - sim.now + port.delay
        if not port.on_host:
            at += int(classes.queue_bytes(sim, port_index, 0) * port.ns_per_byte)
        hop += 1
        port_index = hop_at(sim.route_hops, hop).port + 0
    return int(at)


@inlined
def forward(sim: Sim, index: int, port_index: int) -> None:
    port = port_at(sim.ports, port_index)
    if port.queue_packets or sim.now < port.ready_at or port.paused:
        _enqueue(sim, index, port_index)
    else:
        _transmit(sim, index, port_index)


@inlined
def _enqueue(sim: Sim, index: int, port_index: int) -> None:
    port, packet = port_at(sim.ports, port_index), packet_at(sim.packets, index)
    if not (port.on_host or pfc.admit(sim, packet)):
        drop(sim, port, index)
        return
    count_queued(sim, port, packet.base, 1)
    classes.append(sim, port_index, index, packet.priority_class)
    _call_for_departure(sim, port_index)


@inlined
def _call_for_departure(sim: Sim, port_index: int) -> None:
    port = port_at(sim.ports, port_index)
    if port.queue_packets and not port.is_called:
        port.is_called = True
        calendar.add(sim, max(port.ready_at, sim.now), calendar.DEPARTURE, 0, port_index)


@compiled
def toggle_pause(sim: Sim, port_index: int, priority_class: int) -> None:
    """Frames that pause and resume take turns, so two of one instant may come in any order."""
    port_at(sim.ports, port_index).paused ^= 1 << priority_class
    _call_for_departure(sim, port_index)


@inlined
def depart(sim: Sim, port_index: int) -> int:
    """Send the port's next packet. Returns its socket if it has left a host, or else NONE."""
    port = port_at(sim.ports, port_index)
    port.is_called = False
    index = classes.take(sim, port_index)
    if index == NONE:
        return NONE
    packet = packet_at(sim.packets, index)
    prefetch(sim.packets + packet.next * _PACKET_BYTES)
    count_queued(sim, port, packet.base, -1)
    relieved = packet.socket if port.on_host else NONE
    if not port.on_host:
        pfc.release(sim, packet)
        if port.queue_bytes > port.ecn_threshold_bytes:
            _mark(sim, port_index, packet)
    _transmit(sim, index, port_index)
    _call_for_departure(sim, port_index)
    return int(relieved)


@inlined
def _mark(sim: Sim, port_index: int, packet: Packet) -> None:
    """With a chance that rises from the lower threshold to the upper, and always beyond that."""
    port = port_at(sim.ports, port_index)
    over_bytes = classes.queue_bytes(sim, port_index, packet.priority_class)
    over_bytes -= port.ecn_threshold_bytes
    span_bytes = port.ecn_ceiling_bytes - port.ecn_threshold_bytes
    if over_bytes > span_bytes or uniform(sim) * span_bytes < sim.most_marking_chance * over_bytes:
        packet.flags |= ECN_MARKED
        port.marks += 1


@inlined
def _occupy(sim: Sim, port: Port, size_bytes: int) -> int:
    """Returns when its last bit has left, which is never the same instant twice."""
    owed_ns = port.owed_ns + size_bytes * port.ns_per_byte
    cost = max(int(owed_ns), 1)
    port.owed_ns = max(owed_ns - cost, -1.0)
    port.ready_at = max(port.ready_at, sim.now) + cost
    port.sent_bytes += size_bytes
    port.sent_packets += 1
    return int(port.ready_at)


@inlined
def _transmit(sim: Sim, index: int, port_index: int) -> None:
    port, packet = port_at(sim.ports, port_index), packet_at(sim.packets, index)
    if port.on_host:
        packet.left_at = sim.now
        count_sent_by_job(sim, packet.socket, packet.size_bytes)
    elif packet.flags & TELEMETRY:
        _measure(sim, port_index, packet)
    at = _occupy(sim, port, packet.size_bytes) + port.delay
    if port.down:
        drop(sim, port, index)
        return
    packet.hop, packet.came_from = packet.hop + 1, port_index
    following = hop_at(sim.route_hops, packet.hop).port + 0
    if following == NONE:
        calendar.add(sim, at, calendar.DELIVERY, index, packet.receiver)
        return
    if packet.path:
        following, packet.path = steered(sim, port.next_switch, packet.hop, packet.path)
    calendar.add(sim, at, calendar.ARRIVAL, index, following)


@inlined
def _measure(sim: Sim, port_index: int, packet: Packet) -> None:
    """HPCC's load: the port's use since the connection's last packet, and the queue that lasted.

    Real packets carry each port's readings to their sender, which works out the same.
    """
    port, last = port_at(sim.ports, port_index), sample_at(sim.samples, packet.hop)
    at = max(port.ready_at, sim.now)
    if last.port == port_index:
        load = (port.sent_bytes - last.sent_bytes) / (at - last.at)
        load += min(port.queue_bytes, last.queue_bytes) / sim.longest_rtt
        if load * port.ns_per_byte > packet.load:
            packet.load, packet.load_ns = load * port.ns_per_byte, min(at - last.at, _MOST_LOAD_NS)
    last.at, last.sent_bytes = at, port.sent_bytes
    last.queue_bytes, last.port = port.queue_bytes, port_index


@compiled
def forget_samples(sim: Sim, first_hop: int) -> None:
    while hop_at(sim.route_hops, first_hop).port != NONE:
        sample_at(sim.samples, first_hop).port, first_hop = NONE, first_hop + 1

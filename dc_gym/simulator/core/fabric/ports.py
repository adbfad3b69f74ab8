"""The ports that queue, mark, drop and pace packets.

A port is a token bucket. A packet that finds tokens and no queue goes straight on, so only the
ports that are holding packets back cost any events.
"""

from dc_gym.simulator.core import agenda
from dc_gym.simulator.core.chance import uniform
from dc_gym.simulator.core.events import heap_replace_first
from dc_gym.simulator.core.fabric import classes
from dc_gym.simulator.core.fabric.packets import free_packet
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.records import (
    DATA,
    ECN_CAPABLE,
    ECN_MARKED,
    Packet,
    Port,
    Sim,
    hop_at,
    host_at,
    impairment_at,
    job_at,
    packet_at,
    port_at,
    socket_at,
)

_BURST_SECONDS, _MIN_BURST_BYTES = 250e-6, 1514.0
_ON_THE_WIRE = -2  # in place of a port


@compiled
def apply_rate(sim: Sim, port: Port) -> None:
    rate_bps = max(min(port.cap_bps, port.limit_bps), 1.0)  # slower would overflow the clock
    burst_bytes = min(max(rate_bps / 8 * _BURST_SECONDS, _MIN_BURST_BYTES), sim.most_burst_bytes)
    port.ns_per_byte = 8e9 / rate_bps
    port.burst = max(int(burst_bytes * port.ns_per_byte), agenda.LATE_NS)


@compiled
def impair(sim: Sim, port_index: int, rate_bps: int, repaired: bool) -> None:
    """Begin a link fault, or end one. Where faults overlap, the worst holds."""
    if not repaired:
        added = impairment_at(sim.impairments, sim.impairment_count)
        added.port, added.rate_bps = port_index, rate_bps
        sim.impairment_count += 1
    lowest_bps = NEVER
    for index in range(sim.impairment_count):
        impairment = impairment_at(sim.impairments, index)
        if impairment.port == port_index:
            if repaired and impairment.rate_bps == rate_bps:
                impairment.port, repaired = NONE, False
            else:
                lowest_bps = min(lowest_bps, impairment.rate_bps)
    port = port_at(sim.ports, port_index)
    port.down, port.limit_bps = lowest_bps == 0, lowest_bps or port.link_bps
    apply_rate(sim, port)


@compiled
def meter(sim: Sim) -> tuple[int, int, int]:
    """See `ops.METER_SIGNALS`."""
    queued_bytes, out_bytes, byte_ns = 0, 0, sim.queued_byte_ns
    for index in range(sim.port_count):
        port = port_at(sim.ports, index)
        queued_bytes += port.queue_bytes
        out_bytes += port.sent_bytes if port.next_switch == NONE else 0
        byte_ns += 0 if port.on_host else float(port.queue_bytes) * sim.now
    return queued_bytes, out_bytes, round(byte_ns / 1000)


@inlined
def send(sim: Sim, socket_index: int, index: int, goes_first: bool) -> None:
    """Put a packet whose size and contents are set on its socket's route."""
    if not sim.exhausted:
        socket, packet = socket_at(sim.sockets, socket_index), packet_at(sim.packets, index)
        packet.socket, packet.receiver, packet.hop = socket_index, socket.peer, socket.route
        packet.priority_class = 0 if goes_first else host_at(sim.hosts, socket.host).marked_class
        socket.packets_out += 1
        forward(sim, index, socket.link)


@compiled
def forward(sim: Sim, index: int, port_index: int) -> None:
    """Move a packet on until it has to wait, is dropped or reaches its host."""
    while port_index != NONE:
        port = port_at(sim.ports, port_index)
        if port.queue_packets or sim.now < port.ready_at or port.down:
            _enqueue(sim, port_index, index)
            return
        port_index = _transmit(sim, port_index, index)
        if port_index == _ON_THE_WIRE:
            return
    _hand_to_host(sim, index)


@compiled
def drop(sim: Sim, port: Port, index: int) -> None:
    port.drops += 1
    free_packet(sim, index)


@inlined
def _enqueue(sim: Sim, port_index: int, index: int) -> None:
    """A host's own queue is one for all classes, and holds its senders back instead of dropping."""
    port, packet = port_at(sim.ports, port_index), packet_at(sim.packets, index)
    priority_class = 0 if port.on_host else packet.priority_class
    ahead_bytes = classes.queue_bytes(sim, port_index, priority_class)
    if not _admit(
        port, packet, ahead_bytes, classes.queue_packets(sim, port_index, priority_class)
    ):
        drop(sim, port, index)
        return
    count_queued(sim, port, packet, 1)
    if port.queue_packets == 1:
        departure = agenda.entry_of(agenda.DEPARTURE, index, port_index)
        agenda.join_heap(sim, departure, max(port.ready_at, sim.now))
    classes.append(sim, port_index, index, priority_class)


@inlined
def _admit(port: Port, packet: Packet, ahead_bytes: int, ahead: int) -> bool:
    """Drop-tail, and ECN marks above a threshold, given what waits in the packet's class."""
    is_full = ahead_bytes + packet.size_bytes > port.buffer_bytes or ahead == port.buffer_packets
    if is_full or port.down:
        return False
    if ahead_bytes > port.ecn_threshold_bytes and packet.flags & ECN_CAPABLE:
        packet.flags |= ECN_MARKED
        port.marks += 1
    return True


@inlined
def count_queued(sim: Sim, port: Port, packet: Packet, change: int) -> None:
    port.queue_bytes += change * packet.size_bytes
    port.queue_packets += change
    if port.on_host:
        socket_at(sim.sockets, packet.socket).queued_packets += change * (packet.flags & DATA != 0)
    elif sim.has_meters:
        sim.queued_byte_ns -= change * float(packet.size_bytes) * sim.now


@inlined
def count_sent_by_job(sim: Sim, socket_index: int, size_bytes: int) -> None:
    job = job_at(sim.jobs, socket_at(sim.sockets, socket_index).job)
    job.wire_bytes, job.last_sent_at = job.wire_bytes + size_bytes, sim.now


@inlined
def _transmit(sim: Sim, port_index: int, index: int) -> int:
    """Spend the tokens. Returns the packet's next port, if it is at the link's far end at once."""
    port, packet = port_at(sim.ports, port_index), packet_at(sim.packets, index)
    # The fraction is carried: at 100 Gbit/s an acknowledgement takes 5.28 ns.
    owed_ns = port.owed_ns + packet.size_bytes * port.ns_per_byte
    cost = int(owed_ns)
    port.owed_ns = owed_ns - cost
    port.ready_at = max(port.ready_at, sim.now - port.burst) + cost
    port.overlimits += port.ready_at > sim.now
    port.sent_bytes += packet.size_bytes
    port.sent_packets += 1
    following = hop_at(sim.route_hops, packet.hop + 1).port
    packet.hop += 1
    if port.on_host:
        count_sent_by_job(sim, packet.socket, packet.size_bytes)
    if port.delay or sim.stores_and_forwards:
        latency = port.delay + int(packet.size_bytes * port.wire_ns_per_byte)
        is_over = (following == NONE) & (sim.host_latency == 0)
        kind = agenda.DELIVERY if is_over else agenda.ARRIVAL
        entry = agenda.entry_of(kind, index, packet.receiver if is_over else following)
        is_full = packet.size_bytes == sim.frame_bytes
        lane, at = port.arrival_lane if is_full else port.short_arrival_lane, sim.now + latency
        if agenda.fits(sim, lane, at, 0):
            agenda.join_lane(sim, lane, entry, at)
        else:
            port.last_arrival = max(at, port.last_arrival + 1)  # the heap would reorder a tie
            agenda.join_heap(sim, entry, port.last_arrival)
        return _ON_THE_WIRE
    return int(following)


@inlined
def _hand_to_host(sim: Sim, index: int) -> None:
    jitter = int(sim.host_jitter * uniform(sim)) if sim.host_jitter else 0
    entry = agenda.entry_of(agenda.DELIVERY, index, packet_at(sim.packets, index).receiver)
    agenda.join_lane(sim, agenda.INBOX, entry, sim.now + sim.host_latency + jitter)


@inlined
def depart(sim: Sim, port_index: int, is_stray: bool) -> int:
    """Send the port's next packet. Returns the socket that now has room in its host, or NONE.

    A stray's event is still the heap's first, since whatever this adds is due later.
    """
    port = port_at(sim.ports, port_index)
    index = classes.take(sim, port_index)
    packet = packet_at(sim.packets, index)
    count_queued(sim, port, packet, -1)
    relieved = packet.socket if port.on_host and packet.flags & DATA else NONE
    is_full = packet.size_bytes == sim.frame_bytes
    if port.down:  # a link that goes down loses its queue
        drop(sim, port, index)
    next_port = _ON_THE_WIRE if port.down else _transmit(sim, port_index, index)
    following = agenda.entry_of(agenda.DEPARTURE, max(port.head, 0), port_index)
    lane = port.departure_lane if is_full else port.short_departure_lane
    at, needs_heap = max(port.ready_at, sim.now), port.queue_packets != 0
    if needs_heap and agenda.fits(sim, lane, at, agenda.LATE_NS):
        agenda.join_lane(sim, lane, following, at)
        needs_heap = False
    if needs_heap and is_stray:
        heap_replace_first(sim.strays, sim.stray_count, at, following)
    elif needs_heap:
        agenda.join_heap(sim, following, at)
    elif is_stray:
        agenda.leave_heap(sim)
    if next_port != _ON_THE_WIRE:
        forward(sim, index, next_port)
    return int(relieved)

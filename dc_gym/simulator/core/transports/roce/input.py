"""A packet reaches its connection: data, which is answered at once, or that answer."""

from dc_gym.simulator.core import calendar
from dc_gym.simulator.core.congestion import hooks
from dc_gym.simulator.core.events import wake_waiter
from dc_gym.simulator.core.fabric.flows import end_flow
from dc_gym.simulator.core.fabric.lossless.fields import UNORDERED
from dc_gym.simulator.core.fabric.lossless.ports import send_ack
from dc_gym.simulator.core.fabric.packets import new_packet, return_row
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.records import DATA, ECN_MARKED, ESTABLISHED, Sim, host_at, job_at
from dc_gym.simulator.core.transports.roce.fields import (
    NACK,
    RocePacket,
    RoceSocket,
    packet_at,
    socket_at,
)
from dc_gym.simulator.core.transports.roce.output import go_back, restart_timer, transmit


@inlined
def on_packet(sim: Sim, index: int, packet_index: int) -> None:
    packet = packet_at(sim.packets, packet_index)
    if socket_at(sim.sockets, index).state != ESTABLISHED:
        return
    if packet.flags & DATA:
        _on_data(sim, index, packet)
    else:
        _on_ack(sim, index, packet)


@compiled
def _on_data(sim: Sim, index: int, packet: RocePacket) -> None:
    """After a gap it takes nothing and complains once, unless the packet was sprayed."""
    socket, flags = socket_at(sim.sockets, index), packet.flags & ECN_MARKED
    if packet.first_byte <= socket.received_bytes:
        _take_up_to(sim, socket, packet.end_byte)
    elif packet.flags & UNORDERED:
        _keep_early(sim, socket, packet.first_byte, packet.end_byte)
    elif socket.nacked_byte != socket.received_bytes:
        socket.nacked_byte, flags = socket.received_bytes, flags | NACK
    else:
        return
    telemetry_bytes = socket.header_bytes - (sim.frame_bytes - sim.mss_bytes)
    at = send_ack(sim, index, sim.ack_bytes + telemetry_bytes)
    ack_index = NONE if at == NONE else new_packet(sim)
    if ack_index != NONE and not sim.exhausted:
        ack = packet_at(sim.packets, ack_index)
        ack.socket, ack.flags, ack.left_at = index, flags, packet.left_at
        ack.first_byte, ack.end_byte = socket.received_bytes, socket.received_bytes
        ack.end_byte += socket.early_bytes
        ack.load, ack.load_ns = packet.load, packet.load_ns
        socket.ack_arrives_at = max(at, socket.ack_arrives_at + 1)  # they keep their order
        socket.packets_out += 1
        calendar.add(sim, socket.ack_arrives_at, calendar.DELIVERY, ack_index, socket.peer)


@inlined
def _take_up_to(sim: Sim, socket: RoceSocket, end_byte: int) -> None:
    end_byte = max(end_byte, socket.received_bytes)
    while socket.first_early != NONE:
        index, early = socket.first_early, packet_at(sim.packets, socket.first_early)
        if early.first_byte > end_byte:
            break
        socket.early_bytes -= early.end_byte - early.first_byte
        end_byte, socket.first_early = max(end_byte, early.end_byte), early.next
        return_row(sim, index)
    if socket.counts_delivery:
        job_at(sim.jobs, socket.job).delivered_bytes += end_byte - socket.received_bytes
    socket.received_bytes = end_byte
    if socket.wanted_bytes:
        socket.read_bytes = min(end_byte, socket.wanted_bytes)
        if socket.read_bytes == socket.wanted_bytes:
            wake_waiter(sim, socket.base)


@compiled
def _keep_early(sim: Sim, socket: RoceSocket, first_byte: int, end_byte: int) -> None:
    """In a list of stretches that are in order and do not touch. Each has a packet's row."""
    before, index = NONE, socket.first_early
    while index != NONE and packet_at(sim.packets, index).first_byte <= end_byte:
        other, following = packet_at(sim.packets, index), packet_at(sim.packets, index).next
        if other.end_byte < first_byte:
            before = index
        else:
            first_byte, end_byte = min(first_byte, other.first_byte), max(end_byte, other.end_byte)
            socket.early_bytes -= other.end_byte - other.first_byte
            return_row(sim, index)
        index = following
    own_index = new_packet(sim)
    own = packet_at(sim.packets, own_index)
    own.first_byte, own.end_byte, own.next = first_byte, end_byte, index
    socket.early_bytes += end_byte - first_byte
    if before == NONE:
        socket.first_early = own_index
    else:
        packet_at(sim.packets, before).next = own_index


@compiled
def _on_ack(sim: Sim, index: int, ack: RocePacket) -> None:
    socket, rtt, marked = socket_at(sim.sockets, index), sim.now - ack.left_at, 0
    socket.srtt += rtt - socket.srtt >> 3
    socket.last_acked_at, socket.arrived_bytes = sim.now, ack.end_byte
    if ack.flags & ECN_MARKED:
        host_at(sim.hosts, socket.host).ecn_echoes += 1
        marked = 1
    if ack.first_byte > socket.acked_bytes:
        socket.acked_bytes, socket.next_byte = ack.first_byte, max(socket.next_byte, ack.first_byte)
        restart_timer(sim, index)
        if socket.flow != NONE and socket.acked_bytes == socket.written_bytes:
            end_flow(sim, socket.base)
    if ack.flags & NACK:
        go_back(sim, index)
    if socket.uses_telemetry:
        hooks.after_telemetry(sim, socket.base, ack.load, ack.load_ns)
    in_flight = 0
    if socket.sets_window:  # the others have no use for it, and a division is dear
        in_flight = -(-max(socket.next_byte - socket.arrived_bytes, 0) // sim.mss_bytes)
    hooks.set_window(sim, socket.base, rtt, 1, marked, in_flight)
    transmit(sim, index)

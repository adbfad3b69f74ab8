"""What a connection sends. It keeps one packet at most in its card, so connections take turns."""

from dc_gym.simulator.core import calendar, events
from dc_gym.simulator.core.congestion import hooks
from dc_gym.simulator.core.fabric.lossless.fields import TELEMETRY
from dc_gym.simulator.core.fabric.lossless.ports import send
from dc_gym.simulator.core.fabric.packets import new_packet
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.records import DATA, ESTABLISHED, Sim, host_at
from dc_gym.simulator.core.transports.roce.fields import LOSS_TIMER, packet_at, socket_at


@compiled
def write(sim: Sim, index: int, size_bytes: int) -> int:
    socket_at(sim.sockets, index).written_bytes += size_bytes
    transmit(sim, index)
    return NONE


@compiled
def transmit(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    window_bytes = min(socket.cwnd, sim.window_segments) * sim.mss_bytes
    while socket.next_byte < socket.written_bytes and not (socket.queued_packets or sim.exhausted):
        if socket.next_byte - socket.arrived_bytes >= window_bytes or socket.state != ESTABLISHED:
            return
        hooks.before_send(sim, socket.base)
        if socket.is_paced:
            at = socket.left_at + round(socket.last_size_bytes / socket.pacing_bytes_per_ns)
            if at > sim.now:
                if not sim.now < socket.next_send_at <= at:
                    socket.next_send_at = at
                    calendar.add(sim, at, calendar.SEND_TIME, 0, index)
                return
        _send_packet(sim, index)
        if not socket.queued_packets:
            _note_departure(sim, index)


@inlined
def _send_packet(sim: Sim, index: int) -> None:
    socket, packet_index = socket_at(sim.sockets, index), new_packet(sim)
    packet = packet_at(sim.packets, packet_index)
    if socket.next_byte < socket.sent_bytes:
        socket.resent_packets += 1
        host_at(sim.hosts, socket.host).retransmits += 1
    socket.last_size_bytes = min(socket.written_bytes - socket.next_byte, sim.mss_bytes)
    packet.first_byte = socket.next_byte
    packet.end_byte = socket.next_byte = socket.next_byte + socket.last_size_bytes
    socket.sent_bytes = max(socket.sent_bytes, socket.next_byte)
    packet.size_bytes = socket.last_size_bytes + socket.header_bytes
    packet.flags = DATA | TELEMETRY * socket.uses_telemetry
    send(sim, index, packet_index)


@inlined
def on_room(sim: Sim, index: int) -> None:
    _note_departure(sim, index)
    transmit(sim, index)


@inlined
def _note_departure(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    socket.left_at = sim.now
    if socket.timer_at == NEVER:
        restart_timer(sim, index)


@inlined
def restart_timer(sim: Sim, index: int) -> None:
    """It runs while a packet that has left the card is unacknowledged."""
    socket = socket_at(sim.sockets, index)
    left_bytes = socket.next_byte - socket.queued_packets * socket.last_size_bytes
    socket.timer_at = sim.now + sim.rto_min if left_bytes > socket.acked_bytes else NEVER
    subject = events.timer_of(index, LOSS_TIMER)
    socket.timer_queued_at = events.queue_timer(
        sim, socket.timer_at, socket.timer_queued_at, subject
    )


@compiled
def go_back(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    socket.next_byte, socket.timer_at = socket.acked_bytes, NEVER
    socket.lost_packets += 1

"""A TCP socket's life between packets: its first state, its timers, and what it tells its host."""

import numpy as np

from dc_gym.simulator.core import events
from dc_gym.simulator.core.fabric.connections import report_open
from dc_gym.simulator.core.fabric.flows import copy_blank
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER, NONE, prefetch
from dc_gym.simulator.core.records import CLOSED, ESTABLISHED, SEGMENT, Sim, host_at
from dc_gym.simulator.core.transports.tcp import fields as tcp
from dc_gym.simulator.core.transports.tcp.fields import TcpSocket, packet_at, socket_at
from dc_gym.simulator.core.transports.tcp.input import on_handshake_timeout
from dc_gym.simulator.core.transports.tcp.output import INITIAL_WINDOW, send_ack, send_buffer_bytes
from dc_gym.simulator.core.transports.tcp.recovery import on_timeout
from dc_gym.simulator.core.transports.tcp.rings import free_ring
from dc_gym.simulator.core.transports.tcp.timers import fires_at

_SEGMENT_BYTES = SEGMENT.itemsize


def blank_socket(sim: np.void) -> np.ndarray:
    row = np.zeros(1, tcp.SOCKET)
    row["rto"] = sim["rto_initial"]
    row["cwnd"], row["ring_mask"], row["last_received_at"] = INITIAL_WINDOW, NONE, -NEVER
    row[["ssthresh", "min_rtt", "oldest_resent_serial"]] = NEVER
    row[["timer_at", "timer_queued_at", "ack_at", "ack_queued_at"]] = NEVER
    return row


@compiled
def reuse(sim: Sim, index: int) -> None:
    """Its last user's entries in the heap of timers will serve again."""
    socket = socket_at(sim.sockets, index)
    queued = socket.timer_queued_at, socket.ack_queued_at
    free_ring(sim, socket)
    copy_blank(sim, index)
    socket.timer_queued_at, socket.ack_queued_at = queued


@compiled
def on_timer(sim: Sim, index: int, kind: int) -> None:
    """Only a timer's earliest entry counts, and it fires only if it has not been pushed back."""
    socket, subject = socket_at(sim.sockets, index), events.timer_of(index, kind)
    if socket.state == CLOSED:
        socket.timer_at = socket.ack_at = NEVER
    if kind == tcp.ACK_TIMER:
        if socket.ack_queued_at == sim.now:
            at = fires_at(sim, socket.ack_at, sim.delayed_ack)
            if at <= sim.now:
                socket.interactive, at = False, NEVER
                send_ack(sim, index)
            socket.ack_queued_at = events.queue_timer(sim, at, NEVER, subject)
    elif socket.timer_queued_at == sim.now:
        socket.timer_queued_at, at = NEVER, fires_at(sim, socket.timer_at, socket.timer_wait)
        if at > sim.now:
            socket.timer_queued_at = events.queue_timer(sim, at, NEVER, subject)
            return
        socket.timer_at = NEVER
        if socket.state == ESTABLISHED:
            on_timeout(sim, index)
        else:
            on_handshake_timeout(sim, index)


@inlined
def report(sim: Sim, index: int) -> None:
    """What `tcp_info` would say of it."""
    socket = socket_at(sim.sockets, index)
    host, pending_bytes = host_at(sim.hosts, socket.host), socket.written_bytes - socket.acked_bytes
    if pending_bytes:
        host.backlog_bytes += min(pending_bytes, send_buffer_bytes(sim, socket))
    if socket.state == ESTABLISHED:
        report_open(sim, socket.base, socket.una < socket.nxt, socket.last_acked_at)


@inlined
def look_ahead(sim: Sim, index: int, next_packet: int) -> None:
    """Its own segments, and those of the sender whose packet is delivered next."""
    socket, packet = socket_at(sim.sockets, index), packet_at(sim.packets, next_packet)
    _load_segment(sim, socket, socket.una + 1)
    _load_segment(sim, socket, socket.nxt + 1)
    _load_segment(sim, socket_at(sim.sockets, packet.socket), packet.seq)
    _load_segment(sim, socket_at(sim.sockets, packet.socket), packet.seq + 1)


@inlined
def _load_segment(sim: Sim, socket: TcpSocket, seq: int) -> None:
    prefetch(sim.segments + (socket.ring + (seq & socket.ring_mask)) * _SEGMENT_BYTES)

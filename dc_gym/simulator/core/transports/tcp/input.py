"""A packet reaches its socket: the handshake, received data and when it is acknowledged."""

from dc_gym.simulator.core.congestion import hooks
from dc_gym.simulator.core.events import wake_waiter
from dc_gym.simulator.core.fabric.connections import count_out, count_timeout
from dc_gym.simulator.core.fabric.flows import end_flow
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.records import (
    CLOSED,
    DATA,
    ECN_MARKED,
    ESTABLISHED,
    Sim,
    host_at,
    job_at,
)
from dc_gym.simulator.core.transports.tcp import fields as tcp
from dc_gym.simulator.core.transports.tcp import timers
from dc_gym.simulator.core.transports.tcp.fields import TcpPacket, TcpSocket, packet_at, socket_at
from dc_gym.simulator.core.transports.tcp.output import (
    send_ack,
    send_control,
    transmit,
    update_pacing_rate,
)
from dc_gym.simulator.core.transports.tcp.recovery import on_ack
from dc_gym.simulator.core.transports.tcp.rings import segment_of

_CONTROL_FLAGS = tcp.SYN | tcp.FIN | tcp.RESET
_QUICK_ACKS = 16
_LINEAR_SYN_TIMEOUTS = 4  # as from Linux 6.5: the wait doubles only after these
_SYN_RETRIES, _SYN_ACK_RETRIES, _FIN_RETRIES = 10, 5, 8


@inlined
def on_packet(sim: Sim, index: int, packet_index: int) -> None:
    socket, packet = socket_at(sim.sockets, index), packet_at(sim.packets, packet_index)
    is_plain = socket.state == ESTABLISHED and not packet.flags & _CONTROL_FLAGS
    if is_plain or _on_handshake(sim, index, packet.flags):
        on_ack(sim, index, packet)
        must_ack = packet.flags & DATA != 0 and _on_data(sim, index, packet)
        if socket.written_bytes > socket.acked_bytes:
            transmit(sim, index)
        if socket.unacknowledged_bytes:
            if must_ack:
                send_ack(sim, index)
            else:
                timers.delay_ack(sim, index)


@compiled
def connect(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    socket.state, socket.at_end, socket.backoff = tcp.SYN_SENT, False, 0  # it may have been refused
    _greet(sim, index)


@compiled
def close(sim: Sim, index: int) -> None:
    """Tell the peer until it answers. Data that has not been acknowledged is given up."""
    socket = socket_at(sim.sockets, index)
    socket.ack_at = NEVER
    count_out(sim, socket.base)
    if socket.state == ESTABLISHED:
        socket.state, socket.backoff = tcp.FIN_SENT, 0
        _greet(sim, index)
    elif socket.state != tcp.FIN_SENT:
        socket.state, socket.timer_at = CLOSED, NEVER


@compiled
def _greet(sim: Sim, index: int) -> None:
    """Send the SYN, SYN-ACK or FIN that the socket's state calls for, and wait for an answer."""
    socket = socket_at(sim.sockets, index)
    if socket.state == tcp.SYN_SENT:
        doublings = max(socket.backoff - _LINEAR_SYN_TIMEOUTS, 0)
        flags, wait = tcp.SYN, sim.rto_initial << doublings
    elif socket.state == tcp.SYN_RECEIVED:
        flags, wait = tcp.SYN | tcp.ACK, sim.rto_initial << socket.backoff
    else:
        flags, wait = tcp.FIN, timers.backed_off_rto(socket)
    send_control(sim, index, flags)
    timers.set_timer(sim, index, wait)


@compiled
def on_handshake_timeout(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    socket.backoff += 1
    count_timeout(sim, socket.base)
    if socket.state == tcp.SYN_RECEIVED and socket.backoff > _SYN_ACK_RETRIES:
        socket.state, socket.backoff = CLOSED, 0  # its program never knew, and still listens
    elif socket.backoff > (_FIN_RETRIES if socket.state == tcp.FIN_SENT else _SYN_RETRIES):
        _break_off(sim, socket)
    else:
        host_at(sim.hosts, socket.host).retransmits += 1
        _greet(sim, index)


@compiled
def _break_off(sim: Sim, socket: TcpSocket) -> None:
    socket.state, socket.at_end, socket.timer_at, socket.ack_at = CLOSED, True, NEVER, NEVER
    count_out(sim, socket.base)
    wake_waiter(sim, socket.base)


@compiled
def _on_handshake(sim: Sim, index: int, flags: int) -> bool:
    """True if the packet also has something for an open connection."""
    socket = socket_at(sim.sockets, index)
    is_closed = socket.state == CLOSED or socket.state == tcp.FIN_SENT
    if flags & (tcp.RESET | tcp.FIN):
        _break_off(sim, socket)
        if flags & tcp.FIN:  # nothing stays half open, so a reset will do as its acknowledgement
            send_control(sim, index, tcp.RESET)
    elif is_closed and not (flags == tcp.SYN and socket.listening):
        send_control(sim, index, tcp.RESET)
    elif flags == tcp.SYN:
        if socket.state != ESTABLISHED:
            socket.state = tcp.SYN_RECEIVED
            _greet(sim, index)
    else:
        if socket.state != ESTABLISHED:
            if socket.backoff > 1:  # RFC 5681: a lossy handshake starts from one segment
                socket.cwnd = 1
            socket.state, socket.timer_at = ESTABLISHED, NEVER
            timers.sample_rtt(sim, socket, max(sim.now - socket.last_sent_at, 1))
            update_pacing_rate(sim, socket)
            hooks.after_open(sim, socket.base)
            wake_waiter(sim, socket.base)
        if flags & tcp.SYN:
            send_ack(sim, index)
            transmit(sim, index)
        return not flags & tcp.SYN
    return False


@inlined
def _on_data(sim: Sim, index: int, packet: TcpPacket) -> bool:
    """Take in a segment. True if it has to be acknowledged at once."""
    socket, sender = socket_at(sim.sockets, index), socket_at(sim.sockets, packet.socket)
    seq, marked = packet.seq, packet.flags & ECN_MARKED != 0
    must_ack = marked != socket.marked_now
    if must_ack and socket.unacknowledged_bytes:  # what came before keeps its own echo
        send_ack(sim, index)
    if sim.now - socket.last_received_at > socket.rto:
        socket.quick_acks = _QUICK_ACKS
    socket.marked_now, socket.echo_serial, socket.last_received_at = marked, packet.serial, sim.now
    socket.echo_stamp = packet.stamp
    segment = segment_of(sim, sender, seq)
    if seq > socket.rcv_nxt:  # also for a duplicate, whose first report may have been lost
        if seq != socket.sack_end:
            socket.old_sack_start, socket.old_sack_end = socket.sack_start, socket.sack_end
            socket.sack_start = seq
        socket.sack_end = seq + 1
    if seq < socket.rcv_nxt or segment.arrived:
        socket.quick_acks, socket.interactive = _QUICK_ACKS, False
        socket.unacknowledged_bytes += 1
        return True
    segment.arrived = True
    socket.unacknowledged_bytes += segment.size_bytes
    if seq > socket.rcv_nxt:
        return True
    must_ack |= max(socket.sack_end, socket.old_sack_end) > seq  # it fills a hole
    must_ack |= socket.unacknowledged_bytes > sim.mss_bytes
    must_ack |= not socket.interactive and (
        socket.quick_acks > 0 or segment.size_bytes < sim.mss_bytes
    )
    before_bytes = socket.received_bytes
    while socket.rcv_nxt < sender.nxt and segment_of(sim, sender, socket.rcv_nxt).arrived:
        socket.received_bytes += segment_of(sim, sender, socket.rcv_nxt).size_bytes
        socket.rcv_nxt += 1
    if socket.counts_delivery:
        job_at(sim.jobs, socket.job).delivered_bytes += socket.received_bytes - before_bytes
    if socket.wanted_bytes:
        socket.read_bytes = min(socket.received_bytes, socket.wanted_bytes)
        if socket.read_bytes == socket.wanted_bytes:
            wake_waiter(sim, socket.base)
            if socket.flow != NONE:  # its last segment carries the FIN, which is answered at once
                end_flow(sim, socket.base)
                return True
    return bool(must_ack)

"""What a sender makes of acknowledgements and timeouts: SACK, RACK, PRR, tail-loss probes, RTO."""

from dc_gym.simulator.core.congestion import DROPS, MARKS, REPAIRED_DROP, hooks
from dc_gym.simulator.core.events import wake_waiter
from dc_gym.simulator.core.fabric.connections import count_timeout
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.records import (
    Segment,
    Sim,
    host_at,
)
from dc_gym.simulator.core.transports.tcp import fields as tcp
from dc_gym.simulator.core.transports.tcp import output, timers
from dc_gym.simulator.core.transports.tcp.fields import TcpPacket, TcpSocket, socket_at
from dc_gym.simulator.core.transports.tcp.output import in_flight
from dc_gym.simulator.core.transports.tcp.rings import segment_of

_DUPLICATE_THRESHOLD = 3


@inlined
def on_ack(sim: Sim, index: int, packet: TcpPacket) -> None:
    socket = socket_at(sim.sockets, index)
    if socket.una == socket.nxt:
        return
    advanced, delivered, rtt, echo_serial = packet.ack > socket.una, 0, NONE, packet.echo_serial
    newest_serial = socket.rack_serial
    while socket.una < packet.ack:
        segment = segment_of(sim, socket, socket.una)
        if segment.state & tcp.SACKED:
            socket.sacked -= 1
        else:
            delivered += 1
            if rtt == NONE and (
                not segment.state & tcp.EVER_RESENT or segment.serial == echo_serial
            ):
                rtt = sim.now - segment.sent_at
            _delivered(socket, segment, socket.una, echo_serial)
        socket.acked_bytes += segment.size_bytes
        socket.una += 1
    sacked = 0
    if max(packet.sack_end, packet.old_sack_end) > socket.una:
        sacked = _apply_sack(sim, socket, packet.sack_start, packet.sack_end, echo_serial)
        sacked += _apply_sack(sim, socket, packet.old_sack_start, packet.old_sack_end, echo_serial)
        delivered += sacked
    if not delivered and not advanced:
        return
    if rtt == NONE and socket.rack_serial == echo_serial:
        rtt = sim.now - socket.rack_sent_at
    elif rtt == NONE and advanced:
        rtt = timers.time_since(sim, packet.echo_stamp)
    if rtt != NONE:
        timers.sample_rtt(sim, socket, rtt)
        hooks.after_rtt_sample(sim, socket.base, rtt)
    echoed = packet.flags & tcp.ECN_ECHO != 0
    socket.last_acked_at = sim.now
    if echoed:
        host_at(sim.hosts, socket.host).ecn_echoes += delivered
    hooks.after_ack(sim, socket.base, delivered, echoed)
    # A retransmission that arrives shows what was lost before it, even if no hole is left.
    is_repairing = socket.sacked or socket.phase >= tcp.RECOVERY
    tries_new_data = socket.phase == tcp.LOSS and _judge_timeout(
        sim, socket, advanced and echo_serial < socket.undo_serial, sacked
    )
    _leave_finished_phase(sim, socket, echo_serial)
    if echoed and socket.phase == tcp.OPEN:
        _begin_reduction(socket)
        hooks.lower_threshold(sim, socket.base, MARKS)
    if advanced:
        timers.restart_timer(sim, index)
        if socket.acked_bytes == socket.written_bytes and not socket.wanted_bytes:
            wake_waiter(sim, socket.base)
    newly_lost = _detect_losses(sim, index) if is_repairing or socket.resent else 0
    if socket.sets_window:
        _leave_to_algorithm(sim, socket, socket.rack_serial != newest_serial, delivered, echoed)
    else:
        if socket.phase == tcp.REDUCING or socket.phase == tcp.RECOVERY:
            _reduce_proportionally(socket, delivered, advanced and not newly_lost)
        elif output.uses_its_window(socket):
            hooks.grow_window(sim, socket.base, delivered)
        output.update_pacing_rate(sim, socket)
    if tries_new_data:
        _try_new_data(sim, index)


@compiled
def _leave_to_algorithm(
    sim: Sim, socket: TcpSocket, has_sample: bool, delivered: int, echoed: bool
) -> None:
    """Linux times the newest segment for a congestion control, and the oldest for its timers."""
    rtt, count = max(sim.now - socket.rack_sent_at, 1) if has_sample else 0, max(delivered, 1)
    socket.min_rtt = min(socket.min_rtt, rtt or NEVER)
    hooks.set_window(sim, socket.base, rtt, count, count * echoed, in_flight(socket))


@compiled
def _judge_timeout(sim: Sim, socket: TcpSocket, was_only_late: bool, sacked: int) -> bool:
    """Undo a spurious time-out, as timestamps (RFC 3522) or F-RTO (RFC 5682) show one.

    Returns whether F-RTO needs new data to be sent, to tell by the next acknowledgement.
    """
    if was_only_late or socket.frto == tcp.FOUND_SPURIOUS:
        for seq in range(socket.una, socket.nxt):
            segment_of(sim, socket, seq).state &= ~(tcp.LOST | tcp.RESENT)
        socket.phase, socket.scan_from = tcp.OPEN, socket.una
        socket.lost, socket.resent, socket.frto = 0, 0, tcp.OFF
        socket.cwnd = max(socket.cwnd, socket.undo_cwnd)
        socket.ssthresh = max(socket.ssthresh, socket.undo_ssthresh)
    elif sacked:
        socket.frto = tcp.OFF
    return bool(socket.frto and socket.una < socket.high_seq == socket.nxt)


@compiled
def _try_new_data(sim: Sim, index: int) -> None:
    output.send_new_segments(sim, index)
    socket = socket_at(sim.sockets, index)
    socket.frto = tcp.TESTING if socket.nxt > socket.high_seq else tcp.OFF


@inlined
def _delivered(socket: TcpSocket, segment: Segment, seq: int, echo_serial: int) -> None:
    if socket.frto and not segment.state & tcp.EVER_RESENT and seq < socket.high_seq:
        socket.frto = tcp.FOUND_SPURIOUS
    socket.lost -= segment.state & tcp.LOST != 0
    socket.resent -= segment.state & tcp.RESENT != 0
    segment.state &= ~(tcp.LOST | tcp.RESENT)
    if socket.rack_serial < segment.serial <= echo_serial:
        socket.rack_serial, socket.rack_sent_at = segment.serial, segment.sent_at


@inlined
def _apply_sack(sim: Sim, socket: TcpSocket, start: int, end: int, echo_serial: int) -> int:
    """A block grows at its end, so the walk stops where the last one began."""
    seq, start = end - 1, max(start, socket.una)
    while seq >= start and not segment_of(sim, socket, seq).state & tcp.SACKED:
        segment = segment_of(sim, socket, seq)
        _delivered(socket, segment, seq, echo_serial)
        segment.state |= tcp.SACKED
        seq -= 1
    socket.sacked += end - 1 - seq
    return end - 1 - seq


@inlined
def _leave_finished_phase(sim: Sim, socket: TcpSocket, echo_serial: int) -> None:
    if socket.phase != tcp.OPEN and socket.una >= socket.high_seq + (socket.phase == tcp.REDUCING):
        if socket.phase != tcp.LOSS:
            socket.cwnd = socket.ssthresh
        socket.phase = tcp.OPEN
    if socket.probe_seq and socket.una >= socket.probe_seq:
        if socket.probe_serial == echo_serial:  # it was the probe that repaired a loss
            hooks.lower_threshold(sim, socket.base, REPAIRED_DROP)
            socket.cwnd = socket.ssthresh
        socket.probe_seq = 0


@compiled
def _begin_reduction(socket: TcpSocket) -> None:
    socket.phase, socket.high_seq, socket.prior_cwnd = tcp.REDUCING, socket.nxt, socket.cwnd
    socket.cwnd_credit = socket.prr_delivered = socket.prr_out = socket.probe_seq = 0


@compiled
def _reduce_proportionally(socket: TcpSocket, delivered: int, may_speed_up: bool) -> None:
    """RFC 6937."""
    socket.prr_delivered += delivered
    room = socket.ssthresh - in_flight(socket)
    if room < 0:
        due = (socket.ssthresh * socket.prr_delivered - 1) // socket.prior_cwnd + 1
        allowed = due - socket.prr_out
    else:
        allowed = min(room, max(socket.prr_delivered - socket.prr_out, delivered) + may_speed_up)
    socket.cwnd = in_flight(socket) + max(allowed, 0 if socket.prr_out else 1)


@compiled
def _mark_lost(socket: TcpSocket, segment: Segment, seq: int) -> None:
    socket.lost_packets += segment.state & (tcp.LOST | tcp.RESENT) != tcp.LOST
    socket.lost += segment.state & tcp.LOST == 0
    socket.resent -= segment.state & tcp.RESENT != 0
    segment.state = (segment.state | tcp.LOST) & ~tcp.RESENT
    socket.resend_from = min(socket.resend_from, seq)


@compiled
def _detect_losses(sim: Sim, index: int) -> int:
    """RACK (RFC 8985): what was sent before something that has arrived is lost."""
    socket, count = socket_at(sim.sockets, index), 0
    is_sure = socket.phase >= tcp.RECOVERY or socket.sacked >= _DUPLICATE_THRESHOLD
    is_sure |= socket.timer_kind == tcp.REORDER_TIMER and socket.timer_at == NEVER
    seq = max(socket.scan_from, socket.una)
    if socket.oldest_resent_serial < socket.rack_serial:  # retransmissions can be lost too
        socket.oldest_resent_serial, left = NEVER, socket.resent
        for old_seq in range(socket.una, socket.nxt):
            if not left:
                break
            segment = segment_of(sim, socket, old_seq)
            if segment.state & tcp.RESENT:
                left -= 1
                if segment.serial < socket.rack_serial:
                    _mark_lost(socket, segment, old_seq)
                    count += 1
                else:
                    socket.oldest_resent_serial = min(socket.oldest_resent_serial, segment.serial)
    while seq < socket.nxt:
        segment = segment_of(sim, socket, seq)
        if not segment.state & (tcp.SACKED | tcp.LOST):
            if segment.serial >= socket.rack_serial:
                break
            least_lead = sim.send_gap * (socket.rack_serial - segment.serial)
            lead = max(socket.rack_sent_at - segment.sent_at, least_lead)
            if not is_sure and lead < socket.min_rtt >> 2:
                socket.timer_kind = tcp.REORDER_TIMER
                timers.set_timer(sim, index, (socket.min_rtt >> 2) - lead + sim.min_timeout)
                break
            _mark_lost(socket, segment, seq)
            count += 1
        seq += 1
    socket.scan_from = seq
    if socket.lost and socket.phase < tcp.RECOVERY:
        if socket.phase == tcp.OPEN:
            _begin_reduction(socket)
            hooks.lower_threshold(sim, socket.base, DROPS)
        else:
            hooks.after_late_drop(sim, socket.base)
        socket.phase, socket.high_seq = tcp.RECOVERY, socket.nxt
        timers.restart_retransmit_timer(sim, index)
    return count


@compiled
def on_timeout(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    if socket.una == socket.nxt:
        return
    if socket.timer_kind == tcp.REORDER_TIMER:
        if _detect_losses(sim, index) and socket.phase == tcp.RECOVERY and not socket.sets_window:
            _reduce_proportionally(socket, 1, False)
        output.transmit(sim, index)
        timers.restart_retransmit_timer(sim, index)
        return
    if socket.timer_kind == tcp.RETRANSMIT_TIMER:
        count_timeout(sim, socket.base)
        _enter_loss(sim, socket)
        output.resend_first_lost(sim, index)
        socket.undo_serial = socket.undo_serial or segment_of(sim, socket, socket.una).serial
    elif socket.probe_seq or not _send_probe(sim, index):
        timers.restart_retransmit_timer(sim, index)
        return
    socket.timer_kind = tcp.RETRANSMIT_TIMER
    timers.set_timer(sim, index, timers.backed_off_rto(socket))


@compiled
def _send_probe(sim: Sim, index: int) -> bool:
    """A tail-loss probe: a new segment if there is one, or else the last one again."""
    socket = socket_at(sim.sockets, index)
    if socket.written_bytes > socket.sent_bytes and not output.has_room_in_host(sim, socket, 1):
        return False
    if output.send_new_segment(sim, index):
        socket.probe_serial = NONE
    elif output.resend_segment(sim, index, socket.nxt - 1):
        socket.probe_serial = socket.serial
    else:
        return False
    socket.probe_seq = socket.nxt
    return True


@compiled
def _enter_loss(sim: Sim, socket: TcpSocket) -> None:
    """The first segment is taken for lost, and the others if they are over a round trip old."""
    latest_rtt = socket.last_acked_at - socket.rack_sent_at
    for seq in range(socket.una, socket.nxt):
        segment = segment_of(sim, socket, seq)
        is_old = seq == socket.una or sim.now - segment.sent_at >= latest_rtt
        if is_old and not segment.state & tcp.SACKED:
            _mark_lost(socket, segment, seq)
    if socket.phase == tcp.OPEN or (socket.phase == tcp.LOSS and not socket.backoff):
        socket.undo_cwnd, socket.undo_ssthresh, socket.undo_serial = socket.cwnd, socket.ssthresh, 0
        hooks.lower_threshold(sim, socket.base, DROPS)
    elif socket.phase != tcp.LOSS:  # the cut that came before it stands
        socket.undo_cwnd = socket.undo_ssthresh = socket.ssthresh
        socket.undo_serial = 0 if socket.phase == tcp.REDUCING else NONE
    hooks.after_timeout(sim, socket.base)
    socket.frto = tcp.TESTING if socket.phase < tcp.RECOVERY or socket.backoff else tcp.OFF
    socket.phase, socket.high_seq, socket.probe_seq = tcp.LOSS, socket.nxt, 0
    socket.cwnd, socket.cwnd_credit = in_flight(socket) + 1, 0
    socket.backoff += 1

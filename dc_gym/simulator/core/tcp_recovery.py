"""What a sender makes of acknowledgements and timeouts: SACK, RACK, PRR, tail-loss probes, RTO."""

from dc_gym.simulator.core.congestion import (
    count_marks,
    forget_history,
    grow_window,
    lower_threshold,
    lower_threshold_for_marks,
    watch_slow_start,
)
from dc_gym.simulator.core.events import wake_waiter
from dc_gym.simulator.core.memory import NEVER, NONE, Record, compiled, inlined
from dc_gym.simulator.core.records import (
    ECN_ECHO,
    EVER_RESENT,
    LOSS,
    LOST,
    OPEN,
    PROBE_TIMER,
    RECOVERY,
    REDUCING,
    REORDER_TIMER,
    RESENT,
    RETRANSMIT_TIMER,
    SACKED,
    socket_at,
)
from dc_gym.simulator.core.tcp_output import (
    in_flight,
    resend_segment,
    segment_of,
    send_new_segment,
    transmit,
)
from dc_gym.simulator.core.tcp_timers import (
    MIN_TIMEOUT_NS,
    backed_off_rto,
    restart_retransmit_timer,
    restart_timer,
    sample_rtt,
    set_timer,
)

_DUPLICATE_THRESHOLD = 3
_SEND_GAP_NS = 10_000  # a real host takes about this long over each packet of a burst


@inlined
def on_ack(sim: Record, index: int, packet: Record) -> None:
    socket = socket_at(sim.sockets, index)
    if socket.una == socket.nxt:
        return
    advanced, delivered, rtt = packet.ack > socket.una, 0, NONE
    while socket.una < packet.ack:
        segment = segment_of(sim, socket, socket.una)
        if segment.state & SACKED:
            socket.sacked -= 1
        else:
            delivered += 1
            if rtt == NONE and (
                not segment.state & EVER_RESENT or segment.serial == packet.echo_serial
            ):
                rtt = sim.now - segment.sent_at
            _delivered(socket, segment, packet.echo_serial)
        socket.acked_bytes += segment.size_bytes
        socket.una += 1
    delivered += _apply_sack(sim, socket, packet.sack_start, packet.sack_end, packet.echo_serial)
    delivered += _apply_sack(
        sim, socket, packet.old_sack_start, packet.old_sack_end, packet.echo_serial
    )
    if not delivered and not advanced:
        return
    if rtt == NONE and socket.rack_serial == packet.echo_serial:
        rtt = sim.now - socket.rack_sent_at
    if rtt != NONE:
        sample_rtt(sim, socket, rtt)
        watch_slow_start(sim, socket, rtt)
    echoed = packet.flags & ECN_ECHO != 0
    count_marks(sim, socket, delivered, echoed)
    # A retransmission that arrives shows what was lost before it, even if no hole is left.
    is_repairing = socket.sacked or socket.phase >= RECOVERY
    _leave_finished_phase(sim, socket, packet.echo_serial)
    if echoed and socket.phase == OPEN:
        _begin_reduction(socket)
        lower_threshold_for_marks(socket)
    if advanced:
        restart_timer(sim, index)
        if socket.acked_bytes == socket.written_bytes and not socket.wanted_bytes:
            wake_waiter(sim, socket)
    newly_lost = _detect_losses(sim, index) if is_repairing or socket.resent else 0
    if socket.phase == REDUCING or socket.phase == RECOVERY:
        _reduce_proportionally(socket, delivered, advanced and not newly_lost)
    else:
        grow_window(sim, socket, delivered)


@inlined
def _delivered(socket: Record, segment: Record, echo_serial: int) -> None:
    socket.lost -= segment.state & LOST != 0
    socket.resent -= segment.state & RESENT != 0
    segment.state &= ~(LOST | RESENT)
    if socket.rack_serial < segment.serial <= echo_serial:
        socket.rack_serial, socket.rack_sent_at = segment.serial, segment.sent_at


@inlined
def _apply_sack(sim: Record, socket: Record, start: int, end: int, echo_serial: int) -> int:
    """A block grows at its end, so the walk stops where the last one began."""
    seq, start = end - 1, max(start, socket.una)
    while seq >= start and not segment_of(sim, socket, seq).state & SACKED:
        segment = segment_of(sim, socket, seq)
        _delivered(socket, segment, echo_serial)
        segment.state |= SACKED
        seq -= 1
    socket.sacked += end - 1 - seq
    return end - 1 - seq


@inlined
def _leave_finished_phase(sim: Record, socket: Record, echo_serial: int) -> None:
    if socket.phase != OPEN and socket.una >= socket.high_seq + (socket.phase == REDUCING):
        if socket.phase != LOSS:
            socket.cwnd = socket.ssthresh
        socket.phase = OPEN
    if socket.probe_seq and socket.una >= socket.probe_seq:
        if socket.probe_serial == echo_serial:  # it was the probe that repaired a loss
            lower_threshold(sim, socket)
            socket.cwnd = socket.ssthresh
        socket.probe_seq = 0


@compiled
def _begin_reduction(socket: Record) -> None:
    socket.phase, socket.high_seq, socket.prior_cwnd = REDUCING, socket.nxt, socket.cwnd
    socket.cwnd_credit = socket.prr_delivered = socket.prr_out = socket.probe_seq = 0


@compiled
def _reduce_proportionally(socket: Record, delivered: int, may_speed_up: bool) -> None:
    """RFC 6937."""
    socket.prr_delivered += delivered
    room = socket.ssthresh - in_flight(socket)
    if room < 0:
        allowed = (
            (socket.ssthresh * socket.prr_delivered - 1) // socket.prior_cwnd + 1 - socket.prr_out
        )
    else:
        allowed = min(room, max(socket.prr_delivered - socket.prr_out, delivered) + may_speed_up)
    socket.cwnd = in_flight(socket) + max(allowed, 0 if socket.prr_out else 1)


@compiled
def _mark_lost(socket: Record, segment: Record, seq: int) -> None:
    socket.lost += segment.state & LOST == 0
    socket.resent -= segment.state & RESENT != 0
    segment.state = (segment.state | LOST) & ~RESENT
    socket.resend_from = min(socket.resend_from, seq)


@compiled
def _detect_losses(sim: Record, index: int) -> int:
    """RACK (RFC 8985): what was sent before something that has arrived is lost."""
    socket, count = socket_at(sim.sockets, index), 0
    is_sure = socket.phase >= RECOVERY or socket.sacked >= _DUPLICATE_THRESHOLD
    is_sure |= socket.timer_kind == REORDER_TIMER and socket.timer_at == NEVER
    seq = max(socket.scan_from, socket.una)
    if socket.oldest_resent_serial < socket.rack_serial:  # retransmissions can be lost too
        socket.oldest_resent_serial, left = NEVER, socket.resent
        for old_seq in range(socket.una, socket.nxt):
            if not left:
                break
            segment = segment_of(sim, socket, old_seq)
            if segment.state & RESENT:
                left -= 1
                if segment.serial < socket.rack_serial:
                    _mark_lost(socket, segment, old_seq)
                    count += 1
                else:
                    socket.oldest_resent_serial = min(socket.oldest_resent_serial, segment.serial)
    while seq < socket.nxt:
        segment = segment_of(sim, socket, seq)
        if not segment.state & (SACKED | LOST):
            if segment.serial >= socket.rack_serial:
                break
            lead = max(
                socket.rack_sent_at - segment.sent_at,
                _SEND_GAP_NS * (socket.rack_serial - segment.serial),
            )
            if not is_sure and lead < socket.min_rtt >> 2:
                socket.timer_kind = REORDER_TIMER
                set_timer(sim, index, (socket.min_rtt >> 2) - lead + MIN_TIMEOUT_NS)
                break
            _mark_lost(socket, segment, seq)
            count += 1
        seq += 1
    socket.scan_from = seq
    if socket.lost and socket.phase < RECOVERY:
        if socket.phase == OPEN:
            _begin_reduction(socket)
            lower_threshold(sim, socket)
        socket.phase, socket.high_seq = RECOVERY, socket.nxt
        restart_retransmit_timer(sim, index)
    return count


@compiled
def on_timeout(sim: Record, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    if socket.una == socket.nxt:
        return
    if socket.timer_kind == REORDER_TIMER:
        if _detect_losses(sim, index) and socket.phase == RECOVERY:
            _reduce_proportionally(socket, 1, False)
        transmit(sim, index)
        restart_retransmit_timer(sim, index)
        return
    # Nothing is sent again while its first copy may still be in the host's own queue.
    still_in_host = socket.queued_packets > 0
    if socket.timer_kind == PROBE_TIMER:
        if not socket.probe_seq:
            socket.probe_serial = NONE
            if not send_new_segment(sim, index) and not still_in_host:
                resend_segment(sim, index, socket.nxt - 1)
                socket.probe_serial = socket.serial
            socket.probe_seq = socket.nxt
    elif not still_in_host:
        _enter_loss(sim, socket)
        transmit(sim, index)
    socket.timer_kind = RETRANSMIT_TIMER
    set_timer(sim, index, backed_off_rto(socket))


@compiled
def _enter_loss(sim: Record, socket: Record) -> None:
    for seq in range(socket.una, socket.nxt):
        segment = segment_of(sim, socket, seq)
        if not segment.state & SACKED:
            _mark_lost(socket, segment, seq)
    if socket.phase == OPEN or (socket.phase == LOSS and not socket.backoff):
        lower_threshold(sim, socket)
    forget_history(socket)
    socket.phase, socket.high_seq, socket.probe_seq = LOSS, socket.nxt, 0
    socket.cwnd, socket.cwnd_credit = 1, 0
    socket.backoff += 1

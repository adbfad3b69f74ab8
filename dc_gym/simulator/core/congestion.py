"""How Reno, CUBIC (RFC 9438, with Linux's HyStart) and DCTCP (RFC 8257) move the window."""

from dc_gym.simulator.core.memory import NEVER, Record, compiled, inlined
from dc_gym.simulator.core.records import CUBIC, DCTCP
from dc_gym.simulator.core.tcp_timers import JIFFY_NS

INITIAL_WINDOW = 10
_CUBIC_BETA, _CUBIC_C = 0.7, 0.4
_FRIENDLY_ACKS_PER_WINDOW = 15 / 8  # (1 + β) / (3 (1 − β)), as Linux rounds it
# While the window stands, Linux keeps its pace for 1/32 s: many of a datacenter's round trips.
_PACE_HOLDS_JIFFIES = 7
_DCTCP_GAIN = 1 / 16
_MS = 1_000_000
_HYSTART_WINDOW, _HYSTART_SAMPLES = 16, 8


@compiled
def lower_threshold(sim: Record, socket: Record) -> None:
    """Set ssthresh for a loss."""
    if sim.congestion_control == CUBIC:
        converging = socket.cwnd < socket.last_max_cwnd
        socket.last_max_cwnd = (
            int(socket.cwnd * (1 + _CUBIC_BETA) / 2) if converging else socket.cwnd
        )
        socket.epoch_start = 0
        socket.ssthresh = max(int(socket.cwnd * _CUBIC_BETA), 2)
    else:
        socket.ssthresh = max(socket.cwnd >> 1, 2)


@compiled
def lower_threshold_for_marks(socket: Record) -> None:
    socket.ssthresh = max(socket.cwnd - int(socket.cwnd * socket.alpha / 2), 2)


@compiled
def count_marks(sim: Record, socket: Record, delivered: int, echoed: bool) -> None:
    """DCTCP's estimate of the share of packets that are marked, once a window."""
    if sim.congestion_control == DCTCP:
        socket.window_acked += delivered
        socket.window_marked += delivered if echoed else 0
        if socket.una >= socket.alpha_seq:
            share = socket.window_marked / max(socket.window_acked, 1)
            socket.alpha += _DCTCP_GAIN * (share - socket.alpha)
            socket.alpha_seq, socket.window_acked, socket.window_marked = socket.nxt, 0, 0


@inlined
def grow_window(sim: Record, socket: Record, delivered: int) -> None:
    in_slow_start = socket.cwnd < socket.ssthresh
    # A window that is not being used does not grow.
    if not (socket.cwnd_limited or (in_slow_start and socket.cwnd < 2 * socket.max_out)):
        return
    if in_slow_start:
        grown = min(socket.cwnd + delivered, socket.ssthresh)
        delivered -= grown - socket.cwnd
        socket.cwnd = grown
        if not delivered:
            return
    is_cubic = sim.congestion_control == CUBIC
    acks_per_segment = _cubic_pace(sim, socket, delivered) if is_cubic else socket.cwnd
    if socket.cwnd_credit >= acks_per_segment:
        socket.cwnd, socket.cwnd_credit = socket.cwnd + 1, 0
    socket.cwnd_credit += delivered
    if socket.cwnd_credit >= acks_per_segment:
        socket.cwnd += socket.cwnd_credit // acks_per_segment
        socket.cwnd_credit %= acks_per_segment


@inlined
def _cubic_pace(sim: Record, socket: Record, delivered: int) -> int:
    """How many acknowledged segments earn one more in the window."""
    cwnd, jiffy = socket.cwnd, (sim.now + sim.jiffy_phase) // JIFFY_NS
    socket.friendly_acks += delivered
    if cwnd == socket.paced_cwnd and jiffy - socket.paced_jiffy <= _PACE_HOLDS_JIFFIES:
        return int(socket.pace)
    socket.paced_cwnd, socket.paced_jiffy = cwnd, jiffy
    if not socket.epoch_start:
        socket.epoch_start, socket.friendly_cwnd = sim.now + 1, cwnd
        socket.friendly_acks = delivered
        socket.origin_cwnd = max(socket.last_max_cwnd, cwnd)
        socket.cubic_k_seconds = ((socket.origin_cwnd - cwnd) / _CUBIC_C) ** (1 / 3)
    offset = (sim.now - socket.epoch_start + socket.min_rtt) * 1e-9 - socket.cubic_k_seconds
    shortfall = socket.origin_cwnd + int(_CUBIC_C * offset * offset * offset) - cwnd
    pace = int(cwnd / shortfall) if shortfall > 0 else 100 * cwnd
    if not socket.last_max_cwnd:
        pace = min(pace, 20)
    # At a datacenter's round trips, it is this race against Reno that sets the pace.
    acks = int(cwnd * _FRIENDLY_ACKS_PER_WINDOW)
    while socket.friendly_acks > acks:
        socket.friendly_acks -= acks
        socket.friendly_cwnd += 1
    if socket.friendly_cwnd > cwnd:
        pace = min(pace, int(cwnd / (socket.friendly_cwnd - cwnd)))
    socket.pace = pace = max(pace, 2)
    return pace


@inlined
def watch_slow_start(sim: Record, socket: Record, rtt: int) -> None:
    """HyStart: leave slow start when acknowledgements form a long train, or the delay rises."""
    if (
        sim.congestion_control != CUBIC
        or socket.cwnd >= socket.ssthresh
        or socket.round_seq == NEVER
    ):
        return
    if socket.una > socket.round_seq:
        socket.round_seq, socket.round_start, socket.round_last_ack = socket.nxt, sim.now, sim.now
        socket.round_min_rtt, socket.round_samples = NEVER, 0
    if socket.cwnd < _HYSTART_WINDOW:
        return
    found = False
    if sim.now - socket.round_last_ack <= 2 * _MS:
        socket.round_last_ack = sim.now
        found = sim.now - socket.round_start > (socket.min_rtt + _MS) // 2
    socket.round_min_rtt = min(socket.round_min_rtt, rtt)
    socket.round_samples += 1
    if socket.round_samples > _HYSTART_SAMPLES:
        rise = min(max(socket.min_rtt >> 3, 4 * _MS), 16 * _MS)
        found |= socket.round_min_rtt > socket.min_rtt + rise
    if found:
        socket.ssthresh, socket.round_seq = socket.cwnd, NEVER


@compiled
def forget_history(socket: Record) -> None:
    """After a retransmission timeout, CUBIC and HyStart start afresh."""
    socket.last_max_cwnd = socket.epoch_start = socket.paced_cwnd = 0
    socket.round_seq = -1

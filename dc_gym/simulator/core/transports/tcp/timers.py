"""Round-trip estimates, and a socket's timers on Linux's 250 Hz clock or on an exact one."""

from dc_gym.simulator.core.events import queue_timer, timer_of
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER
from dc_gym.simulator.core.ops import JIFFY_NS
from dc_gym.simulator.core.records import Sim
from dc_gym.simulator.core.transports.tcp import fields as tcp
from dc_gym.simulator.core.transports.tcp.fields import TcpSocket, socket_at
from dc_gym.simulator.core.transports.tcp.rings import segment_of

_MAX_RTO_NS = 120_000_000_000
_STAMP_SHIFT, _STAMP_MASK = 10, 2**31 - 1  # a timestamp counts about microseconds, and wraps


@compiled
def fires_at(sim: Sim, due: int, wait: int) -> int:
    """When a kernel timer really fires. The longer its wait, the coarser its slot."""
    if not sim.has_timer_wheel or due == NEVER:
        return due
    jiffies = (wait + JIFFY_NS - 1) // JIFFY_NS
    shift = 0 if jiffies < 63 else 3 if jiffies < 504 else 6
    slot = ((due - wait + sim.jiffy_phase) // JIFFY_NS + jiffies >> shift) + 1
    return int((slot << shift) * JIFFY_NS - sim.jiffy_phase)


@inlined
def set_timer(sim: Sim, index: int, wait: int) -> None:
    """The one timer that retransmission, probing and reordering share; see its `timer_kind`."""
    socket = socket_at(sim.sockets, index)
    socket.timer_wait = wait = max(wait, 1)
    socket.timer_at = sim.now + wait
    if socket.timer_at < socket.timer_queued_at:
        at, subject = fires_at(sim, socket.timer_at, wait), timer_of(index, tcp.LOSS_TIMER)
        socket.timer_queued_at = queue_timer(sim, at, socket.timer_queued_at, subject)


@inlined
def delay_ack(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    if socket.ack_at == NEVER:
        socket.ack_at = sim.now + sim.delayed_ack
        if socket.ack_at < socket.ack_queued_at:
            at, subject = (
                fires_at(sim, socket.ack_at, sim.delayed_ack),
                timer_of(index, tcp.ACK_TIMER),
            )
            socket.ack_queued_at = queue_timer(sim, at, socket.ack_queued_at, subject)


@inlined
def backed_off_rto(socket: TcpSocket) -> int:
    return int(min(socket.rto << min(socket.backoff, 16), _MAX_RTO_NS))


@compiled
def restart_retransmit_timer(sim: Sim, index: int) -> None:
    """A timeout counts from when the oldest unacknowledged segment was last sent."""
    socket = socket_at(sim.sockets, index)
    socket.timer_kind, socket.timer_at = tcp.RETRANSMIT_TIMER, NEVER
    if socket.una < socket.nxt:
        oldest = segment_of(sim, socket, socket.una)
        set_timer(sim, index, oldest.sent_at + backed_off_rto(socket) - sim.now)


@inlined
def restart_timer(sim: Sim, index: int) -> None:
    """After progress: a tail-loss probe if one is allowed, or else a retransmission timeout."""
    socket = socket_at(sim.sockets, index)
    socket.timer_kind, wait = tcp.RETRANSMIT_TIMER, backed_off_rto(socket)
    if socket.una == socket.nxt:
        socket.timer_at = NEVER
        return
    if socket.phase <= tcp.REDUCING and not socket.sacked:
        # A lone segment may be waiting for a delayed acknowledgement.
        allowance = sim.rto_min if socket.nxt - socket.una == 1 else sim.min_timeout
        socket.timer_kind, wait = tcp.PROBE_TIMER, min(2 * socket.srtt + allowance, wait)
    set_timer(sim, index, wait + max(socket.paced_until - sim.now, 0))


@inlined
def stamp(sim: Sim) -> int:
    return int(sim.now >> _STAMP_SHIFT & _STAMP_MASK)


@inlined
def time_since(sim: Sim, earlier_stamp: int) -> int:
    return max(stamp(sim) - earlier_stamp & _STAMP_MASK, 1) << _STAMP_SHIFT


@inlined
def sample_rtt(sim: Sim, socket: TcpSocket, rtt: int) -> None:
    """RFC 6298 as Linux has it: the minimum RTO is a floor under the variance term."""
    socket.min_rtt = min(socket.min_rtt, rtt)
    if not socket.srtt:
        socket.srtt, socket.mdev = rtt, 2 * rtt
        socket.rttvar = socket.mdev_max = max(socket.mdev, sim.rto_min)
    else:
        error = rtt - socket.srtt
        socket.srtt = max(socket.srtt + (error >> 3), 1)
        change = abs(error) - (socket.mdev >> 2)
        socket.mdev += change >> 3 if error < 0 and change > 0 else change
        socket.mdev_max = max(socket.mdev_max, socket.mdev)
        socket.rttvar = max(socket.rttvar, socket.mdev_max)
        if socket.una > socket.rtt_seq:
            socket.rttvar -= socket.rttvar - socket.mdev_max >> 2
            socket.rtt_seq, socket.mdev_max = socket.nxt, sim.rto_min
    socket.rto, socket.backoff = socket.srtt + socket.rttvar, 0

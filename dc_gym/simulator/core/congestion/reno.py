"""Reno (RFC 5681). Another algorithm gets from here whatever it does not define itself."""

from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NONE, Overlay
from dc_gym.simulator.core.records import ALGORITHM_STATE, Sim, Socket

USES_ECN = False  # whether ports may mark its packets, and it echoes the marks
USES_TELEMETRY = False  # whether its packets bring back the load on their way; RoCE only
SETS_WINDOW = False  # whether `set_window` replaces growth, reductions and the restart after idle
STATE = Overlay(ALGORITHM_STATE)  # its own fields in each socket, with their initial values


@inlined
def grow_window(sim: Sim, socket: Socket, delivered: int) -> None:
    """Segments have arrived, and the window is in use and not being reduced."""
    left = slow_start(socket, delivered)
    if left != NONE:
        add_at_pace(socket, left, socket.cwnd)


@compiled
def lower_threshold(sim: Sim, socket: Socket, cause: int) -> None:
    """Set ssthresh, for a cause of DROPS, MARKS or REPAIRED_DROP."""
    socket.ssthresh = max(socket.cwnd >> 1, 2)


@inlined
def set_window(
    sim: Sim, socket: Socket, rtt: int, delivered: int, marked: int, in_flight: int
) -> None:
    """On each acknowledgement, as Linux's `cong_control`. `rtt` is its newest segment's, or 0."""


@inlined
def after_open(sim: Sim, socket: Socket) -> None:
    """The handshake is over, and has measured a round trip."""


@inlined
def after_rtt_sample(sim: Sim, socket: Socket, rtt: int) -> None:
    """An acknowledgement has measured a round trip."""


@inlined
def after_ack(sim: Sim, socket: Socket, delivered: int, echoed: bool) -> None:
    """An acknowledgement has brought news, and perhaps the echo of a mark."""


@inlined
def after_late_drop(sim: Sim, socket: Socket) -> None:
    """A drop has shown while the window was still being reduced for marks."""


@inlined
def after_timeout(sim: Sim, socket: Socket) -> None:
    """The retransmission timer has fired, and ssthresh is set."""


@inlined
def after_idle(sim: Sim, socket: Socket, idle: int) -> None:
    """The program writes with nothing in flight, this long after the last packet left."""


@inlined
def after_telemetry(sim: Sim, socket: Socket, load: float, load_ns: int) -> None:
    """An acknowledgement has brought the highest load on the way, as measured over that time."""


@inlined
def before_send(sim: Sim, socket: Socket) -> None:
    """RoCE is about to pace a packet. A rate that follows timers is brought up to date here."""


@inlined
def slow_start(socket: Socket, delivered: int) -> int:
    """Grow by a segment for each one delivered, up to ssthresh. Returns those left, or NONE."""
    if socket.cwnd >= socket.ssthresh:
        return delivered
    growth = min(delivered, socket.ssthresh - socket.cwnd)
    socket.cwnd += growth
    return int(delivered - growth) or NONE


@inlined
def add_at_pace(socket: Socket, delivered: int, acks_per_segment: int) -> None:
    if socket.cwnd_credit >= acks_per_segment:
        socket.cwnd, socket.cwnd_credit = socket.cwnd + 1, 0
    socket.cwnd_credit += delivered
    if socket.cwnd_credit >= acks_per_segment:
        socket.cwnd += socket.cwnd_credit // acks_per_segment
        socket.cwnd_credit %= acks_per_segment

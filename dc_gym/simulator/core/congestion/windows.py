"""What the algorithms that set the whole window share. See also `linux/bpf/windows.bpf.c`."""

from dc_gym.host.fixed_point import ONE
from dc_gym.simulator.core.functions import inlined
from dc_gym.simulator.core.records import Sim, Socket, host_at, port_at

_SLOW_PACKET_NS = 20_000  # a timer for each packet is then cheap, and precise enough


@inlined
def is_done(socket: Socket, in_flight: int) -> bool:
    return not in_flight and socket.sent_bytes == socket.written_bytes


@inlined
def note_sample(sim: Sim, socket: Socket, rtt: int) -> None:
    if rtt and socket.acked_bytes - socket.acked_before >= sim.mss_bytes:
        socket.full_rtt = min(rtt, socket.full_rtt or rtt)
    socket.acked_before = socket.acked_bytes


@inlined
def base_rtt(sim: Sim, socket: Socket) -> int:
    """Of the empty path. The least RTT is the handshake's, which each switch forwards sooner than
    a full segment. The bounds keep a flow that never saw its path empty from ignoring the queue."""
    allowance = min(4 * socket.min_rtt, 8 * host_at(sim.hosts, socket.host).packet_ns)
    return int(min(max(socket.full_rtt, socket.min_rtt), socket.min_rtt + allowance))


@inlined
def trusted_rtt(sim: Sim, socket: Socket, rtt: int, delivered: int) -> int:
    """The sample, without the time for which the receiver may have waited for a second segment."""
    if delivered == 1 and rtt >= socket.min_rtt + sim.delayed_ack:
        return int(max(rtt - (5 * sim.delayed_ack >> 2), socket.min_rtt))
    return rtt


@inlined
def apply_window(sim: Sim, socket: Socket, window: int, rtt: int) -> None:
    """One segment alone would wait for a delayed acknowledgement. So a window below two is kept by
    pacing, with room for two. A larger one has the link's rate, by which TCP sizes its share of the
    host's queue. A slow link keeps to that too, or acknowledgements would queue behind its data."""
    packet_ns, is_small = host_at(sim.hosts, socket.host).packet_ns, window < 2 * ONE
    socket.cwnd = max(window + ONE // 2 >> 16, 2)
    socket.is_paced = is_small or packet_ns >= _SLOW_PACKET_NS
    gap_ns = (rtt + packet_ns) * ONE / window if is_small else 0.0
    socket.pacing_bytes_per_ns = sim.mss_bytes / max(gap_ns, packet_ns)


@inlined
def link_mbps(sim: Sim, socket: Socket) -> float:
    return float(8e3 / port_at(sim.ports, socket.link).wire_ns_per_byte)


@inlined
def apply_rate(sim: Sim, socket: Socket, share: float) -> None:
    """For those that set a share of the link's rate. It counts headers, and pacing only data."""
    socket.is_paced = share < 1
    socket.pacing_bytes_per_ns = share * socket.link_bytes_per_ns

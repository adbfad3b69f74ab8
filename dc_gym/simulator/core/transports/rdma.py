"""What transports without a handshake share. Their connections are made and ended out of band."""

from dc_gym.simulator.core import events
from dc_gym.simulator.core.fabric.connections import count_out, report_open
from dc_gym.simulator.core.fabric.routes import empty_rtt
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.records import (
    CLOSED,
    ESTABLISHED,
    FIRST_TRANSPORT_STATE,
    Sim,
    Socket,
    host_at,
    socket_at,
)

NOTICE_TIMER = events.FIRST_TRANSPORT_TIMER + 1  # the first is the transport's own
_CONNECTING = FIRST_TRANSPORT_STATE


@compiled
def connect(sim: Sim, index: int) -> bool:
    """True if both ends are now open. A peer that does not listen has as long as a packet takes."""
    socket = socket_at(sim.sockets, index)
    socket.state, socket.at_end = _CONNECTING, False
    if socket_at(sim.sockets, socket.peer).listening:
        return on_notice(sim, index)
    _send_notice(sim, index)
    return False


@compiled
def close(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    count_out(sim, socket)
    if socket.state == ESTABLISHED:
        _send_notice(sim, index)
    socket.state = CLOSED


@compiled
def _send_notice(sim: Sim, index: int) -> None:
    at = sim.now + empty_rtt(sim, socket_at(sim.sockets, index).route, sim.frame_bytes, 0) // 2
    events.push_timer(sim, at, events.timer_of(index, NOTICE_TIMER))


@compiled
def on_notice(sim: Sim, index: int) -> bool:
    """Its peer hears that it wants to connect, or has closed. True if both ends are now open."""
    socket = socket_at(sim.sockets, index)
    peer = socket_at(sim.sockets, socket.peer)
    if socket.state == _CONNECTING and peer.listening:
        for end in (socket, peer):
            end.state = ESTABLISHED
            end.srtt = end.min_rtt = empty_rtt(sim, end.route, sim.frame_bytes, sim.ack_bytes)
            events.wake_waiter(sim, end)
        return True
    end = socket if socket.state == _CONNECTING else peer
    end.state, end.at_end = CLOSED, True
    count_out(sim, end)
    events.wake_waiter(sim, end)
    return False


@inlined
def report(sim: Sim, socket: Socket, last_acked_at: int) -> None:
    host, pending_bytes = host_at(sim.hosts, socket.host), socket.written_bytes - socket.acked_bytes
    if socket.state == ESTABLISHED:
        host.backlog_bytes += min(pending_bytes, sim.window_segments * sim.mss_bytes)
        report_open(sim, socket, socket.sent_bytes > socket.acked_bytes, last_acked_at)

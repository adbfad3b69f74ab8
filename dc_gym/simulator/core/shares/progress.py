"""A connection moves its bytes only when its rate changes, or somebody waits for them."""

import math

from dc_gym.simulator.core import events
from dc_gym.simulator.core.functions import compiled
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.records import ESTABLISHED, Sim, job_at, port_at
from dc_gym.simulator.core.shares import links, recovery
from dc_gym.simulator.core.shares.fields import DUE_TIMER, crossing_at, socket_at

_LONGEST_WAIT_NS = 1e17


@compiled
def settle(sim: Sim, index: int) -> None:
    """Bring its bytes, and the counters of its ports, up to the present."""
    socket = socket_at(sim.sockets, index)
    moved = socket.part_byte + socket.rate * (sim.now - socket.settled_at)
    data_bytes = min(int(moved + 1e-6), socket.written_bytes - socket.sent_bytes)
    recovery.note_marks(sim, socket, socket.settled_at)
    socket.part_byte, socket.settled_at = min(moved - data_bytes, 1.0), sim.now
    if data_bytes <= 0:
        return
    packets = (socket.sent_bytes + data_bytes) // sim.mss_bytes - socket.sent_bytes // sim.mss_bytes
    wire_bytes = data_bytes + packets * (sim.frame_bytes - sim.mss_bytes)
    socket.sent_bytes = socket.acked_bytes = socket.sent_bytes + data_bytes
    socket.last_acked_at = sim.now
    peer, job = socket_at(sim.sockets, socket.peer), job_at(sim.jobs, socket.job)
    peer.received_bytes = socket.sent_bytes
    job.wire_bytes += wire_bytes
    job.delivered_bytes += data_bytes * peer.counts_delivery
    number = socket.first_crossing
    while number != NONE:
        crossing = crossing_at(sim.crossings, number)
        port, number = port_at(sim.ports, crossing.port), crossing.next_of_socket + 0
        port.sent_bytes += int(wire_bytes * crossing.share)
        port.sent_packets += int(packets * crossing.share)


@compiled
def follow_up(sim: Sim, index: int) -> None:
    """After `settle`: join or leave its links, and set timers for what its peer waits for."""
    socket = socket_at(sim.sockets, index)
    peer, goal_bytes = socket_at(sim.sockets, socket.peer), socket.written_bytes
    # The far end of a message is half a round trip away, and a flow ends at its acknowledgement.
    arrives_at = socket.last_acked_at + (socket.min_rtt >> (socket.flow == NONE))
    if peer.read_bytes < peer.wanted_bytes <= socket.sent_bytes and socket.next_send_at <= sim.now:
        events.send_later(sim, index, max(arrives_at, sim.now + 1))
    if socket.sent_bytes < peer.wanted_bytes:
        goal_bytes = min(goal_bytes, peer.wanted_bytes)
    socket.due_at = NEVER
    if socket.sent_bytes >= goal_bytes or socket.state != ESTABLISHED:
        links.leave(sim, index)
    elif socket.first_crossing == NONE:
        links.join(sim, index)
    elif socket.rate or socket.is_held:
        left_bytes = goal_bytes - socket.sent_bytes - socket.part_byte
        wait = left_bytes / socket.rate if socket.rate else _LONGEST_WAIT_NS
        socket.due_at = sim.now + max(math.ceil(min(wait, _LONGEST_WAIT_NS)), 1)
        socket.due_at = min(socket.due_at, recovery.next_stair_at(sim, socket))
        subject = events.timer_of(index, DUE_TIMER)
        socket.due_queued_at = events.queue_timer(sim, socket.due_at, socket.due_queued_at, subject)

"""A connection's life between packets: its first state, its timer, and what it tells its host."""

import math

import numpy as np

from dc_gym.scenario.roce import TELEMETRY_BYTES
from dc_gym.simulator.core import events
from dc_gym.simulator.core.congestion import NAMES, hooks
from dc_gym.simulator.core.fabric.connections import count_timeout
from dc_gym.simulator.core.fabric.flows import adopt, copy_blank
from dc_gym.simulator.core.fabric.lossless.ports import forget_samples
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.records import ESTABLISHED, Sim, host_at, port_at
from dc_gym.simulator.core.transports import rdma
from dc_gym.simulator.core.transports.roce.fields import SOCKET, socket_at
from dc_gym.simulator.core.transports.roce.output import go_back, transmit

_UNCONTROLLED = NAMES.index("none")


def blank_socket(sim: np.void) -> np.ndarray:
    row = np.zeros(1, SOCKET)
    row["cwnd"], row[["timer_at", "timer_queued_at"]] = sim["window_segments"], NEVER
    row[["first_early", "nacked_byte"]] = NONE
    return row


@compiled
def reuse(sim: Sim, index: int) -> None:
    """Its last user's entry in the heap of timers will serve again."""
    socket = socket_at(sim.sockets, index)
    queued_at = socket.timer_queued_at
    copy_blank(sim, index)
    socket.timer_queued_at = queued_at


@compiled
def connect(sim: Sim, index: int) -> None:
    if rdma.connect(sim, index):
        _open(sim, index)


@compiled
def _open(sim: Sim, index: int) -> None:
    """Both ends start at their link's rate. Inside a server, only flow control holds them back."""
    for end in (index, socket_at(sim.sockets, index).peer + 0):
        socket = socket_at(sim.sockets, end)
        if socket.link == host_at(sim.hosts, socket.host).inner_port:
            adopt(sim, socket.base, _UNCONTROLLED)
        socket.header_bytes = sim.frame_bytes - sim.mss_bytes
        if socket.uses_telemetry:
            socket.header_bytes += TELEMETRY_BYTES
            forget_samples(sim, socket.route)
        frame_ns = sim.mss_bytes + socket.header_bytes
        frame_ns *= port_at(sim.ports, socket.link).wire_ns_per_byte
        socket.link_bytes_per_ns = sim.mss_bytes / frame_ns
        socket.full_rtt, socket.opening_window = (
            socket.min_rtt,
            math.ceil(socket.min_rtt / frame_ns),
        )
        hooks.after_open(sim, socket.base)
        transmit(sim, end)


@compiled
def on_timer(sim: Sim, index: int, kind: int) -> None:
    """Only the loss timer's earliest entry counts, and only if it has not been pushed back."""
    socket = socket_at(sim.sockets, index)
    if kind == rdma.NOTICE_TIMER:
        if rdma.on_notice(sim, index):
            _open(sim, index)
    elif socket.timer_queued_at == sim.now:
        socket.timer_queued_at = NEVER
        if socket.timer_at > sim.now:
            subject = events.timer_of(index, kind)
            socket.timer_queued_at = events.queue_timer(sim, socket.timer_at, NEVER, subject)
        elif socket.state == ESTABLISHED:
            count_timeout(sim, socket.base)
            go_back(sim, index)
            hooks.after_timeout(sim, socket.base)
            transmit(sim, index)


@inlined
def report(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    rdma.report(sim, socket.base, socket.last_acked_at)

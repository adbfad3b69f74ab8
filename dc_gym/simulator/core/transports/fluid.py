"""The flow engine's connections; see `core/shares`. Nothing is lost, queued or acknowledged."""

import numpy as np

from dc_gym.simulator.core.events import wake_waiter
from dc_gym.simulator.core.fabric.flows import copy_blank, end_flow, release_if_over
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.records import Sim
from dc_gym.simulator.core.shares.fields import SOCKET, socket_at
from dc_gym.simulator.core.shares.links import touch
from dc_gym.simulator.core.shares.progress import follow_up, settle
from dc_gym.simulator.core.transports import rdma


def blank_socket(sim: np.void) -> np.ndarray:
    row = np.zeros(1, SOCKET)
    row["first_crossing"], row[["due_at", "due_queued_at"]] = NONE, NEVER
    return row


@compiled
def reuse(sim: Sim, index: int) -> None:
    """Its last user's entries in the heap of timers do no harm."""
    copy_blank(sim, index)


@inlined
def _update(sim: Sim, index: int) -> None:
    settle(sim, index)
    follow_up(sim, index)


@compiled
def _update_both(sim: Sim, index: int) -> None:
    _update(sim, index)
    _update(sim, socket_at(sim.sockets, index).peer)


@compiled
def connect(sim: Sim, index: int) -> None:
    rdma.connect(sim, index)
    _update_both(sim, index)


@compiled
def close(sim: Sim, index: int) -> None:
    rdma.close(sim, index)
    _update(sim, index)


@compiled
def write(sim: Sim, index: int, size_bytes: int) -> int:
    settle(sim, index)
    socket_at(sim.sockets, index).written_bytes += size_bytes
    follow_up(sim, index)
    return NONE


@compiled
def after_read(sim: Sim, index: int) -> None:
    """Its peer has begun to wait. What has only just been sent is not there yet."""
    socket = socket_at(sim.sockets, index)
    peer = socket_at(sim.sockets, socket.peer)
    settle(sim, index)
    if sim.now < socket.last_acked_at + socket.min_rtt // 2:
        peer.read_bytes = min(peer.read_bytes, peer.wanted_bytes - 1)
    follow_up(sim, index)


@compiled
def on_send_time(sim: Sim, index: int) -> None:
    """What its peer waits for has arrived."""
    socket = socket_at(sim.sockets, index)
    peer = socket_at(sim.sockets, socket.peer)
    if peer.read_bytes < peer.wanted_bytes <= peer.received_bytes:
        peer.read_bytes = peer.wanted_bytes
        wake_waiter(sim, peer.base)
        if socket.flow != NONE:
            end_flow(sim, socket.base)
            release_if_over(sim, index)


@compiled
def on_timer(sim: Sim, index: int, kind: int) -> None:
    socket = socket_at(sim.sockets, index)
    if kind == rdma.NOTICE_TIMER:
        rdma.on_notice(sim, index)
        _update_both(sim, index)
    elif socket.due_queued_at == sim.now:  # only its earliest entry counts
        socket.due_queued_at = NEVER
        _update(sim, index)
        if socket.is_held:
            touch(sim, socket.link)


@inlined
def report(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    rdma.report(sim, socket.base, socket.last_acked_at)

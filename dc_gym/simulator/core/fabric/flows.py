"""Many short connections. Each borrows a pair of sockets, so one that has ended costs nothing."""

from dc_gym.simulator.core.chance import scrambled
from dc_gym.simulator.core.events import raise_signal
from dc_gym.simulator.core.fabric.connections import count_out
from dc_gym.simulator.core.fabric.routes import write_route
from dc_gym.simulator.core.functions import compiled
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.records import (
    ALGORITHM_STATE,
    CLOSED,
    SOCKET,
    Sim,
    Socket,
    flow_at,
    socket_at,
    word_at,
)

_SOCKET_WORDS, _STATE_WORDS = SOCKET.itemsize // 8, ALGORITHM_STATE.itemsize // 8


@compiled
def take_sockets(sim: Sim) -> int:
    """Returns the first of a pair."""
    first = sim.free_socket
    if first == NONE:
        first = sim.socket_count
        sim.socket_count += 2
        copy_blank(sim, first)
        copy_blank(sim, first + 1)
    else:
        sim.free_socket = socket_at(sim.sockets, first).waiter
    return int(first)


@compiled
def copy_blank(sim: Sim, index: int) -> None:
    for word in range(_SOCKET_WORDS):
        blank = word_at(sim.sockets, sim.blank_socket * _SOCKET_WORDS + word)
        word_at(sim.sockets, index * _SOCKET_WORDS + word).value = blank.value


@compiled
def join_sockets(sim: Sim, source: int, number: int) -> None:
    """Make a blank pair that flow's source and its sink, which listens."""
    flow = flow_at(sim.flows, number)
    for end in range(2):
        index = source + end
        socket = socket_at(sim.sockets, index)
        socket.job, socket.flow, socket.peer = flow.job, number, source + 1 - end
        if flow.algorithm != socket.algorithm:
            adopt(sim, socket, flow.algorithm)
        socket.host, other = (flow.target, flow.source) if end else (flow.source, flow.target)
        socket.route = sim.first_pooled_hop + (index - sim.blank_socket - 1) * sim.longest_route
        key = 2 * number + end if sim.routes_by_flow else socket.host * sim.host_count + other
        write_route(sim, socket, other, scrambled(sim.route_seed + scrambled(key + 1)))
    sink = socket_at(sim.sockets, source + 1)
    sink.listening, sink.counts_delivery, sink.wanted_bytes = True, True, flow.size_bytes


@compiled
def adopt(sim: Sim, socket: Socket, algorithm: int) -> None:
    fresh = socket_at(sim.algorithms, algorithm)
    socket.algorithm, socket.uses_ecn = fresh.algorithm, fresh.uses_ecn
    socket.sets_window, socket.uses_telemetry = fresh.sets_window, fresh.uses_telemetry
    for word in range(_STATE_WORDS):
        socket.algorithm_state[word] = fresh.algorithm_state[word]


@compiled
def end_flow(sim: Sim, socket: Socket) -> None:
    flow = flow_at(sim.flows, socket.flow)
    flow.end = sim.now
    raise_signal(sim, flow.signal)


@compiled
def release_if_over(sim: Sim, index: int) -> None:
    """Once all is acknowledged, and no packet is left that would find another flow's socket."""
    first = min(index, socket_at(sim.sockets, index).peer)
    source, sink = socket_at(sim.sockets, first), socket_at(sim.sockets, first + 1)
    if source.acked_bytes == source.written_bytes and not source.packets_out + sink.packets_out:
        source.state = sink.state = CLOSED
        count_out(sim, source)
        count_out(sim, sink)
        source.flow = sink.flow = NONE
        source.waiter, sim.free_socket = sim.free_socket, first

"""A policy sets the window once a round trip. `linux/bpf/learned.h` is its twin in the kernel.

Each decision is written into the next row of `sim.rounds`, and kept there if Python wants it.
"""

import math

from dc_gym.host.fixed_point import ONE
from dc_gym.simulator.core.chance import uniform
from dc_gym.simulator.core.congestion import NAMES
from dc_gym.simulator.core.congestion.fixed_point import exp2_of, log2_of
from dc_gym.simulator.core.congestion.network import action_for
from dc_gym.simulator.core.congestion.windows import (
    apply_window,
    base_rtt,
    is_done,
    note_sample,
    trusted_rtt,
)
from dc_gym.simulator.core.fabric.connections import count_in
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NONE, Overlay
from dc_gym.simulator.core.records import (
    ALGORITHM_STATE,
    ROUND,
    Round,
    Sim,
    Socket,
    host_at,
    round_at,
    socket_at,
)

USES_ECN = SETS_WINDOW = True
_COUNTS = """
    opened_at round_start rtt round_rtt delivered marked lost_before most_in_flight burst
    log_window log_ceiling delay mean_delay inflation recent_loss loss_delay
"""
STATE = Overlay(ALGORITHM_STATE, **dict.fromkeys(_COUNTS.split(), 0))
_state_of = STATE.reader
_LEAST_LOG_WINDOW, _MOST_LOG_WINDOW = -6 * ONE, 15 * ONE
_ROUND_BYTES, _DRIVEN = ROUND.itemsize, NAMES.index("driven")


@compiled
def after_open(sim: Sim, socket: Socket) -> None:
    count_in(sim, socket)
    state, row = _state_of(socket), round_at(sim.rounds, sim.round_count)
    state.rtt, state.log_window = socket.min_rtt, log2_of(socket.opening_window or 4)
    state.log_ceiling = state.log_window + 2 * ONE
    state.opened_at, state.loss_delay = sim.now, ONE
    if socket.flow == NONE or not socket.listening:  # a flow's sink never sends
        row.delay = row.inflation = row.inflation_change = row.loss = row.marks = 0
        row.rate, row.unsent, row.opening = 0, 0, ONE
        _decide(sim, socket, row)


@inlined
def set_window(
    sim: Sim, socket: Socket, sample: int, delivered: int, marked: int, in_flight: int
) -> None:
    """A round ends when a segment that was sent in it is acknowledged, or nothing is left."""
    state, is_last = _state_of(socket), is_done(socket, in_flight)
    rtt, sent_at = trusted_rtt(sim, socket, sample, delivered), sim.now - (sample or state.rtt)
    note_sample(sim, socket, sample)
    if is_last:  # this acknowledgement may have waited for the reply
        rtt = min(rtt, state.rtt)
    if not state.round_start:
        state.round_start, state.burst = max(sent_at, 1), 0
    if rtt:
        state.round_rtt = min(rtt, state.round_rtt or rtt)
    state.delivered += delivered
    state.marked += marked
    state.burst += delivered
    state.most_in_flight = max(state.most_in_flight, in_flight + delivered)
    if sent_at < state.round_start and not is_last:
        apply_window(sim, socket, exp2_of(state.log_window), state.rtt)
    else:
        _end_round(sim, socket, is_last)


@compiled
def after_timeout(sim: Sim, socket: Socket) -> None:
    state = _state_of(socket)
    state.log_window = min(state.log_window, ONE)


@inlined
def act(sim: Sim, socket: Socket, action: int, is_opening: bool) -> None:
    """The window changes by a factor of up to 2, or at first 4, but grows only while it is used."""
    state = _state_of(socket)
    wanted = min(state.log_window + (action << is_opening), state.log_ceiling, _MOST_LOG_WINDOW)
    state.log_window = max(wanted, _LEAST_LOG_WINDOW)
    apply_window(sim, socket, exp2_of(state.log_window), state.rtt)


@compiled
def _end_round(sim: Sim, socket: Socket, is_last: bool) -> None:
    state, row = _state_of(socket), round_at(sim.rounds, sim.round_count)
    packet_ns = host_at(sim.hosts, socket.host).packet_ns
    lost, base = socket.lost_packets - state.lost_before, base_rtt(sim, socket)
    state.rtt = rtt = max(state.round_rtt or state.rtt, base)
    log_packet, delivered = log2_of(packet_ns), state.delivered
    delay = log2_of(rtt - base + packet_ns) - log_packet >> 3
    inflation = log2_of(rtt + packet_ns) - log2_of(base + packet_ns) >> 3
    rate = log2_of(delivered) + log_packet - log2_of(sim.now - state.round_start + 1)
    unsent_bytes = min(socket.written_bytes - socket.sent_bytes, 15 * sim.mss_bytes)

    state.mean_delay += delay - state.mean_delay >> 3
    state.recent_loss = ONE if lost else state.recent_loss * 31 >> 5
    if lost:
        state.loss_delay = max(delay, state.delay)
    row.delay, row.inflation, row.inflation_change = delay, inflation, inflation - state.inflation
    row.loss = lost * ONE // (lost + delivered) if lost else 0
    row.marks = min(state.marked, delivered) * ONE // delivered if state.marked else 0
    row.rate, row.opening = max(min(rate, 0), -16 * ONE) >> 3, 0
    row.unsent = log2_of((unsent_bytes + sim.mss_bytes - 1) // sim.mss_bytes + 1) >> 2
    state.delay, state.inflation = delay, inflation
    state.log_ceiling = max(log2_of(state.most_in_flight) + ONE, state.log_window)
    _decide(sim, socket, row)
    state.round_start, state.lost_before = 0 if is_last else sim.now, socket.lost_packets
    state.round_rtt = state.delivered = state.marked = state.most_in_flight = 0


@compiled
def _decide(sim: Sim, socket: Socket, row: Round) -> None:
    state, host = _state_of(socket), host_at(sim.hosts, socket.host)
    received = socket.received_bytes >> 8
    row.mean_delay, row.window = state.mean_delay, state.log_window >> 3
    row.base_rtt = log2_of(socket.min_rtt + host.packet_ns) - log2_of(host.packet_ns) >> 3
    row.recent_loss, row.loss_delay = state.recent_loss, state.loss_delay
    row.sent = log2_of(socket.acked_bytes // sim.mss_bytes + 1) >> 4
    row.burst = log2_of(state.burst + 1) >> 4
    row.age = log2_of((sim.now - state.opened_at) // host.packet_ns + 1) >> 4
    row.received_share = received * ONE // (received + (socket.acked_bytes >> 8) + 1)
    row.connections = log2_of(max(host.open_connections, 1)) >> 3
    row.job_progress, row.job_left, row.job_age = host.job_progress, host.job_left, host.job_age
    row.action, is_driven = 0, socket.algorithm == _DRIVEN
    if not is_driven:
        row.action = action_for(sim, sim.rounds + sim.round_count * _ROUND_BYTES)
        if sim.exploration:
            row.action += int(sim.exploration * ONE * _normal(sim))
    act(sim, socket, min(max(row.action, -ONE), ONE), row.opening != 0)
    if is_driven or sim.records_rounds:
        row.at, row.job, row.flow = sim.now, socket.job, socket.flow
        row.socket = socket_at(sim.sockets, socket.peer).peer
        sim.round_count += 1
        sim.is_halted = sim.round_count >= sim.round_limit
        if is_driven and sim.takes_turns:
            socket.cwnd = 0  # until Python has answered, which takes no simulated time


@compiled
def _normal(sim: Sim) -> float:
    return math.sqrt(-2 * math.log(uniform(sim))) * math.cos(math.tau * uniform(sim))

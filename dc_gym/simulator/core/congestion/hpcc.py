"""HPCC (Li et al., SIGCOMM 2019): divide the rate by the load that the switches report.

Every acknowledgement scales the reference rate, which itself moves once a round trip. The window
is what that rate sends in the network's longest empty round trip.
"""

import math

from dc_gym.host.fixed_point import ONE
from dc_gym.simulator.core.congestion.windows import apply_rate, link_mbps
from dc_gym.simulator.core.functions import inlined
from dc_gym.simulator.core.memory import Overlay, record, row_reader
from dc_gym.simulator.core.records import ALGORITHM_STATE, Sim, Socket

USES_TELEMETRY = True
STATE = Overlay(ALGORITHM_STATE, round_end_bytes=0, load=1.0, reference=1.0, floor=0.0, window=0.0)
_state_of = STATE.reader
_settings_at = row_reader(record(small="target additive floor"))
_RATED_MBPS = 100_000  # the increase is given for such a link


@inlined
def after_open(sim: Sim, socket: Socket) -> None:
    state, mbps = _state_of(socket), link_mbps(sim, socket)
    state.floor = _settings_at(sim.settings, 0).floor / ONE / mbps
    state.window = sim.longest_rtt * mbps / 8e3 / sim.mss_bytes
    socket.cwnd = math.ceil(state.window)


@inlined
def after_telemetry(sim: Sim, socket: Socket, load: float, load_ns: int) -> None:
    state, settings = _state_of(socket), _settings_at(sim.settings, 0)
    if not load_ns:  # its first packet had nothing to compare with
        state.round_end_bytes = socket.sent_bytes
        return
    state.load += (load - state.load) * min(load_ns / sim.longest_rtt, 1.0)
    rate = (state.reference * settings.target / state.load + settings.additive / _RATED_MBPS) / ONE
    rate = min(max(rate, state.floor), 1.0)
    socket.cwnd = math.ceil(rate * state.window)
    apply_rate(sim, socket, rate)
    if socket.acked_bytes > state.round_end_bytes:
        state.reference, state.round_end_bytes = rate, socket.sent_bytes

"""RL-CC's scheme (Tessler et al., 2021; Fuhrer et al., 2023): a rate, scaled once a round trip.

Its error is target - max(RTT / empty RTT - slack, 0) * sqrt(rate), which is 0 at the fair share.
The papers train a small network on its last two errors and actions. Here that is one tanh unit.
"""

import math

from dc_gym.host.fixed_point import ONE
from dc_gym.simulator.core.congestion.windows import apply_rate
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import Overlay, record, row_reader
from dc_gym.simulator.core.records import ALGORITHM_STATE, Sim, Socket

STATE = Overlay(ALGORITHM_STATE, decided_at=0, rate=1.0, error=0.0, action=0.0)
_state_of = STATE.reader
_settings_at = row_reader(record(small="target slack gain damping momentum"))
_MOST_CHANGE, _LEAST_RATE = 0.2, 1e-5


@inlined
def set_window(
    sim: Sim, socket: Socket, rtt: int, delivered: int, marked: int, in_flight: int
) -> None:
    if sim.now - rtt >= _state_of(socket).decided_at:
        _decide(sim, socket, rtt / socket.min_rtt)


@compiled
def _decide(sim: Sim, socket: Socket, inflation: float) -> None:
    state, settings = _state_of(socket), _settings_at(sim.settings, 0)
    error = settings.target / ONE - max(inflation - settings.slack / ONE, 0) * math.sqrt(state.rate)
    drive = settings.gain * error + settings.damping * (error - state.error)
    state.action = math.tanh((drive + settings.momentum * state.action) / ONE)
    factor = 1 + _MOST_CHANGE * abs(state.action)
    state.rate = state.rate * factor if state.action > 0 else state.rate / factor
    state.rate, state.error = min(max(state.rate, _LEAST_RATE), 1.0), error
    state.decided_at = sim.now
    apply_rate(sim, socket, state.rate)

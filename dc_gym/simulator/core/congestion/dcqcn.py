"""DCQCN (Zhu et al., SIGCOMM 2015), with the timers of Mellanox's cards and no byte counter.

Acknowledgements echo the marks, in place of CNPs. Its three timers make no events: whenever the
rate is needed, they are played forward to the present.
"""

from dc_gym.host.fixed_point import ONE
from dc_gym.simulator.core.congestion.windows import apply_rate, link_mbps
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER, Overlay, record, row_reader
from dc_gym.simulator.core.records import ALGORITHM_STATE, Sim, Socket

STATE = Overlay(
    ALGORITHM_STATE,
    cut_at=NEVER,
    increase_at=NEVER,
    first_mark_at=0,  # from which the timers for alpha and for cuts count
    alpha_at=0,
    was_marked=0,  # since then
    increases=0,  # since the last cut
    alpha=1.0,
    rate=1.0,  # shares of the link's
    target=1.0,
)
_state_of = STATE.reader
_settings_at = row_reader(
    record(small="gain alpha_timer cut_timer increase_timer additive hyper floor")
)
_RATED_MBPS = 100_000  # the increases are given for such a link


@inlined
def set_window(
    sim: Sim, socket: Socket, rtt: int, delivered: int, marked: int, in_flight: int
) -> None:
    if marked:
        _after_mark(sim, socket)


@inlined
def before_send(sim: Sim, socket: Socket) -> None:
    state = _state_of(socket)
    if min(state.cut_at, state.increase_at) <= sim.now:
        _play_timers(sim, socket)


@compiled
def _after_mark(sim: Sim, socket: Socket) -> None:
    state, period = _state_of(socket), _period(_settings_at(sim.settings, 0).cut_timer)
    before_send(sim, socket)
    if state.first_mark_at:
        _update_alpha(sim, socket, sim.now)
        state.was_marked = True
    else:
        state.first_mark_at = state.alpha_at = sim.now
    state.cut_at = sim.now + period - (sim.now - state.first_mark_at) % period


@compiled
def _play_timers(sim: Sim, socket: Socket) -> None:
    state, settings = _state_of(socket), _settings_at(sim.settings, 0)
    while min(state.cut_at, state.increase_at) <= sim.now:
        at = min(state.cut_at, state.increase_at)
        state.increase_at = at + _period(settings.increase_timer)
        if at == state.cut_at:
            _update_alpha(sim, socket, at)
            state.target = state.rate if state.increases else state.target
            floor = min(settings.floor / ONE / link_mbps(sim, socket), 1.0)
            state.rate = max(state.rate * (1 - state.alpha / 2), floor)
            state.cut_at, state.increases = NEVER, 0
            continue
        if state.increases:  # the first only recovers towards the target
            step = settings.additive if state.increases == 1 else settings.hyper
            state.target = min(state.target + step / ONE / _RATED_MBPS, 1.0)
        state.rate, state.increases = (state.rate + state.target) / 2, state.increases + 1
        if state.rate > 1 - 1e-6:
            state.rate, state.increase_at = 1.0, NEVER
    apply_rate(sim, socket, state.rate)


@inlined
def _update_alpha(sim: Sim, socket: Socket, at: int) -> None:
    state, settings = _state_of(socket), _settings_at(sim.settings, 0)
    period, gain = _period(settings.alpha_timer), settings.gain / ONE
    ticks = (at - state.alpha_at) // period
    if ticks:
        state.alpha += gain * (state.was_marked - state.alpha)
        state.alpha *= (1 - gain) ** (ticks - 1)
        state.alpha_at, state.was_marked = state.alpha_at + ticks * period, False


@inlined
def _period(microseconds: int) -> int:
    return 1000 * microseconds >> 16

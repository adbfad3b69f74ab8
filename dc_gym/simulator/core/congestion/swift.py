"""Swift (Kumar et al., SIGCOMM 2020): grow below a target delay, and cut in proportion above it.

TCP has no time stamps from the card, so there is one window, for the fabric and the hosts together.
The empty path's round trip stands for the paper's count of hops. `linux/bpf/swift.h` is its twin.
"""

from dc_gym.host.fixed_point import ONE
from dc_gym.simulator.core.congestion.fixed_point import exp2_of, log2_of
from dc_gym.simulator.core.congestion.windows import (
    apply_window,
    base_rtt,
    is_done,
    note_sample,
    trusted_rtt,
)
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import Overlay, record, row_reader
from dc_gym.simulator.core.records import ALGORITHM_STATE, Sim, Socket, host_at

SETS_WINDOW = True
STATE = Overlay(ALGORITHM_STATE, window=0, rtt=0, decreased_at=0, lost_before=0)
_state_of = STATE.reader
_settings_at = row_reader(record(small="target scaling increase beta most_decrease initial_window"))
_LEAST_WINDOW, _MOST_WINDOW = ONE >> 6, ONE << 15


@compiled
def after_open(sim: Sim, socket: Socket) -> None:
    swift = _state_of(socket)
    swift.window = socket.opening_window * ONE or _settings_at(sim.settings, 0).initial_window
    swift.rtt = socket.min_rtt
    apply_window(sim, socket, swift.window, swift.rtt)


@compiled
def set_window(
    sim: Sim, socket: Socket, sample: int, delivered: int, marked: int, in_flight: int
) -> None:
    swift, settings = _state_of(socket), _settings_at(sim.settings, 0)
    rtt = trusted_rtt(sim, socket, sample, delivered) or swift.rtt
    swift.rtt = rtt = min(rtt, swift.rtt) if is_done(socket, in_flight) else rtt
    # 1 at a window of 0.1 and 0 at one of 100, in step with 1 / sqrt(window).
    smallness = (exp2_of(16 * ONE - log2_of(swift.window) >> 1) - 6554) * 21401 >> 16
    packets = settings.target + (settings.scaling * min(max(smallness, 0), ONE) >> 16)
    note_sample(sim, socket, sample)
    target = base_rtt(sim, socket) + (packets * host_at(sim.hosts, socket.host).packet_ns >> 16)
    has_lost, swift.lost_before = socket.lost_packets != swift.lost_before, socket.lost_packets
    if rtt < target and not has_lost:
        growth = settings.increase * delivered * ONE // max(swift.window, ONE)
        ceiling = max(2 * ONE * (in_flight + delivered), swift.window)
        swift.window = min(swift.window + growth, ceiling, _MOST_WINDOW)
    elif sim.now - swift.decreased_at >= rtt:
        excess = ONE if has_lost else settings.beta * (rtt - target) // (rtt + 1)
        _scale(socket, min(excess, settings.most_decrease))
        swift.decreased_at = sim.now
    apply_window(sim, socket, swift.window, rtt)


@compiled
def after_timeout(sim: Sim, socket: Socket) -> None:
    _scale(socket, _settings_at(sim.settings, 0).most_decrease)


@inlined
def _scale(socket: Socket, decrease: int) -> None:
    swift = _state_of(socket)
    swift.window = max(swift.window * (ONE - decrease) >> 16, _LEAST_WINDOW)

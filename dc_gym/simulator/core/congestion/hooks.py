"""What a transport calls. Each hook leads to the algorithm of the socket that it is given."""

from importlib import import_module
from typing import Any

from dc_gym.simulator.core.congestion import NAMES, reno
from dc_gym.simulator.core.functions import dispatched, inlined
from dc_gym.simulator.core.records import Sim, Socket

_ALGORITHMS = [import_module(f"{__package__}.{name}") for name in NAMES]


def socket_fields(name: str) -> dict[str, Any]:
    """What makes a new socket use that algorithm."""
    number = NAMES.index(name)
    defined = vars(reno) | vars(_ALGORITHMS[number])
    flags = {flag: defined[flag.upper()] for flag in ("uses_ecn", "uses_telemetry", "sets_window")}
    return {"algorithm": number, "algorithm_state": defined["STATE"].initial} | flags


@inlined
def _algorithm_of(sim: Sim, socket: Socket) -> int:
    return int(socket.algorithm)


def _hook(name: str) -> Any:
    default = getattr(reno, name)
    own = {number: getattr(module, name, default) for number, module in enumerate(_ALGORITHMS)}
    return dispatched(_algorithm_of, own)


after_open = _hook("after_open")
set_window = _hook("set_window")
grow_window = _hook("grow_window")
lower_threshold = _hook("lower_threshold")
after_rtt_sample = _hook("after_rtt_sample")
after_ack = _hook("after_ack")
after_late_drop = _hook("after_late_drop")
after_timeout = _hook("after_timeout")
after_idle = _hook("after_idle")
after_telemetry = _hook("after_telemetry")
before_send = _hook("before_send")

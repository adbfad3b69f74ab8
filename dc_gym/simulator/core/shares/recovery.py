"""DCQCN in the flow engine: a connection that a switch has slowed is slow to speed up again.

Its ceiling falls to its share of a full switch port, and then grows as DCQCN's target does. That
target takes some milliseconds of marks to come down, so a short meeting costs nothing.
"""

import math

from dc_gym.simulator.core.functions import inlined
from dc_gym.simulator.core.memory import NEVER
from dc_gym.simulator.core.records import Sim
from dc_gym.simulator.core.shares.fields import FluidSocket, link_at

_STAIR_SHARE = 0.04  # of the card's rate. Ceilings grow in such stairs, all at the same times


@inlined
def ceiling(sim: Sim, socket: FluidSocket) -> float:
    card = link_at(sim.links, socket.link)
    if not card.recovery_ns or not socket.cut_at:
        return math.inf
    grown = (sim.now - socket.cut_at) / card.recovery_ns
    return float(socket.cut_rate + grown * card.port_rate * card.data_share)


@inlined
def note_marks(sim: Sim, socket: FluidSocket, since: int) -> None:
    """For the time from then to now, in which its rate has not changed."""
    if socket.is_marked:
        socket.marked_ns += sim.now - since
        if socket.marked_ns > link_at(sim.links, socket.link).patience_ns:
            socket.cut_rate, socket.cut_at = socket.rate, sim.now
    elif sim.now - since > link_at(sim.links, socket.link).patience_ns:
        socket.marked_ns = 0


@inlined
def next_stair_at(sim: Sim, socket: FluidSocket) -> int:
    if not socket.is_held:
        return NEVER
    stair_ns = int(_STAIR_SHARE * link_at(sim.links, socket.link).recovery_ns) + 1
    return int((sim.now // stair_ns + 1) * stair_ns)

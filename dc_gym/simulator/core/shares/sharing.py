"""Max-min fair rates by progressive filling, for one priority class after another.

Only the connections that a change can reach through shared links are worked out anew.
"""

import math

from dc_gym.backend import CLASS_COUNT
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.ops import FINISHED
from dc_gym.simulator.core.records import Sim, host_at, job_at, number_at, port_at
from dc_gym.simulator.core.shares import links, recovery
from dc_gym.simulator.core.shares.fields import FluidSocket, crossing_at, link_at, socket_at
from dc_gym.simulator.core.shares.progress import follow_up, settle

_TIE = 1 + 1e-9
_STARVING_SHARE = 0.1  # of a port. A class that is left less gets too few marks to matter


@compiled
def review(sim: Sim) -> None:
    """Settle all that send, and follow what agents and faults have changed."""
    for port_index in range(sim.port_count):
        port, link = port_at(sim.ports, port_index), link_at(sim.links, port_index)
        port_rate = 0.0 if port.down else 1 / port.ns_per_byte
        if link.port_rate != port_rate:
            link.port_rate = port_rate
            links.touch(sim, port_index)
        number = link.first_crossing if port.on_host else NONE
        while number != NONE:
            crossing = crossing_at(sim.crossings, number)
            number = crossing.next_on_link + 0
            _review_socket(sim, crossing.socket)


@inlined
def _review_socket(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    host = host_at(sim.hosts, socket.host)
    if job_at(sim.jobs, socket.job).status >= FINISHED:
        links.leave(sim, index)
        return
    settle(sim, index)
    if socket.path != host.path:
        links.leave(sim, index)
        follow_up(sim, index)
    elif socket.priority_class != host.marked_class:
        links.touch(sim, socket.link)


@compiled
def share_out(sim: Sim) -> None:
    count, classes = _find_all(sim), 0
    for place in range(count):
        classes |= 1 << _found(sim, place).priority_class
    for priority_class in range(CLASS_COUNT):
        if classes >> priority_class & 1:
            _fill(sim, count, priority_class)
    for place in range(sim.found_link_count):
        link_at(sim.links, number_at(sim.found_links, place).value).is_found = False
    sim.found_link_count = 0
    for place in range(count):
        _found(sim, place).is_found = False
        follow_up(sim, number_at(sim.found_sockets, place).value)


@inlined
def _found(sim: Sim, place: int) -> FluidSocket:
    return socket_at(sim.sockets, number_at(sim.found_sockets, place).value)


@inlined
def _find_all(sim: Sim) -> int:
    """From the links that were touched. Returns how many connections that takes in."""
    count = place = 0
    while place < sim.found_link_count:
        port_index, place = number_at(sim.found_links, place).value, place + 1
        link = link_at(sim.links, port_index)
        link.spare_rate = link.port_rate * link.data_share
        if link_at(sim.links, port_at(sim.ports, port_index).reverse).first_crossing != NONE:
            link.spare_rate *= link.both_ways_share
        number = link.first_crossing + 0
        while number != NONE:
            index = crossing_at(sim.crossings, number).socket
            number = crossing_at(sim.crossings, number).next_on_link + 0
            if not socket_at(sim.sockets, index).is_found:
                number_at(sim.found_sockets, count).value, count = index, count + 1
                _take_in(sim, index)
    return count


@inlined
def _take_in(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    settle(sim, index)
    socket.is_found, socket.is_fixed, number = True, False, socket.first_crossing
    socket.priority_class = host_at(sim.hosts, socket.host).marked_class
    socket.is_marked = socket.is_held = False
    while number != NONE:
        links.find(sim, crossing_at(sim.crossings, number).port)
        number = crossing_at(sim.crossings, number).next_of_socket + 0


@compiled
def _fill(sim: Sim, count: int, priority_class: int) -> None:
    """Raise all rates together, and fix those on each link as it becomes full."""
    lowest_ceiling = math.inf
    for place in range(count):
        if _found(sim, place).priority_class == priority_class:
            _weigh(sim, _found(sim, place), 1, 0.0)
            lowest_ceiling = min(lowest_ceiling, recovery.ceiling(sim, _found(sim, place)))
    while True:
        level = math.inf
        for place in range(sim.found_link_count):
            link = link_at(sim.links, number_at(sim.found_links, place).value)
            if link.users:
                level = min(level, link.spare_rate / link.weight)
        if level == math.inf:
            return
        if lowest_ceiling < level:
            lowest_ceiling = _hold_below(sim, count, priority_class, level)
            continue
        for place in range(sim.found_link_count):
            link = link_at(sim.links, number_at(sim.found_links, place).value)
            is_full = link.users and link.spare_rate / link.weight <= level * _TIE
            number = link.first_crossing if is_full else NONE
            marks = link.spare_rate > _STARVING_SHARE * link.port_rate
            while number != NONE:
                socket = socket_at(sim.sockets, crossing_at(sim.crossings, number).socket)
                number = crossing_at(sim.crossings, number).next_on_link + 0
                if socket.priority_class == priority_class and not socket.is_fixed:
                    card = link_at(sim.links, socket.link)
                    socket.is_marked = marks and card.spare_rate / card.weight > level * _TIE
                    _fix(sim, socket, level)


@compiled
def _hold_below(sim: Sim, count: int, priority_class: int, level: float) -> float:
    """Fix those whose ceilings are lower. Returns the lowest of the others' ceilings."""
    lowest = math.inf
    for place in range(count):
        socket = _found(sim, place)
        if socket.priority_class == priority_class and not socket.is_fixed:
            ceiling = recovery.ceiling(sim, socket)
            if ceiling < level:
                socket.is_held = True
                _fix(sim, socket, ceiling)
            else:
                lowest = min(lowest, ceiling)
    return lowest


@inlined
def _fix(sim: Sim, socket: FluidSocket, rate: float) -> None:
    socket.rate, socket.is_fixed = rate, True
    _weigh(sim, socket, -1, rate)


@inlined
def _weigh(sim: Sim, socket: FluidSocket, change: int, rate: float) -> None:
    """Add it to those who want more of its links; or take it away, with its rate."""
    number = socket.first_crossing
    while number != NONE:
        crossing = crossing_at(sim.crossings, number)
        link, number = link_at(sim.links, crossing.port), crossing.next_of_socket + 0
        link.users += change
        link.weight = link.weight + change * crossing.share if link.users else 0.0
        link.spare_rate = max(link.spare_rate - rate * crossing.share, 0.0)

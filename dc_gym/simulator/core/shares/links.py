"""Which connections cross which ports, and which ports are to be shared out anew."""

from dc_gym.host.actions import SPRAYED
from dc_gym.simulator.core import events
from dc_gym.simulator.core.fabric.routes import last_edge, last_hop, steered, ways_to
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.records import Sim, hop_at, host_at, number_at, port_at
from dc_gym.simulator.core.shares.fields import crossing_at, link_at, socket_at

_GATHERING_NS = 100  # changes that come this close together are worked out as one


@inlined
def find(sim: Sim, port_index: int) -> None:
    link = link_at(sim.links, port_index)
    if not link.is_found:
        link.is_found, number_at(sim.found_links, sim.found_link_count).value = True, port_index
        sim.found_link_count += 1


@inlined
def touch(sim: Sim, port_index: int) -> None:
    if not sim.found_link_count:
        events.push_timer(sim, sim.now + _GATHERING_NS, events.SHARING_TIMER)
    find(sim, port_index)


@inlined
def _touch_reverse(sim: Sim, port_index: int) -> None:
    """The link's other direction begins to carry acknowledgements, or ceases to."""
    reverse = port_at(sim.ports, port_index).reverse
    if link_at(sim.links, reverse).first_crossing != NONE:
        touch(sim, reverse)


@compiled
def join(sim: Sim, index: int) -> None:
    """On its route, or where its host steers it."""
    socket = socket_at(sim.sockets, index)
    socket.path, hop = host_at(sim.hosts, socket.host).path, socket.route + 0
    socket.first_crossing = latest = _cross(sim, index, socket.link, 1.0, NONE)
    path, port_index, last = socket.path, socket.link + 0, last_hop(sim, hop)
    if path == SPRAYED:
        latest, hop = _spread(sim, index, last_edge(sim, last)), last - 1
    while hop < last:
        hop, switch = hop + 1, port_at(sim.ports, port_index).next_switch
        port_index = hop_at(sim.route_hops, hop).port + 0
        if 0 < path < SPRAYED:
            port_index, path = steered(sim, switch, hop, path)
        latest = _cross(sim, index, port_index, 1.0, latest)


@compiled
def _spread(sim: Sim, index: int, edge: int) -> int:
    """Evenly at each switch, up to the last one. Returns the last crossing."""
    latest = walked = socket_at(sim.sockets, index).first_crossing
    while walked != NONE and not sim.exhausted:
        crossing = crossing_at(sim.crossings, walked)
        ways = ways_to(sim, port_at(sim.ports, crossing.port).next_switch, edge)
        for way in range(ways.first, ways.first + ways.count):
            port_index = hop_at(sim.way_ports, way).port
            latest = _cross(sim, index, port_index, crossing.share / ways.count, latest)
        walked = crossing.next_of_socket + 0
    return int(latest)


@inlined
def _cross(sim: Sim, index: int, port_index: int, share: float, after: int) -> int:
    number, latest = sim.free_crossing, link_at(sim.links, port_index).first_crossing
    if latest != NONE and crossing_at(sim.crossings, latest).socket == index:  # two paths meet
        crossing_at(sim.crossings, latest).share += share
        return after
    if number != NONE:
        sim.free_crossing = crossing_at(sim.crossings, number).next_of_socket
    elif sim.crossing_count < sim.crossing_capacity:
        number = sim.crossing_count
        sim.crossing_count += 1
    else:
        sim.exhausted = 1
        return after
    crossing, link = crossing_at(sim.crossings, number), link_at(sim.links, port_index)
    crossing.socket, crossing.port, crossing.share = index, port_index, share
    crossing.next_of_socket = crossing.previous_on_link = NONE
    crossing.next_on_link, link.first_crossing = link.first_crossing, number
    if crossing.next_on_link != NONE:
        crossing_at(sim.crossings, crossing.next_on_link).previous_on_link = number
    else:
        _touch_reverse(sim, port_index)
    if after != NONE:
        crossing_at(sim.crossings, after).next_of_socket = number
    touch(sim, port_index)
    return int(number)


@compiled
def leave(sim: Sim, index: int) -> None:
    socket = socket_at(sim.sockets, index)
    socket.rate = socket.part_byte = 0.0
    socket.is_marked = socket.is_held = False
    while socket.first_crossing != NONE:
        number, crossing = socket.first_crossing, crossing_at(sim.crossings, socket.first_crossing)
        link = link_at(sim.links, crossing.port)
        before, after = crossing.previous_on_link, crossing.next_on_link
        if before == NONE:
            link.first_crossing = after
        else:
            crossing_at(sim.crossings, before).next_on_link = after
        if after != NONE:
            crossing_at(sim.crossings, after).previous_on_link = before
        if link.first_crossing != NONE:
            touch(sim, crossing.port)
        else:
            _touch_reverse(sim, crossing.port)
        socket.first_crossing = crossing.next_of_socket
        crossing.next_of_socket, sim.free_crossing = sim.free_crossing, number

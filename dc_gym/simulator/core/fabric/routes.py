"""Shortest paths: ECMP for connections that are opened in mid-episode, and steered packets."""

from dc_gym.simulator.core.chance import scrambled
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.records import (
    Sim,
    Socket,
    Ways,
    hop_at,
    host_at,
    port_at,
    ways_at,
)


@compiled
def write_route(sim: Sim, socket: Socket, target: int, choice: int) -> None:
    """`choice` picks a link of either host, and at each switch a port that leads a hop closer."""
    first, last = _link_of(sim, socket.host, choice), _link_of(sim, target, choice)
    ours, theirs = host_at(sim.hosts, socket.host).inner_port, host_at(sim.hosts, target).inner_port
    if min(ours, theirs) != NONE and _far_end(sim, ours) == _far_end(sim, theirs):
        first, last = ours, theirs
    socket.link = port = first
    hop = socket.route + 0
    while True:
        hop_at(sim.route_hops, hop).port, hop = port, hop + 1
        ways = ways_to(sim, _far_end(sim, port), _far_end(sim, last))
        if not ways.count:
            break
        for way in range(ways.count):
            choice = scrambled(choice + 1)
            if choice % (way + 1) == 0:  # each ends up as likely as the others
                port = hop_at(sim.way_ports, ways.first + way).port + 0
    hop_at(sim.route_hops, hop).port = port_at(sim.ports, last).reverse
    hop_at(sim.route_hops, hop + 1).port = NONE


@inlined
def ways_to(sim: Sim, switch: int, edge: int) -> Ways:
    """The switch's ports that lead a hop closer. It has none to itself."""
    return ways_at(sim.ways, edge * sim.switch_count + switch)


@inlined
def last_hop(sim: Sim, hop: int) -> int:
    while hop_at(sim.route_hops, hop + 1).port != NONE:
        hop += 1
    return hop


@inlined
def last_edge(sim: Sim, last: int) -> int:
    """The switch that a route's last hop leaves."""
    return _far_end(sim, port_at(sim.ports, hop_at(sim.route_hops, last).port).reverse)


@compiled
def steered(sim: Sim, switch: int, hop: int, path: float) -> tuple[int, float]:
    """The port to take in place of a route's hop, and what is left of `path` for the next choice.

    A path is a number between 0 and 1. It picks among the ways in equal parts, in port order.
    """
    last = last_hop(sim, hop)
    ways = ways_to(sim, switch, last_edge(sim, last))
    if not ways.count:
        return hop_at(sim.route_hops, last).port + 0, path
    way = min(int(path * ways.count), ways.count - 1)
    return hop_at(sim.way_ports, ways.first + way).port + 0, max(path * ways.count - way, 1e-9)


@compiled
def empty_rtt(sim: Sim, hop: int, there_bytes: int, back_bytes: int) -> int:
    """Of the route that begins at that hop, if the way back is alike."""
    rtt = 0.0
    while hop_at(sim.route_hops, hop).port != NONE:
        port, hop = port_at(sim.ports, hop_at(sim.route_hops, hop).port), hop + 1
        rtt += 2 * port.delay + (there_bytes + back_bytes) * port.wire_ns_per_byte
    return max(int(rtt), 1)


@inlined
def _link_of(sim: Sim, index: int, choice: int) -> int:
    host = host_at(sim.hosts, index)
    return int(host.first_port + choice % (host.end_port - host.first_port))


@inlined
def _far_end(sim: Sim, port_index: int) -> int:
    return int(port_at(sim.ports, port_index).next_switch)

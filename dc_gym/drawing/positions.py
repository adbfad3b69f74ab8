"""Where to draw each node of a network. Shared by `env.render()` and the report."""

import math
from collections import defaultdict
from itertools import pairwise
from statistics import fmean

import numpy as np

from dc_gym.scenario.topology import Topology

Positions = dict[str, tuple[float, float]]

_FAN_RADIUS = 0.45  # of the distance to the nearest switch, so that two fans never meet
_FAN_SHARE = 0.55  # of the angle that a switch's other links leave free


def node_positions(topology: Topology) -> Positions:
    """Each node's (x, y), from 0 to 1, with y running down. A graph always gets the same ones.

    A fabric of tiers is drawn in rows above its hosts. In any other, hosts fan out from their
    switches, which makes a ring of a star and two wings of a dumbbell.
    """
    tiers = _tiers(topology)
    layered = all(tiers[link.ends[0]] != tiers[link.ends[1]] for link in topology.links)
    if layered and len(topology.switches) > 1:
        return _in_rows(topology, tiers)
    return _stretched(_in_fans(topology))


def _peers(topology: Topology, node: str) -> list[str]:
    return [port.peer for port in topology.ports_of[node]]


def _tiers(topology: Topology) -> dict[str, int]:
    """Each node's distance from the nearest host. A switch inside a server stands below them."""
    edges = topology.hops_to_edge.values()
    switches = {s: 1 + min(hops.get(s, -2) for hops in edges) for s in topology.switches}
    return dict.fromkeys(topology.hosts, 0) | switches


def _in_rows(topology: Topology, tiers: dict[str, int]) -> Positions:
    switch_order = {switch: index for index, switch in enumerate(topology.switches)}
    rows = defaultdict(list)
    below = topology.server_of if topology.inner_ports else topology.edge_switch
    rows[0] = sorted(topology.hosts, key=lambda host: switch_order.get(below(host), -1))
    for switch in topology.switches:
        rows[tiers[switch]].append(switch)
    xs, nearest = _spaced(rows[0]), min(rows.keys() - {0})
    for tier in sorted(rows.keys() - {0}):
        over_peers = {
            switch: fmean(xs[p] for p in _peers(topology, switch) if abs(tiers[p]) < abs(tier))
            for switch in rows[tier]
        }
        # Upper switches often share their peers, and would then share a place too.
        in_order = sorted(over_peers, key=lambda switch: round(over_peers[switch], 9))
        xs |= over_peers if tier == nearest else _spaced(in_order)
    return {node: (x, (max(rows) - tiers[node]) / (len(rows) - 1)) for node, x in xs.items()}


def _spaced(nodes: list[str]) -> dict[str, float]:
    return {node: (index + 0.5) / len(nodes) for index, node in enumerate(nodes)}


def _in_fans(topology: Topology) -> Positions:
    switches = _switch_positions(topology)
    positions = dict(switches)
    for switch, (x, y) in switches.items():
        peers = _peers(topology, switch)
        hosts = [peer for peer in peers if peer not in switches]
        taken = [math.atan2(switches[p][1] - y, switches[p][0] - x) for p in peers if p in switches]
        others = (math.dist((x, y), at) for other, at in switches.items() if other != switch)
        radius = _FAN_RADIUS * min(others, default=1.0)
        middle, width = _widest_gap(taken)
        for host, share in _spaced(hosts).items():
            angle = middle + (share - 0.5) * width
            positions[host] = x + radius * math.cos(angle), y + radius * math.sin(angle)
    return positions


def _widest_gap(angles: list[float]) -> tuple[float, float]:
    """The middle and the width of a fan that keeps clear of links in these directions."""
    if not angles:
        return math.pi / 2, math.tau
    around = [*sorted(angles), min(angles) + math.tau]
    start, end = max(pairwise(around), key=lambda gap: gap[1] - gap[0])
    return (start + end) / 2, (end - start) * _FAN_SHARE


def _switch_positions(topology: Topology) -> Positions:
    if len(topology.switches) <= 2:
        return {switch: (float(index), 0.0) for index, switch in enumerate(topology.switches)}
    import networkx as nx  # slow to import, and only an irregular graph needs it

    graph = nx.empty_graph(topology.switches)
    graph.add_edges_from(k.ends for k in topology.links if all(end in graph for end in k.ends))
    placed = nx.kamada_kawai_layout(graph)
    points = np.array([placed[switch] for switch in topology.switches])
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long way across
    return {switch: (x, y) for switch, (x, y) in zip(graph, points.tolist(), strict=True)}


def _stretched(positions: Positions) -> Positions:
    points = np.array(list(positions.values()))
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    flat = extent < 1e-3 * extent.max()
    points = np.where(flat, 0.5, (points - low) / np.where(flat, 1, extent))
    return {node: (x, y) for node, (x, y) in zip(positions, points.tolist(), strict=True)}

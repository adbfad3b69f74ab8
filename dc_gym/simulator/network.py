"""A topology as the core's tables of hosts, ports and switches, and the routes through them."""

import hashlib
from collections.abc import Iterator

import numpy as np

from dc_gym.host.rounds import packet_ns
from dc_gym.scenario.topology import Topology
from dc_gym.simulator.core import records
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.hardware import Hardware
from dc_gym.simulator.plan import nanoseconds
from dc_gym.simulator.tables import Table, new_table

_MOST_PACKETS = 2**31 - 1  # in a queue that counts none
_UNREACHED = -2  # in place of a number of hops


class Network:
    """Ports are numbered in this order: the hosts' cards, their inner links, and the switches'."""

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self.all_ports = *topology.uplinks, *topology.inner_ports.values(), *topology.ports
        self.port_numbers = {(port.node, port.peer): n for n, port in enumerate(self.all_ports)}
        self.first_switch_port = len(self.all_ports) - len(topology.ports)
        self._switch_numbers = {switch: number for number, switch in enumerate(topology.switches)}

    def hosts(self, frame_bytes: int) -> Table:
        topology, rates_bps = self._topology, self._topology.host_rates_bps
        return new_table(
            records.HOST,
            count := len(topology.hosts),
            link_bps=rates_bps,
            cap_bps=rates_bps,
            packet_ns=[packet_ns(frame_bytes, rate_bps) for rate_bps in rates_bps],
            first_port=np.arange(count),
            end_port=np.arange(count) + 1,
            inner_port=[
                self.port_numbers.get((host, topology.server_of(host)), NONE)
                for host in topology.hosts
            ],
        )

    def ports(self, hardware: Hardware) -> Table:
        ports, rates_bps = self.all_ports, [port.link.rate_bps for port in self.all_ports]
        table = new_table(
            records.PORT,
            len(ports),
            link_bps=rates_bps,
            cap_bps=rates_bps,
            limit_bps=rates_bps,
            delay=[nanoseconds(port.link.delay_seconds) for port in ports],
            wire_ns_per_byte=8e9 * hardware.stores_and_forwards / np.array(rates_bps),
            next_switch=[self._switch_numbers.get(port.peer, NONE) for port in ports],
            reverse=[self.port_numbers[port.peer, port.node] for port in ports],
            buffer_bytes=[port.link.buffer_bytes for port in ports],
            buffer_packets=[port.link.buffer_packets or _MOST_PACKETS for port in ports],
            ecn_threshold_bytes=[port.link.ecn_threshold_bytes or NEVER for port in ports],
            head=NONE,
        )
        own = table[: self.first_switch_port]  # a host holds its senders back, and drops nothing
        own["on_host"], own["buffer_bytes"], own["buffer_packets"] = True, NEVER, _MOST_PACKETS
        if not hardware.hosts_mark:
            own["ecn_threshold_bytes"] = NEVER
        return table

    def maps(self, ports: Table) -> dict[str, Table]:
        """What the core needs to find routes itself: each switch's ports, and its ways to edges."""
        topology, count = self._topology, len(self._topology.switches)
        edges = sorted(topology.hops_to_edge, key=self._switch_numbers.__getitem__)
        to_edges = (topology.hops_to_edge[edge] for edge in edges)
        hops = np.array(
            [[each.get(switch, _UNREACHED) for switch in topology.switches] for each in to_edges],
            np.int16,
        )
        far, near = ports["next_switch"], ports["next_switch"][ports["reverse"]]
        core = np.flatnonzero((far != NONE) & (near != NONE))
        rows, columns = np.nonzero(hops[:, far[core]] == hops[:, near[core]] - 1)
        edge_numbers = np.array([self._switch_numbers[edge] for edge in edges])
        counts = np.bincount(edge_numbers[rows] * count + near[core[columns]], minlength=count**2)
        bounds = near.searchsorted(np.arange(count + 1))
        return {
            "switches": new_table(
                records.SWITCH, count, first_port=bounds[:-1], end_port=bounds[1:]
            ),
            "ways": new_table(records.WAYS, count**2, first=counts.cumsum() - counts, count=counts),
            "way_ports": new_table(records.HOP, len(columns), port=core[columns]),
        }

    def route(self, source: str, target: str, key: str) -> Iterator[int]:
        """The ports of a shortest path. The hash of `key` decides wherever there is a choice."""
        choice = int.from_bytes(hashlib.blake2b(key.encode(), digest_size=16).digest())
        switch, edge = self._topology.edges(source, target)
        yield self.port_numbers[source, switch]
        while switch != edge:
            choice, pick = divmod(choice, len(ways := self._topology.ports_towards(switch, edge)))
            yield self.port_numbers[switch, switch := ways[pick].peer]
        yield self.port_numbers[edge, target]

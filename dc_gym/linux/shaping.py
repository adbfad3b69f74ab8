"""Link rates, buffers, delays, ECN marking, priority classes, and the hosts' caps and marks."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from dc_gym.backend import CLASS_COUNT, LAST_CLASS_SHARE, Floats
from dc_gym.errors import MachineError
from dc_gym.linux import qdiscs
from dc_gym.linux.marking import TtlMarker
from dc_gym.linux.namespaces import Namespace
from dc_gym.linux.netlink import MAX_RATE_BPS, Queues
from dc_gym.linux.tools import run_in_each
from dc_gym.scenario.topology import MTU_FRAME_BYTES, Port, Topology

_LAST_CLASS = CLASS_COUNT - 1


class Shaper:
    def __init__(
        self,
        namespaces: Mapping[str, Namespace],
        interface: Callable[[Port], str],
        topology: Topology,
    ) -> None:
        self._namespaces, self._interface = namespaces, interface
        self._installed: dict[str, list[str]] = {}
        self._markers: list[TtlMarker] = []
        self.has_classes = False
        self.queues: dict[str, Queues] = {}
        for node, ports in topology.ports_of.items():
            with namespaces[node].entered():
                self.queues[node] = Queues([interface(port) for port in ports])

    def configure(self, topology: Topology) -> None:
        """Give every link its settings, and take the caps and marks off."""
        if any(link.rate_bps > MAX_RATE_BPS for link in topology.links):
            raise MachineError("links above 34Gbit cannot be emulated; lower topology.rate")
        self._topology = topology
        self._impairments: dict[tuple[str, int], list[int]] = {}  # rates, by node and interface
        batches, rebuilt = {}, []
        for node, ports in topology.ports_of.items():
            if (commands := self._commands(node)) != self._installed.get(node):
                interfaces = map(self._interface, ports if node in self._installed else ())
                removals = [f"qdisc del dev {interface} root" for interface in interfaces]
                batches[self._namespaces[node]] = removals + commands
                self._installed[node] = commands
                rebuilt.append(node)
        run_in_each("tc", batches)
        for node in rebuilt:
            self._adopt_queues(node)
        self._caps_bps: list[float] = topology.host_rates_bps.tolist()
        self._restore_rates(topology.ports_of)
        for marker in self._markers:
            marker.set_class(0)

    def add_classes(self) -> None:
        """Split every switch port into priority classes. Packets that wait there are dropped."""
        topology, self.has_classes = self._topology, True
        batches: dict[Namespace, list[str]] = {}
        for switch in topology.switches:
            commands = batches[self._namespaces[switch]] = []
            for index, port in enumerate(topology.ports_of[switch]):
                is_down = 0 in self._impairments.get((switch, index), ())
                commands += qdiscs.classes(self._interface(port), self._queue(port, is_down))
            self._installed[switch] = self._installed[switch] and self._commands(switch)
        run_in_each("tc", batches)
        for switch in topology.switches:
            self._adopt_queues(switch)
        self._restore_rates(topology.switches)
        for host in topology.hosts:
            with self._namespaces[host].entered():
                self._markers.append(TtlMarker())

    def remove_classes(self) -> None:
        """Only between episodes, since the switches' counters start again."""
        self.has_classes = False
        self.configure(self._topology)
        while self._markers:
            self._markers.pop().close()

    def set_classes(self, classes: Floats) -> None:
        for marker, priority_class in zip(self._markers, classes.tolist(), strict=True):
            marker.set_class(int(priority_class))

    def set_caps(self, caps_bps: Floats) -> None:
        caps = caps_bps.tolist()
        for host, old, new in zip(self._topology.hosts, self._caps_bps, caps, strict=True):
            if new != old and self._impairments:
                self._set_rate(host, 0, new)
            elif new != old:
                self.queues[host].set_rate(0, new)
        self._caps_bps = caps

    def impair(self, ends: Sequence[str], rate_bps: int) -> None:
        """Hold both directions of a link to a rate. At 0 it drops all that arrives."""
        self._change_impairments(ends, lambda rates: rates.append(rate_bps))

    def repair(self, ends: Sequence[str], rate_bps: int) -> None:
        """Undo one `impair`."""
        self._change_impairments(ends, lambda rates: rates.remove(rate_bps))

    def _change_impairments(self, ends: Sequence[str], change: Callable[[list[int]], None]) -> None:
        for node, peer in (ends, ends[::-1]):
            ports = self._topology.ports_of[node]
            index = [port.peer for port in ports].index(peer)
            rates = self._impairments.setdefault((node, index), [])
            was_down = 0 in rates
            change(rates)
            if was_down != (0 in rates):
                self._set_down(ports[index], 0 in rates)
            self._restore_rate(node, index)

    def _set_down(self, port: Port, down: bool) -> None:
        # Taking the interface down would erase its routes, and leave the drops uncounted.
        queue = self._queue(port, down)
        commands = qdiscs.new_queues(self._interface(port), queue, self._is_split(port.node))
        run_in_each("tc", {self._namespaces[port.node]: commands})
        self._installed[port.node] = []  # the next episode builds this node's queues anew
        self.queues[port.node].forget_layout()

    def flush(self) -> None:
        """Lift every rate and fault, so that what is still queued leaves at once."""
        for (node, index), rates in self._impairments.items():
            if 0 in rates:
                self._set_down(self._topology.ports_of[node][index], down=False)
        self._impairments = {}
        for node, ports in self._topology.ports_of.items():
            for index in range(len(ports)):
                self._set_rate(node, index, MAX_RATE_BPS)

    def _is_split(self, node: str) -> bool:
        return self.has_classes and node not in self._topology.host_index

    def _adopt_queues(self, node: str) -> None:
        self.queues[node].forget_layout()
        for index in range(len(self._topology.ports_of[node])) if self._is_split(node) else ():
            for priority_class in range(_LAST_CLASS):
                self._set_leaf(node, index, priority_class, guaranteed_bps=0)

    def _restore_rates(self, nodes: Iterable[str]) -> None:
        for node in nodes:
            for index in range(len(self._topology.ports_of[node])):
                self._restore_rate(node, index)

    def _restore_rate(self, node: str, interface: int) -> None:
        host = self._topology.host_index.get(node)
        link = self._topology.ports_of[node][interface].link
        self._set_rate(node, interface, link.rate_bps if host is None else self._caps_bps[host])

    def _set_rate(self, node: str, interface: int, rate_bps: float) -> None:
        for limit_bps in self._impairments.get((node, interface), ()):
            rate_bps = min(rate_bps, limit_bps or rate_bps)
        self.queues[node].set_rate(interface, rate_bps)
        if self._is_split(node):
            self._set_leaf(node, interface, _LAST_CLASS, LAST_CLASS_SHARE * rate_bps)

    def _set_leaf(self, node: str, index: int, priority_class: int, guaranteed_bps: float) -> None:
        minor = qdiscs.LEAVES[priority_class]
        self.queues[node].set_leaf(index, minor, priority_class, guaranteed_bps)

    def _commands(self, node: str) -> list[str]:
        commands, hosts = [], self._topology.host_index
        for port in self._topology.ports_of[node]:
            # netem on a host would hide its queue from TCP's back-pressure, so a host link's whole
            # round trip is spent at the switch end.
            crossings = 0 if node in hosts else 2 if port.peer in hosts else 1
            interface, queue = self._interface(port), self._queue(port)
            commands += qdiscs.shaper(interface, queue, crossings * port.link.delay_seconds)
            if self._is_split(node):
                commands += qdiscs.classes(interface, queue)
        return commands

    def _queue(self, port: Port, is_down: bool = False) -> str:
        if is_down:
            return qdiscs.NO_QUEUE
        return qdiscs.HOST_QUEUE if port.node in self._topology.host_index else _switch_queue(port)


def _switch_queue(port: Port) -> str:
    limit, threshold = port.link.buffer_bytes, port.link.ecn_threshold_bytes
    if port.link.buffer_packets:
        return f"pfifo limit {port.link.buffer_packets}"
    if threshold is None:
        return f"bfifo limit {limit}"
    # RED as a step at the threshold. This `burst` is the least tc accepts, which makes RED's
    # average follow the queue most closely. `nodrop` queues the packets that cannot be marked.
    burst = math.ceil(threshold / MTU_FRAME_BYTES)
    return (
        f"red limit {limit} min {threshold} max {threshold + MTU_FRAME_BYTES} "
        f"avpkt {MTU_FRAME_BYTES} burst {burst} probability 1 bandwidth {port.link.rate_bps} "
        "ecn nodrop"
    )

"""The least time in which a network can carry data, whatever its hosts and ports do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dc_gym.scenario.topology import Topology

Bytes = Mapping[tuple[str, str], float]  # by sender and receiver
Cut = tuple[str, str]  # a host or an edge switch, and "out" or "in"

SHAPER_BURST_SECONDS = 250e-6


class Work(NamedTuple):
    """What a job cannot avoid."""

    sent_bytes: Bytes  # data that has arrived by its end
    chain_seconds: float = 0.0  # of computing and sending, each part waiting for the one before


class Wires:
    """A *cut* is a set of links that data must cross on any path: a host's own, or all those
    between its switch and other switches."""

    def __init__(self, topology: Topology, mss_bytes: int, frame_bytes: int, shaped: bool) -> None:
        self._topology, self._wire_bytes_per_byte = topology, frame_bytes / mss_bytes
        self.shaped = shaped  # as the emulator's are
        self._rates_bps: Counter[str] = Counter()
        self._free_bytes: Counter[str] = Counter()
        for node, ports in topology.ports_of.items():
            for port in ports:
                if port.peer not in topology.host_index and not port.link.is_inner:
                    self._rates_bps[node] += port.link.rate_bps
                    # A shaper lets a burst through at once, and pays for a packet after sending it.
                    burst_bytes = round(port.link.rate_bps / 8 * SHAPER_BURST_SECONDS)
                    self._free_bytes[node] += shaped * (max(burst_bytes, frame_bytes) + frame_bytes)

    def seconds_by_cut(self, sent_bytes: Bytes) -> dict[Cut, float]:
        crossing: dict[Cut, float] = {}
        for (sender, receiver), size_bytes in sent_bytes.items():
            if self._topology.server_of(sender) == self._topology.server_of(receiver):
                continue  # leaving out inner links only lowers a bound
            cuts = [(sender, "out"), (receiver, "in")]
            first, last = map(self._topology.edge_switch, (sender, receiver))
            for cut in cuts + [(first, "out"), (last, "in")] * (first != last):
                crossing[cut] = crossing.get(cut, 0) + size_bytes * self._wire_bytes_per_byte
        return {
            cut: 8 * max(wire_bytes - self._free_bytes[cut[0]], 0) / self._rates_bps[cut[0]]
            for cut, wire_bytes in crossing.items()
        }

    def seconds(self, sent_bytes: Bytes) -> float:
        """Until all of it has arrived."""
        return max(self.seconds_by_cut(sent_bytes).values(), default=0.0)

    def ring_step_seconds(self, hosts: Sequence[str], chunk_bytes: float) -> float:
        """For each step in which every host passes a chunk on once it has received the last.

        A chain of such steps starts at each host, and the slowest takes at least their mean.
        """
        pairs = zip(hosts, [*hosts[1:], hosts[0]], strict=True)
        return sum(self.seconds({pair: chunk_bytes}) for pair in pairs) / len(hosts)

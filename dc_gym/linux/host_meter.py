"""One host's counters, read in the same way on an emulated host and on a real one."""

from typing import NamedTuple

from dc_gym.linux.netlink import QUEUE_BYTES, Queues
from dc_gym.linux.tcp_sockets import TcpSockets, TcpTotals


class HostReading(NamedTuple):
    """The `host_` fields of `Counters` that are measured. Totals count from no set moment."""

    sent_bytes: int = 0
    sent_packets: int = 0
    backlog_bytes: int = 0
    rtt_seconds: float = 0.0
    min_rtt_seconds: float = 0.0
    connections: int = 0
    in_flight_bytes: int = 0
    retransmits: int = 0
    ecn_echoes: int = 0
    timeouts: int = 0


class HostMeter:
    """Reads the namespace in which it is made, whose one shaped interface `queues` holds.

    Requests to the kernel are the dearest part of a step, so this makes only those that can bring
    news.
    """

    def __init__(self, queues: Queues, sockets: TcpSockets | None = None) -> None:
        self._queues, self.sockets, self._tcp = queues, sockets or TcpSockets(), TcpTotals()
        self._latest = HostReading()
        self._packets = self._setbacks = -1
        self._unexplained_packets = 0
        self._totals = self._tcp.read()

    def read(self) -> HostReading:
        received_packets, sent_packets, _, sent_bytes = self._queues.read_traffic()[0]
        return self.read_given(sent_bytes, sent_packets, received_packets)

    def read_given(self, sent_bytes: int, sent_packets: int, received_packets: int) -> HostReading:
        """For a caller who has the interface's counts already."""
        latest, packets = self._latest, sent_packets + received_packets
        if packets == self._packets and not (latest.backlog_bytes or latest.rtt_seconds):
            return latest  # it is idle
        backlog, rtt, min_rtt, connections, in_flight, segments, setbacks = self.sockets.read()
        if not backlog:  # UDP waits in the host's queue instead
            backlog = self._queues.read()[0][QUEUE_BYTES]
        # Packets that no open socket accounts for may be those of a connection that has closed.
        unexplained_packets = sent_packets - segments
        if setbacks != self._setbacks or unexplained_packets > self._unexplained_packets:
            self._totals = self._tcp.read()
            self._setbacks, self._unexplained_packets = setbacks, unexplained_packets
        self._packets = packets
        self._latest = HostReading(
            sent_bytes, sent_packets, backlog, rtt, min_rtt, connections, in_flight, *self._totals
        )
        return self._latest

"""What the kernel says of a namespace's TCP: its open sockets, and its totals."""

import errno
import os
import socket
import struct
from collections.abc import Container, Iterator
from typing import NamedTuple

from dc_gym.errors import MachineError
from dc_gym.linux.netlink import (
    DUMP,
    Connection,
    attribute,
    attributes_in,
    dump,
    message,
    open_link,
)

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _INET_DIAG_INFO = 4, 20, 2
_GET_ALL_FAMILIES = 18  # TCPDIAG_GETSOCK, which walks the kernel's table once for both
_INET_DIAG_REQ_BYTECODE, _JUMP, _SOURCE_IS, _TARGET_IS = 1, 1, 7, 8
_FILTER_STEP = struct.Struct("=BBH")
_ESTABLISHED = 1
SENDING_STATES = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8  # ESTABLISHED, SYN_SENT, FIN_WAIT1, CLOSE_WAIT
_DUMP_SOCKETS = message(
    _SOCK_DIAG_BY_FAMILY,
    DUMP,
    struct.pack(
        "=BBBxI48x", socket.AF_INET, socket.IPPROTO_TCP, 1 << _INET_DIAG_INFO - 1, SENDING_STATES
    ),
)
_SOCKET = struct.Struct("=I13xB58xI4xI")  # message length, state, unacknowledged bytes, inode
_ENDS = struct.Struct("!20xHH4s12x4s")  # in the same message: two ports, two addresses
# Of tcp_info, as `read` names them. Nothing here is newer than Linux 4.19.
_INFO_FORMAT = "4xB63xI28xI16xQ8xI4xII44xIQ"
_NO_RTT = 2**32 - 1
_TABLE_BYTES = 16384


def request_for_senders(addresses: list[bytes]) -> bytes:
    """Asks for the sockets, of IPv4 or IPv6, that lead from one of a host's addresses to none.

    The filter is a program. Each step goes on by its first offset if it holds, else by its second.
    Ending on the program's end accepts a socket, and passing it refuses.
    """
    program = _FILTER_STEP.pack(_JUMP, 4, 8)
    for test, beyond_end in ((_SOURCE_IS, 0), (_TARGET_IS, 4)):
        for address in addresses:
            family = socket.AF_INET if len(address) == 4 else socket.AF_INET6
            operand = struct.pack("=BBxxi", family, 8 * len(address), -1) + address  # on any port
            length = _FILTER_STEP.size + len(operand)
            jump = _FILTER_STEP.pack(_JUMP, 4, 4 + len(program) + beyond_end)
            program = _FILTER_STEP.pack(test, length, length + 4) + operand + jump + program
    head = struct.pack("=3xB48xI4x", 1 << _INET_DIAG_INFO - 1, SENDING_STATES)
    return message(_GET_ALL_FAMILIES, DUMP, head + attribute(_INET_DIAG_REQ_BYTECODE, program))


class SocketSums(NamedTuple):
    """Over the sockets whose programs are alive. docs/observations.md defines the first five."""

    backlog_bytes: int
    rtt_seconds: float
    min_rtt_seconds: float
    connections: int
    in_flight_bytes: int
    segments: int  # that they have sent
    setbacks: int  # changes whenever one of them resends, times out or hears of an ECN mark


class TcpSockets:
    """The TCP sockets that `request` asks for in this namespace: by default, all of IPv4."""

    def __init__(self, request: bytes = _DUMP_SOCKETS) -> None:
        self.request = request
        self.sent_by_inode: dict[int, tuple[int, int]] = {}  # data bytes and segments, as last read
        self._acked_by_inode: dict[int, int] = {}
        self._layout: struct.Struct | None = None
        try:
            self._link = open_link(_NETLINK_SOCK_DIAG)
            self.read()
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EPROTONOSUPPORT, errno.EINVAL):
                raise
            raise MachineError("this kernel lacks tcp_diag; run `sudo modprobe tcp_diag`") from None

    def read(self) -> SocketSums:
        """A socket is busy if it has data in flight, or had some acknowledged since last time."""
        reply = dump(self._link, self.request)
        acked_before, self._acked_by_inode = self._acked_by_inode, {}
        self.sent_by_inode.clear()
        start = backlog = connections = in_flight = all_segments = setbacks = busy = sum_us = 0
        least_us = _NO_RTT
        while start < len(reply):  # with no `min` or `max`, which are slow
            length, state, queued, inode = _SOCKET.unpack_from(reply, start)
            if inode:  # its program is alive
                layout = self._layout or self._learn_layout(reply, start, start + length)
                backoff, rtt_us, resent, acked, segments, unsent, min_rtt_us, echoes, sent = (
                    layout.unpack_from(reply, start)
                )
                self.sent_by_inode[inode], self._acked_by_inode[inode] = (sent, segments), acked
                backlog += queued
                connections += state == _ESTABLISHED
                all_segments += segments
                setbacks += backoff + resent + echoes
                # The SYN counts as a byte too, so only sockets that have sent data qualify.
                if sent and (queued > unsent or acked != acked_before.get(inode)):
                    in_flight += queued - unsent if queued > unsent else 0
                    if min_rtt_us != _NO_RTT:
                        busy, sum_us = busy + 1, sum_us + rtt_us
                        least_us = min_rtt_us if min_rtt_us < least_us else least_us
            start += length
        rtt, min_rtt = (sum_us / busy / 1e6, least_us / 1e6) if busy else (0.0, 0.0)
        return SocketSums(backlog, rtt, min_rtt, connections, in_flight, all_segments, setbacks)

    def connections(self, inodes: Container[int]) -> Iterator[Connection]:
        reply, start = dump(self._link, _DUMP_SOCKETS), 0
        while start < len(reply):
            length, _, _, inode = _SOCKET.unpack_from(reply, start)
            if inode in inodes:
                source_port, target_port, *addresses = _ENDS.unpack_from(reply, start)
                yield Connection(source_port, target_port, *map(socket.inet_ntoa, addresses))
            start += length

    def _learn_layout(self, reply: bytes, start: int, end: int) -> struct.Struct:
        info_at = dict(attributes_in(reply, start + _SOCKET.size, end))[_INET_DIAG_INFO]
        self._layout = struct.Struct(f"={info_at - start}x{_INFO_FORMAT}")
        return self._layout


class TcpTotals:
    """The counts that `nstat` shows, for the namespace in which this is made.

    Unlike a socket's own, they outlast connections, and every kernel has them.
    """

    def __init__(self) -> None:
        self._retransmits = _Table("snmp", b"Tcp:", [b"RetransSegs"])
        self._others = _Table("netstat", b"TcpExt:", [b"TCPDeliveredCE", b"TCPTimeouts"])

    def read(self) -> list[int]:
        """Retransmitted segments, ECN echoes and retransmission time-outs."""
        return self._retransmits.read() + self._others.read()


class _Table:
    """A line of names and a line of numbers, which begin with the same title."""

    def __init__(self, file: str, title: bytes, names: list[bytes]) -> None:
        self._fd, self._title = os.open(f"/proc/thread-self/net/{file}", os.O_RDONLY), title
        text = os.pread(self._fd, _TABLE_BYTES, 0)
        header = text[text.index(title) :].split()
        self._columns = [header.index(name) for name in names]

    def read(self) -> list[int]:
        text = os.pread(self._fd, _TABLE_BYTES, 0)
        start = text.index(self._title, text.index(self._title) + 1)
        numbers = text[start:].split(None, max(self._columns) + 1)
        return [int(numbers[column]) for column in self._columns]

"""The netlink requests made on every step, packed by hand.

Running `tc` for them takes several steps' worth of time, and a netlink library half a step.
"""

import errno
import os
import socket
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

SHAPER_HANDLE = 0x1_0000  # 1:, an HTB qdisc whose class 1:1 holds the interface to its rate

_NLMSG_ERROR, _NLMSG_DONE = 2, 3
_RTM_GETQDISC, _RTM_NEWTCLASS, RTM_GETSTATS, _RTM_GETROUTE = 38, 40, 94, 26
_RTA_DST, _RTA_SRC, _RTA_IIF, _RTA_OIF = 1, 2, 3, 4
_RTA_IP_PROTO, _RTA_SPORT, _RTA_DPORT = 27, 28, 29
REQUEST, DUMP, CREATE, APPEND = 0x1, 0x301, 0x601, 0xC01
_TCA_KIND, _TCA_OPTIONS, TCA_STATS, _TCA_XSTATS, _TCA_HTB_PARMS = 1, 2, 3, 4, 1
_TCA_HTB_RATE64, _TCA_HTB_CEIL64 = 6, 7
_LINKLAYER_ETHERNET = 1
_TICKS_PER_SECOND = 1e9 / 64
_QUANTUM_BYTES = 1514  # one frame
# A shaper may catch up by this much after a late timer. More would let bursts through.
_BURST_SECONDS = 250e-6
LINK_STATS_FILTER = 1
_REPLY_BYTES = 8192  # the kernel allocates as much for every reply

_HEADER = struct.Struct("=IHH8x")  # nlmsghdr: length, type, flags
TCMSG = struct.Struct("=4xiII4x")  # interface, handle, parent
_ATTRIBUTE = struct.Struct("=HH")  # length, type
_HTB_OPTIONS = struct.Struct("=xB6xI xB6xI III4xI")  # rate, ceiling, bursts, quantum, priority
TC_STATS = struct.Struct("=QIII12xI")  # bytes, packets, drops, overlimits, backlog
_RED_MARKS = struct.Struct("=12xI")
_RTMSG = struct.Struct("=BBB9x")  # family, and the prefix lengths of target and source
TRAFFIC = struct.Struct("=I16xI8xQQQQ")  # message length, interface, and the fields of Traffic

MAX_RATE_BPS = 8 * (2**32 - 1)
QUEUE_FIELDS = ("sent_bytes", "sent_packets", "drops", "overlimits", "queue_bytes", "marks")
SENT_BYTES, QUEUE_BYTES = QUEUE_FIELDS.index("sent_bytes"), QUEUE_FIELDS.index("queue_bytes")


Traffic = tuple[int, int, int, int]  # of an interface: packets in and out, then bytes in and out


class Connection(NamedTuple):
    source_port: int
    target_port: int
    source: str
    target: str


def message(kind: int, flags: int, body: bytes) -> bytes:
    return _HEADER.pack(_HEADER.size + len(body), kind, flags) + body


def attribute(kind: int, body: bytes) -> bytes:
    return _ATTRIBUTE.pack(_ATTRIBUTE.size + len(body), kind) + body + bytes(-len(body) % 4)


_DUMP_QDISCS = message(_RTM_GETQDISC, DUMP, TCMSG.pack(0, 0, 0))
_DUMP_LINK_STATS = message(RTM_GETSTATS, DUMP, struct.pack("=8xI", LINK_STATS_FILTER))
_DONE = struct.Struct("=IH10xi")  # length, type, error; an error message starts alike


def dump(link: socket.socket, request: bytes) -> bytes:
    link.send(request)
    parts = []
    while True:
        parts.append(part := link.recv(_REPLY_BYTES))
        _, kind, code = _DONE.unpack_from(part)
        if kind != _NLMSG_ERROR:  # which a refused `set_rate` also leaves here
            length, kind, code = _DONE.unpack_from(part, -_DONE.size)
            if length != _DONE.size or kind != _NLMSG_DONE:
                continue
        if code:
            raise _refusal(code)
        parts[-1] = part[: -_DONE.size]
        return b"".join(parts)


def ask(link: socket.socket, request: bytes) -> bytes:
    link.send(request)
    reply = link.recv(_REPLY_BYTES)
    _, kind, code = _DONE.unpack_from(reply)
    if kind == _NLMSG_ERROR:
        raise _refusal(code)
    return reply


def tell(link: socket.socket, requests: bytes) -> None:
    """For requests that the kernel answers only to refuse them. The first refusal is raised."""
    link.send(requests)
    codes = []
    with suppress(BlockingIOError):
        while True:
            codes.append(_DONE.unpack_from(link.recv(_REPLY_BYTES))[2])
    if codes:
        raise _refusal(codes[0])


def _refusal(code: int) -> OSError:
    return OSError(-code, f"netlink: {os.strerror(-code)}")


def messages_in(reply: bytes) -> Iterator[tuple[int, int]]:
    """Where each one's body starts and ends."""
    start = 0
    while start < len(reply):
        end = start + _HEADER.unpack_from(reply, start)[0]
        yield start + _HEADER.size, end
        start = end


def open_link(protocol: int) -> socket.socket:
    link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, protocol)
    link.setblocking(False)  # the kernel answers before `send` returns, so there is no waiting
    return link


def attributes_in(reply: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Each attribute's type and the offset of its body."""
    while start < end:
        length, kind = _ATTRIBUTE.unpack_from(reply, start)
        yield kind, start + _ATTRIBUTE.size
        start += (length + 3) & ~3


def tc_request(kind: int, flags: int, target: bytes, name: bytes, options: bytes) -> bytes:
    """About a qdisc, a class or a filter, whose `name` is as `tc` spells it."""
    body = target + attribute(_TCA_KIND, name + b"\0") + attribute(_TCA_OPTIONS, options)
    return message(kind, flags, body)


def _class_request(interface_index: int, class_id: int, options: bytes, more: bytes = b"") -> bytes:
    """A request to change one of the shaper's classes. The options end it."""
    target = TCMSG.pack(interface_index, class_id, 0)
    nested = more + attribute(_TCA_HTB_PARMS, options)
    return tc_request(_RTM_NEWTCLASS, REQUEST, target, b"htb", nested)


def _red_marks(reply: bytes, offsets: list[int]) -> tuple[int]:
    return (sum(_RED_MARKS.unpack_from(reply, offset)[0] for offset in offsets),)


class Queues:
    """The shaped interfaces of the namespace in which this is made."""

    def __init__(self, interfaces: list[str], handle: int = SHAPER_HANDLE) -> None:
        self._link, self._handle = open_link(socket.NETLINK_ROUTE), handle
        self._indices = [socket.if_nametoindex(name) for name in interfaces]
        self._rate_requests = [
            _class_request(index, handle | 1, bytes(_HTB_OPTIONS.size))[: -_HTB_OPTIONS.size]
            for index in self._indices
        ]
        self.forget_layout()

    def set_rate(self, interface: int, rate_bps: float) -> None:
        rate = int(rate_bps / 8) or 1
        if (burst_bytes := rate_bps / 8 * _BURST_SECONDS) < _QUANTUM_BYTES:
            burst_bytes = _QUANTUM_BYTES
        ticks = int(burst_bytes / rate * _TICKS_PER_SECOND) if rate > burst_bytes / 100 else 2**31
        kind, request = _LINKLAYER_ETHERNET, self._rate_requests[interface]
        if rate_bps > MAX_RATE_BPS:  # only a real host's is, and the options have no room for it
            wide, rate = struct.pack("=Q", rate), MAX_RATE_BPS // 8
            more = attribute(_TCA_HTB_RATE64, wide) + attribute(_TCA_HTB_CEIL64, wide)
            blank = bytes(_HTB_OPTIONS.size)
            request = _class_request(self._indices[interface], self._handle | 1, blank, more)
            request = request[: -_HTB_OPTIONS.size]
        options = _HTB_OPTIONS.pack(kind, rate, kind, rate, ticks, ticks, _QUANTUM_BYTES, 0)
        self._link.send(request + options)

    def set_leaf(self, interface: int, minor: int, priority: int, guaranteed_bps: float) -> None:
        """Beyond its guarantee, a leaf borrows all that leaves of a smaller `priority` leave."""
        kind, rate, ceiling = _LINKLAYER_ETHERNET, int(guaranteed_bps / 8) or 1, MAX_RATE_BPS // 8
        options = _HTB_OPTIONS.pack(kind, rate, kind, ceiling, 0, 2**31, _QUANTUM_BYTES, priority)
        self._link.send(_class_request(self._indices[interface], self._handle | minor, options))

    def read_traffic(self) -> list[Traffic]:
        reply, start, traffic = dump(self._link, _DUMP_LINK_STATS), 0, {}
        while start < len(reply):
            fields = TRAFFIC.unpack_from(reply, start)
            traffic[fields[1]] = fields[2:]
            start += fields[0]
        return [traffic[index] for index in self._indices]

    def read(self) -> list[tuple[int, ...]]:
        """QUEUE_FIELDS, for each interface."""
        reply = dump(self._link, _DUMP_QDISCS)
        if len(reply) != self._layout_bytes:
            self._learn_layout(reply)
        return [
            TC_STATS.unpack_from(reply, stats) + (_red_marks(reply, marks) if marks else (0,))
            for stats, marks in self._offsets
        ]

    def forget_layout(self) -> None:
        """Call after replacing a qdisc."""
        self._layout_bytes = -1

    def _learn_layout(self, reply: bytes) -> None:
        # Only the numbers differ from one reply to the next, so find them once.
        stats = {}
        marks: dict[int, list[int]] = {}  # a port with priority classes has a RED for each
        for start, end in messages_in(reply):
            index, handle, _ = TCMSG.unpack_from(reply, start)
            found = dict(attributes_in(reply, start + TCMSG.size, end))
            if handle == self._handle:
                stats[index] = found[TCA_STATS]
            elif reply.startswith(b"red\0", found[_TCA_KIND]):
                marks.setdefault(index, []).append(found[_TCA_XSTATS])
        self._offsets = [(stats[index], marks.get(index)) for index in self._indices]
        self._layout_bytes = len(reply)


def may_shape() -> bool:
    """The kernel checks a caller's rights before it finds that this request names no interface."""
    with open_link(socket.NETLINK_ROUTE) as link:
        link.send(_class_request(0, 0, b""))
        return bool(_DONE.unpack_from(link.recv(_REPLY_BYTES))[2] != -errno.EPERM)


class Router:
    """The routes of the namespace in which this is made."""

    def __init__(self, interfaces_by_peer: Mapping[str, str]) -> None:
        self._link = open_link(socket.NETLINK_ROUTE)
        self._indices = {
            peer: struct.pack("=I", socket.if_nametoindex(name))
            for peer, name in interfaces_by_peer.items()
        }
        self._peers = {index: peer for peer, index in self._indices.items()}

    def next_peer(self, previous_peer: str, connection: Connection) -> str:
        """As `ip route get` asks it: the kernel hashes a made-up packet."""
        attributes = {
            _RTA_DST: socket.inet_aton(connection.target),
            _RTA_SRC: socket.inet_aton(connection.source),
            _RTA_IIF: self._indices[previous_peer],
            _RTA_IP_PROTO: bytes([socket.IPPROTO_TCP]),
            _RTA_SPORT: connection.source_port.to_bytes(2),
            _RTA_DPORT: connection.target_port.to_bytes(2),
        }
        body = b"".join(attribute(kind, value) for kind, value in attributes.items())
        head = _RTMSG.pack(socket.AF_INET, 32, 32)
        reply = ask(self._link, message(_RTM_GETROUTE, REQUEST, head + body))
        at = dict(attributes_in(reply, _HEADER.size + _RTMSG.size, len(reply)))[_RTA_OIF]
        return self._peers[reply[at : at + 4]]

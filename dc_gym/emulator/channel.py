"""Whole Python objects over the socket between the sandbox and its owner."""

import pickle
import socket
import struct
from typing import Any, NamedTuple

from dc_gym.linux.host_meter import HostReading
from dc_gym.linux.netlink import QUEUE_FIELDS
from dc_gym.scenario.routes import Pair, Route
from dc_gym.scenario.topology import Topology

MEASURED_ON_HOSTS = tuple(f"host_{name}" for name in HostReading._fields)
MEASURED_ON_PORTS = tuple(f"port_{name}" for name in QUEUE_FIELDS)
MEASURED = MEASURED_ON_PORTS + MEASURED_ON_HOSTS
_LENGTH = struct.Struct("Q")


class Reading(NamedTuple):
    """The reply to a step, sent as a plain tuple: those and raw doubles travel the fastest."""

    seconds: float
    jobs: dict[int, tuple[Any, ...]]  # the JobStates that may have changed, by index
    measured: bytes  # the arrays of MEASURED, end to end
    new_routes: list[tuple[Pair, Route]]
    late_steps: int
    cpu_busy_seconds: float
    cpu_saturated_seconds: float
    cpu_stolen_seconds: float


def measured_parts(topology: Topology) -> dict[str, slice]:
    """Where each array stands in `Reading.measured`."""
    parts, start = {}, 0
    for name in MEASURED:
        end = start + len(topology.ports if name in MEASURED_ON_PORTS else topology.hosts)
        parts[name], start = slice(start, end), end
    return parts


def send(channel: socket.socket, message: Any) -> None:
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    channel.sendall(_LENGTH.pack(len(payload)) + payload, socket.MSG_NOSIGNAL)


def receive(channel: socket.socket) -> Any:
    """The next message. Requests and replies alternate, so nothing can follow it unread."""
    received = bytearray()
    while (size := len(received) - _LENGTH.size) < 0 or size < _LENGTH.unpack_from(received)[0]:
        if not (chunk := channel.recv(65536)):
            raise ConnectionResetError("the other end hung up")
        received += chunk
    return pickle.loads(memoryview(received)[_LENGTH.size :])

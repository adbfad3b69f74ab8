"""RoCE's reliable connections: paced, acknowledged packet by packet, and repaired by go-back-N."""

from dc_gym.simulator.core.transports.rdma import close
from dc_gym.simulator.core.transports.roce.input import on_packet
from dc_gym.simulator.core.transports.roce.output import on_room, write
from dc_gym.simulator.core.transports.roce.output import transmit as on_send_time
from dc_gym.simulator.core.transports.roce.sockets import (
    blank_socket,
    connect,
    on_timer,
    report,
    reuse,
)

__all__ = [
    "blank_socket",
    "close",
    "connect",
    "on_packet",
    "on_room",
    "on_send_time",
    "on_timer",
    "report",
    "reuse",
    "write",
]

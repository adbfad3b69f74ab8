"""RoCE's own fields in sockets and packets. Positions in a stream count bytes of data."""

from typing import Annotated, Any

from numba import from_dtype

from dc_gym.simulator.core import records
from dc_gym.simulator.core.events import FIRST_TRANSPORT_TIMER
from dc_gym.simulator.core.fabric.lossless import fields as lossless
from dc_gym.simulator.core.memory import extended, record, row_reader

SOCKET = extended(
    records.SOCKET,
    record(  # for sending
        """
        next_byte  # below `sent_bytes` while it goes back
        arrived_bytes  # at its peer, in order or not
        left_at last_size_bytes  # of its latest packet
        header_bytes last_acked_at timer_at timer_queued_at
        """
    ),
    record(  # for receiving
        """
        first_early early_bytes  # the list of what has come out of order, and the data in that
        nacked_byte ack_arrives_at
        """
    ),
)
PACKET = extended(
    records.PACKET,
    lossless.PACKET_FIELDS,
    record("first_byte end_byte"),  # an ACK has the bytes that came in order, and all that came
)
RoceSocket = Annotated[Any, from_dtype(SOCKET)]
RocePacket = Annotated[Any, from_dtype(PACKET)]
socket_at, packet_at = row_reader(SOCKET), row_reader(PACKET)

NACK = lossless.FIRST_TRANSPORT_FLAG
LOSS_TIMER = FIRST_TRANSPORT_TIMER

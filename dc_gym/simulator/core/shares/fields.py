"""The flow engine's tables, and its own fields in sockets. Rates are bytes of data a nanosecond."""

from typing import Annotated, Any

from numba import from_dtype

from dc_gym.simulator.core import records
from dc_gym.simulator.core.events import FIRST_TRANSPORT_TIMER
from dc_gym.simulator.core.memory import extended, record, row_reader

SOCKET = extended(
    records.SOCKET,
    record(
        """
        first_crossing  # NONE while it has nothing to send
        settled_at due_at due_queued_at arrives_at last_acked_at
        priority_class is_found is_fixed
        is_marked is_held marked_ns cut_at  # see `recovery`
        """,
        real="rate part_byte path cut_rate",
    ),
)
# One connection on one port. A sprayed one has a share of its data there.
CROSSING = record(real="share", small="socket port next_of_socket next_on_link previous_on_link")
LINK = record(  # for each port
    small="first_crossing users is_found",  # users: crossings whose rate is still open
    real="""
    data_share both_ways_share  # of its rate; the second applies too if it carries acknowledgements
    port_rate spare_rate weight
    recovery_ns patience_ns  # of a card under DCQCN: from no rate to all, and until marks tell
    """,
)
FluidSocket = Annotated[Any, from_dtype(SOCKET)]
socket_at, crossing_at, link_at = row_reader(SOCKET), row_reader(CROSSING), row_reader(LINK)

DUE_TIMER = FIRST_TRANSPORT_TIMER

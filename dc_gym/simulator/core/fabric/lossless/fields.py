"""The tables of a lossless fabric, and its own fields in packets."""

from typing import Annotated, Any

import numpy as np
from numba import from_dtype

from dc_gym.backend import CLASS_COUNT
from dc_gym.simulator.core import records
from dc_gym.simulator.core.functions import inlined
from dc_gym.simulator.core.memory import extended, joined, record, row_reader
from dc_gym.simulator.core.records import Sim

PACKET_FIELDS = joined(
    record(left_at=np.int64),  # its host
    record(small="came_from"),  # the port that sent it last
    # Its telemetry: the highest load on its way, and over how many nanoseconds that was measured.
    record(load=np.float32, load_ns=np.int32),
    record(path=np.float32),  # see `routes.steered`; 0 keeps to its socket's route
)
PACKET = extended(records.PACKET, PACKET_FIELDS)
TELEMETRY, UNORDERED, FIRST_TRANSPORT_FLAG = (records.FIRST_TRANSPORT_FLAG << n for n in range(3))

# What one class holds in a switch of the packets that came from one port.
INGRESS = record(
    "held_bytes pausing_since",
    real="share  # of the switch's free bytes that it may hold",
    small="""
    switch headroom_bytes used_headroom_bytes
    waits_for  # in a deadlock, the port whose queue holds its packets
    """,
    tiny="is_pausing is_stuck",
)
# What the last packet with telemetry met at one hop of a route.
SAMPLE = record("at sent_bytes", small="queue_bytes port")

Packet = Annotated[Any, from_dtype(PACKET)]
Ingress = Annotated[Any, from_dtype(INGRESS)]
packet_at, sample_at, ingress_at = row_reader(PACKET), row_reader(SAMPLE), row_reader(INGRESS)


@inlined
def ingress_of(sim: Sim, port_index: int, priority_class: int) -> Ingress:
    """At the far end of that port's link."""
    return ingress_at(sim.ingresses, priority_class * sim.port_count + port_index)


@inlined
def ingress_count(sim: Sim) -> int:
    return int(CLASS_COUNT * sim.port_count)

"""What a connection knows at the end of each round trip. A BPF program can get every field.

Times count packets: the time of a full frame on the host's own link. So no field has a unit, and
one policy serves any rate. The simulator's `congestion/learned.py` and `linux/bpf/learned.h`
compute them, and docs/congestion.md explains each.
"""

import math

from dc_gym.errors import InputError
from dc_gym.host.view import Tier

HOST_FIELDS = (
    "delay",
    "mean_delay",
    "inflation",
    "inflation_change",
    "base_rtt",
    "loss",
    "recent_loss",
    "loss_delay",
    "marks",
    "rate",
    "window",
    "unsent",
    "sent",
    "burst",
    "age",
    "received_share",
    "connections",
    "opening",
)
JOB_FIELDS = "job_progress", "job_left", "job_age"
FIELDS: dict[Tier, tuple[str, ...]] = {"host": HOST_FIELDS, "hinted": HOST_FIELDS + JOB_FIELDS}
RANKS = "sent", "burst", "age", "job_left", "job_age"  # these grow with a connection or its job
FIELD_LIMIT = 4  # no field lies further from 0
_LEAST_PROGRESS = 1 / 256


def checked_connection_tier(name: object, field: str) -> Tier:
    if name != "host" and name != "hinted":
        raise InputError(f"{field}: must be host or hinted for a connection, not {name!r:.60}")
    return name


def packet_ns(frame_bytes: int, rate_bps: float) -> int:
    return min(max(round(8e9 * frame_bytes / rate_bps), 1), 10**9)


def time_left(progress: float, total_rounds: int, age: float) -> float:
    """At the job's pace so far. One that reports whole rounds is taken to be amid the next."""
    done = min(max(progress + (0.5 / total_rounds if total_rounds else 0.0), _LEAST_PROGRESS), 1.0)
    return age * (1 - done) / done


def job_fields(
    progress: float, total_rounds: int, age_packets: float
) -> tuple[float, float, float]:
    left_packets = time_left(progress, total_rounds, age_packets)
    return progress, math.log2(1 + left_packets) / 16, math.log2(1 + age_packets) / 16

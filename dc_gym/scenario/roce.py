"""The `roce:` section: how a lossless fabric pauses and marks, and the parameter sets in use."""

import math
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from dc_gym.scenario.model import FieldError, Section
from dc_gym.scenario.topology import Link, Topology
from dc_gym.scenario.units import BYTES, Size

HEADER_BYTES, TELEMETRY_BYTES, ACK_BYTES = 48, 42, 60
RATED_BPS = 10**11  # thresholds are given for such a link, and scale with the rate
HEADROOM_TRIPS = 3  # the usual headroom, in what its link holds one way
_RESERVED_BYTES = 4096  # for each port, outside the shared part


class Preset(NamedTuple):
    payload_bytes: int
    buffer_bytes: int
    kmin_bytes: int
    kmax_bytes: int
    dcqcn: dict[str, float]  # where it differs from the algorithm's defaults


_SIMAI_DCQCN = {"increase_timer": 900.0, "additive": 50, "hyper": 100, "floor": 100}
PRESETS = {
    "hpcc": Preset(1000, 32 << 20, 400_000, 1_600_000, {}),
    "conweave": Preset(
        1000, 9 << 20, 100_000, 400_000, {"additive": 40, "hyper": 100, "floor": 100}
    ),
    "simai": Preset(9000, 32 << 20, 400_000, 1_600_000, _SIMAI_DCQCN),
}


class Roce(Section):
    preset: Literal["hpcc", "conweave", "simai"] = "hpcc"
    pfc: bool = Field(True, strict=True)
    pause_share: float = Field(0.125, strict=True, gt=0, le=1)
    given_headroom_bytes: Size | None = Field(None, alias="headroom")
    kmin_bytes: Size | None = Field(None, alias="kmin")
    kmax_bytes: Size | None = Field(None, alias="kmax")
    pmax: float = Field(0.2, strict=True, ge=0, le=1)

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        kmin_bytes, kmax_bytes = self._thresholds_bytes
        if kmin_bytes > kmax_bytes:
            raise FieldError(
                f"is below kmin, which is {BYTES.format(kmin_bytes)}; raise it", "kmax"
            )
        if self.given_headroom_bytes and not self.pfc:
            raise FieldError("is of no use without pfc; remove one of them", "headroom")
        return self

    @property
    def _thresholds_bytes(self) -> tuple[int, int]:
        preset = PRESETS[self.preset]
        return self.kmin_bytes or preset.kmin_bytes, self.kmax_bytes or preset.kmax_bytes

    def marking_bytes(self, link: Link) -> tuple[int, ...]:
        """The queues at which marks begin, and become certain."""
        if link.ecn_threshold_bytes:
            return link.ecn_threshold_bytes, link.ecn_threshold_bytes
        return tuple(each * link.rate_bps // RATED_BPS for each in self._thresholds_bytes)

    def headroom_bytes(self, link: Link, frame_bytes: int) -> int:
        usual_bytes = round(HEADROOM_TRIPS * _on_wire_bytes(link))
        usual_bytes = max(usual_bytes, _least_headroom_bytes(link, frame_bytes))
        return (self.given_headroom_bytes or usual_bytes) * self.pfc

    def shared_bytes(self, topology: Topology, switch: str, frame_bytes: int) -> int:
        """What is left of its buffer when its ports have had their own parts."""
        links = [port.link for port in topology.ports_of[switch]]
        own_bytes = sum(self.headroom_bytes(link, frame_bytes) for link in links)
        own_bytes += len(links) * reserved_bytes(frame_bytes)
        return max(link.buffer_bytes for link in links) - own_bytes

    def check(self, topology: Topology, frame_bytes: int) -> None:
        link = max(topology.links, key=_on_wire_bytes)
        least_bytes = _least_headroom_bytes(link, frame_bytes)
        if (self.given_headroom_bytes or least_bytes) < least_bytes:
            problem = f"link {'-'.join(link.ends)} can deliver {least_bytes}B after a pause is sent"
            raise FieldError(f"{problem}; raise it to that, or remove it", "roce", "headroom")
        for switch in topology.switches:
            if (missing_bytes := -self.shared_bytes(topology, switch, frame_bytes)) >= 0:
                problem = f"leaves switch {switch} nothing to share beside its ports' own parts"
                fix = f"raise it by over {missing_bytes}B, or remove it"
                raise FieldError(f"{problem}; {fix}", "topology", "buffer")


def reserved_bytes(frame_bytes: int) -> int:
    return max(_RESERVED_BYTES, frame_bytes + TELEMETRY_BYTES)


def _on_wire_bytes(link: Link) -> float:
    return link.rate_bps / 8 * link.delay_seconds


def _least_headroom_bytes(link: Link, frame_bytes: int) -> int:
    """A round trip's worth, the packet that caused the pause, and one under way at either end."""
    return math.ceil(2 * _on_wire_bytes(link)) + 3 * (frame_bytes + TELEMETRY_BYTES)

"""The settings that follow from a scenario's `hardware`, its transport and its links' rate."""

from collections import Counter
from itertools import chain
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dc_gym.scenario.fabrics import AnyFabric, Fabric, Graph, GraphLink
from dc_gym.scenario.model import Location
from dc_gym.scenario.roce import HEADROOM_TRIPS, PRESETS, Roce
from dc_gym.scenario.units import format_seconds

DATACENTER_FROM_BPS = 10**10  # far more than a machine can emulate
BY_HARDWARE: tuple[Location, ...] = (
    ("hardware",),
    ("congestion_control",),
    ("roce",),
    ("rto_min",),
    ("topology", "buffer"),
    ("topology", "delay"),
)
_DELAY_SECONDS = 1e-6  # of a cable and the switch behind it
# About what one busy port can take of a switch's shared memory. Faster switches have more.
_LEAST_BUFFER_BYTES, _BUFFER_SECONDS = 4_000_000, 320e-6
# A time-out should outlast the wait in a few full buffers, and little more.
_RTO_BUFFERS, _RTO_RANGE_MS = 3, (1, 200)
_FABRIC: TypeAdapter[Fabric] = TypeAdapter(AnyFabric)


def default_hardware(fabric: Fabric) -> str:
    return "datacenter" if min(fabric.link_rates_bps()) >= DATACENTER_FROM_BPS else "emulator"


def is_datacenter_by_default(topology: Any) -> bool:
    try:
        return default_hardware(_FABRIC.validate_python(topology)) == "datacenter"
    except ValidationError:
        return False


def with_hardware_defaults(scenario: dict[str, Any]) -> dict[str, Any]:
    is_roce = scenario.get("transport") == "roce"
    if is_roce:
        scenario = {"hardware": "datacenter", "congestion_control": "dcqcn"} | scenario
        scenario["roce"] = {} if scenario.get("roce") is None else scenario["roce"]
    try:
        fabric = _FABRIC.validate_python(scenario.get("topology"))
        preset = PRESETS[Roce.model_validate(scenario["roce"]).preset] if is_roce else None
    except ValidationError:
        return scenario  # its field will say what is wrong
    if scenario.get("hardware", default_hardware(fabric)) != "datacenter":
        return scenario
    slowest_bps = min(fabric.link_rates_bps())
    usual_bytes = max(round(slowest_bps / 8 * _BUFFER_SECONDS), _LEAST_BUFFER_BYTES)
    links = fabric.links if isinstance(fabric, Graph) else ()
    parts: list[Fabric | GraphLink] = [fabric, *links]
    delay_seconds = max(part.delay_seconds or 0 for part in parts)
    if preset:  # a switch with very many ports is several chips, so its headroom fills half at most
        [(_, ports)] = Counter(chain.from_iterable(fabric.wiring()[2])).most_common(1)
        on_wire_bytes = max(fabric.link_rates_bps()) / 8 * (delay_seconds or _DELAY_SECONDS)
        usual_bytes = max(preset.buffer_bytes, round(2 * ports * HEADROOM_TRIPS * on_wire_bytes))
    topology = {"buffer": f"{min(usual_bytes, 10**9)}B", "delay": format_seconds(_DELAY_SECONDS)}
    topology |= scenario["topology"]
    buffer_bytes = max(usual_bytes, *(part.buffer_bytes or 0 for part in parts))
    wait_seconds = _RTO_BUFFERS * (8 * buffer_bytes / slowest_bps + 4 * delay_seconds)
    rto_ms = min(max(round(1e3 * wait_seconds), _RTO_RANGE_MS[0]), _RTO_RANGE_MS[1])
    return {"hardware": "datacenter", "rto_min": f"{rto_ms}ms"} | scenario | {"topology": topology}

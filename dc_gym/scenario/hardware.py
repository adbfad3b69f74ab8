"""The settings that follow from a scenario's `hardware`, its transport and its links' rate."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from dc_gym.scenario.fabrics import AnyFabric, Fabric, Graph, GraphLink
from dc_gym.scenario.model import Location
from dc_gym.scenario.roce import PRESETS, Roce

DATACENTER_FROM_BPS = 10**10  # far more than a machine can emulate
BY_HARDWARE: tuple[Location, ...] = (
    ("hardware",),
    ("congestion_control",),
    ("roce",),
    ("rto_min",),
    ("topology", "buffer"),
    ("topology", "delay"),
)
_DELAY = "1us"  # of a cable and the switch behind it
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
        scenario = {"hardware": "datacenter", "congestion_control": "dcqcn", "roce": {}} | scenario
    try:
        fabric = _FABRIC.validate_python(scenario.get("topology"))
        preset = PRESETS[Roce.model_validate(scenario["roce"]).preset] if is_roce else None
    except ValidationError:
        return scenario  # its field will say what is wrong
    if scenario.get("hardware", default_hardware(fabric)) != "datacenter":
        return scenario
    slowest_bps = min(fabric.link_rates_bps())
    usual_bytes = max(round(slowest_bps / 8 * _BUFFER_SECONDS), _LEAST_BUFFER_BYTES)
    usual_bytes = preset.buffer_bytes if preset else usual_bytes
    topology = {"buffer": f"{min(usual_bytes, 10**9)}B", "delay": _DELAY} | scenario["topology"]
    links = fabric.links if isinstance(fabric, Graph) else ()
    parts: list[Fabric | GraphLink] = [fabric, *links]
    buffer_bytes = max(usual_bytes, *(part.buffer_bytes or 0 for part in parts))
    delay_seconds = max(part.delay_seconds or 0 for part in parts)
    wait_seconds = _RTO_BUFFERS * (8 * buffer_bytes / slowest_bps + 4 * delay_seconds)
    rto_ms = min(max(round(1e3 * wait_seconds), _RTO_RANGE_MS[0]), _RTO_RANGE_MS[1])
    return {"hardware": "datacenter", "rto_min": f"{rto_ms}ms"} | scenario | {"topology": topology}

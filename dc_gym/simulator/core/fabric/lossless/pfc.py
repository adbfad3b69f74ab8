"""A switch's shared buffer, and priority flow control.

Each ingress port and class may hold a share of what is still free. Beyond that its packets go into
headroom, and its sender is paused until the headroom is empty again. With none, they are dropped.
"""

from dc_gym.simulator.core import calendar
from dc_gym.simulator.core.fabric.lossless.fields import Ingress, Packet, ingress_of
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.records import Port, Sim, port_at, switch_at

_RESUME_BELOW_BYTES = 3072  # below the threshold


@inlined
def admit(sim: Sim, packet: Packet) -> bool:
    ingress, size_bytes = (
        ingress_of(sim, packet.came_from, packet.priority_class),
        packet.size_bytes,
    )
    switch = switch_at(sim.switches, ingress.switch)
    if ingress.held_bytes + size_bytes <= _threshold_bytes(sim, ingress, switch.free_bytes):
        ingress.held_bytes += size_bytes
        switch.free_bytes -= size_bytes
        return True
    if ingress.used_headroom_bytes + size_bytes > ingress.headroom_bytes:
        return False
    ingress.used_headroom_bytes += size_bytes
    if not ingress.is_pausing:
        _toggle(sim, packet.came_from, packet.priority_class)
    return True


@inlined
def release(sim: Sim, packet: Packet) -> None:
    ingress = ingress_of(sim, packet.came_from, packet.priority_class)
    switch = switch_at(sim.switches, ingress.switch)
    of_headroom_bytes = min(ingress.used_headroom_bytes, packet.size_bytes)
    ingress.used_headroom_bytes -= of_headroom_bytes
    ingress.held_bytes -= packet.size_bytes - of_headroom_bytes
    switch.free_bytes += packet.size_bytes - of_headroom_bytes
    if ingress.is_pausing and may_resume(sim, ingress, switch.free_bytes):
        _toggle(sim, packet.came_from, packet.priority_class)


@inlined
def may_resume(sim: Sim, ingress: Ingress, free_bytes: int) -> bool:
    is_low = ingress.held_bytes + _RESUME_BELOW_BYTES <= _threshold_bytes(sim, ingress, free_bytes)
    return bool(is_low and not ingress.used_headroom_bytes)


@inlined
def _threshold_bytes(sim: Sim, ingress: Ingress, free_bytes: int) -> float:
    return float(sim.reserved_bytes + ingress.share * max(free_bytes, 0))


@compiled
def _toggle(sim: Sim, sender: int, priority_class: int) -> None:
    """Send a pause frame, or one that ends the pause."""
    ingress = ingress_of(sim, sender, priority_class)
    ingress.is_pausing, ingress.pausing_since = not ingress.is_pausing, sim.now
    own, change = port_at(sim.ports, port_at(sim.ports, sender).reverse), 2 * ingress.is_pausing - 1
    count_pause_time(sim, own)
    own.pausing_classes += change
    sim.pausing_count += change
    calendar.add(sim, sim.now + own.delay, calendar.PAUSE, priority_class, sender)


@inlined
def count_pause_time(sim: Sim, port: Port) -> None:
    if port.pausing_classes:
        port.pause_seconds += (sim.now - port.pause_counted_at) / 1e9
    port.pause_counted_at = sim.now

"""A port's queues by priority class. Those below the first cost nothing while they are empty."""

from dc_gym.backend import CLASS_COUNT, LAST_CLASS_SHARE
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.records import ClassQueue, Sim, class_queue_at, packet_at, port_at

LOWER_CLASSES = _LAST = CLASS_COUNT - 1


@inlined
def _queue_of(sim: Sim, port_index: int, priority_class: int) -> ClassQueue:
    return class_queue_at(sim.class_queues, LOWER_CLASSES * port_index + priority_class - 1)


@inlined
def queue_bytes(sim: Sim, port_index: int, priority_class: int) -> int:
    if priority_class:
        return int(_queue_of(sim, port_index, priority_class).queue_bytes)
    port = port_at(sim.ports, port_index)
    return int(port.queue_bytes - (port.lower_bytes if port.lower_packets else 0))


@inlined
def queue_packets(sim: Sim, port_index: int, priority_class: int) -> int:
    if priority_class:
        return int(_queue_of(sim, port_index, priority_class).queue_packets)
    port = port_at(sim.ports, port_index)
    return int(port.queue_packets - port.lower_packets)


@inlined
def first_packet(sim: Sim, port_index: int, priority_class: int) -> int:
    if not queue_packets(sim, port_index, priority_class):
        return NONE
    if priority_class:
        return int(_queue_of(sim, port_index, priority_class).head)
    return int(port_at(sim.ports, port_index).head)


@inlined
def append(sim: Sim, port_index: int, index: int, priority_class: int) -> None:
    port = port_at(sim.ports, port_index)
    packet_at(sim.packets, index).next = NONE
    if priority_class:
        _append_lower(sim, port_index, index)
        return
    if port.head == NONE:
        port.head = index
    else:
        packet_at(sim.packets, port.tail).next = index
    port.tail = index


@inlined
def take(sim: Sim, port_index: int) -> int:
    """The packet whose turn it is, or NONE if all that wait are paused."""
    port = port_at(sim.ports, port_index)
    index = _take_lower(sim, port_index) if port.lower_packets else NONE
    if index == NONE and port.head != NONE and not port.paused & 1:
        index, port.head = port.head, packet_at(sim.packets, port.head).next
    return int(index)


@compiled
def _append_lower(sim: Sim, port_index: int, index: int) -> None:
    port, packet = port_at(sim.ports, port_index), packet_at(sim.packets, index)
    queue = _queue_of(sim, port_index, packet.priority_class)
    if queue.queue_packets:
        packet_at(sim.packets, queue.tail).next = index
    else:
        queue.head = index
    queue.tail = index
    queue.queue_bytes += packet.size_bytes
    queue.queue_packets += 1
    port.lower_bytes += packet.size_bytes
    port.lower_packets += 1


@inlined
def _may_send(sim: Sim, port_index: int, priority_class: int) -> bool:
    is_paused = port_at(sim.ports, port_index).paused >> priority_class & 1
    return queue_packets(sim, port_index, priority_class) > 0 and not is_paused


@compiled
def _take_lower(sim: Sim, port_index: int) -> int:
    """NONE if it is not the turn of any of them."""
    port, chosen = port_at(sim.ports, port_index), 0
    is_owed = _may_send(sim, port_index, _LAST) and port.last_class_ready_at <= sim.now
    while chosen < CLASS_COUNT and not _may_send(sim, port_index, chosen):
        chosen += 1
    if is_owed:
        chosen = _LAST
    elif chosen == 0 or chosen == CLASS_COUNT:
        return NONE
    queue = _queue_of(sim, port_index, chosen)
    index, packet = queue.head, packet_at(sim.packets, queue.head)
    if is_owed:
        wait = packet.size_bytes * port.ns_per_byte / LAST_CLASS_SHARE
        port.last_class_ready_at = sim.now + int(wait)
    queue.head = packet.next
    queue.queue_bytes -= packet.size_bytes
    queue.queue_packets -= 1
    port.lower_bytes -= packet.size_bytes
    port.lower_packets -= 1
    return int(index)

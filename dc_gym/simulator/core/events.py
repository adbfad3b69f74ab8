"""Timers, which seldom fire, in a binary heap; and the waking of processes.

Timers are lazy. Pushing one back costs nothing; it is queued again when its old time comes.
"""

from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.records import (
    Sim,
    Socket,
    event_at,
    log_entry_at,
    process_at,
    signal_at,
    socket_at,
)

# The second is the flow engine's own, and those after it are a socket's.
PROCESS_TIMER, SHARING_TIMER, SEND_TIMER, FIRST_TRANSPORT_TIMER = range(4)
KIND_BITS = 3  # a timer's kind stands below its owner's index


@inlined
def heap_push(heap: int, count: int, at: int, subject: int) -> None:
    slot = count
    while slot > 0:
        parent = event_at(heap, (slot - 1) >> 1)
        if parent.at <= at:
            break
        hole = event_at(heap, slot)
        hole.at, hole.subject = parent.at, parent.subject
        slot = (slot - 1) >> 1
    hole = event_at(heap, slot)
    hole.at, hole.subject = at, subject


@inlined
def heap_replace_first(heap: int, count: int, at: int, subject: int) -> None:
    event_at(heap, count).at = NEVER  # so that every parent has two children
    slot, child = 0, 1
    while child < count:
        child += event_at(heap, child + 1).at < event_at(heap, child).at
        earliest = event_at(heap, child)
        if at < earliest.at:
            break
        hole = event_at(heap, slot)
        hole.at, hole.subject = earliest.at, earliest.subject
        slot, child = child, 2 * child + 1
    hole = event_at(heap, slot)
    hole.at, hole.subject = at, subject


@inlined
def heap_remove_first(heap: int, count_left: int) -> None:
    """An empty heap's first entry is at NEVER."""
    last = event_at(heap, count_left)
    heap_replace_first(heap, count_left, last.at if count_left else NEVER, last.subject)


@inlined
def timer_of(index: int, kind: int) -> int:
    return index << KIND_BITS | kind


@inlined
def take_timer(sim: Sim) -> tuple[int, int]:
    """The first one's owner and kind."""
    subject = event_at(sim.timers, 0).subject
    sim.timer_count -= 1
    heap_remove_first(sim.timers, sim.timer_count)
    return subject >> KIND_BITS, subject & (1 << KIND_BITS) - 1


@compiled
def push_timer(sim: Sim, at: int, subject: int) -> None:
    if sim.timer_count == sim.timer_capacity:
        sim.exhausted = 1
    else:
        heap_push(sim.timers, sim.timer_count, at, subject)
        sim.timer_count += 1


@inlined
def queue_timer(sim: Sim, at: int, queued_at: int, subject: int) -> int:
    """Make sure that a timer comes up by `at`. Returns when it now will."""
    if at >= queued_at:
        return queued_at
    push_timer(sim, at, subject)
    return at


@compiled
def wake_at(sim: Sim, index: int, at: int) -> None:
    process = process_at(sim.processes, index)
    process.wake_at = at
    subject = timer_of(index, PROCESS_TIMER)
    process.wake_queued_at = queue_timer(sim, at, process.wake_queued_at, subject)


@compiled
def send_later(sim: Sim, index: int, at: int) -> None:
    """Have the socket's transport called then, and not at any earlier time that it asked for."""
    socket_at(sim.sockets, index).next_send_at = at
    push_timer(sim, at, timer_of(index, SEND_TIMER))


@compiled
def wake_waiter(sim: Sim, socket: Socket) -> None:
    if socket.waiter != NONE:
        process = process_at(sim.processes, socket.waiter)
        wake_at(sim, socket.waiter, min(sim.now + sim.wake_latency, process.wake_at))
        socket.waiter = NONE


@compiled
def raise_signal(sim: Sim, index: int) -> None:
    signal = signal_at(sim.signals, index)
    signal.count += 1
    if signal.logged and sim.log_count < sim.log_capacity:
        entry = log_entry_at(sim.log, sim.log_count)
        entry.at, entry.signal = sim.now, index
        sim.log_count += 1
    while signal.first_waiter != NONE:
        waiter = signal.first_waiter
        process = process_at(sim.processes, waiter)
        signal.first_waiter, process.next_waiter = process.next_waiter, NEVER
        wake_at(sim, waiter, sim.now)

"""The events of a lossless network, in a timing wheel with a slot for each nanosecond.

Pacing and pauses leave few waits fixed, so the lanes of `agenda` would not serve. A busy fabric has
many events in every slot, and then each costs a few instructions. Those beyond the wheel's reach
wait in the heap of strays. Events of one slot come in no particular order.
"""

from typing import Annotated, Any

from numba import from_dtype

from dc_gym.simulator.core import agenda
from dc_gym.simulator.core.functions import inlined
from dc_gym.simulator.core.memory import (
    CACHE_LINE_BYTES,
    NEVER,
    NONE,
    prefetch,
    record,
    row_reader,
    trailing_zeros,
)
from dc_gym.simulator.core.records import PACKET, PORT, Sim, event_at, number_at, word_at

# An arrival, a departure and a pause name a port. The others name a socket.
ARRIVAL, DEPARTURE, DELIVERY, SEND_TIME, PAUSE = range(5)
SLOTS = 1 << 14
WORDS = SLOTS >> 6  # of `sim.busy_slots`, which has a bit for each

APPOINTMENT = record(small="next kind subject place")  # subject: a packet, or a priority class
Appointment = Annotated[Any, from_dtype(APPOINTMENT)]
appointment_at = row_reader(APPOINTMENT)
_APPOINTMENT_BYTES, _PACKET_BYTES, _PORT_BYTES = (t.itemsize for t in (APPOINTMENT, PACKET, PORT))


@inlined
def add(sim: Sim, at: int, kind: int, subject: int, place: int) -> None:
    index = sim.free_appointment
    if index != NONE:
        sim.free_appointment = appointment_at(sim.appointments, index).next
    elif sim.appointment_count < sim.appointment_capacity:
        index = sim.appointment_count
        sim.appointment_count += 1
    else:
        sim.exhausted = 1
        return
    appointment = appointment_at(sim.appointments, index)
    appointment.kind, appointment.subject, appointment.place = kind, subject, place
    if at - sim.now < SLOTS:
        _enter(sim, index, at)
    else:
        agenda.join_heap(sim, index, at)


@inlined
def _enter(sim: Sim, index: int, at: int) -> None:
    slot = number_at(sim.slots, at & SLOTS - 1)
    appointment_at(sim.appointments, index).next, slot.value = slot.value, index
    word_at(sim.busy_slots, at >> 6 & WORDS - 1).value |= 1 << (at & 63)


@inlined
def due(sim: Sim) -> int:
    """One that is due now, or NONE."""
    return int(number_at(sim.slots, sim.now & SLOTS - 1).value)


@inlined
def take(sim: Sim, index: int) -> tuple[int, int, int]:
    """The kind, subject and place of the one that `due` gave."""
    appointment = appointment_at(sim.appointments, index)
    number_at(sim.slots, sim.now & SLOTS - 1).value = appointment.next
    if appointment.next != NONE:  # on a large fabric, its rows have left the nearest caches
        following = appointment_at(sim.appointments, appointment.next)
        prefetch(sim.appointments + following.next * _APPOINTMENT_BYTES)
        prefetch(sim.packets + following.subject * _PACKET_BYTES)
        prefetch(sim.ports + following.place * _PORT_BYTES)
        prefetch(sim.ports + following.place * _PORT_BYTES + CACHE_LINE_BYTES)
    appointment.next, sim.free_appointment = sim.free_appointment, index
    return int(appointment.kind), int(appointment.subject), int(appointment.place)


@inlined
def next_at(sim: Sim) -> int:
    """When the next one is due, if none is now."""
    now, stray_at = sim.now, event_at(sim.strays, 0).at
    word = word_at(sim.busy_slots, now >> 6 & WORDS - 1)
    word.value &= ~(1 << (now & 63))
    later = word.value & -1 << (now & 63)
    for words_on in range(WORDS + 1):
        if later:
            return int(min((now & ~63) + 64 * words_on + trailing_zeros(later), stray_at))
        later = word_at(sim.busy_slots, (now >> 6) + words_on + 1 & WORDS - 1).value
    return int(min(stray_at, NEVER))


@inlined
def move_to(sim: Sim, at: int) -> None:
    """No later than `next_at`."""
    sim.now, stray = at, event_at(sim.strays, 0)
    while stray.at == at:
        _enter(sim, stray.subject, at)
        agenda.leave_heap(sim)

"""Finds pauses that wait for each other in a cycle, and so will never end."""

from dc_gym.backend import CLASS_COUNT
from dc_gym.simulator.core.fabric import classes
from dc_gym.simulator.core.fabric.lossless.fields import (
    ingress_at,
    ingress_count,
    ingress_of,
    packet_at,
)
from dc_gym.simulator.core.fabric.lossless.pfc import may_resume
from dc_gym.simulator.core.functions import compiled
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.records import Sim, port_at, switch_at

_SUSPECT_AFTER_NS = 100_000  # and two trips along the link, so that nothing is still on it


@compiled
def is_deadlocked(sim: Sim) -> bool:
    """Takes every long pause to be stuck, and then clears those that anything else could end."""
    count = 0
    for index in range(ingress_count(sim)):
        ingress, port = ingress_at(sim.ingresses, index), port_at(sim.ports, index % sim.port_count)
        is_long = sim.now - ingress.pausing_since > _SUSPECT_AFTER_NS + 2 * port.delay
        ingress.is_stuck = ingress.is_pausing and is_long
        count += ingress.is_stuck
    while count:
        cleared = _clear_those_with_a_way_out(sim) or _clear_those_that_will_have_room(sim)
        if not cleared:
            return True
        count -= cleared
    return False


@compiled
def _clear_those_with_a_way_out(sim: Sim) -> int:
    cleared = 0
    for port_index in range(sim.first_switch_port, sim.port_count):
        for priority_class in range(CLASS_COUNT):
            moves = not ingress_of(sim, port_index, priority_class).is_stuck
            index = classes.first_packet(sim, port_index, priority_class)
            while index != NONE:
                packet = packet_at(sim.packets, index)
                ingress, index = ingress_of(sim, packet.came_from, priority_class), packet.next
                ingress.waits_for = port_index
                if moves and ingress.is_stuck:
                    ingress.is_stuck, cleared = False, cleared + 1
    return cleared


@compiled
def _clear_those_that_will_have_room(sim: Sim) -> int:
    """Their threshold rises as all that is not stuck leaves the switch."""
    cleared = 0
    for number in range(sim.switch_count):
        switch = switch_at(sim.switches, number)
        free_bytes = switch.free_bytes
        for is_second_pass in range(2):
            for port_index in range(switch.first_port, switch.end_port):
                for priority_class in range(CLASS_COUNT):
                    sender = port_at(sim.ports, port_index).reverse
                    ingress = ingress_of(sim, sender, priority_class)
                    if not is_second_pass:
                        free_bytes += 0 if ingress.is_stuck else ingress.held_bytes
                    elif ingress.is_stuck and may_resume(sim, ingress, free_bytes):
                        ingress.is_stuck, cleared = False, cleared + 1
    return cleared

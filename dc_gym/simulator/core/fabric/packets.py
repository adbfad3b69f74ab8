"""The pool of packets."""

from dc_gym.simulator.core.events import wake_waiter
from dc_gym.simulator.core.fabric.flows import release_if_over
from dc_gym.simulator.core.functions import inlined
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.records import Sim, packet_at, socket_at


@inlined
def new_packet(sim: Sim) -> int:
    index = sim.free_packet
    if index != NONE:
        sim.free_packet = packet_at(sim.packets, index).next
    elif sim.packet_count < sim.packet_capacity:
        index = sim.packet_count
        sim.packet_count += 1
    else:
        sim.exhausted, index = 1, sim.packet_capacity  # a spare row that `send` never forwards
    return int(index)


@inlined
def return_row(sim: Sim, index: int) -> None:
    packet_at(sim.packets, index).next, sim.free_packet = sim.free_packet, index


@inlined
def free_packet(sim: Sim, index: int) -> None:
    """One that was sent."""
    packet = packet_at(sim.packets, index)
    return_row(sim, index)
    sender = socket_at(sim.sockets, packet.socket)
    sender.packets_out -= 1
    if sender.flow != NONE and not sender.packets_out:
        release_if_over(sim, packet.socket)
    elif sender.wakes_when_drained and not sender.packets_out:
        wake_waiter(sim, sender)

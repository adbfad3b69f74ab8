"""The event loop, and the functions that Python calls."""

from typing import Any

from dc_gym.compiling import cached
from dc_gym.simulator.core import agenda, calendar, events, look_ahead
from dc_gym.simulator.core.congestion.learned import act
from dc_gym.simulator.core.fabric.hosts import set_controls
from dc_gym.simulator.core.fabric.lossless import ports as lossless
from dc_gym.simulator.core.fabric.lossless.deadlock import is_deadlocked
from dc_gym.simulator.core.fabric.packets import free_packet
from dc_gym.simulator.core.fabric.ports import apply_rate, depart, forward, meter
from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.hints import give_hints
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.ops import FINISHED
from dc_gym.simulator.core.programs import run_process
from dc_gym.simulator.core.readings import update_jobs, write_readings
from dc_gym.simulator.core.records import (
    Sim,
    event_at,
    host_at,
    job_at,
    port_at,
    process_at,
    round_at,
    sim_at,
    socket_at,
)
from dc_gym.simulator.core.shares import sharing
from dc_gym.simulator.core.transports import hooks


@cached
def advance(
    addresses: Any, caps_bps: Any, classes: Any, paths: Any, duration: int, readings: Any
) -> None:
    """For each simulation: set its rows of controls, run it, and fill its row of readings.

    One that halts in mid-step fills none, and the next call goes on with that step.
    """
    for row in range(len(addresses)):
        sim = sim_at(addresses[row], 0)
        if sim.now == 0:
            for index in range(sim.port_count):
                apply_rate(sim, port_at(sim.ports, index))
        for index in range(sim.host_count):
            priority_class = int(classes[row, index]) if len(classes) else 0
            host, path = host_at(sim.hosts, index), paths[row, index] if len(paths) else 0.0
            set_controls(sim, host, caps_bps[row, index], priority_class, path)
        if sim.shares_links:
            sharing.review(sim)
        _apply_answers(sim)
        _run_steps(sim, duration)
        if sim.exhausted or not sim.is_halted:
            write_readings(sim, readings[row])


@cached
def read_meter(address: int) -> tuple[int, int, int]:
    return meter(sim_at(address, 0))


@compiled
def _apply_answers(sim: Sim) -> None:
    for row in range(sim.answer_count):
        answer = round_at(sim.rounds, row)
        if _is_alive(sim, answer.socket):
            act(sim, socket_at(sim.sockets, answer.socket), answer.action, answer.opening != 0)
            hooks.on_send_time(sim, answer.socket)
    sim.answer_count = 0


@compiled
def _run_steps(sim: Sim, duration: int) -> None:
    goes_on = True
    while goes_on:
        sim.step_start, sim.is_halted = sim.step_start if sim.is_halted else sim.now, 0
        until = min(sim.step_start + duration, sim.time_limit)
        if sim.is_lossless:
            _run_lossless_until(sim, until)
        else:
            _run_until(sim, until)
        if sim.is_halted:
            return
        if sim.shares_links:
            sharing.review(sim)
        sim.is_deadlocked = sim.pausing_count > 0 and is_deadlocked(sim)
        goes_on = update_jobs(sim) and sim.runs_to_end != 0 and not sim.exhausted
        if sim.gives_hints:
            give_hints(sim)


@compiled
def _run_until(sim: Sim, until: int) -> None:
    stray, timer = event_at(sim.strays, 0), event_at(sim.timers, 0)
    while not sim.exhausted:
        if sim.is_halted:
            return
        key = agenda.first_key(sim)
        is_stray = key >> agenda.LANE_BITS > min(stray.at, timer.at)
        if not is_stray:
            if key >> agenda.LANE_BITS > until:
                break
            lane = agenda.lane_of(sim, key)
            sim.now = lane.first_key >> agenda.LANE_BITS
            entry = agenda.take_from_lane(lane)
            if sim.looks_ahead:
                look_ahead.along(sim, lane)
        elif stray.at <= min(timer.at, until):
            sim.now, entry = stray.at, stray.subject
        elif timer.at <= until:
            sim.now = timer.at
            _on_timer(sim, *events.take_timer(sim))
            continue
        else:
            break
        kind, index, place = agenda.parts_of(entry)
        if kind == agenda.DEPARTURE:
            relieved = depart(sim, place, is_stray)
            if relieved != NONE and _is_alive(sim, relieved):
                hooks.on_room(sim, relieved)
            continue
        if is_stray:
            agenda.leave_heap(sim)
            if sim.looks_ahead:
                look_ahead.load_named(sim, stray.subject)
        if kind == agenda.ARRIVAL:
            forward(sim, index, place)
        else:
            _deliver(sim, index, place)
    sim.now = until


@compiled
def _run_lossless_until(sim: Sim, until: int) -> None:
    timer = event_at(sim.timers, 0)
    while not (sim.exhausted or sim.is_halted):
        appointment = calendar.due(sim)
        if appointment == NONE:
            at = min(calendar.next_at(sim), timer.at)
            if at > until:
                sim.now = until
                return
            calendar.move_to(sim, at)
            if timer.at == at:
                _on_timer(sim, *events.take_timer(sim))
            continue
        kind, subject, place = calendar.take(sim, appointment)
        if kind == calendar.ARRIVAL:
            lossless.forward(sim, subject, place)
        elif kind == calendar.DEPARTURE:
            relieved = lossless.depart(sim, place)
            if relieved != NONE and _is_alive(sim, relieved):
                hooks.on_room(sim, relieved)
        elif kind == calendar.DELIVERY:
            _deliver(sim, subject, place)
        elif kind == calendar.SEND_TIME:
            _on_timer(sim, place, events.SEND_TIMER)
        else:
            lossless.toggle_pause(sim, place, subject)


@inlined
def _deliver(sim: Sim, packet_index: int, socket_index: int) -> None:
    if _is_alive(sim, socket_index):
        hooks.on_packet(sim, socket_index, packet_index)
    free_packet(sim, packet_index)


@inlined
def _is_alive(sim: Sim, socket_index: int) -> bool:
    """A job's sockets fall silent at its end."""
    return bool(job_at(sim.jobs, socket_at(sim.sockets, socket_index).job).status < FINISHED)


@compiled
def _on_timer(sim: Sim, index: int, kind: int) -> None:
    if kind == events.PROCESS_TIMER:
        process = process_at(sim.processes, index)
        if process.wake_queued_at == sim.now:  # only its earliest entry counts
            is_due, subject = process.wake_at <= sim.now, events.timer_of(index, kind)
            process.wake_at = NEVER if is_due else process.wake_at
            process.wake_queued_at = events.queue_timer(sim, process.wake_at, NEVER, subject)
            if is_due:
                run_process(sim, index)
    elif kind == events.SHARING_TIMER:
        sharing.share_out(sim)
    elif _is_alive(sim, index):
        if kind != events.SEND_TIMER:
            hooks.on_timer(sim, index, kind)
        elif socket_at(sim.sockets, index).next_send_at <= sim.now:
            hooks.on_send_time(sim, index)

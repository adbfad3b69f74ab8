"""Runs the processes of jobs: lists of steps that compute, send and wait for each other.

A step that cannot finish returns BLOCKED, and is run again whenever its process is woken.
"""

import math

from dc_gym.simulator.core.chance import uniform
from dc_gym.simulator.core.events import raise_signal, wake_at
from dc_gym.simulator.core.fabric.connections import count_out
from dc_gym.simulator.core.fabric.flows import join_sockets, take_sockets
from dc_gym.simulator.core.fabric.ports import impair, meter
from dc_gym.simulator.core.functions import compiled
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.ops import FINISHED, NO_JOB, Op
from dc_gym.simulator.core.records import (
    ESTABLISHED,
    Sim,
    Socket,
    Step,
    flow_at,
    job_at,
    process_at,
    signal_at,
    socket_at,
    step_at,
)
from dc_gym.simulator.core.shares import sharing
from dc_gym.simulator.core.transports import hooks

_NEXT, _BLOCKED, _FAILED = -1, -2, -3  # a step's outcome, unless it is the step to jump to


@compiled
def run_process(sim: Sim, index: int) -> None:
    process = process_at(sim.processes, index)
    while not process.stopped and (
        process.job == NO_JOB or job_at(sim.jobs, process.job).status < FINISHED
    ):
        step = step_at(sim.steps, process.step)
        is_local = step.operation < Op.LISTEN
        outcome = _control(sim, index, step) if is_local else _network(sim, index, step)
        if outcome == _BLOCKED:
            process.begun = True
            return
        process.begun, process.wake_at = False, NEVER
        target = step.on_error if outcome == _FAILED else outcome
        process.step = process.step + 1 if outcome == _NEXT else target


@compiled
def _draw(sim: Sim, fixed: int, mean: int) -> int:
    return fixed + (int(-mean * math.log(uniform(sim))) if mean else 0)


@compiled
def _control(sim: Sim, index: int, step: Step) -> int:
    process, operation = process_at(sim.processes, index), step.operation
    if operation == Op.COMPUTE or operation == Op.SLEEP_UNTIL:
        if not process.begun:
            is_work = operation == Op.COMPUTE
            process.until = sim.now + _draw(sim, step.a, step.b) if is_work else step.a
        if sim.now < process.until:
            wake_at(sim, index, process.until)
            return _BLOCKED
    elif operation == Op.LOOP:
        step.passes = (step.passes + 1) % step.b
        return int(step.a) if step.passes else _NEXT
    elif operation == Op.JUMP:
        return int(step.a)
    elif operation == Op.SIGNAL:
        raise_signal(sim, step.a)
    elif operation == Op.AWAIT:
        if not _has_reached(sim, index, step.a, step.b + step.c * step.passes):
            return _BLOCKED
        step.passes += 1
    elif operation == Op.TAKE:
        if not _has_reached(sim, index, step.a, 1):
            return _BLOCKED
        signal_at(sim.signals, step.a).count -= 1
    elif operation == Op.MEET:
        return _meet(sim, index, step)
    elif operation == Op.END_JOB:
        job = job_at(sim.jobs, process.job)
        job.status, job.end = step.a, sim.now
        for each in range(job.first_socket, job.end_socket):
            count_out(sim, socket_at(sim.sockets, each))
    elif operation == Op.LIMIT_PORT:
        impair(sim, step.a, step.b, step.c != 0)
        if sim.shares_links:
            sharing.review(sim)
    elif operation == Op.CHECK:
        return _NEXT if signal_at(sim.signals, step.a).count >= step.b else _FAILED
    elif operation == Op.CHECK_ACCEPTED:
        return _NEXT if process.socket == step.a else _FAILED
    elif operation == Op.METER:
        for offset, reading in enumerate(meter(sim)):
            signal_at(sim.signals, step.a + offset).count = reading
    else:
        process_at(sim.processes, step.a if operation == Op.STOP else index).stopped = True
    return _NEXT


@compiled
def _has_reached(sim: Sim, index: int, signal_index: int, count: int) -> bool:
    """If not, the process is woken when the signal is next raised."""
    process, signal = process_at(sim.processes, index), signal_at(sim.signals, signal_index)
    if signal.count < count and process.next_waiter == NEVER:
        process.next_waiter, signal.first_waiter = signal.first_waiter, index
    return bool(signal.count >= count)


@compiled
def _meet(sim: Sim, index: int, step: Step) -> int:
    """Only the last to come wakes the others."""
    process, signal = process_at(sim.processes, index), signal_at(sim.signals, step.a)
    if not process.begun:
        process.until = (signal.count // step.b + 1) * step.b
        if signal.count + 1 == process.until:
            raise_signal(sim, step.a)
        else:
            signal.count += 1
    return _NEXT if _has_reached(sim, index, step.a, process.until) else _BLOCKED


@compiled
def _network(sim: Sim, index: int, step: Step) -> int:
    process, operation = process_at(sim.processes, index), step.operation
    if operation == Op.ACCEPT:
        return _accept(sim, index, step)
    if operation == Op.START_FLOWS:
        return _start_flows(sim, index, step)
    if operation == Op.LISTEN or operation == Op.CLOSE:
        for each in range(step.a, step.b):
            socket = socket_at(sim.sockets, each)
            socket.listening = operation == Op.LISTEN
            if operation == Op.CLOSE:
                hooks.close(sim, each)
                socket.written_bytes = socket.acked_bytes
        return _NEXT
    socket_index = step.a
    socket = socket_at(sim.sockets, socket_index)
    if operation == Op.SEND:
        retry_at = hooks.write(sim, socket_index, 0 if process.begun else step.b)
        done = retry_at == NONE
        if not done:
            wake_at(sim, index, min(retry_at, process.wake_at))
    elif operation == Op.CONNECT:
        if not process.begun:
            hooks.connect(sim, socket_index)
        done = socket.state == ESTABLISHED
    elif operation == Op.RECEIVE:
        done = _receive(sim, socket, step.b)
    else:
        done = not socket.packets_out
        if done and socket_at(sim.sockets, socket.peer).received_bytes < socket.sent_bytes:
            return _FAILED
    if done or socket.at_end:
        return _NEXT if done else _FAILED
    socket.waiter = index
    return _BLOCKED


@compiled
def _receive(sim: Sim, socket: Socket, size_bytes: int) -> bool:
    if not socket.wanted_bytes:
        socket.wanted_bytes = socket.read_bytes + size_bytes
        socket.read_bytes = min(socket.received_bytes, socket.wanted_bytes)
        if not socket.reads_at_once:
            hooks.after_read(sim, socket.peer)
    done = socket.read_bytes == socket.wanted_bytes
    if done:
        socket.wanted_bytes = 0
    return bool(done)


@compiled
def _accept(sim: Sim, index: int, step: Step) -> int:
    process = process_at(sim.processes, index)
    if not process.begun:
        process.until = sim.now + step.c if step.c else NEVER
    for each in range(step.a, step.b):
        socket = socket_at(sim.sockets, each)
        if not socket.accepted:
            if socket.state == ESTABLISHED:
                socket.accepted, process.socket = True, each
                return _NEXT
            socket.waiter = index
    if sim.now >= process.until:
        return _FAILED
    wake_at(sim, index, process.until)
    return _BLOCKED


@compiled
def _start_flows(sim: Sim, index: int, step: Step) -> int:
    for number in range(step.a + step.passes, step.b):
        flow = flow_at(sim.flows, number)
        if flow.start > sim.now:
            wake_at(sim, index, flow.start)
            return _BLOCKED
        source = take_sockets(sim)
        hooks.reuse(sim, source)
        hooks.reuse(sim, source + 1)
        join_sockets(sim, source, number)
        hooks.write(sim, source, flow.size_bytes)
        hooks.connect(sim, source)
        step.passes += 1
    return _NEXT

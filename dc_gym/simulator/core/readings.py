"""Copies a simulation's counters into one row of doubles.

The row holds the time, then PORT_COUNTERS, then HOST_COUNTERS, then JOB_COLUMNS for each job.
The counter `port_x` or `host_x` is the field `x` of a switch's port, or of a host.
"""

from numba import literal_unroll

from dc_gym.backend import HOST_COUNTERS, PORT_COUNTERS
from dc_gym.simulator.core.fabric.hosts import read_links
from dc_gym.simulator.core.fabric.lossless.pfc import count_pause_time
from dc_gym.simulator.core.functions import compiled
from dc_gym.simulator.core.memory import Doubles
from dc_gym.simulator.core.ops import (
    BY_BYTES,
    BY_TIME,
    FAILED,
    FINISHED,
    RUNNING,
    TIMED_OUT,
    WAITING,
)
from dc_gym.simulator.core.records import Job, Sim, host_at, job_at, port_at, signal_at, socket_at
from dc_gym.simulator.core.transports import hooks

EXHAUSTED = -1.0  # in place of the time, if the simulation outgrew its tables
JOB_COLUMNS = 5  # status, seconds, progress, bytes sent and bytes delivered
_PORT_FIELDS = tuple(name.removeprefix("port_") for name in PORT_COUNTERS)
_HOST_FIELDS = tuple(
    "priority_class" if name == "host_class" else name.removeprefix("host_")
    for name in HOST_COUNTERS
)


@compiled
def write_readings(sim: Sim, row: Doubles) -> None:
    _update_hosts(sim)
    for index in range(sim.port_count if sim.pausing_count else 0):
        count_pause_time(sim, port_at(sim.ports, index))
    row[0], at = EXHAUSTED if sim.exhausted else sim.now / 1e9, 1
    for port_field in literal_unroll(_PORT_FIELDS):
        for index in range(sim.first_switch_port, sim.port_count):
            row[at], at = port_at(sim.ports, index)[port_field], at + 1
    for host_field in literal_unroll(_HOST_FIELDS):
        for index in range(sim.host_count):
            row[at], at = host_at(sim.hosts, index)[host_field], at + 1
    for index in range(sim.job_count):
        job = job_at(sim.jobs, index)
        age = max(job.end - job.start, 0)
        row[at], row[at + 1], row[at + 2] = job.status, age / 1e9, progress_of(sim, job, age)
        row[at + 3], row[at + 4] = job.wire_bytes, job.delivered_bytes
        at += JOB_COLUMNS


@compiled
def update_jobs(sim: Sim) -> bool:
    """Returns whether the episode goes on."""
    goes_on = False
    for index in range(sim.job_count):
        job = job_at(sim.jobs, index)
        if job.status < FINISHED:
            status = RUNNING if sim.now >= job.start else WAITING
            status = TIMED_OUT if sim.now >= sim.time_limit else status
            job.end, job.status = sim.now, FAILED if sim.is_deadlocked else status
            goes_on |= job.status < FINISHED and not job.in_background
    return goes_on


@compiled
def _update_hosts(sim: Sim) -> None:
    """What each host's kernel would say of its sockets and links."""
    for index in range(sim.host_count):
        host = host_at(sim.hosts, index)
        host.backlog_bytes = host.connections = host.busy_connections = host.in_flight_bytes = 0
        host.rtt_seconds = host.min_rtt_seconds = 0.0
    for index in range(sim.job_count):
        job = job_at(sim.jobs, index)
        if job.status == RUNNING:
            _add_sockets(sim, job.first_socket, job.end_socket)
    _add_sockets(sim, sim.blank_socket + 1, sim.socket_count)
    for index in range(sim.host_count):
        host = host_at(sim.hosts, index)
        host.rtt_seconds /= max(host.busy_connections, 1)
        read_links(sim, host)


@compiled
def _add_sockets(sim: Sim, first_socket: int, end_socket: int) -> None:
    for index in range(first_socket, end_socket):
        if job_at(sim.jobs, socket_at(sim.sockets, index).job).status < FINISHED:
            hooks.report(sim, index)


@compiled
def progress_of(sim: Sim, job: Job, age: int) -> float:
    if job.progress_signal == BY_BYTES:
        done = job.delivered_bytes
    elif job.progress_signal == BY_TIME:
        done = age
    else:
        done = signal_at(sim.signals, job.progress_signal).count
    return 1.0 if job.status == FINISHED else min(float(done / job.progress_total), 1.0)

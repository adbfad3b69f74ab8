"""The rows of the tiers `host` and `hinted`."""

from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from dc_gym.backend import STATUSES, Floats
from dc_gym.compiling import cached
from dc_gym.host.actions import urgency_of
from dc_gym.host.rows import (
    FIELDS,
    FORMULAS,
    Memory,
    Soonest,
    host_columns,
    job_columns,
    seconds_left,
)
from dc_gym.host.view import HostView
from dc_gym.task.batch.inlining import borrowed, inline
from dc_gym.task.batch.tables import Job, Layouts, reading_of
from dc_gym.task.telemetry.fields import Host, Port

_RUNNING, _HOST_WIDTH = STATUSES.index("running"), len(FIELDS["host"])
MEMORY_WIDTH, _SOONEST_WIDTH = len(Memory._fields), len(Soonest._fields)

for _formula in (*FORMULAS, urgency_of):
    inline(_formula)


@cached
def observe(
    first: int,
    end: int,
    earlier: Floats,
    readings: Floats,
    layouts: Layouts,
    memories: Floats,  # envs × hosts × the fields of Memory
    out: Any,  # its width tells the tier
) -> None:
    earlier, readings, layouts, memories = borrowed((earlier, readings, layouts, memories))
    soonest = np.zeros((out.shape[1], _SOONEST_WIDTH))
    for row in range(first, end):
        was, now = reading_of(earlier, row, layouts), reading_of(readings, row, layouts)
        before, after, elapsed_seconds = was.hosts, now.hosts, now.seconds - was.seconds
        if out.shape[2] > _HOST_WIDTH:
            _find_soonest(soonest, now.jobs, layouts, row)
        if elapsed_seconds <= 0:
            memories[row].fill(0)
        blank_host = -1  # most hosts do nothing, and all of those have one row
        for host in range(out.shape[1]):
            received = Port.SENT_BYTES, layouts.downlinks[row, host]
            view = HostView(
                link_bps=layouts.host_rates_bps[row, host],
                step_seconds=layouts.host_step_seconds[row, host],
                elapsed_seconds=elapsed_seconds,
                cap_bps=after[Host.CAP_BPS, host],
                priority_class=after[Host.CLASS, host],
                sent_bytes=after[Host.SENT_BYTES, host] - before[Host.SENT_BYTES, host],
                received_bytes=now.ports[received] - was.ports[received],
                sent_packets=after[Host.SENT_PACKETS, host] - before[Host.SENT_PACKETS, host],
                retransmits=after[Host.RETRANSMITS, host] - before[Host.RETRANSMITS, host],
                ecn_echoes=after[Host.ECN_ECHOES, host] - before[Host.ECN_ECHOES, host],
                timeouts=after[Host.TIMEOUTS, host] - before[Host.TIMEOUTS, host],
                backlog_bytes=after[Host.BACKLOG_BYTES, host],
                in_flight_bytes=after[Host.IN_FLIGHT_BYTES, host],
                connections=after[Host.CONNECTIONS, host],
                rtt_seconds=after[Host.RTT_SECONDS, host],
                min_rtt_seconds=after[Host.MIN_RTT_SECONDS, host],
                jobs=(),
            )
            kept = Memory(*to_fixed_tuple(memories[row, host], MEMORY_WIDTH))
            if _is_blank(view, kept) and not soonest[host, 0]:
                if blank_host >= 0:
                    for field in range(out.shape[2]):
                        out[row, host, field] = out[row, blank_host, field]
                    continue
                blank_host = host
            of_host, kept = host_columns(view, kept)
            for field in range(_HOST_WIDTH):
                out[row, host, field] = min(of_host[field], 1.0)
            if out.shape[2] > _HOST_WIDTH:
                job = Soonest(*to_fixed_tuple(soonest[host], _SOONEST_WIDTH))
                of_job, kept = job_columns(view, job, kept)
                for field in range(len(of_job)):
                    out[row, host, _HOST_WIDTH + field] = min(of_job[field], 1.0)
            for field in range(MEMORY_WIDTH):
                memories[row, host, field] = kept[field]


@inline
def _is_blank(host: HostView, was: Memory) -> bool:
    traffic = host.sent_packets + host.received_bytes + host.backlog_bytes + host.connections
    setbacks = host.retransmits + host.timeouts + host.ecn_echoes + host.rtt_seconds
    remembered = was.busy_steps + was.stalled_steps + was.idle_connections + was.job_steps
    is_free = host.cap_bps == host.link_bps and not host.priority_class
    return bool(is_free and not traffic + setbacks + remembered)


@inline
def _find_soonest(soonest: Floats, jobs: Floats, layouts: Layouts, row: int) -> None:
    """Fills a row of the fields of Soonest for each host."""
    soonest.fill(0)
    for j in range(len(jobs)):
        if not layouts.job_reports[row, j] or jobs[j, Job.STATUS] != _RUNNING:
            continue
        hint = jobs[j, Job.PROGRESS], float(layouts.job_total_rounds[row, j]), jobs[j, Job.SECONDS]
        left_seconds = seconds_left(*hint)
        for host in range(len(soonest)):
            if layouts.job_members[row, host, j]:
                if not soonest[host, 0] or left_seconds < soonest[host, -1]:
                    soonest[host, 1], soonest[host, 2], soonest[host, 3] = hint
                    soonest[host, -1] = left_seconds
                soonest[host, 0] += 1

"""Each host's row of fields, from its counters and the jobs' projections."""

import math
from typing import Any

import numpy as np

from dc_gym.backend import Floats
from dc_gym.compiling import cached
from dc_gym.task.telemetry.fields import OCTAVES, PACE, RIVALS, Field, Host, Port
from dc_gym.task.telemetry.kernels.projection import by_rank
from dc_gym.task.telemetry.kernels.steps import Flags, Integers, Records, making_step, step

_HALF_LOSS, _HALF_MEAN_LOSS, _HALF_JOB_SECONDS = 0.05, 0.01, 2.0  # these give a field of 0.5
_FRESH_SECONDS, _FRESH_PACKETS = 0.1, 200  # means begin as if these had gone perfectly
_LEAST_SPARE = 0.02
_FIRST_SQUASHED, _FIRST_SHARE = int(Field.BACKLOG), int(Field.CAP)
_ALL_JOBS = -1  # the last row of a table that has one more than there are jobs


@cached
def observe(
    rows: Floats,
    elapsed_seconds: float,
    step_seconds: float,
    ports_before: Floats,  # a row for each of `Port`
    hosts_before: Floats,
    ports: Floats,
    hosts: Floats,
    jobs_before: Records,
    jobs: Records,
    roles: Integers,
    crossings: Floats,
    link_use: Floats,
    used_links: Integers,
    link_spans: Integers,
    driver_ports: Flags,
    in_rounds: Flags,
    bursts: Floats,
    port_rates_bps: Floats,
    port_buffers_bytes: Floats,
    host_rates_bps: Floats,
    downlinks: Integers,
) -> None:
    """Fills `rows`, which come as zeros. They stay so for a host that sends for no active job."""
    per_second = 1 / elapsed_seconds if elapsed_seconds > 0 else 0.0
    port_use, host_use = link_use[:, : len(port_rates_bps)], link_use[:, len(port_rates_bps) :]
    paces = np.zeros(len(jobs), PACE)
    free, rivals = np.ones(len(port_rates_bps)), _no_rivals(len(jobs), len(port_rates_bps))
    for j in by_rank(jobs):
        if jobs[j].active:
            own_ports = used_links[link_spans[j, 0] : link_spans[j, 1]]
            _set_pace(paces[j], jobs_before[j], jobs[j], per_second, own_ports, port_use[j], free)
            _join_rivals(rivals, jobs[j], paces[j], own_ports, port_use[j], driver_ports[j])
    roles = _of_active_jobs(roles, jobs)
    mean_bps, peak_bps = _offers(jobs, roles, crossings, port_rates_bps, host_rates_bps)
    most_backlog_bytes, best_ranks = _extremes(jobs, roles, hosts[Host.BACKLOG_BYTES])

    # What a host learns from each of its active jobs, and from the ports that they cross.
    buffers_bytes = np.full(len(rows), np.inf)  # the smallest on a host's paths
    for host, j, peers, first, last in roles:
        row, job, path = rows[host], jobs[j], crossings[first:last]
        _add_job(row, job, paces[j], peers, in_rounds[j], bursts[j], most_backlog_bytes[j])
        _add_shares(row, path, j, rivals[job.rank], port_rates_bps, mean_bps, peak_bps)
        row[Field.NEEDED_SHARE] += host_use[j, host]
        is_first = job.rank == best_ranks[host]
        for index in range(first, last):
            port, peak = int(crossings[index, 0]), crossings[index, 2]
            _add_rivals(row, job, rivals, port, port_use[j, port], peak, is_first)
            rate_bps, buffer_bytes = port_rates_bps[port], port_buffers_bytes[port]
            _add_port(row, ports_before, ports, port, per_second, rate_bps, buffer_bytes)
            buffers_bytes[host] = min(buffers_bytes[host], buffer_bytes)

    # What it learns from its own counters.
    for host, row in enumerate(rows):
        if row[Field.SENDING]:
            rate_bps, received = host_rates_bps[host], (Port.SENT_BYTES, downlinks[host])
            _add_host(row, hosts_before[:, host], hosts[:, host], per_second, rate_bps)
            received_bps = 8 * per_second * (ports[received] - ports_before[received])
            row[Field.RECEIVE_RATE] = received_bps / rate_bps
            row[Field.BACKLOG] = hosts[Host.BACKLOG_BYTES, host] / buffers_bytes[host]
            row[Field.JOB_BACKLOG] /= buffers_bytes[host]
            row[Field.PATH_BUFFER] = 16 * buffers_bytes[host] / (rate_bps * step_seconds)
            _scale(row)


@making_step
def _no_rivals(job_count: int, port_count: int) -> Records:
    """By rank and port: sums over the active jobs before that rank.

    Beside the last row, only an active job's and the one after it get filled, at its own ports.
    """
    sums, zeros = np.empty((job_count + 2, port_count), RIVALS), np.zeros(1, RIVALS)
    for port in range(port_count):
        sums[_ALL_JOBS, port] = zeros[0]
    return sums


@step
def _set_pace(
    pace: Any, was: Any, job: Any, per_second: float, ports: Integers, use: Floats, free: Floats
) -> None:
    pace.now = (job.sent_seconds - was.sent_seconds) * per_second
    pace.so_far = (job.sent_seconds + _FRESH_SECONDS) / (job.age_seconds + _FRESH_SECONDS)
    pace.planned = 1  # in the plan it goes as fast as those ahead let it
    for port in ports:
        pace.planned = min(pace.planned, max(free[port], 0) / use[port])
    for port in ports:
        free[port] -= pace.planned * use[port]


@step
def _join_rivals(
    sums: Records, job: Any, pace: Any, ports: Integers, use: Floats, driver_ports: Flags
) -> None:
    for port in ports:
        sums[job.rank, port] = total = sums[_ALL_JOBS, port]
        total.demand += use[port]
        total.load += use[port] * pace.now
        total.mean_load += use[port] * pace.so_far
        total.booked += use[port] * pace.planned
        total.stake += use[port] / job.projected_seconds
    for port in range(len(driver_ports) if job.meeting else 0):
        sums[_ALL_JOBS, port].meetings += driver_ports[port]
    for port in ports:
        sums[job.rank + 1, port] = sums[_ALL_JOBS, port]


@making_step
def _of_active_jobs(roles: Integers, jobs: Records) -> Integers:
    kept, count = np.empty_like(roles), 0
    for index in range(len(roles)):
        if jobs[roles[index, 1]].active:
            for column in range(roles.shape[1]):
                kept[count, column] = roles[index, column]
            count += 1
    return kept[:count]


@making_step
def _offers(
    jobs: Records, roles: Integers, crossings: Floats, port_bps: Floats, host_bps: Floats
) -> tuple[Floats, Floats]:
    """By active job and port: what uncapped hosts would send through it, on average and at most."""
    shape = len(jobs) + 1, len(port_bps)
    mean_bps, peak_bps = np.empty(shape), np.empty(shape)
    for j in range(_ALL_JOBS, len(jobs)):
        if j == _ALL_JOBS or jobs[j].active:
            mean_bps[j].fill(0)
            peak_bps[j].fill(0)
    for host, j, _, first, last in roles:
        for index in range(first, last):
            port, mean, peak = int(crossings[index, 0]), crossings[index, 1], crossings[index, 2]
            for group in (j, _ALL_JOBS):
                mean_bps[group, port] += mean * host_bps[host]
                peak_bps[group, port] += peak * host_bps[host]
    return mean_bps, peak_bps


@making_step
def _extremes(jobs: Records, roles: Integers, backlogs_bytes: Floats) -> tuple[Floats, Floats]:
    """Each job's largest backlog, and the best rank among each host's active jobs."""
    most_backlog_bytes, best_ranks = np.zeros(len(jobs)), np.full(len(backlogs_bytes), np.inf)
    for host, j, _, _, _ in roles:
        most_backlog_bytes[j] = max(most_backlog_bytes[j], backlogs_bytes[host])
        best_ranks[host] = min(best_ranks[host], jobs[j].rank)
    return most_backlog_bytes, best_ranks


@step
def _add_job(
    row: Floats, job: Any, pace: Any, peers: int, in_rounds: bool, burst: float, backlog: float
) -> None:
    """A host in several jobs shows the one with least left."""
    left = job.left_seconds / _HALF_JOB_SECONDS
    if not row[Field.SENDING] or left < row[Field.JOB_LEFT]:
        row[Field.JOB_LEFT], row[Field.JOB_AGE] = left, job.age_seconds / _HALF_JOB_SECONDS
        row[Field.JOB_PACE], row[Field.MEAN_PACE] = pace.now, pace.so_far
        row[Field.PLANNED_PACE] = pace.planned
        row[Field.JOB_BURST], row[Field.JOB_BACKLOG] = burst, backlog
        row[Field.IN_ROUNDS], row[Field.MORE_PEERS] = in_rounds, peers - 1
    if row[Field.SENDING]:
        row[Field.MORE_JOBS] += 1
    else:
        row[Field.SENDING] = row[Field.TIGHTEST_SHARE] = 1


@step
def _add_shares(
    row: Floats, path: Floats, j: int, ahead: Records, rates: Floats, means: Floats, peaks: Floats
) -> None:
    """What each way of splitting the ports leaves the host for job `j`, at its tightest port."""
    even = even_peak = alone = alone_peak = spare = priority = 1.0
    for crossed, _, _ in path:
        port = int(crossed)
        job_share = rates[port] / means[j, port]
        even = min(even, rates[port] / means[_ALL_JOBS, port])
        even_peak = min(even_peak, rates[port] / peaks[_ALL_JOBS, port])
        alone = min(alone, job_share)
        alone_peak = min(alone_peak, rates[port] / peaks[j, port])
        spare = min(spare, max(1 - ahead[port].load, _LEAST_SPARE) * job_share)
        priority = min(priority, max(1 - ahead[port].booked, _LEAST_SPARE) * job_share)
    row[Field.EVEN_SHARE] += even
    row[Field.PEAK_SHARE] += even_peak
    row[Field.JOB_SHARE] += alone
    row[Field.JOB_PEAK_SHARE] += alone_peak
    row[Field.SPARE_SHARE] += spare
    row[Field.PRIORITY_SHARE] += priority
    row[Field.TIGHTEST_SHARE] = min(row[Field.TIGHTEST_SHARE], even)


@step
def _add_rivals(
    row: Floats, job: Any, table: Records, port: int, use: float, peak: float, first: bool
) -> None:
    """Who else wants one port. Only the `first` of a host's jobs tells who is ahead or behind."""
    sums = table[:, port]
    ahead, with_own, total = sums[job.rank], sums[job.rank + 1], sums[_ALL_JOBS]
    seconds = job.projected_seconds
    _raise(row, Field.PATH_SPREAD, 1 - peak)
    _raise(row, Field.RENDEZVOUS, total.meetings - with_own.meetings + ahead.meetings)
    if first:
        _raise(row, Field.CONTESTED_USE, use * min(total.demand - use, 1))
        _raise(row, Field.LOAD_BEHIND, peak * (total.load - with_own.load))
        _raise(row, Field.STAKE_BEHIND, peak * (total.stake - with_own.stake) * seconds)
    if first and ahead.demand > 0:
        _raise(row, Field.DEMAND_AHEAD, peak * ahead.demand)
        _raise(row, Field.BOOKED_AHEAD, peak * ahead.booked)
        _raise(row, Field.STAKE_AHEAD, peak * ahead.stake * seconds)
        _raise(row, Field.LOAD_AHEAD, peak * ahead.load)
        _raise(row, Field.MEAN_LOAD_AHEAD, peak * ahead.mean_load)
        _raise(row, Field.LAG_AHEAD, 1 - ahead.load / ahead.demand)
        _raise(row, Field.MEAN_LAG_AHEAD, 1 - ahead.mean_load / ahead.demand)


@step
def _add_port(
    row: Floats,
    before: Floats,
    after: Floats,
    port: int,
    per_second: float,
    rate_bps: float,
    buffer_bytes: float,
) -> None:
    was, now = before[:, port], after[:, port]
    sent_bps = 8 * per_second * (now[Port.SENT_BYTES] - was[Port.SENT_BYTES])
    drops = now[Port.DROPS] - was[Port.DROPS]
    arrivals = max(now[Port.SENT_PACKETS] - was[Port.SENT_PACKETS] + drops, 1)
    _raise(row, Field.PATH_QUEUE, now[Port.QUEUE_BYTES] / buffer_bytes)
    _raise(row, Field.PATH_USE, sent_bps / rate_bps)
    _raise(row, Field.PATH_DROPS, drops / arrivals / _HALF_LOSS)


@step
def _add_host(row: Floats, was: Floats, now: Floats, per_second: float, rate_bps: float) -> None:
    sent_bps = 8 * per_second * (now[Host.SENT_BYTES] - was[Host.SENT_BYTES])
    packets = max(now[Host.SENT_PACKETS] - was[Host.SENT_PACKETS], 1)
    resent_share = now[Host.RETRANSMITS] / (now[Host.SENT_PACKETS] + _FRESH_PACKETS)
    row[Field.CAP] = now[Host.CAP_BPS] / rate_bps
    row[Field.SEND_RATE] = sent_bps / rate_bps
    row[Field.CAP_USE] = sent_bps / now[Host.CAP_BPS]
    row[Field.RETRANSMITS] = (now[Host.RETRANSMITS] - was[Host.RETRANSMITS]) / packets / _HALF_LOSS
    row[Field.MEAN_RETRANSMITS] = resent_share / _HALF_MEAN_LOSS


@step
def _scale(row: Floats) -> None:
    """Bring each field between 0 and 1, in the way that `Field` gives for it."""
    for field in range(_FIRST_SQUASHED):
        row[field] = min(max(row[field], 0), 1)
    for field in range(_FIRST_SQUASHED, _FIRST_SHARE):
        value = max(row[field], 0)
        row[field] = min(value / (1 + value), 1)
    latest = scaled = 0.0
    for field in range(_FIRST_SHARE, len(row)):
        share = min(max(row[field], 0), 1)
        if share <= 0 or share >= 1:
            scaled = share
        elif share != latest:  # neighbours are often equal
            scaled = max(1 + math.log2(share) / OCTAVES, 0)
        row[field], latest = scaled, share


@step
def _raise(row: Floats, field: Field, value: float) -> None:
    row[field] = max(row[field], value)

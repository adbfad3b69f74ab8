"""What every task has: actions, endings, and the rewards `default` and `goodput`."""

import math
from typing import NamedTuple

from dc_gym.backend import STATUSES, Floats
from dc_gym.compiling import cached
from dc_gym.host.actions import class_of
from dc_gym.task.actions import cap_bps
from dc_gym.task.batch.inlining import borrowed, inline
from dc_gym.task.batch.tables import Job, Layouts, Reading, reading_of
from dc_gym.task.layout import Flags, Indices
from dc_gym.task.score import charge
from dc_gym.task.snapshot import bps_per_byte
from dc_gym.task.telemetry.fields import Port

_FINISHED, _TIMED_OUT = STATUSES.index("finished"), STATUSES.index("timed_out")

for _formula in (bps_per_byte, cap_bps, charge, class_of):
    inline(_formula)


class Outcomes(NamedTuple):
    rewards: Floats
    terminated: Flags
    truncated: Flags
    drops: Indices
    charged_seconds: Floats  # envs × jobs


@cached
def act(shares: Floats, floors: Floats, rates_bps: Floats, caps: Floats, classes: Floats) -> bool:
    """From envs × hosts × values. False if one of them is not a finite number."""
    all_finite = True
    for row in range(shares.shape[0]):
        for host in range(shares.shape[1]):
            share, urgency = shares[row, host, 0], shares[row, host, -1]
            all_finite &= math.isfinite(share) and math.isfinite(urgency)
            caps[row, host] = cap_bps(share, floors[row, host], rates_bps[row, host])
            if shares.shape[2] > 1:
                classes[row, host] = class_of(urgency)
    return all_finite


@cached
def conclude(
    first: int,
    end: int,
    earlier: Floats,
    readings: Floats,
    layouts: Layouts,
    pays_goodput: bool,
    out: Outcomes,
) -> None:
    """Pays the goodput where that is asked for, or where there is no score. The rest get 0."""
    earlier, readings, layouts = borrowed((earlier, readings, layouts))
    allowed_seconds, weights, charged = (
        layouts.job_allowed_seconds,
        layouts.job_weights,
        out.charged_seconds,
    )
    for row in range(first, end):
        was, now = reading_of(earlier, row, layouts), reading_of(readings, row, layouts)
        _keep_ended_jobs(was.jobs, now.jobs)
        step_seconds = layouts.host_step_seconds[row, 0]
        jobs, own_seconds, ports = now.jobs, now.charged_seconds, now.ports
        ended, timed_out, is_scored, drops = True, False, False, 0.0
        for j in range(len(jobs)):
            status = jobs[j, Job.STATUS]
            ended &= status >= _FINISHED
            timed_out |= status == _TIMED_OUT
            is_scored |= weights[row, j] > 0
            state = status, jobs[j, Job.SECONDS], jobs[j, Job.PROGRESS], own_seconds[j]
            charged[row, j] = charge(*state, step_seconds, allowed_seconds[row, j])
        for port in range(ports.shape[1]):
            drops += ports[Port.DROPS, port]
        out.terminated[row], out.truncated[row] = ended and not timed_out, ended and timed_out
        out.drops[row], out.rewards[row] = drops, 0
        if pays_goodput or not is_scored:
            out.rewards[row] = _goodput(was, now, layouts, row)


@cached
def pay_for_score(
    first: int, weights: Floats, logs: Floats, log_scores: Floats, rewards: Floats
) -> None:
    """Adds the fall in each of `log_scores`, given the logs of the charges from row `first` on."""
    for row in range(first, first + len(logs)):
        log_score = 0.0
        for j in range(weights.shape[1]):
            log_score += weights[row, j] * logs[row - first, j]
        rewards[row] += log_scores[row] - log_score
        log_scores[row] = log_score


@inline
def _keep_ended_jobs(was: Floats, now: Floats) -> None:
    """As a JobBoard does. The core goes on counting a job's stray packets after its end."""
    for j in range(len(now)):
        if was[j, Job.STATUS] >= _FINISHED:
            for column in range(now.shape[1]):
                now[j, column] = was[j, column]


@inline
def _goodput(was: Reading, now: Reading, layouts: Layouts, row: int) -> float:
    per_byte, port_count = bps_per_byte(now.seconds - was.seconds), now.ports.shape[1]
    delivered_bps = capacity_bps = fill = 0.0
    for j in range(len(now.jobs)):
        delivered = now.jobs[j, Job.BYTES_DELIVERED] - was.jobs[j, Job.BYTES_DELIVERED]
        delivered_bps += delivered * per_byte
    for host in range(now.hosts.shape[1]):
        capacity_bps += layouts.host_rates_bps[row, host]
    for port in range(port_count):
        fill += now.ports[Port.QUEUE_BYTES, port] / layouts.port_buffers_bytes[row, port]
    return float(delivered_bps / capacity_bps - fill / port_count)

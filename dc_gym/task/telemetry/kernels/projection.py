"""What is left of each job, and when it would end."""

import math

import numpy as np

from dc_gym.backend import PROGRESS_FLOOR, STATUSES, Floats
from dc_gym.compiling import cached
from dc_gym.scenario.topology import MTU_FRAME_BYTES
from dc_gym.task.telemetry.fields import JOB, Host
from dc_gym.task.telemetry.kernels.steps import Flags, Integers, Records, making_step, step

_FINISHED = STATUSES.index("finished")
_UNKNOWN_SECONDS = 10.0  # taken to be left of a job of unknown size
_MEETING_SHARE = 0.01  # of a job's bytes


@cached
def project(
    states: Floats,  # by job: status, seconds, progress, bytes sent
    charged_seconds: Floats,  # of the jobs that are not charged by when they end; else 0
    now_seconds: float,
    step_seconds: float,
    time_limit_seconds: float,
    start_seconds: Floats,
    scored: Flags,
    wire_bytes: Floats,
    progress_steps: Floats,
    seconds_per_byte: Floats,
    link_use: Floats,
    used_links: Integers,
    link_spans: Integers,
    hosts: Floats,  # a row for each of `Host`
) -> tuple[Records, float]:
    """Each job's outlook if those with least left went first, and the log(score) of that."""
    jobs: Records = np.zeros(len(states), JOB)
    for j, job in enumerate(jobs):
        status, job.age_seconds, progress, sent_bytes = states[j, :4]
        if sent_bytes:
            uplinks = used_links[link_spans[j, 1] : link_spans[j, 2]]
            sent_bytes *= 1 - _resent_share(uplinks, link_use.shape[1], hosts)
        job.sent_seconds = sent_bytes * seconds_per_byte[j]
        job.meeting = sent_bytes < _MEETING_SHARE * wire_bytes[j]
        if status < _FINISHED:
            left_bytes = _left_bytes(wire_bytes[j], sent_bytes, progress, progress_steps[j])
            left_seconds = left_bytes * seconds_per_byte[j]
            job.left_seconds = left_seconds if wire_bytes[j] else _UNKNOWN_SECONDS
            job.active = start_seconds[j] < now_seconds + step_seconds
    _rank(jobs)

    booked_seconds, log_sum, scored_count = np.zeros(link_use.shape[1]), 0.0, 0
    for j in by_rank(jobs):
        status, seconds, progress = states[j, :3]
        if status < _FINISHED:
            links = used_links[link_spans[j, 0] : link_spans[j, 2]]
            to_go_seconds = _book(booked_seconds, links, link_use[j], jobs[j].left_seconds)
            seconds = max(seconds + to_go_seconds, step_seconds)
        elif status > _FINISHED:
            seconds = (time_limit_seconds - start_seconds[j]) / max(progress, PROGRESS_FLOOR)
        jobs[j].projected_seconds = seconds
        if scored[j]:
            log_sum, scored_count = log_sum + math.log(seconds), scored_count + 1
    log_score = log_sum / scored_count if scored_count else math.nan
    for j, job in enumerate(jobs):
        if scored[j] and charged_seconds[j]:
            log_score += math.log(charged_seconds[j] / job.projected_seconds) / scored_count
    return jobs, log_score


@step
def _resent_share(uplinks: Integers, link_count: int, hosts: Floats) -> float:
    """Of all that a job's hosts have sent. Sending a packet again is no progress."""
    sent_bytes, resent_bytes = 1.0, 0.0
    for link in uplinks:
        host = link - link_count + hosts.shape[1]
        sent_bytes += hosts[Host.SENT_BYTES, host]
        resent_bytes += hosts[Host.RETRANSMITS, host] * MTU_FRAME_BYTES
    return min(resent_bytes / sent_bytes, 1.0)


@step
def _left_bytes(all_bytes: float, sent_bytes: float, progress: float, round_share: float) -> float:
    """Between two rounds progress stands still, and the bytes tell how far a job has come."""
    most_bytes = all_bytes * (1 - progress)
    least_bytes = max(most_bytes - all_bytes * round_share, 0) / 2
    return min(max(all_bytes - sent_bytes, least_bytes), most_bytes) if round_share else most_bytes


@step
def _rank(jobs: Records) -> None:
    for j in range(len(jobs)):
        left_seconds, rank = jobs[j].left_seconds, 0
        for k in range(j):  # these win a tie
            rank += jobs[k].left_seconds <= left_seconds
        for k in range(j + 1, len(jobs)):
            rank += jobs[k].left_seconds < left_seconds
        jobs[j].rank = rank


@making_step
def by_rank(jobs: Records) -> Integers:
    order = np.zeros(len(jobs), np.int64)
    for j, job in enumerate(jobs):
        order[job.rank] = j
    return order


@step
def _book(booked_seconds: Floats, links: Integers, link_use: Floats, left_seconds: float) -> float:
    """Queue a job on each link, behind what is booked. Returns when its last link is done."""
    to_go_seconds = 0.0
    for link in links:
        to_go_seconds = max(to_go_seconds, link_use[link] * (booked_seconds[link] + left_seconds))
        booked_seconds[link] += link_use[link] * left_seconds
    return to_go_seconds

"""The `per_host` observation and the `progress` reward, which both rest on the jobs' outlooks."""

import math
from typing import Any, NamedTuple

import numpy as np

from dc_gym.backend import Floats
from dc_gym.compiling import cached
from dc_gym.scenario.scenario import Scenario
from dc_gym.scenario.traffic import Traffic
from dc_gym.task.batch.inlining import borrowed, inline
from dc_gym.task.batch.tables import Layouts, Reading, reading_of
from dc_gym.task.layout import Flags, Indices
from dc_gym.task.telemetry.fields import JOB
from dc_gym.task.telemetry.kernels import observe, project


class Outlooks(NamedTuple):
    """Of each env: its latest Outlook, and its Traffic's arrays by the same names."""

    jobs: Any
    log_score: Any
    is_known: Any  # not at first, nor once the routes have changed
    time_limit_seconds: Any
    role_count: Any
    scored: Flags
    wire_bytes: Floats
    progress_steps: Floats
    seconds_per_byte: Floats
    link_use: Floats
    used_links: Indices
    link_spans: Indices
    roles: Indices
    crossings: Floats
    driver_ports: Flags
    in_rounds: Flags
    bursts: Floats

    @classmethod
    def of(cls, scenario: Scenario, traffic: Traffic) -> "Outlooks":
        unknown = np.zeros(len(scenario.jobs), JOB), math.nan, False
        arrays = (getattr(traffic, name) for name in cls._fields[5:])
        return cls(*unknown, float(scenario.time_limit_seconds), len(traffic.roles), *arrays)


@cached
def follow(
    first: int,
    end: int,
    earlier: Floats,
    readings: Floats,
    layouts: Layouts,
    known: Outlooks,
    rewards: Floats,  # left as they are where there is no score; empty if not wanted
    rows: Floats,  # room for one env's observation
    out: Any,  # empty if not wanted
) -> None:
    earlier, readings, layouts, known, rows = borrowed((earlier, readings, layouts, known, rows))
    for row in range(first, end):
        was, now = reading_of(earlier, row, layouts), reading_of(readings, row, layouts)
        jobs_before, log_score_before = known.jobs[row][: len(now.jobs)], known.log_score[row]
        if not known.is_known[row]:
            jobs_before, log_score_before = _project(was, layouts, known, row)
        jobs, log_score = _project(now, layouts, known, row)
        if len(rewards) and not math.isnan(log_score):
            rewards[row] = log_score_before - log_score
        if len(out):
            rows.fill(0)
            observe(
                rows,
                now.seconds - was.seconds,
                layouts.host_step_seconds[row, 0],
                was.ports,
                was.hosts,
                now.ports,
                now.hosts,
                jobs_before,
                jobs,
                known.roles[row][: known.role_count[row]],
                known.crossings[row],
                known.link_use[row],
                known.used_links[row],
                known.link_spans[row],
                known.driver_ports[row],
                known.in_rounds[row],
                known.bursts[row],
                layouts.port_rates_bps[row],
                layouts.port_buffers_bytes[row],
                layouts.host_rates_bps[row],
                layouts.downlinks[row],
            )
            for host in range(len(rows)):
                for field in range(rows.shape[1]):
                    out[row, host, field] = rows[host, field]
        for j in range(len(jobs)):
            known.jobs[row, j] = jobs[j]
        known.log_score[row], known.is_known[row] = log_score, True


@inline
def _project(now: Reading, layouts: Layouts, known: Outlooks, row: int) -> tuple[Any, float]:
    return project(
        now.jobs,
        now.charged_seconds,
        now.seconds,
        layouts.host_step_seconds[row, 0],
        known.time_limit_seconds[row],
        layouts.job_start_seconds[row],
        known.scored[row],
        known.wire_bytes[row],
        known.progress_steps[row],
        known.seconds_per_byte[row],
        known.link_use[row],
        known.used_links[row],
        known.link_spans[row],
        now.hosts,
    )

"""What a host can be told about itself, its paths and its rivals: the `per_host` observation.

Trained policies depend on every detail, so it never changes. A better one gets a new name.
The arithmetic is compiled: in NumPy it took several times as long as a simulated step.
"""

from functools import cache
from operator import attrgetter
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dc_gym.backend import HOST_COUNTERS, PORT_COUNTERS, Counters, Floats
from dc_gym.job_board import job_numbers
from dc_gym.scenario.routes import Routes
from dc_gym.scenario.scenario import Scenario
from dc_gym.scenario.traffic import Traffic
from dc_gym.task.telemetry.fields import FIELDS, Field, share_of

_port_counters, _host_counters = attrgetter(*PORT_COUNTERS), attrgetter(*HOST_COUNTERS)


class Outlook(NamedTuple):
    jobs: NDArray[np.void]  # a `fields.JOB` for each
    log_projected_score: float  # NaN if no job is scored; log(score) once all have ended
    traffic: Traffic  # that it assumes


def per_host(before: Counters, after: Counters) -> Floats:
    """A row of the same fields for each host, on any network."""
    scenario = after.scenario
    topology, traffic = scenario.topology, _traffic(after)
    rows = np.zeros((len(topology.hosts), len(FIELDS)))
    _kernels().observe(
        rows,
        after.seconds - before.seconds,
        scenario.step_seconds,
        *_readings(before),
        *_readings(after),
        *(outlook.jobs for outlook in outlooks(before, after)),
        traffic.roles,
        traffic.crossings,
        traffic.link_use,
        traffic.used_links,
        traffic.link_spans,
        traffic.driver_ports,
        traffic.in_rounds,
        traffic.bursts,
        topology.port_rates_bps,
        topology.port_buffers_bytes,
        topology.host_rates_bps,
        topology.downlink_indices,
    )
    return rows


def host_fields(before: Counters, after: Counters) -> dict[str, Floats]:
    """The `per_host` observation's columns by name, for agents that follow a rule.

    They are plain amounts here: neither squashed nor on the log scale.
    """
    columns = per_host(before, after).T
    squashed = columns[Field.BACKLOG : Field.CAP]
    squashed /= 1 - squashed
    columns[Field.CAP :] = share_of(columns[Field.CAP :]) * columns[Field.SENDING]
    return dict(zip(FIELDS, columns, strict=True))


def work_left(counters: Counters) -> Floats:
    """Jobs × links: the seconds for which what is left of each job would fill each link.

    The links are the switch ports, and then the hosts' own. A job of unknown size has 10 s left.
    """
    traffic = _traffic(counters)
    left_seconds: Floats = _outlook(counters, traffic).jobs["left_seconds"]
    return traffic.link_use * left_seconds[:, None]


def outlooks(before: Counters, after: Counters) -> tuple[Outlook, Outlook]:
    """How much of each job is left, and when it would end if shorter jobs went first.

    Both assume the routes known by `after`, so that finding one is no gain or loss.
    """
    traffic = _traffic(after)
    return _outlook(before, traffic), _outlook(after, traffic)


def _traffic(counters: Counters) -> Traffic:
    return traffic_on(counters.scenario, counters.routes)


def traffic_on(scenario: Scenario, routes: Routes) -> Traffic:
    if not routes:
        return scenario.traffic
    traffic = routes.traffic = routes.traffic or scenario.traffic.on(routes)
    return traffic


def _outlook(counters: Counters, traffic: Traffic) -> Outlook:
    # Kept on the Counters, since reward and observation both ask, and again a step later.
    known: Outlook | None = counters.__dict__.get("_outlook")
    if known is None or known.traffic is not traffic:
        scenario = counters.scenario
        numbers = job_numbers(counters)
        jobs, log_score = _kernels().project(
            numbers[:4].T.copy(),
            numbers[-1],
            counters.seconds,
            scenario.step_seconds,
            scenario.time_limit_seconds,
            traffic.start_seconds,
            traffic.scored,
            traffic.wire_bytes,
            traffic.progress_steps,
            traffic.seconds_per_byte,
            traffic.link_use,
            traffic.used_links,
            traffic.link_spans,
            _readings(counters)[1],
        )
        known = counters.__dict__["_outlook"] = Outlook(jobs, log_score, traffic)
    return known


def _readings(now: Counters) -> tuple[Floats, Floats]:
    """A table with the rows of `fields.Port`, and one with those of `fields.Host`."""
    if (tables := now.__dict__.get("_readings")) is None:
        tables = np.array(_port_counters(now), float), np.array(_host_counters(now), float)
        now.__dict__["_readings"] = tables
    return tables


@cache
def _kernels() -> ModuleType:
    from dc_gym.task.telemetry import kernels  # Numba is slow to import

    return kernels

"""A host's view as a row of numbers from 0 to 1, for learners. No field has a unit.

Time counts in steps, and data in what the host's link carries in a step. The arithmetic goes
element by element, so it takes one host or all, and no row touches another. The vector env has
Numba compile the same functions, and `OneRow` runs them without NumPy, so they keep to what both
can do with plain numbers.
Trained policies depend on every detail, so a change needs a new name.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dc_gym.host.actions import urgency_of
from dc_gym.host.plain_numbers import for_numbers
from dc_gym.host.view import HostView, Tier

_HOST_FIELDS = (
    "cap",
    "urgency",
    "send_rate",
    "receive_rate",
    "cap_use",
    "retransmits",
    "ecn_echoes",
    "timeouts",
    "backlog",
    "in_flight",
    "connections",
    "rtt_ratio",
    "queueing_delay",
    "mean_send_rate",
    "mean_receive_rate",
    "mean_retransmits",
    "mean_rtt_ratio",
    "mean_cap",
    "mean_waiting",
    "most_backlog",
    "quiet_time",
    "stalled_time",
    "calm_time",
    "busy_time",
    "busy_sent",
    "busy_received",
    "busy_timeouts",
    "hunger",
    "openings",
    "older_connections",
    "newest_time",
    "newest_sent",
    "newest_received",
)
_JOB_FIELDS = (
    "jobs",
    "job_progress",
    "job_rounds",
    "job_age",
    "job_time_left",
    "job_data_left",
)
FIELDS = {"host": _HOST_FIELDS, "hinted": _HOST_FIELDS + _JOB_FIELDS}

OCTAVES = 10  # of the log scale, which takes 0 to 0 and 1,023 to 1
FINE_OCTAVES = 5  # that the scale for data adds below 1
SMOOTHING = 1 / 8  # the latest step's weight in a mean
QUIET_SHARE = 0.001  # of the link; a real host always has some chatter
IDLE_STEPS = 32  # a shorter silence is a pause within a job, such as a peer's time-out
# Without a loss or a mark, after which a host has seen no contention. It is long, because a cap
# that works removes the signs that called for it.
CALM_STEPS = 2**OCTAVES - 1
JOINING_STEPS = 5  # connections that open within so many steps of the first are taken for one job's
FED_SHARE = 0.03  # of the link; a host in a lower class that moves less grows hungry
STARVING_STEPS = 50  # of moving nothing, after which it is starving
PACKET_BYTES = 1514
LEAST_PROGRESS = 0.01  # what is assumed of a job that has reported none, unless it counts rounds


class Hints(NamedTuple):
    """JobHints as arrays whose last axis follows the jobs. `running` says which ones count."""

    progress: Any
    total_rounds: Any
    age_seconds: Any
    running: Any


class Soonest(NamedTuple):
    """The running job of a host that would end first, or zeros."""

    among: Any  # how many are running
    progress: Any
    total_rounds: Any
    age_seconds: Any
    left_seconds: Any


class Memory(NamedTuple):
    """What a row keeps of its host's earlier steps."""

    send_rate: Any = 0.0
    receive_rate: Any = 0.0
    retransmits: Any = 0.0
    rtt_ratio: Any = 0.0
    cap: Any = 0.0
    waiting: Any = 0.0
    most_backlog: Any = 0.0
    quiet_steps: Any = 0.0
    stalled_steps: Any = 0.0
    wary_steps: Any = 0.0  # left until it is calm
    idle_connections: Any = 0.0
    most_connections: Any = 0.0  # beyond those
    busy_steps: Any = 0.0  # since it was last idle
    busy_sent: Any = 0.0
    busy_received: Any = 0.0
    busy_timeouts: Any = 0.0
    hunger: Any = 0.0
    is_starving: Any = 0.0
    connections: Any = 0.0
    openings: Any = 0.0  # the times that more connections have opened, since it was last idle
    older_connections: Any = 0.0  # that it had before the latest opening
    newest_steps: Any = 0.0  # since then, or since it was idle if those connections have closed
    newest_sent: Any = 0.0
    newest_received: Any = 0.0
    job_steps: Any = 0.0  # since it last had no job
    job_sent: Any = 0.0


class Rows:
    """Call it once a step. A host whose `elapsed_seconds` is 0 starts anew."""

    def __init__(self, tier: Tier) -> None:
        self.tier, self.fields, self._memory = tier, FIELDS[tier], Memory()

    def __call__(self, host: HostView, hints: Hints | None) -> NDArray[np.float32]:
        """`host` holds arrays of one shape in place of numbers. Only `hinted` takes `hints`."""
        goes_on = np.greater(host.elapsed_seconds, 0)
        memory = self._memory if goes_on.all() else Memory(*(m * goes_on for m in self._memory))
        columns, memory = host_columns(host, memory)
        if hints:
            of_jobs, memory = job_columns(host, _soonest(hints), memory)
            columns += of_jobs
        self._memory = memory
        # A token bucket's burst can put a short step's rate a little above the link's.
        rows = np.minimum(np.array(columns, np.float32), 1)
        return np.ascontiguousarray(np.moveaxis(rows, 0, -1))


class OneRow:
    """The same for a single host, and much sooner."""

    def __init__(self, tier: Tier) -> None:
        self._tier, self._memory = tier, Memory()

    def __call__(self, host: HostView) -> NDArray[np.float32]:
        memory = self._memory if host.elapsed_seconds > 0 else Memory()
        columns, self._memory = _PLAIN.host_columns(host, memory)
        if self._tier == "hinted":
            jobs = (Soonest(len(host.jobs), *job, _PLAIN.seconds_left(*job)) for job in host.jobs)
            job = min(jobs, key=lambda job: job.left_seconds, default=Soonest(0, 0, 0, 0, 0))
            of_jobs, self._memory = _PLAIN.job_columns(host, job, self._memory)
            columns += of_jobs
        return np.array([min(value, 1) for value in columns], np.float32)


def host_columns(host: HostView, was: Memory) -> tuple[tuple[Any, ...], Memory]:
    link_bytes_per_second = host.link_bps / 8
    step_bytes = link_bytes_per_second * host.step_seconds
    could_send_bytes = link_bytes_per_second * host.elapsed_seconds
    cap = host.cap_bps / host.link_bps
    send_rate = _ratio(host.sent_bytes, could_send_bytes)
    receive_rate = _ratio(host.received_bytes, could_send_bytes)
    retransmits = _ratio(host.retransmits, host.sent_packets)
    # On a link without delay, the least round trip is a small packet's, and tells only of the CPU.
    base_rtt_seconds = host.min_rtt_seconds + PACKET_BYTES / link_bytes_per_second
    queueing_seconds = np.maximum(host.rtt_seconds - host.min_rtt_seconds, 0)
    rtt_ratio = _log(queueing_seconds / base_rtt_seconds)
    sent, received = host.sent_bytes / step_bytes, host.received_bytes / step_bytes
    backlog = _fine_log(host.backlog_bytes / step_bytes)

    steps = host.elapsed_seconds / host.step_seconds
    is_quiet = np.less(sent + received + host.backlog_bytes / step_bytes, QUIET_SHARE)
    quiet_steps = (was.quiet_steps + steps) * is_quiet
    connections = np.maximum(host.connections - was.idle_connections, 0)
    has_hung_up = is_quiet & (connections == 0) & (was.most_connections > 0)
    is_idle = has_hung_up | (quiet_steps > IDLE_STEPS - 0.5) | (is_quiet & (was.busy_steps == 0))
    is_busy = np.logical_not(is_idle)
    is_waiting = np.greater(host.backlog_bytes, 0)
    sees_contention = np.greater(host.retransmits + host.ecn_echoes + host.timeouts, 0)
    shortfall = FED_SHARE * steps * (host.priority_class > 0) - np.maximum(sent, received)
    hunger = np.minimum(np.maximum(was.hunger + shortfall / (FED_SHARE * STARVING_STEPS), 0), 1)
    # A host that several jobs share is never idle, so only its connections tell where one begins.
    opens = (connections > was.connections) & (
        (was.openings == 0) | (was.newest_steps > JOINING_STEPS - 0.5)
    )
    has_closed = (connections <= was.older_connections) & (was.older_connections > 0)
    goes_on = np.logical_not(opens | has_closed)
    goes_back = has_closed & np.logical_not(opens)
    now = Memory(
        send_rate=_smoothed(was.send_rate, send_rate) * is_busy,
        receive_rate=_smoothed(was.receive_rate, receive_rate) * is_busy,
        retransmits=_smoothed(was.retransmits, retransmits) * is_busy,
        rtt_ratio=_smoothed(was.rtt_ratio, rtt_ratio) * is_busy,
        cap=_smoothed(was.cap, _log(1 / cap - 1)) * is_busy,
        waiting=_smoothed(was.waiting, is_waiting) * is_busy,
        most_backlog=np.maximum(was.most_backlog, backlog) * is_busy,
        quiet_steps=quiet_steps,
        stalled_steps=(was.stalled_steps + steps) * (is_waiting & (sent < QUIET_SHARE)),
        wary_steps=np.maximum(was.wary_steps - steps, CALM_STEPS * sees_contention) * is_busy,
        idle_connections=host.connections - connections * is_busy,
        most_connections=np.maximum(was.most_connections, connections) * is_busy,
        busy_steps=(was.busy_steps + steps) * is_busy,
        busy_sent=(was.busy_sent + sent) * is_busy,
        busy_received=(was.busy_received + received) * is_busy,
        busy_timeouts=(was.busy_timeouts + host.timeouts) * is_busy,
        hunger=hunger * is_busy,
        is_starving=1.0 * (is_busy & ((hunger >= 1) | ((was.is_starving > 0) & (hunger > 0)))),
        connections=connections * is_busy,
        openings=(was.openings + opens) * is_busy,
        older_connections=(was.older_connections * goes_on + was.connections * opens) * is_busy,
        newest_steps=(was.newest_steps * goes_on + was.busy_steps * goes_back + steps) * is_busy,
        newest_sent=(was.newest_sent * goes_on + was.busy_sent * goes_back + sent) * is_busy,
        newest_received=is_busy
        * (was.newest_received * goes_on + was.busy_received * goes_back + received),
        job_steps=was.job_steps,
        job_sent=was.job_sent,
    )
    return (
        cap,
        urgency_of(host.priority_class),
        send_rate,
        receive_rate,
        _ratio(send_rate, cap),
        retransmits,
        _ratio(host.ecn_echoes, host.sent_packets),
        host.timeouts / np.maximum(connections, 1),
        backlog,
        _log(host.in_flight_bytes / (link_bytes_per_second * base_rtt_seconds)),
        _log(connections * is_busy),
        rtt_ratio,
        queueing_seconds / (queueing_seconds + host.step_seconds),
        now.send_rate,
        now.receive_rate,
        now.retransmits,
        now.rtt_ratio,
        now.cap,
        now.waiting,
        now.most_backlog,
        quiet_steps / IDLE_STEPS * is_busy + is_idle,  # so it never tells the episode's age
        _log(now.stalled_steps),
        _log(CALM_STEPS - now.wary_steps),
        _log(now.busy_steps),
        _fine_log(now.busy_sent),
        _fine_log(now.busy_received),
        _log(now.busy_timeouts),
        np.maximum(now.hunger, now.is_starving),
        _log(now.openings),
        _log(now.older_connections),
        _log(now.newest_steps),
        _fine_log(now.newest_sent),
        _fine_log(now.newest_received),
    ), now


def seconds_left(progress: Any, total_rounds: Any, age_seconds: Any) -> Any:
    """At a job's pace so far."""
    assumed = _ratio(0.5, total_rounds) + LEAST_PROGRESS * (total_rounds == 0)
    return age_seconds * (1 - progress) / np.maximum(progress, assumed)


def _soonest(hints: Hints) -> Soonest:
    left_seconds = seconds_left(*hints[:3])
    first = np.where(hints.running, left_seconds, np.inf).argmin(axis=-1, keepdims=True)
    is_shown = hints.running & (np.arange(hints.running.shape[-1]) == first)
    shown = ((values * is_shown).sum(axis=-1) for values in (*hints[:3], left_seconds))
    return Soonest(hints.running.sum(axis=-1), *shown)


def job_columns(host: HostView, job: Soonest, was: Memory) -> tuple[tuple[Any, ...], Memory]:
    step_bytes = host.link_bps / 8 * host.step_seconds
    job_steps = (was.job_steps + host.elapsed_seconds / host.step_seconds) * (job.among > 0)
    job_sent = (was.job_sent + host.sent_bytes / step_bytes) * (job.among > 0)
    left_steps = job.left_seconds / host.step_seconds
    return (
        job.among / (job.among + 1),
        job.progress,
        _log(job.total_rounds),
        _log(job.age_seconds / host.step_seconds),
        _log(left_steps),
        _fine_log(left_steps * _ratio(job_sent, job_steps)),
    ), Memory(*(*was[:-2], job_steps, job_sent))


def _ratio(amount: Any, whole: Any) -> Any:
    """0 where the whole is."""
    return amount * (whole > 0) / (whole + (whole == 0))


def _log(amount: Any) -> Any:
    return np.log2(1 + amount) / OCTAVES


def _fine_log(link_steps: Any) -> Any:
    """Also tells small amounts apart, since a job of many hosts sends little from each."""
    return np.log2(1 + link_steps * 2**FINE_OCTAVES) / (OCTAVES + FINE_OCTAVES)


def _smoothed(mean: Any, latest: Any) -> Any:
    return mean + SMOOTHING * (latest - mean)


FORMULAS = host_columns, job_columns, seconds_left, _ratio, _log, _fine_log, _smoothed
_PLAIN = for_numbers(*FORMULAS)

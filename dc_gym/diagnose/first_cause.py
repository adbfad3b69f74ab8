"""Which of the failures in a set of logs came first, and which the job got over."""

from dataclasses import replace
from datetime import datetime

from dc_gym.diagnose.log_events import Event, Line, Sign
from dc_gym.diagnose.signatures import marker

# A death is often reported after its effects: Spark takes up to two minutes to notice one.
_REPORT_DELAY_SECONDS = 150
_SAME_LOSS_SECONDS = 30
_LONGEST_WAIT_SECONDS = 1800
_CLOCK_SKEW_SECONDS = 2
_LAST_WORDS_LINES = 50  # a process that logs more than this after an error has got over it
_ENDS_A_PROCESS = {
    "out_of_memory",
    "worker_crash",
    "native_library",
    "gpu_unavailable",
    "disk_full",
}
_WAITS = ("waiting", "silent")
_KEEPS_AWAY = ("peer_unreachable", "bad_address")
_DEATHS = ("death", "abort")


def trace_back(events: list[Event], signs: list[Sign]) -> tuple[Event | None, list[Event]]:
    """The first cause, and all that the job did not get over. Puts `events` in order of time."""
    _complete_stamps([*events, *signs])
    events.sort(key=lambda event: event.stamp.time if event.stamp else datetime.max)
    restarted = _restarted(events, signs)
    events = [event for event in events if event not in restarted]
    survived = _retried(events, signs) | _noise(events, signs)
    standing = [event for event in events if event not in survived]
    outlived = _outlived(standing, signs)
    if (failure := _first_cause([e for e in standing if e not in outlived])) is None:
        return None, []
    # The job failed after all, and other workers go on for a moment when one is in trouble.
    standing = [
        e for e in standing if e not in outlived or (_is_telling(e) and _is_recent(e, failure))
    ]
    return _first_cause(standing), standing


def _complete_stamps(lines: list[Line]) -> None:
    """Times without a year or a date take them from the fullest stamp."""
    stamps = [line.stamp for line in lines if line.stamp]
    fullest = min(stamps, key=lambda s: (None, "year", "date").index(s.lacks), default=None)
    for line in lines:
        if line.stamp and fullest:
            line.stamp = replace(line.stamp, time=line.stamp.near(fullest.time))


def _restarted(events: list[Event], signs: list[Sign]) -> set[Event]:
    """Failures after which a launcher ran all workers again, and they finished."""
    last = {(sign.file, sign.kind): sign.line for sign in signs}

    def success_line(file: str) -> int:
        restart, finish = last.get((file, "restarted")), last.get((file, "finished"), 0)
        again = finish if restart and restart < finish else 0
        return 0 if (file, "gave_up") in last else max(again, last.get((file, "succeeded"), 0))

    return {event for event in events if event.last_line < success_line(event.file)}


def _outlived(events: list[Event], signs: list[Sign]) -> set[Event]:
    """What a program logged, and then went on training."""
    progress = {sign.file: sign.line for sign in signs if sign.kind == "progress"}
    return {
        event
        for event in events
        if event.handled
        and (event.only_warns or event.role == "hint" or not _is_telling(event))
        and event.last_line < progress.get(event.file, 0)
    }


def _is_telling(event: Event) -> bool:
    """Whether it says more than that something went wrong, or that a connection did."""
    if event.signature is None or event.signature.common or event.alone in _WAITS:
        return False
    return event.role not in ("symptom", "aside")


def _retried(events: list[Event], signs: list[Sign]) -> set[Event]:
    """Failures of tasks that a retry made good, and other reports of the executors they lost."""
    fatal_stages = _fatal_stages(events)
    finished_stages = {sign.stage: sign for sign in signs if sign.stage}

    def stage_passed(event: Event, stage: str) -> bool:
        if stage in finished_stages:
            return event.stamp is None or _precedes(event, finished_stages[stage])
        # Spark would not have reached a later stage.
        return int(stage) < min(fatal_stages, default=0) and not event.from_library

    tasks = [e for e in _not_fatal(events) if e.stage and stage_passed(e, e.stage)]
    last_task = {task.executor: task for task in tasks if task.executor}

    def is_same_loss(report: Event, task: Event | None) -> bool:
        if task is None or report.stage or not {report.cause, task.cause} <= _ENDS_A_PROCESS:
            return False
        return abs(_seconds(report, task) or 0) <= _SAME_LOSS_SECONDS

    return {*tasks, *(e for e in events if is_same_loss(e, last_task.get(e.executor or "")))}


def _noise(events: list[Event], signs: list[Sign]) -> set[Event]:
    """What a job that succeeded left behind, and what shutting down provoked."""
    failed = any(event.ends_job for event in events)
    ends = [sign for sign in signs if sign.kind in ("finished", "succeeded") and not failed]
    successes = ends + [sign for sign in signs if sign.kind == "milestone" and not failed]
    shutdowns = [sign for sign in signs if sign.kind == "shutdown"]

    def is_noise(event: Event) -> bool:
        if event.from_library and event.subject is None:
            return False  # one worker can finish while another fails
        if any(_precedes(event, sign) for sign in successes):
            return True
        if event.raised:
            return False
        if ends and (event.role == "verdict" or (event.handled and not _is_telling(event))):
            return event.role != "cause" or event.signature is not None or not event.alarming
        if event.role == "cause":
            return False
        # Several processes can share a file, so an untimed line may precede another's shutdown.
        in_order = event.own_stamp or bool(successes)
        return in_order and any(_precedes(sign, event) for sign in shutdowns)

    return set(filter(is_noise, _not_fatal(events)))


def _fatal_stages(events: list[Event]) -> set[int]:
    return {int(event.stage) for event in events if event.ends_job and event.stage}


def _not_fatal(events: list[Event]) -> list[Event]:
    fatal_stages = _fatal_stages(events)
    return [e for e in events if not e.ends_job and int(e.stage or -1) not in fatal_stages]


def _first_cause(events: list[Event]) -> Event | None:
    """The earliest failure, unless it names no cause and a warning or an aside does."""
    hints, verdicts, asides = (
        [event for event in events if event.role == role] for role in ("hint", "verdict", "aside")
    )
    first = _earliest([e for e in events if e.role not in ("hint", "verdict", "aside")])
    first = first or min(verdicts, key=lambda verdict: verdict.cause == "unknown", default=None)
    alarms = [aside for aside in asides if aside.alarming]
    if first is None:
        return _last_words(hints, alarms)
    if marker("absence").search(first.text):
        return next((event for event in events if _kept_away(event, first)), first)
    if first.role == "cause":
        return first
    reasons = [hint for hint in hints if _hint_explains(hint, first)]
    if first.role == "verdict" and first.cause == "unknown":
        reasons += [a for a in alarms if _precedes(a, first) and _is_recent(a, first)]
        reasons += [a for a in asides if a.cause != "unknown" and _is_recent(a, first)]
    if reasons and reasons[0].signature and reasons[0].signature.full_above:
        first.cause = reasons[0].cause  # a reading is no failure, but tells why a worker died
        return first
    return reasons[0] if reasons else first


def _last_words(hints: list[Event], alarms: list[Event]) -> Event | None:
    """A job that hangs leaves only a warning, and one that quits may leave only a line."""
    words = [h for h in hints if h.alone == "waiting" or (h.alone == "last" and not h.lines_after)]
    words += [alarm for alarm in alarms if alarm.lines_after <= _LAST_WORDS_LINES]
    words += [hint for hint in hints if hint.alone == "silent"]
    return words[0] if words else None


def _kept_away(event: Event, wait: Event) -> bool:
    """Whether a worker failed to connect while it was still awaited."""
    if event.role == "aside" and (event.file == wait.file or event.cause == "bad_address"):
        return False
    seconds = (_seconds(wait, event) or 0) if wait.own_stamp else 0
    in_time = -_LONGEST_WAIT_SECONDS <= seconds <= _SAME_LOSS_SECONDS
    return event.cause in _KEEPS_AWAY and event.alone != "never" and in_time


def _earliest(failures: list[Event]) -> Event | None:
    """The first failure of each sequence that has an order; then the most telling of those."""
    firsts: dict[str | None, Event] = {}  # files with times are one sequence, the others each one
    # What stands above a file's first time stamp came before the rest of that file.
    begun = {e.file for e in failures if e.stamp is None and not e.passed_on}
    # A driver's last error is printed without a time, and so seems as old as the line above it.
    for event in sorted(failures, key=lambda e: e.passed_on and not e.own_stamp):
        if event.stamp is None or event.file not in begun:
            firsts.setdefault(None if event.stamp else event.file, event)
    return min((_root(event, failures) for event in firsts.values()), key=_vagueness, default=None)


def _root(event: Event, failures: list[Event]) -> Event:
    """Follow the reasons for a failure. Each is more telling than the last, so there are few."""
    for other in failures:
        if _vagueness(other) < _vagueness(event) and _accounts_for(other, event):
            return _root(other, failures)
    return event


def _vagueness(event: Event) -> int:
    if event.role == "cause":
        return {"unknown": 2, "timeout": 3}.get(event.cause, 0)
    if event.role in _DEATHS:
        return 1 if event.cause == "out_of_memory" else 4
    return {"bad_address": 2, "rendezvous_closed": 6}.get(event.cause, 5)


def _accounts_for(later: Event, event: Event) -> bool:
    """Whether a failure that was logged after `event` is still the reason for it."""
    attempts = [int(e.place["attempt"]) for e in (later, event) if "attempt" in e.place]
    if len(set(attempts)) == 2 and later.stage == event.stage and event.role == "symptom":
        return attempts[0] < attempts[1]
    if event.role == "cause" or not _is_recent(event, later):
        return False
    two_workers = _two_workers(event, later)
    if event.role in _DEATHS:
        if "terminate called" in event.text and "what():" in later.text:
            return later.file == event.file  # parted by other processes' lines
        return later.cause in _ENDS_A_PROCESS and not two_workers
    seconds = _seconds(event, later)
    at_once = seconds is not None and seconds <= _CLOCK_SKEW_SECONDS
    # Ranks share a terminal, and the one that failed is not always the first to say so.
    both_raised = event.raised and later.raised and not (event.stage or later.stage)
    lost_it = event.cause == "peer_lost" and later.role == "cause" and (two_workers or both_raised)
    if lost_it and (at_once or not (event.own_stamp and later.own_stamp)):
        return True
    if later.cause == "unknown":
        return at_once and (two_workers or later.file != event.file)
    if event.cause == "rendezvous_closed":
        return later.role != "symptom"
    if later.role == "abort":
        return two_workers or "KilledWorker" in later.text
    return later.role == "death" or later.cause in (*_ENDS_A_PROCESS, "empty_partition")


def _two_workers(one: Event, other: Event) -> bool:
    keys = ("executor", "rank", "pid")
    return any(len({one.place.get(key), other.place.get(key)} - {None}) == 2 for key in keys)


def _hint_explains(hint: Event, first: Event) -> bool:
    if hint.alone == "silent" or not _is_recent(first, hint):
        return False
    explains = hint.signature and hint.signature.explains
    named = bool(explains and explains.search(first.text))
    if first.role in _DEATHS:
        tells_why = hint.cause == "out_of_memory" or (hint.cause == "peer_lost" and named)
        return tells_why and _is_recent(hint, first)
    if hint.signature and hint.signature.full_above:
        return False
    return named or not explains


def _is_recent(event: Event, later: Event) -> bool:
    return not event.own_stamp or (_seconds(event, later) or 0) <= _REPORT_DELAY_SECONDS


def _precedes(first: Line, second: Line) -> bool:
    if seconds := _seconds(first, second):
        return seconds > 0
    return first.file == second.file and first.line < second.line


def _seconds(start: Line, end: Line) -> float | None:
    if start.stamp and end.stamp:
        return (end.stamp.time - start.stamp.time).total_seconds()
    return None

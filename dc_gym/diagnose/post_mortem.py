"""Why a job failed, from what was observed: its workers' events and the network's counters.

The scenario is read only for who sits where. Its faults and its name are never looked at.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dc_gym.backend import Counters
from dc_gym.diagnose.signatures import classify, remedies
from dc_gym.scenario.traffic import driver_ports
from dc_gym.scenario.units import seconds_text, time_text

Event = dict[str, Any]  # seconds, who, host, kind, text, and fields of its kind

_SYMPTOMS = ("peer_lost", "rendezvous_closed")  # what the others see when one worker fails
_SAME_MOMENT_SECONDS = 0.1  # a death can be reaped just after a peer has reported it
_INCAST_SENDERS = 3
_TIME_LIMIT = "the time limit came"
_THE_MACHINE = "this machine, not the network, missed the driver's deadline"
_STARVED_SHARE = 0.5  # of the deadline, that a task spent waiting for a core
_MAX_LOSS_ENTRIES = 4
_MAX_NAMED_SOURCES = 4


@dataclass(frozen=True)
class Loss:
    """One port's drops during a stretch of the episode."""

    port: str
    from_seconds: float
    to_seconds: float
    drops: int
    delivered: int
    senders: int

    def __str__(self) -> str:
        share = self.drops / (self.drops + self.delivered)
        hosts = f", {self.senders} hosts sending through it" if self.senders > 1 else ""
        until = f"by {self.to_seconds:.3f} s"
        return f"dropped {self.drops} packets {until} ({share:.0%} of its load{hosts})"


def post_mortem(index: int, history: Sequence[Counters]) -> dict[str, Any]:
    """The report on job `index`, which failed or timed out. `history` has each step's Counters."""
    job, state = history[-1].scenario.jobs[index], history[-1].jobs[index]
    events: list[Event] = sorted(state.results["events"], key=lambda event: event["seconds"])
    evidence = _Evidence(index, history)
    cause, first_cause = _first_cause(events, evidence)
    losses = evidence.losses(evidence.job_ports(), job.start_seconds, evidence.end_seconds)
    listed = dict.fromkeys([*evidence.cited, *losses[:_MAX_LOSS_ENTRIES]])
    entries = [(loss.from_seconds, f"port {loss.port}", f"from here on {loss}") for loss in listed]
    if rest := [loss for loss in losses if loss not in listed]:
        who = f"{len(rest)} more port{'s' * (len(rest) > 1)}"
        text = f"from here on dropped {sum(loss.drops for loss in rest)} packets in all"
        entries.append((min(loss.from_seconds for loss in rest), who, text))
    entries += [(event["seconds"], event["who"], event["text"]) for event in events]
    # Only a job with a driver stands for one on Spark, and Spark does not set the time limit.
    on_spark = job.driver_host is not None and not first_cause.startswith(_TIME_LIMIT)
    advice = remedies(cause, job.kind, on_spark=on_spark)
    if first_cause.startswith(_THE_MACHINE):
        advice = ["Stop other work on this machine and run again, or use `--backend sim`."]
    return {
        "error": state.error,
        "cause": cause,
        "first_cause": first_cause,
        "timeline": _timeline(entries),
        "remedies": advice,
    }


def sources_text(entry: dict[str, Any]) -> tuple[str, str]:
    """A timeline entry's source, and a remark on how often it recurred, if it did."""
    if entry["times"] == 1:
        return entry["who"], ""
    often = f"{entry['times']} times in all until {entry['last_seconds']:.3f} s"
    if "sources" not in entry:  # release 1 kept only the first
        return f"first {entry['who']}", f" ({often}, counting every source)"
    sources = Counter(entry["sources"]).most_common()
    if len(sources) == 1:
        return sources[0][0], f" ({often})"
    shares = [f"{times} from {who}" for who, times in sources[:_MAX_NAMED_SOURCES]]
    if rest := sources[_MAX_NAMED_SOURCES:]:
        shares.append(f"{sum(times for _, times in rest)} from {len(rest)} more")
    return f"{sources[0][0]} and {len(sources) - 1} more", f" ({often}: {', '.join(shares)})"


class _Evidence:
    """The counters, as far as they concern one job."""

    def __init__(self, index: int, history: Sequence[Counters]) -> None:
        self.scenario = history[-1].scenario
        self.job, self.state = self.scenario.jobs[index], history[-1].jobs[index]
        self.end_seconds = self.job.start_seconds + self.state.seconds
        self.cited: list[Loss] = []  # by the first cause, so the timeline must list them too
        self._index, self._history = index, [Counters.at_start(self.scenario), *history]

    def job_ports(self) -> set[int]:
        ports = set(np.flatnonzero(self.scenario.route_shares((self._index,)).any(axis=0)).tolist())
        return ports | self.driver_ports(self.job.worker_hosts(self.scenario.topology))

    def driver_ports(self, hosts: Iterable[str]) -> set[int]:
        return driver_ports(self.scenario.topology, self.job, hosts)

    def losses(self, ports: set[int], from_seconds: float, to_seconds: float) -> list[Loss]:
        """The ports among `ports` that dropped packets in that stretch, the worst first."""
        times = [counters.seconds for counters in self._history]
        first = max(int(np.searchsorted(times, from_seconds)) - 1, 0)
        stretch = self._history[first : int(np.searchsorted(times, to_seconds)) + 1]
        before, after = stretch[0], stretch[-1]
        sending = after.host_sent_bytes > before.host_sent_bytes
        found = []
        for port in sorted(ports):
            if drops := int(after.port_drops[port] - before.port_drops[port]):
                onset = next(c for c in stretch if c.port_drops[port] > before.port_drops[port])
                name = self.scenario.topology.ports[port].name
                onset_seconds = max(onset.seconds - self.scenario.step_seconds, 0)
                delivered = int(after.port_sent_packets[port] - before.port_sent_packets[port])
                senders = int((sending & (onset.route_shares[:, port] > 0)).sum())
                found.append(Loss(name, onset_seconds, after.seconds, drops, delivered, senders))
        return sorted(found, key=lambda loss: -loss.drops)

    def incast_queue(self, ports: set[int], seconds: float) -> str | None:
        """The longest queue among `ports` at that time, if many hosts were sending into it."""
        topology = self.scenario.topology
        before = next(c for c in reversed(self._history) if c.seconds <= self.job.start_seconds)
        then = next((c for c in self._history if c.seconds >= seconds), self._history[-1])
        sending = then.host_sent_bytes > before.host_sent_bytes
        waits_seconds = 8 * then.port_queue_bytes / topology.port_rates_bps
        for port in sorted(ports, key=lambda port: -waits_seconds[port])[:1]:
            senders = int((sending & (then.route_shares[:, port] > 0)).sum())
            if waits_seconds[port] and senders >= _INCAST_SENDERS:
                held = f"held {time_text(waits_seconds[port])} of packets"
                return (
                    f"port {topology.ports[port].name} {held} ({senders} hosts sending through it)"
                )
        return None

    def dead_port(self) -> str | None:
        """A port on the job's paths that has dropped packets since it last delivered one."""
        last = self._history[-1]
        for port in sorted(self.job_ports()):
            sent = last.port_sent_packets[port]
            since = next(c for c in self._history if c.port_sent_packets[port] == sent)
            if last.port_drops[port] > since.port_drops[port] and not last.port_queue_bytes[port]:
                name = self.scenario.topology.ports[port].name
                return f"port {name} dropped everything from {seconds_text(since.seconds)} s on"
        return None


def _first_cause(events: list[Event], evidence: _Evidence) -> tuple[str, str]:
    findings = [(e["seconds"], found) for e in events if (found := _judge(e, events, evidence))]
    if findings:
        first_seconds, first = findings[0]
        soon = [found for at, found in findings if at <= first_seconds + _SAME_MOMENT_SECONDS]
        return next((found for found in soon if found[0] not in _SYMPTOMS), first)
    if "PFC deadlock" in (error := evidence.state.error or ""):
        return "pfc_deadlock", error
    if dead_port := evidence.dead_port():
        return "peer_unreachable", dead_port
    if error:  # no worker failed, so data that is never resent was lost
        for worst in evidence.losses(evidence.job_ports(), 0, float("inf")):
            return "incast", f"port {worst.port} {worst}"
        return "unknown", error
    progress = evidence.state.progress
    return "timeout", f"{_TIME_LIMIT} at {progress:.0%} progress; no worker failed"


def _judge(event: Event, events: list[Event], evidence: _Evidence) -> tuple[str, str] | None:
    """The cause that an event shows, if it shows trouble at all."""
    said = f"{event['who']}: {event['text']}"
    match event["kind"]:
        case "error" | "exit":
            shown = classify("\n".join([event["text"], *event.get("last_lines", [])]))
            if event.get("signalled") and shown not in ("out_of_memory", "native_library"):
                shown = "worker_crash"
            if shown == "rendezvous_closed" and not evidence.driver_ports([event["host"]]):
                shown = "peer_unreachable"  # there is no driver to have refused it
            return shown or "unknown", said
        case "left":
            if any(other["kind"] in ("watchdog", "error") for other in events):
                return "peer_lost", f"{said}, on its own, while its peers went on"
        case "stopped":
            return "timeout", said
        case "gave_up":
            return _starved(event, events, evidence) or _why_missing(event, events, evidence)
        case "closed" if event["missing"]:
            return _why_overtaken(event, evidence)
    return None


def _starved(gave_up: Event, events: list[Event], evidence: _Evidence) -> tuple[str, str] | None:
    """A task whose first dial waited that long for a core would have been late on any network."""
    job: Any = evidence.job
    waits_seconds = {}
    for rank in gave_up["missing"]:
        dials = (e for e in events if e["kind"] == "dial" and e["host"] == job.hosts[rank])
        waits_seconds[rank] = next(dials, {}).get("cpu_wait_seconds", 0.0)
    deadline_seconds = job.driver.timeout_seconds
    starved = [r for r, wait in waits_seconds.items() if wait >= _STARVED_SHARE * deadline_seconds]
    if not starved:
        return None
    waited = f"waited up to {max(waits_seconds.values()):.3f} s for a free core before dialling"
    return "timeout", f"{_THE_MACHINE} of {deadline_seconds:g} s: {_tasks(starved)} {waited}"


def _why_overtaken(closed: Event, evidence: _Evidence) -> tuple[str, str]:
    early = f"`finished` reached the driver before {_tasks(closed['missing'])} did"
    hosts = [getattr(evidence.job, "hosts", ())[rank] for rank in closed["missing"]]
    if queue := evidence.incast_queue(evidence.driver_ports(hosts), closed["seconds"]):
        return "incast", f"{queue}, and {early}, so it closed its port"
    return "rendezvous_closed", f"{early}, so it closed its port"


def _why_missing(gave_up: Event, events: list[Event], evidence: _Evidence) -> tuple[str, str]:
    """The driver's deadline passed. Were the missing tasks held up by the network, or late?"""
    hosts = [getattr(evidence.job, "hosts", ())[rank] for rank in gave_up["missing"]]
    dialled = [e for e in events if e["kind"] == "dialling" and e["seconds"] < gave_up["seconds"]]
    in_time = [event for event in dialled if event["host"] in hosts]
    tasks = _tasks(gave_up["missing"])
    if not in_time:
        return "timeout", f"{tasks} had not dialled when the driver's accept timed out"
    ports = evidence.driver_ports(event["host"] for event in in_time)
    outcome = f"{tasks} dialled in time but missed the driver's deadline"
    if losses := evidence.losses(ports, in_time[0]["seconds"], gave_up["seconds"]):
        worst = losses[0]
        evidence.cited.append(worst)
        is_incast = worst.senders >= _INCAST_SENDERS and worst.delivered
        cause = "incast" if is_incast else "peer_unreachable"
        return cause, f"port {worst.port} {worst}, so {outcome}"
    return "peer_unreachable", f"{outcome}, though no switch dropped a packet on the way"


def _tasks(ranks: list[int]) -> str:
    return f"task{'s' if len(ranks) != 1 else ''} {', '.join(map(str, ranks))}"


def _timeline(entries: list[tuple[float, str, str]]) -> list[dict[str, Any]]:
    """In order of time. What recurs word for word is told once, with a count for each source."""
    of_text: dict[str, dict[str, Any]] = {}
    for seconds, who, text in sorted(entries, key=lambda entry: entry[0]):
        first = {"seconds": seconds, "who": who, "text": text, "times": 0, "sources": {}}
        entry = of_text.setdefault(text, first)
        source = re.sub(r"^(task \d+)\.\d+", r"\1", who)  # a task's attempts count together
        entry["sources"][source] = entry["sources"].get(source, 0) + 1
        entry["times"] += 1
        entry["last_seconds"] = seconds
    return list(of_text.values())

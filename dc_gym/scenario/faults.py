"""The `faults:` section: what goes wrong on purpose, and when."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, SerializeAsAny

from dc_gym.errors import listing, suggest
from dc_gym.scenario.fabrics import LinkRate
from dc_gym.scenario.job import Job, check_hosts
from dc_gym.scenario.model import Count, FieldError, Name, Section, by_kind
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.units import Delay, Duration, Size


class Fault(Section):
    kind: str
    job: Name | None = None  # may be left out if only one job fits

    def job_index(self, jobs: Sequence[Job], topology: Topology) -> int | None:
        """The job that the fault strikes or is timed by. Raises FieldError if none fits."""
        names = [job.name for job in jobs]
        if self.job is not None and self.job not in names:
            raise FieldError(f"unknown job {self.job!r}; {suggest(self.job, names)}", "job")
        misfits = {
            index: self._misfit(job, topology)
            for index, job in enumerate(jobs)
            if self.job in (None, job.name)
        }
        fitting = [index for index, misfit in misfits.items() if misfit is None]
        if len(fitting) > 1:
            raise FieldError(f"is missing; add one of {listing(names[i] for i in fitting)}", "job")
        if not fitting:
            raise next(misfit for misfit in misfits.values() if misfit)
        return fitting[0]

    def _misfit(self, job: Job, topology: Topology) -> FieldError | None:
        return None


class Timed(Fault):
    """Strikes `at` a time of the episode, or when its job has finished `round` rounds."""

    at_seconds: Delay | None = Field(None, alias="at")  # 0 if neither is given
    round: Count | None = None

    def _misfit(self, job: Job, topology: Topology) -> FieldError | None:
        if self.round is None:
            return super()._misfit(job, topology)
        if self.at_seconds is not None:
            return FieldError("cannot be combined with `at`; remove one", "round")
        if (rounds := job.reported_rounds) is None:
            return FieldError(f"{job.name} has no boosting rounds; use `at`", "round")
        if self.round >= rounds:
            return FieldError(f"must be below the {rounds} rounds of {job.name}", "round")
        return super()._misfit(job, topology)


class OnWorker(Fault):
    """Strikes a job's worker on `host`."""

    host: Name | None

    def _misfit(self, job: Job, topology: Topology) -> FieldError | None:
        if self.host is not None:
            check_hosts(topology, host=self.host)
            if self.host not in (hosts := job.worker_hosts(topology)):
                problem = f"{job.name} has no worker on {self.host}"
                return FieldError(f"{problem}; use one of {listing(sorted(hosts))}", "host")
        return super()._misfit(job, topology)


class OnProcesses(OnWorker, Timed):
    """Strikes the worker and all it has started, or those with `process` in their command line."""

    process: str | None = Field(None, min_length=1)

    def _misfit(self, job: Job, topology: Topology) -> FieldError | None:
        if self.process is not None and not job.has_process_trees:
            problem = f"{job.name} has one process on a host"
            return FieldError(f"{problem}; remove it, or name a command job", "process")
        return super()._misfit(job, topology)


class Kill(OnProcesses):
    kind: Literal["kill"]
    host: Name
    signal: Literal["SIGKILL", "SIGTERM", "SIGSEGV", "SIGABRT"] = "SIGKILL"


class Pause(OnProcesses):
    kind: Literal["pause"]
    host: Name
    for_seconds: Duration | None = Field(None, alias="for")  # for good if left out


class LimitMemory(OnProcesses):
    kind: Literal["limit_memory"]
    host: Name | None = None  # every worker of the job if left out
    headroom_bytes: Size = Field(alias="headroom")  # beyond what it holds at that moment


class StartLate(OnWorker):
    kind: Literal["start_late"]
    host: Name
    by_seconds: Duration = Field(alias="by")


class TakePort(OnWorker):
    kind: Literal["take_port"]
    host: Name

    def _misfit(self, job: Job, topology: Topology) -> FieldError | None:
        if not job.has_fixed_port:
            return FieldError(
                f"{job.name} has no fixed port; name a lightgbm job or a command", "job"
            )
        return super()._misfit(job, topology)


class BreakLibrary(OnWorker):
    kind: Literal["break_library"]
    host: Name

    def _misfit(self, job: Job, topology: Topology) -> FieldError | None:
        if not job.loads_library:
            return FieldError(f"{job.name} loads no library; name a boosting job", "job")
        return super()._misfit(job, topology)


class OnLink(Timed):
    """Strikes both directions of a link. Routes do not change."""

    link: tuple[Name, ...] = Field(min_length=2, max_length=2)
    for_seconds: Duration | None = Field(None, alias="for")

    def job_index(self, jobs: Sequence[Job], topology: Topology) -> int | None:
        node, peer = self.link
        if node not in topology.ports_of:
            raise FieldError(f"unknown node {node!r}; {suggest(node, topology.ports_of)}", "link")
        if peer not in (peers := [port.peer for port in topology.ports_of[node]]):
            raise FieldError(f"{node} has no link to {peer!r}; use one of {listing(peers)}", "link")
        timed_by_job = self.round is not None or self.job is not None
        return super().job_index(jobs, topology) if timed_by_job else None


class LinkDown(OnLink):
    kind: Literal["link_down"]


class SlowLink(OnLink):
    kind: Literal["slow_link"]
    rate_bps: LinkRate = Field(alias="rate")


AnyFault = Annotated[
    SerializeAsAny[Fault],
    by_kind(Kill, Pause, LimitMemory, StartLate, TakePort, BreakLibrary, LinkDown, SlowLink),
]

"""A user's program on each host, told its place through its environment."""

import signal
import sys
from functools import partial
from typing import Any

from dc_gym.emulator.processes import Worker
from dc_gym.emulator.run import Run, Stage
from dc_gym.linux.netlink import SENT_BYTES
from dc_gym.linux.progress_listener import Report
from dc_gym.workloads.command.reports import Reports
from dc_gym.workloads.command.settings import OWN_PYTHON, Command

_WORKER = "dc_gym.workloads.command.worker"
_SILENT_RANK_SECONDS = 5  # a rank that is this far behind the first to report may never do so


class CommandRun(Run[Command]):
    def __init__(self, stage: Stage, index: int) -> None:
        super().__init__(stage, index)
        self.port = next(stage.rotating_ports)
        self._first_error: str | None = None  # of a job that is in its `grace`

    def prepare(self) -> None:
        job, port = self.job, self.port
        self._sent_before_bytes: int | None = None
        self._reports, self._startup_bytes = Reports(), 0
        self._held: set[Worker] = set()
        addresses = [self.topology.address(host) for host in job.hosts]
        command = [sys.executable if word == OWN_PYTHON else word for word in job.command]
        for rank, host in enumerate(job.hosts):
            place = {
                "DC_GYM_RANK": rank,
                "DC_GYM_WORLD_SIZE": len(addresses),
                "DC_GYM_HOST": host,
                "DC_GYM_ADDRESS": addresses[rank],
                "DC_GYM_ADDRESSES": ",".join(addresses),
                "DC_GYM_PORT": port,
                "DC_GYM_SEED": self.stage.seed,
                # The same again, as torch.distributed reads it.
                "RANK": rank,
                "WORLD_SIZE": len(addresses),
                "MASTER_ADDR": addresses[0],
                "MASTER_PORT": port,
                "GLOO_SOCKET_IFNAME": "eth0",
            }
            env = {name: str(value) for name, value in place.items()} | job.env
            worker = self.spawn(
                _WORKER,
                f"rank {rank}",
                host,
                command=command,
                env=env,
                cwd=str(job.cwd),
                starts_ahead=job.starts_ahead,
            )
            self.stage.progress_desk.follow(worker, partial(self._on_report, rank))

    def start(self) -> None:
        self._sent_before_bytes = self._hosts_sent_bytes()
        if not self.job.starts_ahead:
            super().start()
        for worker in self._held:
            resume = partial(worker.signal, signal.SIGCONT)
            self.stage.loop.call_later(self.start_delays_seconds.get(worker.host, 0), resume)

    def progress(self) -> float:
        if self._reports.shares:
            return self._reports.progress
        return sum(worker.exit_code == 0 for worker in self.workers) / len(self.workers)

    def counted_seconds(self, seconds: float) -> float:
        return self._reports.working_seconds(seconds)

    def results(self) -> dict[str, Any]:
        if not self._reports.shares:
            return {}
        return {
            "startup_seconds": self._reports.startup_seconds,
            "startup_bytes": self._startup_bytes,
            "round_seconds": self._reports.round_seconds(),
        }

    def on_exit(self, worker: Worker) -> None:
        self.stage.progress_desk.forget(worker)
        if self.job.starts_ahead and not self.started and worker.exit_code == 0:
            fix = "call dc_gym.report_progress(0, total) before the work, or remove starts_ahead"
            self.fail(f"{worker}: ended before the job's start; {fix}")
        if self._first_error and not self.workers_on(None):
            self.fail(self._first_error)
        super().on_exit(worker)

    def on_failure(self, worker: Worker, error: str) -> None:
        """With a `grace`, the other ranks live to log what they make of it."""
        if not (self.job.grace_seconds and self.started and self.workers_on(None)):
            super().on_failure(worker, error)
        elif self._first_error is None:
            self._first_error = f"{worker}: {error}"
            fail = partial(self.fail, self._first_error)
            self.stage.loop.call_later(self.job.grace_seconds, fail)

    def time_out(self) -> None:
        if self._first_error:
            self.fail(self._first_error)
        super().time_out()

    def _on_report(self, rank: int, report: Report) -> None:
        if self.ended:
            return
        if not self.started:
            self._hold(self.workers[rank])
        seconds = self.stage.seconds(report.at) - self.job.start_seconds
        self._reports.add(rank, report.done / report.total, seconds)
        if not self._reports.under_way:
            self._startup_bytes = self.bytes_sent()

    def _hold(self, worker: Worker) -> None:
        """Its start-up is over, so it waits for the job's start. The call itself never blocks."""
        worker.signal(signal.SIGSTOP)
        if not self._held:
            self.stage.loop.call_later(_SILENT_RANK_SECONDS, self._hold_the_rest)
        self._held.add(worker)
        worker.ready = True

    def _hold_the_rest(self) -> None:
        for worker in () if self.started else self.workers:
            self._hold(worker)

    def bytes_sent(self) -> int:
        """The program counts no bytes, so this is all that its hosts send while it runs."""
        if self._sent_before_bytes is None:
            return 0
        return self._hosts_sent_bytes() - self._sent_before_bytes

    def _hosts_sent_bytes(self) -> int:
        return sum(self.stage.shaper.queues[host].read()[0][SENT_BYTES] for host in self.job.hosts)

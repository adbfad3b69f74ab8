"""LightGBM ranks as Spark tasks, which get the machine list from a driver that then closes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.core.ops import FAILED, FINISHED, Op
from dc_gym.simulator.plan import Plan, Process, nanoseconds
from dc_gym.simulator.world import World
from dc_gym.workloads.lightgbm.model import LightGBMModel
from dc_gym.workloads.lightgbm.settings import Driver

_LINE_BYTES, _FINISHED_BYTES, _MACHINE_BYTES = 32, 9, 15
_WAITS_BETWEEN_TRIES_SECONDS = (0, 0.1, 0.2, 0.5)
_TRIES = len(_WAITS_BETWEEN_TRIES_SECONDS) + 1
_RESPAWN_SECONDS = 0.03
_REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused"


class _Signals(NamedTuple):
    """Of one task."""

    dialling: int
    connected: int
    registered: int
    failed: int


class DriverModel(LightGBMModel):
    def release_ranks(self) -> tuple[list[Process], bool]:
        assert self.job.driver is not None
        self._driver: Driver = self.job.driver
        plan, hosts = self.plan, list(self.job.hosts)
        self._attempts = 1 if self._driver.barrier else self._driver.task_attempts
        self._tasks = [
            _Signals(
                dialling=plan.signal(logged_times=_TRIES * self._attempts),
                connected=plan.signal(logged_times=1),
                registered=plan.signal(logged_times=1),
                failed=plan.signal(logged_times=self._attempts),
            )
            for _ in hosts
        ]
        self._gave_up, self._closed = plan.signal(logged_times=1), plan.signal(logged_times=1)
        self._at_barrier = plan.signal()
        # The last of these carries `finished`. Later tries need no listener: they find none.
        self._dialling, self._listening = plan.connections(
            self.index, hosts + hosts[:1], self._driver.host
        )
        self._redialling, _ = plan.connections(self.index, hosts, self._driver.host)
        self._plan_driver()
        return [self._plan_task(rank) for rank in range(self.ranks)], False

    def _plan_driver(self) -> None:
        sockets, driver = self._listening, self.plan.process(self.index, self.job.start_seconds)
        driver.do(Op.LISTEN, sockets.start, sockets.stop)
        accept = self._collect_tasks(driver)
        self._send_machine_list(driver)
        with _if_failed(driver, accept):
            if self._driver.on_timeout == "close":
                driver.do(Op.CLOSE, sockets.start, sockets.stop)
            driver.do(Op.SIGNAL, self._gave_up)
            if self._driver.on_timeout == "hang":
                driver.do(Op.AWAIT, self._closed, 1)  # which only it could signal
        driver.do(Op.SIGNAL, self._closed)

    def _collect_tasks(self, driver: Process) -> int:
        """Read a line from each task, or until `finished`. Returns the step that can time out."""
        sockets, timeout = self._listening, nanoseconds(self._driver.timeout_seconds)
        if self._driver.on_timeout == "go_on":
            timeout = nanoseconds(2 * self.scenario.time_limit_seconds)
        with driver.repeated(self.ranks + self._driver.barrier):
            accept, has_read = driver.do(Op.ACCEPT, sockets.start, sockets.stop, timeout), []
            for socket, task in zip(sockets, self._tasks, strict=False):
                is_this_one = driver.do(Op.CHECK_ACCEPTED, socket)
                driver.do(Op.RECEIVE, socket, _LINE_BYTES)  # with no deadline
                driver.do(Op.SIGNAL, task.registered)
                has_read.append(driver.do(Op.JUMP))
                driver.catch(is_this_one)
            driver.do(Op.RECEIVE, sockets[-1], _FINISHED_BYTES)
            leave_loop = [driver.do(Op.JUMP)] if self._driver.trusts_finished else []
            driver.land(*has_read)
            driver.compute(self.hardware.turn_seconds)
        driver.land(*leave_loop)
        return accept

    def _send_machine_list(self, driver: Process) -> None:
        for socket, task in zip(self._listening, self._tasks, strict=False):
            is_registered = driver.do(Op.CHECK, task.registered, 1)
            driver.do(Op.SEND, socket, _MACHINE_BYTES * self.ranks)
            with _if_failed(driver, is_registered):
                driver.do(Op.CLOSE, socket, socket + 1)

    def _plan_task(self, rank: int) -> Process:
        task, socket = self._tasks[rank], self._dialling[rank]
        process = self.worker(self.job.hosts[rank])
        first_try = process.do(Op.SIGNAL, task.dialling)
        dial = process.do(Op.CONNECT, socket)
        process.do(Op.SIGNAL, task.connected)
        process.do(Op.SEND, socket, _LINE_BYTES)
        later_dials = self._pass_barrier(process, rank) if self._driver.barrier else []
        read_list = process.do(Op.RECEIVE, socket, _MACHINE_BYTES * self.ranks)
        with _if_failed(process, dial, *later_dials, read_list):
            # While the port is open, a try fails only because its SYNs went unanswered.
            process.catch(process.do(Op.CHECK, self._closed, 1), at=first_try)
            self._be_refused(process, rank)
        self.listen(process, rank)
        return process

    def _pass_barrier(self, process: Process, rank: int) -> list[int]:
        """Then the first task tells the driver `finished`. Returns the steps that can fail."""
        process.do(Op.SIGNAL, self._at_barrier)
        process.do(Op.AWAIT, self._at_barrier, self.ranks)
        if rank > 0:
            return []
        process.compute(self.hardware.turn_seconds, self.hardware.turn_seconds)
        dial = process.do(Op.CONNECT, self._dialling[-1])
        process.do(Op.SEND, self._dialling[-1], _FINISHED_BYTES)
        return [dial]

    def _be_refused(self, process: Process, rank: int) -> None:
        """The port is closed for good, yet the task uses up its tries, and Spark its attempts."""
        task = self._tasks[rank]
        for attempt in range(self._attempts):
            respawn = [_RESPAWN_SECONDS] if attempt else []
            for wait_seconds in (*respawn, *_WAITS_BETWEEN_TRIES_SECONDS):
                process.compute(wait_seconds)
                process.do(Op.SIGNAL, task.dialling)
                process.do(Op.CONNECT, self._redialling[rank])
            process.do(Op.SIGNAL, task.failed)
        process.do(Op.END_JOB, FAILED)

    def error(self, world: World) -> str | None:
        for rank, (host, task) in enumerate(zip(self.job.hosts, self._tasks, strict=True)):
            if len(world.signal_seconds(task.failed)) == self._attempts:
                who = f"{rank} on {host}"
                if self._driver.barrier:
                    told = f"Barrier task {who} finished unsuccessfully"
                else:
                    told = f"Task {who} failed {self._attempts} times, most recent failure"
                return f"simulated: {told}: {_REFUSED}"
        return super().error(world)

    def results(self, world: World) -> dict[str, Any]:
        results = super().results(world)
        if world.tables["jobs"]["status"][self.index] != FINISHED:
            results["events"] = [*self._driver_events(world), *self._task_events(world)]
        return results

    def _driver_events(self, world: World) -> Iterator[dict[str, Any]]:
        driver, ranks = self._driver, self.ranks
        missing = [r for r, t in enumerate(self._tasks) if not world.signal_seconds(t.registered)]
        if world.signal_seconds(self._gave_up):
            kind, reason = "gave_up", f"accept timed out after {driver.timeout_seconds:g} s"
        else:
            kind = "closed"
            reason = "partition 0 said `finished`" if driver.barrier else "all tasks are in"
        hangs = kind == "gave_up" and driver.on_timeout == "hang"
        did = "stopped accepting, but left its port open" if hangs else "closed its port"
        text = f"{did}: {reason}, {ranks - len(missing)} of {ranks} registered"
        who = "driver", driver.host
        yield _event(self.job.start_seconds, *who, "listening", f"listens for {ranks} tasks")
        for seconds in world.signal_seconds(self._gave_up if hangs else self._closed):
            yield _event(seconds, *who, kind, text) | {"missing": missing}

    def _task_events(self, world: World) -> Iterator[dict[str, Any]]:
        for rank, (host, task) in enumerate(zip(self.job.hosts, self._tasks, strict=True)):
            for signal, per_attempt, kind, text in (
                (task.dialling, _TRIES, "dialling", "dials the driver"),
                (task.connected, 1, "dial", "connected to the driver"),
                (task.failed, 1, "error", f"simulated: {_REFUSED}"),
            ):
                for number, seconds in enumerate(world.signal_seconds(signal)):
                    yield _event(seconds, f"task {rank}.{number // per_attempt}", host, kind, text)


def _event(seconds: float, role: str, host: str, kind: str, text: str) -> dict[str, Any]:
    who = f"{role} on {host}"
    return {"seconds": seconds, "who": who, "host": host, "kind": kind, "text": text}


@contextmanager
def _if_failed(process: Process, *steps: int) -> Iterator[None]:
    """The steps planned inside are reached only from one of those, when it fails."""
    skip = process.do(Op.JUMP)
    process.catch(*steps)
    yield
    process.land(skip)


def make_model(scenario: Scenario, index: int, plan: Plan) -> LightGBMModel:
    model = DriverModel if scenario.jobs[index].driver_host else LightGBMModel
    return model(scenario, index, plan)

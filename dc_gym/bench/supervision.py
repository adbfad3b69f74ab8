"""Running an agent's code so that a hang ends, and a death can be laid at the right door."""

import faulthandler
import gc
import math
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from dc_gym.linux.namespaces import die_with_parent

Result = TypeVar("Result")
Timer = Callable[[str], Any]  # gives a context manager for the agent's call of that name

_SLACK = 0.1  # of the limit


@dataclass(frozen=True)
class Death:
    """Of a supervised process."""

    call: str  # the agent's call that was under way, if any
    status: int | None  # negative for a signal; None if it hung

    @property
    def is_agents(self) -> bool:
        """The kernel, when short of memory, and people kill from outside."""
        return bool(self.call) and self.status not in (-signal.SIGKILL, -signal.SIGTERM)

    @property
    def cause(self) -> str:
        status = self.status or 0
        return f"signal {-status}" if status < 0 else f"exit status {status}"


def hang_message(call: str, limit_seconds: float) -> str:
    return f"{call} timed out after {limit_seconds:g} s; speed it up, or raise --agent-timeout"


@contextmanager
def watchdog(limit_seconds: float) -> Iterator[Timer]:
    """Ends this process when a call outlasts the limit, even one that never lets go of the GIL."""
    wound_at = -math.inf

    @contextmanager
    def timer(call: str) -> Iterator[None]:
        nonlocal wound_at
        # Winding it starts a thread, which is too slow for every step.
        if (now := time.monotonic()) - wound_at > _SLACK * limit_seconds:
            wound_at = now
            faulthandler.dump_traceback_later((1 + _SLACK) * limit_seconds, file=nowhere, exit=True)
        yield
        if call != "act":  # a network may be built next, which takes its own time
            wound_at = -math.inf
            faulthandler.cancel_dump_traceback_later()

    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        try:
            yield timer
        finally:
            faulthandler.cancel_dump_traceback_later()


def supervised(work: Callable[[Timer], Result], limit_seconds: float) -> Result | Death:
    """Does the work in a process of its own."""
    others = set(multiprocessing.active_children())
    with tempfile.NamedTemporaryFile() as file:
        try:
            with local_executor(1) as executor:
                executor.submit(os.getpid)  # starts the worker
                workers = set(multiprocessing.active_children()) - others
                return executor.submit(_noting, work, Path(file.name), limit_seconds).result()
        except BrokenExecutor:
            call, _, traceback = file.read().decode(errors="replace").partition("\0")
            return Death(call, None if traceback else next((w.exitcode for w in workers), 1))


def _noting(work: Callable[[Timer], Result], path: Path, limit_seconds: float) -> Result:
    """The file outlives this process. It names the call under way, and a hang adds a traceback."""

    @contextmanager
    def timer(call: str) -> Iterator[None]:
        note.write(call.encode(errors="replace") + b"\0")
        faulthandler.dump_traceback_later(limit_seconds, file=note, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            note.truncate(0)
            sys.stdout.flush()  # this process is killed once it has answered

    with path.open("ab", buffering=0) as note:
        return work(timer)


@contextmanager
def local_executor(workers: int) -> Iterator[Executor]:
    """Its workers end at once when the block is left or this process dies."""
    context, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    lifeline, our_end = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(workers, context, _start_worker, (lifeline, gc.get_threshold()))
    with lifeline, our_end, executor:
        try:
            yield executor
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()  # an agent that holds the GIL would not notice the lifeline


def _start_worker(lifeline: Connection, gc_thresholds: tuple[int, int, int]) -> None:
    def exit_with_parent() -> None:
        lifeline.poll(None)  # nothing is ever sent, so this is the other end closing
        os._exit(0)

    gc.set_threshold(*gc_thresholds)
    if sys.platform == "linux":
        die_with_parent()  # also while an agent holds the GIL, which the thread below needs
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=exit_with_parent, daemon=True).start()

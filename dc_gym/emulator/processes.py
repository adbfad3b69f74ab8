"""Worker processes: started, heard, signalled and reaped.

Every worker is the server's own child and is signalled only until it is reaped, so its PID cannot
have passed to another process.
"""

import json
import os
import select
import signal
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import psutil

from dc_gym.emulator.launcher import Fork
from dc_gym.emulator.loop import Loop
from dc_gym.errors import EmulatorError
from dc_gym.linux.socket_tally import SocketTally
from dc_gym.linux.syscalls import pidfd_open

_SEND_TIMEOUT_SECONDS = 30
_DYING_MILLISECONDS = 200
_PF_EXITING = 0x4  # among a process's flags
_KEPT_LINES = 2000  # of a log's start, and as many of its end
_MAX_LINE_BYTES = 2000
_DRAIN_READS = 64  # a process it left behind may never stop writing
_decode_json = json.JSONDecoder().raw_decode  # json.loads adds checks that cost as much again

Message = dict[str, Any]


class Listener(Protocol):
    def on_message(self, worker: "Worker", message: Message) -> None: ...
    def on_output(self, worker: "Worker", line: str) -> None: ...
    def on_exit(self, worker: "Worker") -> None: ...


class _LineReader:
    """Hands each line that arrives on a descriptor to `on_line`."""

    def __init__(
        self, loop: Loop, fd: int, on_line: Callable[[bytes], None], max_bytes: int | None = None
    ) -> None:
        self._loop, self._fd, self._on_line, self._max_bytes = loop, fd, on_line, max_bytes
        self._partial = bytearray()
        os.set_blocking(fd, False)
        loop.watch(fd, self.read)

    def read(self) -> bool:
        try:
            chunk = os.read(self._fd, 65536)
        except BlockingIOError:
            return False
        except ConnectionError:
            chunk = b""
        if not chunk:
            self._loop.unwatch(self._fd)
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line = end
            if self._partial:
                line, self._partial = bytes(self._partial + end), bytearray()
            self._on_line(line[: self._max_bytes])
        if self._max_bytes is None or len(self._partial) < self._max_bytes:
            self._partial += rest
        return bool(chunk)

    def drain(self) -> bytes:
        """Read what is left and stop. Returns an unfinished last line."""
        for _ in range(_DRAIN_READS):
            if not self.read():
                break
        self._loop.unwatch(self._fd)
        return bytes(self._partial[: self._max_bytes])


class Worker:
    """One process on one host. See `workers/control.py` for its side of the conversation."""

    def __init__(
        self,
        loop: Loop,
        listener: Listener,
        role: str,
        host: str,
        process: tuple[Fork, socket.socket, int],
        has_tree: bool = False,
    ) -> None:
        self.role, self.host, self._has_tree = role, host, has_tree
        self._fork, self._control, self._output_fd = process
        self.ready, self.alive = False, True
        self.report: Message = {}  # the latest value of every field it has sent
        self.exit_code: int | None = None  # negative for a signal, as in subprocess
        self._loop, self._listener = loop, listener
        self._log_start: list[str] = []
        self._log_end: deque[str] = deque(maxlen=_KEPT_LINES)
        self._line_count = 0
        self._reaping = False
        self._control.settimeout(_SEND_TIMEOUT_SECONDS)
        self._messages = _LineReader(loop, self._control.fileno(), self._on_message)
        self._output = _LineReader(loop, self._output_fd, self._on_output, _MAX_LINE_BYTES)
        self._fork.on_birth = self._watch_exit

    def __str__(self) -> str:
        return f"{self.role} on {self.host}"

    @property
    def pid(self) -> int:
        return self._fork.pid

    @cached_property
    def sockets(self) -> SocketTally:
        return SocketTally(self.pid)

    def tell(self, **message: Any) -> None:
        if self.alive:
            with suppress(ConnectionError):  # it has just died, and its exit will say how
                self._control.sendall(json.dumps(message).encode() + b"\n")

    def signal(self, number: int = signal.SIGKILL) -> None:
        """Signal it and all it has started. SIGKILL also ends the stopped and the stubborn."""
        if self.alive:
            descendants = self.tree()[1:] if self._has_tree else []  # while it is their ancestor
            for send in (os.kill, os.killpg):
                with suppress(ProcessLookupError):
                    send(self.pid, number)
            for process in descendants:
                with suppress(ProcessLookupError, psutil.Error):
                    if os.getpgid(process.pid) != self.pid:
                        process.send_signal(number)

    def tree(self, words: str | None = None) -> list[psutil.Process]:
        """It and then its descendants, or those of them with `words` in their command line."""
        root, found = psutil.Process(self.pid), []
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                if words is None or words in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def catch_up(self) -> None:
        """Hear what it has sent, and reap it if it is dying: its sockets close before it exits."""
        if not self.alive or self._reaping:
            return
        self._messages.read()
        if int(stat_fields(self.pid)[6]) & _PF_EXITING:
            exit_watch = select.poll()
            exit_watch.register(self._pidfd, select.POLLIN)
            if exit_watch.poll(_DYING_MILLISECONDS):
                self._reap()

    def log_lines(self) -> list[str]:
        lost = self._line_count - len(self._log_start) - len(self._log_end)
        return [*self._log_start, *([f"[{lost} lines left out]"] if lost else []), *self._log_end]

    def _watch_exit(self) -> None:
        self._pidfd = pidfd_open(self.pid)
        self._loop.watch(self._pidfd, self._reap)

    def _on_message(self, line: bytes) -> None:
        message = _decode_json(line.decode())[0]
        self.report |= message
        self.ready |= message["event"] == "ready"
        self._listener.on_message(self, message)

    def _on_output(self, raw_line: bytes) -> None:
        line = raw_line.decode(errors="replace")
        self._line_count += 1
        (self._log_start if self._line_count <= _KEPT_LINES else self._log_end).append(line)
        self._listener.on_output(self, line)

    def _reap(self) -> None:
        self._reaping = True
        self.signal()  # whatever it left in its group, while the zombie still holds the id
        self._messages.drain()
        if last_line := self._output.drain():
            self._on_output(last_line)
        self.exit_code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.alive = False
        self._loop.unwatch(self._pidfd)
        os.close(self._pidfd)
        os.close(self._output_fd)
        self._control.close()
        self._listener.on_exit(self)


def stat_fields(pid: int) -> list[str]:
    """/proc/PID/stat from its third field on: state, parent and so forth."""
    return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()


def end_strays(keep: set[int], seconds: float) -> None:
    """Kill and reap our other children: whatever the workers started and left behind."""
    deadline = time.monotonic() + seconds
    while strays := _children_but(keep):
        if time.monotonic() > deadline:
            raise EmulatorError(f"waited {seconds:g} s for {len(strays)} stray processes to exit")
        for pid in strays:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, os.WNOHANG)
        time.sleep(0.001)


def _children_but(keep: set[int]) -> list[int]:
    children = []
    for path in Path("/proc").iterdir():  # it lists only the sandbox's processes
        if path.name.isdigit() and (pid := int(path.name)) not in keep:
            with suppress(OSError):
                if int(stat_fields(pid)[1]) == os.getpid():
                    children.append(pid)
    return children

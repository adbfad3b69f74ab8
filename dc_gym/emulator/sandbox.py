"""The owner's handle on a sandbox: private user, network, mount and PID namespaces.

Nothing links the sandbox to the outside. When its PID 1 exits, the kernel removes all of it.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from typing import IO, Any

from dc_gym.emulator import bare, channel
from dc_gym.errors import EmulatorError, MachineError
from dc_gym.linux.syscalls import pidfd_open
from dc_gym.linux.tools import search_path

_START_TIMEOUT_SECONDS = 120
_EXIT_TIMEOUT_SECONDS = 1.5
_PACKAGES = {
    "unshare": "util-linux",
    "ip": "iproute2",
    "tc": "iproute2",
    "bash": "bash",
    "grep": "grep",
}
_UNSHARE = [
    "unshare",
    "--user",
    "--map-root-user",
    "--net",
    "--pid",
    "--kill-child",
    "--mount-proc",
]
_NAMESPACE_REMEDY = (
    "On Ubuntu 24.04 run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; "
    "in Docker add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`; elsewhere set `user.max_user_namespaces` above 0"
)


class Sandbox:
    """Starts the server in a new sandbox and calls its methods, each with a deadline."""

    def __init__(self) -> None:
        environment = os.environ | {"PATH": _path_with_tools(), "OPENBLAS_NUM_THREADS": "1"}
        try:
            owner_pidfd = pidfd_open(os.getpid())
        except OSError as error:
            problem = f"pidfd_open failed ({error.strerror})"
            remedy = "use Linux 5.14 or newer, and allow the call in any seccomp filter"
            raise MachineError(f"{problem}; {remedy}") from None
        self._channel, inner_channel = socket.socketpair()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the sandbox)
        inherited = (owner_pidfd, inner_channel.fileno())
        try:
            process = subprocess.Popen(
                [*_UNSHARE, *bare.command(sys.executable, "dc_gym.emulator.init", *inherited)],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=inherited,
                start_new_session=True,  # Ctrl-C is for the owner to handle
            )
        finally:
            os.close(owner_pidfd)
            inner_channel.close()
        self._process = process
        self.close = weakref.finalize(self, _end, os.getpid(), process, self._channel, self._output)
        self.call("ping", waiting_for="the sandbox to start", seconds=_START_TIMEOUT_SECONDS)

    @property
    def running(self) -> bool:
        return self.close.alive and self._process.poll() is None

    def call(self, method: str, *arguments: Any, waiting_for: str, seconds: float) -> Any:
        """The result of a `Server` method. Any failure closes the sandbox."""
        try:
            if seconds != self._channel.gettimeout():  # which saves a system call
                self._channel.settimeout(seconds)
            channel.send(self._channel, (method, arguments))
            reply = channel.receive(self._channel)
        except TimeoutError:
            reply = EmulatorError(f"waited {seconds:g} s for {waiting_for}, in vain; reset() again")
        except ConnectionError:
            reply = self._cause_of_death(waiting_for)
        except BaseException:
            self.close()
            raise
        if isinstance(reply, Exception):
            self.close()
            raise reply
        return reply

    def _cause_of_death(self, waiting_for: str) -> MachineError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_SECONDS)
        self._output.seek(0)
        output = self._output.read().decode(errors="replace").strip()
        last_line = output.rpartition("\n")[2]
        if last_line.startswith("unshare:"):
            problem = f"this machine does not allow user namespaces ({last_line})"
            return MachineError(f"{problem}. {_NAMESPACE_REMEDY}")
        error = EmulatorError(
            f"the emulator died ({last_line or 'killed'}) while we waited for {waiting_for}; "
            "reset() starts a new one"
        )
        error.add_note(output)
        return error


def _path_with_tools() -> str:
    if sys.platform != "linux":
        raise MachineError("emulation needs Linux; use a Linux machine or virtual machine")
    path = search_path()
    for tool, package in _PACKAGES.items():
        if shutil.which(tool, path=path) is None:
            raise MachineError(f"`{tool}` is not installed; run `sudo apt install {package}`")
    return path


def _end(
    owner_pid: int, process: subprocess.Popen[bytes], link: socket.socket, output: IO[bytes]
) -> None:
    if os.getpid() == owner_pid:  # a forked copy of the owner must leave the sandbox alone
        with suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)  # unlike close(), works while forks hold the socket
        try:
            process.wait(_EXIT_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()  # still our unreaped child, so the PID is still its own
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_TIMEOUT_SECONDS)
    link.close()
    output.close()

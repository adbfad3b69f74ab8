"""A second process, which frees the interface when the daemon is killed or stops stepping.

It has its own session, no parent among ours and a command line of its own, so that a signal meant
for the daemon, its group or its children misses it. It shares the daemon's lock, so that the next
daemon starts only after it has cleaned up.
"""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from dc_gym.control.interface import release
from dc_gym.emulator import bare
from dc_gym.errors import MachineError
from dc_gym.linux.syscalls import pidfd_open, pidfd_send_signal

BEAT_SECONDS = 0.5
# Counting short waits, and not timing one long one, forgives a pause of the whole machine.
_MOST_MISSED_BEATS = 4
_TIMEOUT_SECONDS = 60


class Guard:
    """The daemon's end."""

    def __init__(self, lock: socket.socket, index: int, resets_ttl: bool) -> None:
        self._link, far_end = socket.socketpair()
        fds = far_end.fileno(), pidfd_open(os.getpid()), lock.fileno()
        python, *words = bare.command(sys.executable, __name__, *fds[:2], index, int(resets_ttl))
        with far_end:
            started = subprocess.run(
                [python, "-S", *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=fds,
                start_new_session=True,
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
        os.close(fds[1])
        if started.returncode:
            raise MachineError("the daemon's guard did not start; reinstall dc-gym")

    def beat(self) -> None:
        try:
            self._link.send(b".", socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
        except OSError:
            problem = "the daemon's guard was killed or stopped, and it does not run without one"
            raise MachineError(f"{problem}; start it again") from None

    def close(self) -> None:
        self._link.shutdown(socket.SHUT_WR)
        self._link.settimeout(_MOST_MISSED_BEATS * BEAT_SECONDS)
        with self._link, suppress(OSError):
            self._link.recv(1)  # which ends when the guard does


def main(link_fd: str, daemon_pidfd: str, index: str, resets_ttl: str) -> None:
    for polite_signal in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(polite_signal, signal.SIG_IGN)
    if os.fork():
        os._exit(0)
    has_hung = _watch(int(link_fd), int(daemon_pidfd))
    if has_hung:  # only its end takes its firewall rules away
        with suppress(ProcessLookupError):
            pidfd_send_signal(int(daemon_pidfd), signal.SIGKILL)
    release(int(index), bool(int(resets_ttl)))
    if has_hung:
        problem = f"the daemon made no step for {_MOST_MISSED_BEATS * BEAT_SECONDS:g} s"
        print(f"error: {problem}, so it was killed; the host is uncapped", file=sys.stderr)


def _watch(link_fd: int, daemon_pidfd: int) -> bool:
    """Returns when the daemon is over, and says whether it hangs."""
    has_begun, missed_beats = False, 0
    while missed_beats < _MOST_MISSED_BEATS:
        ready = select.select([link_fd, daemon_pidfd], [], [], BEAT_SECONDS)[0]
        if daemon_pidfd in ready or (ready and not os.read(link_fd, 4096)):
            return False
        has_begun |= bool(ready)
        missed_beats = 0 if ready else missed_beats + has_begun
    return True

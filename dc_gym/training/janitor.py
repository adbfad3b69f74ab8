"""Clears up after a private Ray whose owner was killed. Ray's agents would stay for a minute."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def janitor(folder: str, pids: Iterable[int]) -> Iterator[None]:
    """If this process dies inside the block, end those processes and remove the folder."""
    pidfds = []  # unlike a PID, one never comes to mean another process
    for pid in pids if hasattr(os, "pidfd_open") else ():
        with suppress(OSError):
            pidfds.append(os.pidfd_open(pid))
    command = [sys.executable, "-I", __file__, folder, *map(str, pidfds)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, pass_fds=pidfds, start_new_session=True
    ) as process:
        for pidfd in pidfds:
            os.close(pidfd)
        try:
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    sys.stdin.read()  # until the owner's end closes
    for number in sys.argv[2:]:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(int(number), signal.SIGKILL)
    shutil.rmtree(sys.argv[1], ignore_errors=True)

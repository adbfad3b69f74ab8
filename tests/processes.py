"""Looking at a sandbox's processes from outside it."""

import os
import time
from contextlib import suppress

import psutil


def network_of(pid):
    return os.stat(f"/proc/{pid}/ns/net").st_ino  # noqa: PTH116


def workers_of(owner):
    """The living processes on emulated hosts, oldest first, without Mininet's shells."""
    family, workers = owner.children(recursive=True), []
    for process in family:
        with suppress(psutil.Error, OSError):
            on_a_host = network_of(process.pid) != network_of(process.ppid())
            if on_a_host and process.name() not in ("bash", "unshare"):
                workers.append(process)
    return sorted(workers, key=lambda process: process.pid)


def survivors(processes, seconds):
    """Those still running after `seconds`, or as soon as none is."""
    deadline = time.monotonic() + seconds
    while True:
        living = []
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    living.append(process)
        if not living or time.monotonic() > deadline:
            return living
        time.sleep(0.02)

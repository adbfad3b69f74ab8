"""A job whose workers both fail while the server is stopped. It then reads the later one first."""

import os
import signal
import time
from pathlib import Path
from typing import ClassVar

import psutil

from dc_gym import jobs


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)


def cause(control, settings):
    control.wait_at_gate()
    Path(settings["folder"], "released").touch()
    wait_until(Path(settings["folder"], "stopped").exists)
    control.send("error", error="the cause")
    Path(settings["folder"], "failed").touch()
    time.sleep(20)  # as a library does that is slow to clean up


def symptom(control, settings):
    control.wait_at_gate()
    wait_until(Path(settings["folder"], "released").exists)
    server = psutil.Process(os.getppid())
    server.send_signal(signal.SIGSTOP)
    wait_until(lambda: server.status() == psutil.STATUS_STOPPED)
    control.send("progress")
    Path(settings["folder"], "stopped").touch()
    wait_until(Path(settings["folder"], "failed").exists)
    control.send("error", error="a symptom")
    server.send_signal(signal.SIGCONT)
    time.sleep(20)


class TwoErrorsRun(jobs.Run):
    def prepare(self):
        for program, host in ((cause, "h0"), (symptom, "h1")):
            self.spawn(program, program.__name__, host, folder=self.job.folder)

    def progress(self):
        return 0.0


class TwoErrors(jobs.Job):
    folder: str
    emulated_by: ClassVar = TwoErrorsRun

    def traffic(self, topology):
        return {("h0", "h1"): 1}

    def expected_bytes(self, topology):
        return 0

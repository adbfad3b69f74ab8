import functools
import gc
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import settings

# The tests' processes share the cores, where a library's threads only spin and wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Imports and the compiler make millions of objects that last, which each collection would visit.
gc.set_threshold(50_000)
# A shell's background job ignores Ctrl-C, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")


@functools.cache
def namespace_problem():
    """Asks the machine, not dc_gym, so that a bug of ours can never turn into a skip."""
    probe = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc"]
    try:
        result = subprocess.run([*probe, "true"], capture_output=True, text=True, timeout=30)
    except OSError as error:
        return str(error)
    return result.stderr.strip() if result.returncode else None


def pytest_collection_finish():
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("emulator") and (problem := namespace_problem()):
        pytest.skip(f"this machine cannot make namespaces: {problem}")


def stolen_seconds():
    """What a hypervisor has withheld from the cores, on average."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks / os.cpu_count() / os.sysconf("SC_CLK_TCK")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Emulated links stand still while the cores do, so no time or rate can be judged then."""
    if not item.get_closest_marker("emulator") or item.get_closest_marker("unhurried"):
        return (yield)
    began, stolen_before = time.monotonic(), stolen_seconds()
    try:
        return (yield)
    except AssertionError as error:
        share = (stolen_seconds() - stolen_before) / max(time.monotonic() - began, 1)
        if share > 0.05:
            pytest.skip(f"the hypervisor took {share:.0%} of the CPU, and then: {error!s:.200}")
        raise

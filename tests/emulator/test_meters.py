"""What the emulator notices of the machine under it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dc_gym.emulator import meters

BUSY = """
import os, pathlib, sys, time
from dc_gym.emulator.meters import CpuMeter
pathlib.Path(sys.argv[1], "cgroup.procs").write_text(str(os.getpid()))
meter = CpuMeter(started := time.monotonic())
while time.monotonic() < started + 0.5:
    pass
meter.sample(time.monotonic())
print(meter.saturated_seconds)
"""


@pytest.fixture
def quota():
    """A control group of our own, with a twentieth of a core."""
    root, name = Path("/sys/fs/cgroup"), f"dc-gym-test-{os.getpid()}"
    is_version_1 = (root / "cpu").is_dir()
    file = root / "cpu" / name / "cpu.cfs_quota_us" if is_version_1 else root / name / "cpu.max"
    try:
        file.parent.mkdir()
        file.write_text("5000")
    except OSError as error:
        pytest.skip(f"this user cannot set a CPU quota: {error}")
    else:
        yield file.parent
    finally:
        if file.parent.exists():
            file.parent.rmdir()


def test_waiting_for_a_cpu_quota_counts_as_having_no_free_core(quota):
    assert float(subprocess.check_output([sys.executable, "-c", BUSY, quota], timeout=60)) >= 0.5


def test_stolen_time_is_a_mean_over_our_own_cores(monkeypatch, tmp_path):
    """No test can make a hypervisor steal, so it writes the kernel's table itself."""
    monkeypatch.setattr(meters, "_CPU_TIMES", table := tmp_path / "stat")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2})
    rows = "cpu0 1 2 3 4 5 6 7 {} 9 9\ncpu1 1 2 3 4 5 6 7 {} 9 9\ncpu2 1 2 3 4 5 6 7 {} 9 9\n"
    table.write_text(rows.format(500, 500, 500))
    meter = meters.CpuMeter(0)
    table.write_text(rows.format(510, 590, 530))
    meter.sample(1)
    assert meter.stolen_seconds == pytest.approx(20 / os.sysconf("SC_CLK_TCK"))

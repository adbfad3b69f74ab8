"""However the daemon ends, the host is soon uncapped and unmarked."""

import os
import signal

import psutil
import pytest

from tests.control.hosts import CONTROL, ON_ETH0, eventually
from tests.processes import survivors

pytestmark = [pytest.mark.emulator, pytest.mark.unhurried]
PLAIN = 0, 64


def kill_family(daemon):
    for process in [*psutil.Process(daemon.pid).children(recursive=True), daemon]:
        process.kill()


def kill_with_guard(pair, daemon):
    (guard := pair.guard()).suspend()
    daemon.kill()
    guard.kill()
    daemon.wait()
    assert not survivors([guard], 20)


ENDINGS = {  # how, the exit status, and what it says
    "SIGTERM": (lambda daemon, **_: daemon.terminate(), 0, ""),
    "SIGKILL": (lambda daemon, **_: kill_family(daemon), -9, ""),
    "group": (lambda daemon, **_: os.killpg(daemon.pid, signal.SIGKILL), -9, ""),
    "SIGSTOP": (lambda daemon, **_: os.killpg(daemon.pid, signal.SIGSTOP), -9, "no step for 2 s"),
    "guard": (lambda pair, **_: pair.guard().kill(), 3, "guard was killed"),
    "hang": (lambda puppet, **_: puppet.order("time.sleep(100)"), -9, "no step for 2 s"),
    "crash": (lambda puppet, **_: puppet.order("1 / 0"), 1, "by zero (puppet.py, line 11)"),
    "exit": (lambda puppet, **_: puppet.order("sys.exit(0)"), 1, "SystemExit"),
    "NaN": (lambda puppet, **_: puppet.order("float('nan'), 1"), 1, "gave (nan, 1)"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_ending_frees_the_host(pair, puppet, ending):
    end, status, words = ENDINGS[ending]
    daemon = pair.daemon(puppet.path, "--mark", "ttl")
    eventually(lambda: pair.mark() == (0, 255))
    assert pair.is_capped()
    guard = pair.guard()
    end(daemon=daemon, pair=pair, puppet=puppet)
    complaint = daemon.communicate(timeout=30)[1]
    errors = [line for line in complaint.splitlines() if not line.startswith("warning:")]
    assert daemon.returncode == status
    assert [words in line for line in errors] == [True] * bool(words)
    assert not survivors([guard], 20)
    assert pair.state() == pair.untouched
    assert pair.mark() == PLAIN
    assert pair.is_uncapped()


def test_root_marks_the_dscp_and_the_kernel_frees_a_host_whose_guard_died_too(root_pair, puppet):
    pair = root_pair
    daemon = pair.daemon(puppet.path, "--dscp", "10,8,1")
    for urgency, dscp in (("2 / 3", 10), ("1", 0), ("1 / 3", 8), ("0", 1)):
        puppet.order(f"0.01, {urgency}")
        eventually(lambda dscp=dscp: pair.mark() == (dscp, 64))
    assert pair.is_capped()
    assert "dc_gym_shaper" in pair.near.sh("tc filter show dev eth0")
    kill_with_guard(pair, daemon)
    assert daemon.stderr.read() == ""
    assert pair.mark() == PLAIN
    assert pair.is_uncapped()

    assert "htb dc9:" in pair.state()
    assert pair.near.run(*CONTROL, "--interface", "eth0", "--release").returncode == 0
    assert pair.state() == pair.untouched


def test_a_restart_knows_its_own_leftovers_and_a_second_daemon_is_refused(pair, puppet):
    first = pair.daemon(puppet.path, "--mark", "ttl")
    eventually(lambda: pair.mark() == (0, 255))
    for flags in (["--agent", "pias"], ["--release"]):
        second = pair.near.run(*CONTROL, *ON_ETH0, *flags)
        assert (second.returncode, second.stderr.count("\n")) == (3, 1)
        assert "another dc-gym control is running on eth0" in second.stderr
    assert pair.is_capped()
    kill_with_guard(pair, first)

    puppet.order("1, 1")
    third = pair.daemon(puppet.path, "--mark", "ttl")
    assert pair.mark() == PLAIN
    assert pair.is_uncapped()
    third.terminate()
    assert third.wait(30) == 0
    assert pair.state() == pair.untouched


@pytest.mark.parametrize("change", ["tc qdisc replace dev eth0 root pfifo", "ip link del eth0"])
def test_it_gives_way_to_whoever_changes_the_interface(pair, change):
    daemon = pair.daemon("static:0.5")
    pair.near.sh(change)
    theirs = pair.near.sh("tc qdisc")
    complaint = daemon.communicate(timeout=30)[1]
    assert daemon.returncode == 3
    assert complaint.splitlines()[-1].startswith("error: something else has removed eth0 or")
    assert pair.near.sh("tc qdisc") == theirs


def test_without_the_right_to_load_bpf_it_warns_and_still_caps_and_frees(root_pair, puppet):
    pair, only_shaping = root_pair, ["setpriv", "--bounding-set=-all,+net_admin,+dac_override"]
    daemon = pair.daemon(puppet.path, program=[*only_shaping, *CONTROL])
    eventually(pair.is_capped)
    daemon.kill()
    assert "needs CAP_BPF, so a cap would outlast" in daemon.communicate(timeout=30)[1]
    assert pair.state() == pair.untouched

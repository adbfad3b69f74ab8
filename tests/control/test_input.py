"""Bad input gets one line and changes nothing. The unit and the manual match the flags."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from dc_gym.control.command import make_parser
from dc_gym.control.metrics import MEANINGS, PREFIX
from tests.control.hosts import CONTROL, ENVIRONMENT, ON_ETH0, eventually, may_set_dscp
from tests.helpers import ROOT, cli_here

pytestmark = [pytest.mark.emulator, pytest.mark.unhurried]
POWERLESS = ["setpriv", "--bounding-set=-all"]


def assert_refused(pair, command, status, words):
    before = pair.state()
    result = pair.near.run(*command)
    [line] = [line for line in result.stderr.splitlines() if not line.startswith("warning: nft")]
    assert (result.returncode, result.stdout) == (status, "")
    assert line.startswith("error: ")
    assert words in line
    assert pair.state() == before
    assert pair.guard() is None


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--agent ppo --interface eth0", 2, "agent ppo: is of the tier cluster"),
        ("--agent aalo --interface eth0 --print-unit", 2, "agent aalo: is of the tier cluster"),
        ("--agent pias --interface eht0", 2, "none called 'eht0'; did you mean 'eth0'?"),
        ("--agent pias --interface lo", 2, "lo reports no speed; give one"),
    ],
)
def test_what_cannot_run_is_refused(pair, flags, status, words):
    assert_refused(pair, [*CONTROL, *flags.split()], status, words)


def test_marks_that_were_asked_for_and_are_not_allowed_are_refused(pair):
    if may_set_dscp("--user", "--map-root-user"):
        pytest.skip("this kernel lets a user namespace rewrite packets")
    command = [*CONTROL, "--agent", "pias", *ON_ETH0, "--mark", "dscp"]
    assert_refused(pair, command, 3, "the machine's own root")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--agent pias", "required: --interface"),
        ("--interface none0", "--agent is missing"),
        ("--interface none0 --link-rate 10", "--link-rate: 10 has no unit"),
        ("--interface none0 --step 5s", "--step: must be from 1ms to 1s"),
        ("--interface none0 --metrics-port 70000", "--metrics-port: must be a port"),
        ("--interface none0 --release --dry-run", "--release changes the interface"),
    ],
)
def test_a_bad_flag_is_named(flags, words):
    result = cli_here("control", *flags.split())
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert words in result.stderr


def test_missing_rights_a_taken_port_and_an_agent_that_cannot_act_are_refused(pair, puppet):
    command = [*CONTROL, "--agent", puppet.path, *ON_ETH0]
    assert_refused(pair, [*POWERLESS, *command], 3, "needs CAP_NET_ADMIN; run this as root")
    (taken := pair.near.socket()).bind(("127.0.0.1", 9477))
    taken.listen()
    assert_refused(pair, [*command, "--metrics-port", 9477], 3, "Address already in use")
    puppet.order("0.5")
    assert_refused(pair, command, 2, "act(host) gave 0.5; return (cap, urgency)")


@pytest.mark.parametrize("queueing", ["root handle 1: htb", "root pfifo limit 5", "root mq"])
def test_queueing_that_someone_else_set_up_is_left_alone(pair, queueing):
    pair.near.sh(f"tc qdisc add dev eth0 {queueing}")
    theirs = pair.state()
    assert_refused(pair, [*CONTROL, "--agent", "pias", *ON_ETH0], 3, "someone else set up")
    assert pair.near.run(*CONTROL, "--interface", "eth0", "--release").returncode == 0
    assert pair.state() == theirs


def test_a_dry_run_needs_no_rights_and_changes_nothing(pair, puppet):
    daemon = pair.daemon(puppet.path, "--dry-run", program=[*POWERLESS, *CONTROL])
    assert daemon.stdout.readline() == "Would set a cap of 1 Mbit/s, and class 3.\n"
    assert pair.state() == pair.untouched
    assert pair.is_uncapped()
    puppet.order("1, 1")
    assert daemon.stdout.readline() == "Would set no cap, and class 0.\n"


def unit_of(folder, agent):
    result = cli_here("control", "--agent", agent, *ON_ETH0, "--print-unit", cwd=folder)
    assert result.returncode == 0
    return result.stdout


def test_the_units_commands_work_with_the_units_rights_under_ip_netns(root_pair, puppet):
    pair, lines = root_pair, unit_of(puppet.folder, "puppet.py").splitlines()
    unit = dict(line.split("=", 1) for line in lines if "=" in line)
    rights = unit["CapabilityBoundingSet"].lower().replace("cap_", "+").replace(" ", ",")
    named = f"mount -t tmpfs none /run; ip netns attach near {pair.near.pid}"
    prefix = ["unshare", "--mount", "sh", "-ec", f'{named}; exec ip netns exec near "$@"', "-"]
    prefix += ["setpriv", "--no-new-privs", f"--bounding-set=-all,{rights}"]
    daemon = pair.near.start(*prefix, *shlex.split(unit["ExecStart"]), cwd=unit["WorkingDirectory"])
    eventually(lambda: pair.mark() == (1, 64))
    assert pair.is_capped()
    daemon.kill()
    pair.near.run(*prefix, *shlex.split(unit["ExecStopPost"].removeprefix("-")), check=True)
    assert pair.state() == pair.untouched


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is missing")
def test_systemd_accepts_the_unit_whatever_the_agent_is_called(puppet):
    puppet.path.rename(puppet.folder / (name := 'my 5% "$HOME".py'))
    (unit := puppet.folder / "dc-gym.service").write_text(text := unit_of(puppet.folder, name))
    assert r' --agent "my 5%% \"$$HOME\".py" ' in text
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0
    assert unit.name not in result.stderr


def test_the_manual_lists_every_flag_and_metric():
    page = (ROOT / "docs" / "control.md").read_text()
    flags = set(re.findall(r"--[\w-]+", make_parser().format_usage()))
    assert set(re.findall(r"^\| `(--[\w-]+)", page, re.MULTILINE)) == flags
    assert set(re.findall(rf"`{PREFIX}(\w+)`", page)) == set(MEANINGS)


def test_help_lists_the_command():
    command = [sys.executable, "-m", "dc_gym.cli", "control", "--help"]
    assert "--dry-run" in subprocess.check_output(command, text=True, env=ENVIRONMENT)
    assert re.search(r"control +Run an agent", cli_here("--help").stdout)

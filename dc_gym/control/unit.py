"""A systemd unit that runs the daemon as it was asked for here."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from dc_gym.control.ownership import require_root_only
from dc_gym.control.seat import open_host_agent
from dc_gym.errors import InputError
from dc_gym.files.shelves import bundled

_PYTHON = [sys.executable, "-I"]  # which imports from no folder of the user's or the environment's
_LIST_SOURCES = """
import importlib.util, json, sys
found = [importlib.util.find_spec(name) for name in ("dc_gym", "numpy")]
print(json.dumps([spec.submodule_search_locations[0] for spec in found] + sys.path))
"""
_TIMEOUT_SECONDS = 60

_UNIT = """\
[Unit]
Description=dc_gym's bandwidth control
Wants=network-online.target
After=network-online.target
# The interface, or the agent's disk, may come at any time.
StartLimitIntervalSec=0

[Service]
WorkingDirectory={folder}
Environment=OPENBLAS_NUM_THREADS=1
ExecStart={command}
# In case the daemon and its guard were killed together.
ExecStopPost=-{release}
Restart=on-failure
RestartSec=5
KillMode=mixed
# This also limits ExecStopPost, which starts Python on a host that may be busy.
TimeoutStopSec=30
CapabilityBoundingSet=CAP_NET_ADMIN CAP_BPF CAP_DAC_READ_SEARCH{more_rights}
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=read-only
RuntimeDirectory=dc-gym
RuntimeDirectoryPreserve=yes
RestrictAddressFamilies=AF_UNIX AF_NETLINK AF_INET
IPAddressDeny=any
IPAddressAllow=localhost

[Install]
WantedBy=multi-user.target
"""


def checked_folder(agent: str) -> str:
    """The folder for the service to run in. Raises if a user could change what it runs as root."""
    files = _files_named_by(agent)
    folder = Path("/") if all(file.is_absolute() for file in files) else Path.cwd()
    require_root_only([folder])
    caches = [file.parent / "__pycache__" for file in files if file.suffix == ".py"]
    require_root_only([folder / path for path in files + caches], with_contents=True)

    modules_before = set(sys.modules)
    open_host_agent(agent)
    imported = [sys.modules[name] for name in sys.modules.keys() - modules_before]
    found = [vars(module).get(key) for module in imported for key in ("__file__", "__cached__")]
    require_root_only([*(Path(file).absolute() for file in found if file), *_shared_libraries()])

    python = Path(sys.executable)
    require_root_only([python, *(parent / "pyvenv.cfg" for parent in python.parents[:2])])
    package, *sources = _sources()
    agents = package.parent / "agents"  # where a checkout has the bundled ones
    require_root_only([package, agents, *sources], with_contents=True)
    return str(folder)


def _files_named_by(agent: str) -> list[Path]:
    """Its own file or folder, unless it is a bundled one, and any among its parameters."""
    name, _, parameters = agent.rpartition(":")
    words = {agent, name, *map(str.strip, re.split("[,=]", parameters))} - {"", *bundled("agent")}
    paths = map(os.path.expanduser, sorted(words))
    return [Path(path) for path in paths if os.path.lexists(path) or path.startswith("/")]


def _sources() -> list[Path]:
    """All that the service's Python can import from, and first the package."""
    command = [*_PYTHON, "-c", _LIST_SOURCES]
    result = subprocess.run(command, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False)
    if result.returncode:
        problem = f"a service would not find dc_gym and NumPy in {sys.executable}"
        raise InputError(f"--print-unit: {problem}; install both there, as root")
    return list(map(Path, json.loads(result.stdout.splitlines()[-1])))


def _shared_libraries() -> list[Path]:
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    return list(map(Path, re.findall(r" r-xp .*? (/.*)", maps)))


def unit_text(flags: list[str], folder: str, loads_tcp: bool = False) -> str:
    program = [*_PYTHON, "-m", "dc_gym.cli", "control"]
    for word in (folder, *flags):
        if not word.isprintable() or word.endswith("\\"):
            raise InputError(f"--print-unit: a unit cannot hold {word!r:.80}; rename it")
    release = [*program, *(flag for flag in flags if flag != "--dry-run"), "--release"]
    return _UNIT.format(
        more_rights=" CAP_PERFMON" if loads_tcp else "",
        folder=folder.replace("%", "%%"),
        command=" ".join(map(_quoted, program + flags)),
        release=" ".join(map(_quoted, release)),
    )


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.,:=+@-]+", word):
        return word
    return '"' + re.sub(r'(["\\])', r"\\\1", re.sub(r"([%$])", r"\1\1", word)) + '"'

"""A systemd unit that runs the daemon as it was asked for here."""

import re
import sys
from pathlib import Path

from dc_gym.errors import InputError

_UNIT = """\
[Unit]
Description=dc_gym's bandwidth control
Wants=network-online.target
After=network-online.target

[Service]
WorkingDirectory={folder}
Environment=OPENBLAS_NUM_THREADS=1
ExecStart={command}
# In case the daemon and its guard were killed together.
ExecStopPost=-{release}
Restart=on-failure
RestartSec=5
# Bad input does not mend by itself.
RestartPreventExitStatus=2
KillMode=mixed
TimeoutStopSec=5
CapabilityBoundingSet=CAP_NET_ADMIN CAP_DAC_READ_SEARCH
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=read-only
RestrictAddressFamilies=AF_UNIX AF_NETLINK AF_INET
IPAddressDeny=any
IPAddressAllow=localhost

[Install]
WantedBy=multi-user.target
"""


def unit_text(flags: list[str]) -> str:
    """An agent's path may be relative, so the unit names the current folder."""
    folder, program = str(Path.cwd()), [sys.executable, "-P", "-m", "dc_gym.cli", "control"]
    for word in (folder, *flags):
        if not word.isprintable() or word.endswith("\\"):
            raise InputError(f"--print-unit: a unit cannot hold {word!r:.80}; rename it")
    release = [*program, *(flag for flag in flags if flag != "--dry-run"), "--release"]
    return _UNIT.format(
        folder=folder.replace("%", "%%"),
        command=" ".join(map(_quoted, program + flags)),
        release=" ".join(map(_quoted, release)),
    )


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.,:=+@-]+", word):
        return word
    return '"' + re.sub(r'(["\\])', r"\\\1", re.sub(r"([%$])", r"\1\1", word)) + '"'

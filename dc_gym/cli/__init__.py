"""The `dc-gym` command, one module for each subcommand."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from dc_gym.cli.statuses import exit_statuses

if TYPE_CHECKING:
    from dc_gym.cli.commands import app as app


def main() -> None:
    with exit_statuses():
        if sys.argv[1:2] == ["control"]:  # which runs on hosts that have NumPy alone
            from dc_gym.control.command import control

            sys.exit(control(sys.argv[2:]))
        from dc_gym.cli.commands import app

        app(prog_name="dc-gym")


def __getattr__(name: str) -> Any:
    if name != "app":
        raise AttributeError(f"module 'dc_gym.cli' has no attribute {name!r}")
    return import_module("dc_gym.cli.commands").app

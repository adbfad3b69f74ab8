"""`dc-gym control` in the table of subcommands. It reads its own flags, without Typer."""

from typer import Context

from dc_gym.control import command

PASS_ALL_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


def control(context: Context) -> None:
    """Run an agent on this host's own network interface."""
    command.control(context.args)

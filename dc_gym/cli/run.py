"""`dc-gym run`: episodes of one agent on one scenario."""

import gc
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dc_gym.cli.console import out, printable
from dc_gym.errors import InputError
from dc_gym.files.documents import parse_yaml
from dc_gym.files.plugins import refusing_exit
from dc_gym.runs.description import new_description
from dc_gym.runs.limits import checked_seeds
from dc_gym.runs.run_folder import default_path
from dc_gym.scenario.loading import load_scenario


@refusing_exit()
def run(
    scenario: Annotated[str, Argument(help="A name from `dc-gym list`, or a YAML file.")],
    agent: Annotated[str, Option(help="A name from `dc-gym list`, or a Python file.")] = "tcp",
    backend: Annotated[
        str, Option(help="mininet emulates; sim simulates packets; flow shares links.")
    ] = "mininet",
    episodes: Annotated[int, Option(help="How many episodes to run.")] = 1,
    seed: Annotated[int, Option(help="The first episode's seed; each next one adds 1.")] = 0,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a value, like topology.buffer=16kB."),
    ] = None,
    control: Annotated[
        bool, Option("--control", help="Run a failure case with its cause removed.")
    ] = False,
    reward: Annotated[str, Option(help="A name, or file.py:function.")] = "default",
    observation: Annotated[str, Option(help="A name, or file.py:function.")] = "default",
    output: Annotated[Path | None, Option(help="A new folder. Default: under results/.")] = None,
) -> None:
    """Run an agent on a scenario, and save what was measured."""
    from dc_gym.cli.running import run_episodes  # Numba is slow to import
    from dc_gym.env.datacenter import DataCenterEnv

    gc.freeze()  # or Python would search all that was imported for garbage as it exits
    seeds = checked_seeds(seed, episodes)
    changes = parse_assignments(assignments)
    template = load_scenario(scenario, changes | new_description(scenario, changes))
    if control:
        if not (overrides := template.draw(seed).control):
            raise InputError(f"{scenario}: control: is missing; add it, or leave out --control")
        described = new_description(scenario, changes | overrides)
        template = load_scenario(template, overrides | described | {"control": None})
    for warning in template.warnings:
        out.print(printable(warning), style="yellow")
    with DataCenterEnv(template, backend, observation, reward) as env:
        settings = {"reward": reward, "observation": observation}
        path = output or default_path(template.name)
        run_episodes(env, agent, seeds, path, **settings)


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    values = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: write KEY=VALUE, like topology.buffer=16kB")
        values[key.strip()] = parse_yaml(value, f"--set {key}")
    return values


def given(**flags: Any) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value is not None}

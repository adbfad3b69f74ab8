"""`dc-gym bench`: agents against tcp on a suite of tasks, with tables and figures."""

import gc
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dc_gym.backend import abilities_of
from dc_gym.cli.run import given, parse_assignments
from dc_gym.errors import InputError
from dc_gym.files.plugins import refusing_exit
from dc_gym.runs.run_folder import default_path

Names = list[str] | None


@refusing_exit()
def bench(
    suite: Annotated[
        str, Argument(help="default, cluster, congestion, or a YAML file.")
    ] = "default",
    agent: Annotated[
        Names, Option(help="Add a row: a name, a file, or NAME=FILE,FILE for several policies.")
    ] = None,
    only_agent: Annotated[Names, Option(help="Run this agent in place of the suite's.")] = None,
    task: Annotated[
        Names, Option(help="Run this task or scenario in place of the suite's.")
    ] = None,
    backend: Annotated[Names, Option(help="mininet, sim or flow. Default: the suite's.")] = None,
    episodes: Annotated[int | None, Option(help="Seeds for each task and agent.")] = None,
    seed: Annotated[int | None, Option(help="The first seed; each next one adds 1.")] = None,
    assignments: Annotated[
        Names, Option("--set", metavar="KEY=VALUE", help="Change a value in every task.")
    ] = None,
    reward: Annotated[str | None, Option(help="A name, or file.py:function.")] = None,
    observation: Annotated[str | None, Option(help="A name, or file.py:function.")] = None,
    quick: Annotated[
        bool, Option("--quick", help="Simulate 3 seeds; emulate 1 seed of the first 2 tasks.")
    ] = False,
    ray_address: Annotated[str | None, Option(help="Simulate on this Ray cluster.")] = None,
    output: Annotated[
        Path | None, Option(help="A new folder, or a benchmark to resume. Default: under results/.")
    ] = None,
    agent_timeout: Annotated[
        str | None, Option(help="The longest that one call of an agent may take. Default: 60s.")
    ] = None,
) -> None:
    """Compare agents with tcp on paired seeds, and write tables and figures."""
    from dc_gym.bench.plan import Choices, make_plan  # pandas and Matplotlib are slow to import
    from dc_gym.cli.benchmarking import run_benchmark

    gc.freeze()  # or Python would search all that was imported for garbage as it exits
    settings = given(backends=backend or None, episodes=episodes, seed=seed)
    choices = Choices(
        settings=settings
        | given(reward=reward, observation=observation, agent_timeout=agent_timeout),
        overrides=parse_assignments(assignments),
        tasks=task or (),
        only_agents=only_agent or (),
        more_agents=agent or (),
        quick=quick,
    )
    plan = make_plan(suite, choices)
    if ray_address and all(abilities_of(run.backend).wall_clock for run in plan.runs):
        raise InputError("--ray-address: only the simulator runs on Ray; add --backend sim")
    run_benchmark(plan, output or default_path(f"bench-{plan.name}"), ray_address)

"""What the benchmarks share."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
import yaml

import dc_gym
from dc_gym.env.agents import seat_agent
from dc_gym.host.agent_file import AgentFile, open_agent
from dc_gym.runs.episode import last_info, play, steps_of
from dc_gym.task.score import charged_seconds

Names = Annotated[list[str] | None, typer.Argument()]

DC_GYM = [sys.executable, "-m", "dc_gym.cli"]
STREAMS = [
    f"tasks/stream_{fabric}_{load}-v1"
    for load in (90, 130, 50)
    for fabric in ("dumbbell", "leaf_spine")
]
PLAIN = {"topology.honours_classes": False}
FIGURES = Path(__file__).parents[1] / "docs" / "figures"
_LEARNED = yaml.safe_load(Path(__file__).with_name("learned.yaml").read_text())["agents"]
# For each shipped policy, the best tuned rule of its tier.
RIVALS = {policy: rule["agent"] for policy, rule in zip(_LEARNED[:2], _LEARNED[2:], strict=True)}


def run_commands(*commands: Callable[..., None]) -> None:
    """Each function is a subcommand, and its parameters are the options."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    for command in commands:
        app.command()(command)
    app()


def spread(values: Sequence[float], unit: str = "", digits: int = 2) -> str:
    """The median, then the least and the most."""
    low, middle, high = np.quantile(values, [0, 0.5, 1])
    return f"{middle:.{digits}f}{unit} ({low:.{digits}f}–{high:.{digits}f}, n={len(values)})"


def hosts(first: int, last: int) -> list[str]:
    return [f"h{index}" for index in range(first, last + 1)]


def summaries(
    scenario: Any, agent: str, seeds: Sequence[int], **options: Any
) -> list[dict[str, Any]]:
    """The summary of one episode for each seed."""
    with dc_gym.DataCenterEnv(scenario, **options) as env:
        player = dc_gym.load_agent(agent, env)
        return [play(env, player, seed).summary for seed in seeds]


def simulated_env(scenario: Any) -> dc_gym.DataCenterEnv:
    return dc_gym.DataCenterEnv(scenario, "sim", observation=lambda before, after: [0])


@cache
def log_score(agent: str, task: str, seed: int) -> float:
    return float(log_job_seconds(simulated_env(task), agent, seed).mean())


def stream_log_score(agent: str | AgentFile, changes: Any, first_seed: int, episode: int) -> float:
    """The streams take turns. Each episode has a seed of its own, so all are independent."""
    env = simulated_env(dc_gym.load_scenario(STREAMS[episode % len(STREAMS)], changes))
    return float(log_job_seconds(env, agent, first_seed + episode).mean())


def log_job_seconds(env: dc_gym.DataCenterEnv, agent: str | AgentFile, seed: int) -> Any:
    """What each job counts for in one episode's score, whose log is their mean."""
    file = open_agent(agent) if isinstance(agent, str) else agent
    counters = last_info(steps_of(env, seat_agent(file, env), seed))["counters"]
    return np.log(charged_seconds(counters)[counters.scenario.traffic.scored])

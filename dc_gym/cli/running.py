"""A run's episodes: played, saved and printed."""

from pathlib import Path
from typing import Any

from dc_gym.backend import SIMULATOR
from dc_gym.cli.console import out, printable
from dc_gym.cli.display import announcing_compilation, print_episodes, progress_bar, warm_up
from dc_gym.env.datacenter import DataCenterEnv
from dc_gym.errors import listing
from dc_gym.runs.episode import Episode, InterruptedAfter, play
from dc_gym.runs.isolation import IsolatedAgent
from dc_gym.runs.run_folder import agent_changes, new_run, task_changes
from dc_gym.runs.slowdowns import has_time_alone
from dc_gym.scenario.loading import ScenarioTemplate


def run_episodes(
    env: DataCenterEnv, agent_name: str, seeds: range, path: Path, **settings: Any
) -> list[dict[str, Any]]:
    """Play, save and print episodes. Returns their summaries."""
    task = env.template
    agent = IsolatedAgent(agent_name, env, **settings)
    about = {"backend": env.backend, "task": task.name, "agent": agent_name} | agent.declared
    about |= agent_changes(task, env.template)
    summaries: list[dict[str, Any]] = []

    def keep(episode: Episode) -> None:
        if changes := agent.later_changes:
            episode.summary["changed_by_agent"] = changes
        folder.add(episode)
        summaries.append(episode.summary)

    try:
        with (
            new_run(path, env.template.to_dict(), **about, **settings) as folder,
            announcing_compilation(),  # also of what a host's agent sees
        ):
            simulates_alone = any(map(has_time_alone, env.scenario.jobs))
            warm_up(SIMULATOR if simulates_alone else env.abilities, env.task)
            for number, seed in enumerate(seeds, start=1):
                try:
                    with progress_bar(f"{agent_name} {number}/{len(seeds)}") as update:
                        keep(play(env, agent, seed, update))
                except InterruptedAfter as interruption:
                    keep(interruption.episode)
                    raise
    finally:
        agent.close()
        if summaries:
            label = f", {env.abilities.label}" if env.abilities.simulated else ""
            tier = f", tier {agent.declared['tier']}"
            out.print(f"{env.template.name}, agent {agent_name}{label}{tier}", style="bold")
            print_episodes(summaries)
            warn_of_changes(agent_name, task, agent)
            out.print(f"Saved in {path}")
    return summaries


def warn_of_changes(name: str, task: ScenarioTemplate, agent: IsolatedAgent) -> None:
    if keys := sorted({*task_changes(task, agent.as_made), *agent.later_changes}):
        warning = f"{name} changed {listing(keys)}, so these are not figures for task {task.name}"
        out.print(printable(warning), style="yellow")

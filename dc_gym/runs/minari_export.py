"""Run folders as a Minari data set, for offline learning."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from dc_gym.backend import abilities_of
from dc_gym.errors import InputError, MachineError, listing
from dc_gym.files.saving import drafted, explaining_write_errors
from dc_gym.host.actions import ActionName
from dc_gym.host.view import checked_tier
from dc_gym.runs.frames import load_runs
from dc_gym.runs.run_folder import Record, episode_path, explaining_damage, read_summary
from dc_gym.runs.transitions import transitions
from dc_gym.scenario.loading import load_scenario
from dc_gym.task.rewards import REWARDS
from dc_gym.task.task import Task

_ID = re.compile(r"([\w-]{2,}/)*[\w-]+-v\d+", re.ASCII)
_ROOT = "MINARI_DATASETS_PATH"


def export_minari(folders: Sequence[Path], dataset_id: str, tier: str) -> tuple[Path, str]:
    """Saves it among Minari's own, whole or not at all. Returns its folder and its description."""
    if not (find_spec("minari") and find_spec("h5py")):
        raise MachineError("dc-gym export needs Minari and h5py; pip install 'dc-gym[minari]'")
    import minari
    from minari.dataset.minari_storage import MinariStorage
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage.datasets_root_dir import get_dataset_path

    checked_tier(tier, "--tier")
    if not _ID.fullmatch(dataset_id):
        raise InputError(
            f"--minari: {dataset_id!r:.60} is no Minari id; give one like mine/aimd-v0"
        )
    episodes = load_runs(*folders).query("not crashed")
    summaries = {folder: read_summary(folder) for folder in episodes["run_folder"].unique()}
    first = _refuse_unlike(summaries)
    if "cap_priority_path" in set(episodes["action"]):
        raise InputError("--minari: a run does not keep the paths that were set; use other agents")
    action: ActionName = "cap_priority" if "cap_priority" in set(episodes["action"]) else "cap"
    task = Task([load_scenario(first["scenario"]).draw(seed=0)], action=action, tier=tier)
    is_simulated, agents = abilities_of(first["backend"]).simulated, episodes["agent"].unique()
    description = (
        f"{len(episodes)} {'simulated' if is_simulated else 'emulated'} episodes of dc_gym's "
        f"{first['task']}, played by {', '.join(agents)}, in the tier {tier}"
    )
    with explaining_write_errors(Path(os.environ.get(_ROOT, "~/.minari/datasets")), _ROOT):
        if os.path.lexists(path := get_dataset_path(dataset_id)):
            raise InputError(f"{path}: already exists, and is never overwritten; raise the version")
        with drafted(path) as draft:
            draft.mkdir()
            spaces, spec = (task.observation_space, task.action_space), _env_spec(first, task)
            storage = MinariStorage.new(draft / "data", *spaces, spec)
            storage.update_metadata(
                {
                    "dataset_id": dataset_id,
                    "minari_version": minari.__version__,
                    "algorithm_name": ", ".join(agents),
                    "description": description,
                    "simulated": is_simulated,
                    "reward": first.get("reward", "default"),
                    "observation_names": task.observation_names,
                }
            )
            for folder, index in zip(episodes["run_folder"], episodes["episode"], strict=True):
                entry = summaries[folder]["episodes"][index]
                storage.update_episodes([_buffer(episode_path(folder, index), entry, task)])
            storage.update_episode_metadata({"agent": agent} for agent in episodes["agent"])
        namespace = dataset_id.rpartition("/")[0]
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
    return path, description


def _refuse_unlike(summaries: dict[Path, Record]) -> Record:
    """A data set has one env. Returns the first summary."""
    if not summaries:
        raise InputError("every episode's agent crashed, so none has steps; give other runs")
    for key in ("task", "backend", "reward"):
        if len(values := {str(each.get(key, "default")) for each in summaries.values()}) > 1:
            problem = f"the runs differ in it ({listing(sorted(values))})"
            raise InputError(f"{key}: {problem}; export each one's run folders apart")
    for folder, summary in summaries.items():
        _refuse_code(folder / "summary.json", str(summary["scenario"]))
    return next(iter(summaries.values()))


def _refuse_code(path: Path, scenario_text: str) -> None:
    if ".py:" in scenario_text:
        problem = "names a kind of job in a Python file, and opening results runs no one's code"
        raise InputError(f"{path}: {problem}; export runs of the built-in kinds")


def _env_spec(summary: Record, task: Task) -> Any:
    """For `recover_environment`. A reward of the user's own is not at hand there."""
    if (reward := summary.get("reward", "default")) not in REWARDS:
        return None
    options = {key: summary[key] for key in ("scenario", "backend")}
    options |= {"reward": reward, "action": task.action, "tier": task.tier}
    return replace(gymnasium.spec("dc_gym/DataCenter-v0"), kwargs=options)


def _buffer(folder: Path, entry: Record, task: Task) -> Any:
    from minari.data_collector.episode_buffer import EpisodeBuffer

    if (file := folder / "scenario.yaml").is_file():
        _refuse_code(file, file.read_text(errors="replace"))
    scenario = load_scenario(file).draw(entry["seed"])
    with explaining_damage(steps_file := folder / "steps.parquet"):
        steps: Any = transitions(steps_file, entry, scenario, task.action, task.tier)
    is_last: Any = np.arange(len(steps.rewards)) == len(steps.rewards) - 1
    return EpisodeBuffer(
        seed=entry["seed"],
        observations=steps.observations,
        actions=steps.actions,
        rewards=steps.rewards,
        terminations=is_last & (not steps.is_truncated),
        truncations=is_last & steps.is_truncated,
        infos={"seconds": steps.seconds},
    )

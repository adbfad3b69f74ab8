"""Three seeds of each shipped recipe, one after another, beside the best rules of their tiers.

    python -m benchmarks.tier_curves FOLDER

Seed 0 runs to its end, and the others for STEPS. What has already run in FOLDER is only plotted.
"""

import json
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from benchmarks.common import FIGURES, RIVALS, log_job_seconds
from benchmarks.tune_cluster import env_for
from dc_gym.training.recipe import load_recipe

SEEDS, STEPS = (0, 1, 2), 800_000


def curve(name, seed, folder):
    """Minutes of wall time, and the simulated speed-up at each evaluation."""
    train = [sys.executable, "-m", "dc_gym.cli", "train", name, "--seed", str(seed)]
    limit = ["--steps", str(STEPS)] if seed else []
    subprocess.run([*train, *limit, "--output", folder], check=True)
    rows = map(json.loads, (folder / "progress.jsonl").read_text().splitlines())
    return [(r["seconds"] / 60, r["evaluation"]["speed_up"]) for r in rows if "evaluation" in r]


def log_score(agent, evaluation):
    """On the episodes of the training's own evaluation."""
    seeds = range(evaluation.episodes)
    plays = ((env_for(task), seed) for task in evaluation.scenarios for seed in seeds)
    return np.mean([log_job_seconds(env, agent, seed).mean() for env, seed in plays])


def main(folder):
    figure, panels = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained", sharey=True)
    for axes, (name, rival) in zip(panels, RIVALS.items(), strict=True):
        evaluation = load_recipe(name, {}).evaluation
        rule = rival.partition(":")[0]
        best = np.exp(log_score("tcp", evaluation) - log_score(rival, evaluation))
        for seed in SEEDS:
            points = curve(name, seed, Path(folder, f"{name}-{seed}"))
            axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=f"seed {seed}")
            passed = next((f"{at:.1f} min" for at, value in points if value > best), "no time")
            print(f"{name} {seed}: {points[-1][1]:.3f}×; past {rule}'s {best:.3f}× at {passed}")
        axes.axhline(best, color="grey", linestyle="--", label=rule)
        axes.set(title=name, xlabel="minutes on the wall clock", xlim=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower right" if name == "ppo_hinted" else "upper right")
    panels[0].set_ylabel("speed-up over tcp, simulated")
    figure.savefig(FIGURES / "tier_curves.png", dpi=130)


if __name__ == "__main__":
    main(*sys.argv[1:])

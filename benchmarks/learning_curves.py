"""PPO from random weights on three seeds, one after another, and the plot of their curves.

python -m benchmarks.learning_curves FOLDER [MINUTES]

A training that has already run in FOLDER is only plotted.
"""

import json
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.common import FIGURES

SEEDS = (1, 2, 3)
GOAL = 1.2


def curve(folder, seed, minutes):
    """Minutes of wall time, and the simulated speed-up at each evaluation."""
    train = [sys.executable, "-m", "dc_gym.cli", "train", "ppo_scratch", "--seed", str(seed)]
    subprocess.run([*train, "--minutes", minutes, "--output", folder], check=True)
    rows = map(json.loads, (folder / "progress.jsonl").read_text().splitlines())
    return [(r["seconds"] / 60, r["evaluation"]["speed_up"]) for r in rows if "evaluation" in r]


def main(folder, minutes="3"):
    figure, axes = plt.subplots(figsize=(6, 3.2), layout="constrained")
    for seed in SEEDS:
        points = curve(Path(folder, f"seed-{seed}"), seed, minutes)
        axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=f"seed {seed}")
        reached = next((f"{at:.1f} min" for at, value in points if value >= GOAL), "no time")
        print(f"seed {seed}: {points[0][1]:.2f}× to {points[-1][1]:.2f}×, {GOAL}× at {reached}")
    axes.axhline(1, color="black", linewidth=0.8)
    axes.axhline(GOAL, color="grey", linewidth=0.8, linestyle="--")
    axes.set(xlabel="minutes on the wall clock", ylabel="speed-up over tcp, simulated", xlim=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.08))
    figure.savefig(FIGURES / "learning_curves.png", dpi=130)


if __name__ == "__main__":
    main(*sys.argv[1:])

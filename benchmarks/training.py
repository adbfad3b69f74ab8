"""How fast the bundled recipes learn, and how fast they sample."""

import json
import subprocess
import time
from pathlib import Path

import gymnasium
import matplotlib.pyplot as plt
import numpy as np

import dc_gym
from benchmarks.common import DC_GYM, FIGURES, RIVALS, log_score, run_commands, spread
from dc_gym.training.recipe import load_recipe

RULES = RIVALS | {"learned": "tcp:tuned", "learned_hinted": "tcp:tuned_hinted"}
ITERATIONS = 2
EPISODE_STEPS, SENDING_HOSTS = 300, 10  # about the means of the benchmark tasks


def evaluations(recipe, seed, folder, minutes):
    """Trains, unless that is done, and gives the minutes and the speed-up of each evaluation."""
    limit = ["--minutes", str(minutes)] if minutes else []
    subprocess.run(
        [*DC_GYM, "train", recipe, f"--seed={seed}", *limit, "--output", folder], check=True
    )
    rows = map(json.loads, (folder / "progress.jsonl").read_text().splitlines())
    return [(r["seconds"] / 60, r["evaluation"]["speed_up"]) for r in rows if "evaluation" in r]


def speed_up(agent, recipe):
    """On the episodes of the training's own evaluation."""
    tasks = recipe.evaluation.scenarios or recipe.scenarios
    plays = [(task, seed) for task in tasks for seed in range(recipe.evaluation.episodes)]
    return np.exp(np.mean([log_score("tcp", *play) - log_score(agent, *play) for play in plays]))


def curves(
    folder: Path,
    recipes: list[str],
    seeds: int = 3,
    minutes: float = 0,
    plot: Path = FIGURES / "learning_curves.png",
):
    """Several seeds of each recipe, one after another, beside the best rule of its tier."""
    figure = plt.figure(figsize=(1 + 3.5 * len(recipes), 3.2), layout="constrained")
    panels = figure.subplots(1, len(recipes), sharey=True, squeeze=False)[0]
    for axes, recipe in zip(panels, recipes, strict=True):
        rule = RULES.get(recipe, "least_remaining")
        best = speed_up(rule, load_recipe(recipe, {}))
        for seed in range(seeds):
            points = evaluations(recipe, seed, folder / f"{recipe}-{seed}", minutes)
            axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=f"seed {seed}")
            passed = next((f"{at:.1f} min" for at, value in points if value > best), "no time")
            print(f"{recipe} {seed}: {points[-1][1]:.3f}×; past the rule's {best:.3f}× at {passed}")
        name = rule.removeprefix("tcp:").partition(":")[0]
        axes.axhline(best, color="grey", linestyle="--", label=name)
        axes.set(title=recipe, xlabel="minutes on the wall clock", xlim=0)
        axes.legend(frameon=False)
    panels[0].set_ylabel("speed-up over tcp, simulated")
    figure.savefig(plot, dpi=130)


class FreeEnv(gymnasium.Env):
    """The real env's spaces, with one fixed observation."""

    def __init__(self, config):
        hosts, fields = config["most_hosts"], config["space"].shape[0]
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (hosts, 1 + fields))
        self.action_space = gymnasium.spaces.Box(-1, 1, (hosts,))
        self.table = np.random.default_rng(0).random((hosts, 1 + fields), np.float32)
        self.table[:, 0] = np.arange(hosts) < SENDING_HOSTS

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.table, {}

    def step(self, action):
        self.steps += 1
        return self.table, 0.0, self.steps >= EPISODE_STEPS, False, {}


def build(action_repeat, env=None):
    from dc_gym.training.configure import configure  # after Ray has been kept to loopback
    from dc_gym.training.episodes import checked_space

    recipe = load_recipe("ppo_scratch", {"action_repeat": action_repeat})
    config = configure(recipe, *checked_space(recipe))
    config.env_runners(num_env_runners=2, num_cpus_per_env_runner=0)  # they take turns
    algorithm = (config.environment(env) if env else config).build_algo()
    algorithm.train()  # warms up
    return algorithm


def decisions_per_second(algorithm):
    began = time.perf_counter()
    steps = sum(
        algorithm.train()["env_runners"]["num_env_steps_sampled"] for _ in range(ITERATIONS)
    )
    return steps / (time.perf_counter() - began)


def speed(trials: int = 4):
    """Sampling and learning of `ppo_scratch`, against the same on an env that costs nothing."""
    import torch

    torch.set_num_threads(1)
    with dc_gym.local_ray():
        set_ups = {
            "free env": build(1, FreeEnv),
            "action_repeat 1": build(1),
            "action_repeat 4": build(4),
        }
        rates = np.array([list(map(decisions_per_second, set_ups.values())) for _ in range(trials)])
    for name, own in zip(set_ups, rates.T, strict=True):
        share = spread(100 * own / rates[:, 0], "%", 0)
        print(f"{name}: {spread(own, ' decisions/s', 0)}; of the free env's {share}")


if __name__ == "__main__":
    run_commands(curves, speed)

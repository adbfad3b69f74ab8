"""Tune a congestion control's parameters as a policy is trained: same recipe, search and budget."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import count

import numpy as np

from benchmarks.common import Names, run_commands
from dc_gym.training.evolution import Evolution
from dc_gym.training.recipe import load_recipe
from dc_gym.training.search_spaces import ParameterSpace


def tune(
    names: Names, like: str = "learned", episodes: int = 0, cores: int = 2, seed: int = 0
) -> None:
    """Names are those that have parameters, and `like` is the recipe. Prints each as an agent."""
    recipe = load_recipe(like, {"seed": seed, "config.lr": 1.5})  # few parameters allow it
    with ExitStack() as stack:
        mapper = stack.enter_context(ProcessPoolExecutor(cores)).map if cores > 1 else map
        for name in names:
            space, played, losses = ParameterSpace(name), 0, []
            search = Evolution(recipe, space, mapper)
            for number in count(1):
                row = search.iterate(number)
                played, losses = played + row["episodes"], [*losses, row["learner"]["loss"]]
                is_over = played >= (episodes or recipe.stop.episodes)
                if is_over or number % 20 == 0:
                    values = space.values(search.average).items()
                    agent = f"tcp:{name}:" + ",".join(f"{key}={value:.3g}" for key, value in values)
                    print(
                        f"{played} episodes, loss {np.mean(losses[-20:]):.3f}: {agent}", flush=True
                    )
                if is_over:
                    break


if __name__ == "__main__":
    run_commands(tune)

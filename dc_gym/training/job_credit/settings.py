"""The recipe's `config.credit`."""

from typing import Annotated, Literal

from pydantic import Field, ValidationError

from dc_gym.errors import InputError
from dc_gym.scenario.model import Count, Section, describe
from dc_gym.training.recipe import Recipe

Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class CreditSettings(Section):
    credit: Literal["rivals", "own", "all"] = "rivals"  # the jobs for which a host is paid
    window_steps: Count = 5  # for which a host's noise holds
    spreads: tuple[Positive, Positive] = (0.04, 0.2)  # of the noise on the cap and on the urgency
    shared_noise: Share = 0.9  # of the variance
    persistence: Share = 0.7  # the correlation of the noise with the last window's
    gamma: float = Field(0.88, gt=0, lt=1)  # for each window
    lambda_: Share = 0.6
    fairness: float = Field(0.05, ge=0)
    teacher_steps: int = Field(400_000, ge=0)  # of imitation alone. With 0 there is no teacher
    anchor: float = Field(0.005, ge=0)  # how firmly the policy is then held to its guess
    plain_neighbours: Share = 0.1  # of the episodes, in which some hosts run plain TCP
    arenas: Count = 6  # in each env runner; also the number of samples for which one is kept
    envs_per_arena: Count = 16
    fragment_windows: Count = 24  # that each arena plays in a sample

    def averaging(self, steps: int) -> float:
        """The latest actor's weight in the mean, which spans about the last quarter of training."""
        since = steps - self.teacher_steps if steps > self.teacher_steps else steps
        return min(4 * self.sample_steps / (since + 1), 1)

    @property
    def sample_steps(self) -> int:
        return self.arenas * self.envs_per_arena * self.fragment_windows * self.window_steps

    @property
    def value_steps(self) -> float:
        """The unit of the critic's output."""
        return self.window_steps / (1 - self.gamma) / 3


def check_credit(recipe: Recipe) -> None:
    """CreditPPO has rewards, a teacher and a clock of its own."""
    if recipe.tier == "cluster":
        raise InputError("tier: CreditPPO trains one host's policy; set it to host or hinted")
    if not recipe.abilities.batches:
        raise InputError("backend: CreditPPO trains on the simulator; use sim, or algorithm: PPO")
    for key in (
        "reward",
        "reward_scale",
        "reward_limit",
        "action_repeat",
        "start_from",
        "imitation",
    ):
        if getattr(recipe, key) != Recipe.model_fields[key].default:
            raise InputError(f"{key}: CreditPPO does not use it; remove it, or use algorithm: PPO")
    try:
        CreditSettings.model_validate(recipe.config.get("credit", {}))
    except ValidationError as error:
        raise InputError(f"config.credit: {describe(error)}") from None

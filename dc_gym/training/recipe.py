"""A training recipe: what to learn on, with which algorithm, and for how long."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from dc_gym.backend import Abilities, BackendName, abilities_of
from dc_gym.env.mixture import MAKERS, MAX_SCENARIOS
from dc_gym.errors import InputError, one_line
from dc_gym.files.documents import read_yaml
from dc_gym.files.shelves import bundled, expand_home, locate
from dc_gym.host.actions import ActionName
from dc_gym.host.policy import View
from dc_gym.host.view import Tier
from dc_gym.scenario.loading import override
from dc_gym.scenario.model import Count, Document, FieldError, Section, describe, scenario_folder
from dc_gym.training import upgrades

FORMAT = 1

Positive = Annotated[float, Field(strict=True, gt=0)]


def anchored_scenario(name: str, folder: Path) -> str:
    """A file's path made absolute, so that every process finds it. Names stay as they are."""
    if name in MAKERS or name in bundled("scenario"):
        return name
    return str(locate("scenario", name, folder).absolute())


def anchored_code(name: str, folder: Path) -> str:
    file, _, function = name.rpartition(":")
    return f"{(folder / expand_home(file)).absolute()}:{function}" if ".py:" in name else name


def _anchored_agent(name: str, folder: Path) -> str:
    file, colon, argument = name.partition(":")
    if file not in bundled("agent"):
        file = str(locate("agent", file, folder).absolute())
    return file + colon + argument


def _from_the_recipes_folder(anchored: Callable[[str, Path], str]) -> AfterValidator:
    return AfterValidator(lambda name, info: anchored(name, scenario_folder(info)))


AgentName = Annotated[str, _from_the_recipes_folder(_anchored_agent)]
ScenarioName = Annotated[str, _from_the_recipes_folder(anchored_scenario)]
CodeName = Annotated[str, _from_the_recipes_folder(anchored_code)]


class Stop(Section):
    """Training ends at whichever comes first."""

    steps: Count | None = None
    episodes: Count | None = None
    minutes: Positive | None = None
    speed_up: Positive | None = None  # in an evaluation


class Evaluation(Section):
    every: Count = 10  # iterations
    episodes: Annotated[int, Field(strict=True, ge=0, le=1000)] = 4  # of each scenario
    scenarios: tuple[ScenarioName, ...] | None = Field(None, min_length=1)


class Imitation(Section):
    agent: AgentName
    episodes: Count = 200


class Recipe(Document):
    format: Count = FORMAT
    description: str | None = None
    algorithm: CodeName = "PPO"
    view: View = "per_host"
    tier: Tier = "cluster"
    action: ActionName = "cap"
    backend: BackendName = "sim"
    scenarios: dict[ScenarioName, Positive] = Field(min_length=1, max_length=MAX_SCENARIOS)
    observation: CodeName | None = None
    reward: CodeName = "default"
    action_repeat: Annotated[int, Field(strict=True, ge=1, le=100)] = 1  # in training only
    reward_scale: Positive = 1.0
    reward_limit: Positive | None = None  # after scaling; never of the penalty for a failed job
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**31)] = 0
    start_from: AgentName | None = None  # a policy
    imitation: Imitation | None = None
    stop: Stop = Stop.model_validate({"minutes": 10})
    evaluation: Evaluation = Evaluation.model_validate({})
    config: dict[str, JsonValue] = Field(default_factory=dict)  # the algorithm's own settings

    @property
    def abilities(self) -> Abilities:
        return abilities_of(self.backend)

    @property
    def observation_name(self) -> str:
        """A tier below `cluster` has one observation, which goes by its name."""
        if self.tier != "cluster":
            return self.tier
        return self.observation or ("per_host" if self.view == "per_host" else "default")

    @property
    def head_start(self) -> str | None:
        """The key that makes training begin from other than random weights."""
        return "start_from" if self.start_from else "imitation" if self.imitation else None

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    @model_validator(mode="after")
    def _must_keep_to_its_tier(self) -> Self:
        if self.tier != "cluster" and self.view == "central":
            raise FieldError(
                f"a policy of the tier {self.tier} runs on each host; use per_host", "view"
            )
        if self.view == "per_connection" and self.tier == "cluster":
            raise FieldError("a connection knows only its own host; use host or hinted", "tier")
        if self.view == "per_connection" and self.algorithm.casefold() != "es":
            raise FieldError(
                "use ES for connections, or see examples/connection_rllib.py", "algorithm"
            )
        if self.action == "cap_priority_path" and (self.tier != "cluster" or self.imitation):
            raise FieldError("paths need the tier cluster, and cannot be imitated", "action")
        if self.tier != "cluster" and self.observation:
            raise FieldError(f"the tier {self.tier} has its own; remove one of them", "observation")
        return self

    @field_validator("scenarios", mode="before")
    @classmethod
    def _weigh_a_list_equally(cls, raw: Any) -> Any:
        names = [raw] if isinstance(raw, str) else raw
        is_list = isinstance(names, list) and all(isinstance(name, str) for name in names)
        return dict.fromkeys(names, 1.0) if is_list else raw

    @field_validator("stop")
    @classmethod
    def _must_end(cls, stop: Stop) -> Stop:
        if not (stop.steps or stop.episodes or stop.minutes):
            raise FieldError("would never be reached; set steps, episodes or minutes")
        return stop


def load_recipe(
    name: str, overrides: Mapping[str, Any], tell: Callable[[str], object] = print
) -> Recipe:
    """By bundled name or path. Paths in the file are relative to it."""
    path = locate("recipe", name)
    document = read_yaml(path)
    for key, value in overrides.items():
        override(document, key, value, name)
    if upgrades.is_credit_ppo(document):
        tell(f"{name}: {upgrades.NOTE}")
    try:
        return Recipe.model_validate(upgrades.upgraded(document), context={"folder": path.parent})
    except ValidationError as error:
        raise InputError(one_line(f"{name}: {describe(error).replace('.[key]', '')}")) from None

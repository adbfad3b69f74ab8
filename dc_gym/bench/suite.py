"""The suite file: tasks × agents × seeds × back ends."""

import math
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, ValidationError, model_validator

from dc_gym.backend import EMULATOR, SIMULATOR, BackendName
from dc_gym.errors import InputError, one_line
from dc_gym.scenario.model import Count, Document, FieldError, Name, Section, describe
from dc_gym.scenario.units import Duration

FORMAT = 1
MAX_TASKS = 100
MAX_AGENTS = 100
MAX_EPISODES = 1000
MAX_EPISODES_IN_ALL = 1_000_000

Text = Annotated[str, Field(min_length=1, max_length=4096)]
_PACKET_BACKENDS: tuple[Any, ...] = SIMULATOR.name, EMULATOR.name


class TaskEntry(Section):
    scenario: Text
    name: Name | None = None
    headline: bool = Field(True, strict=True)
    overrides: dict[str, JsonValue] = Field({}, alias="set")
    sweep: dict[str, Annotated[tuple[JsonValue, ...], Field(min_length=1)]] = Field({})

    @property
    def variants(self) -> int:
        return math.prod(map(len, self.sweep.values()))


class AgentEntry(Section):
    agent: Text | None = None
    name: Name | None = None
    sweep: tuple[JsonValue, ...] = Field((), max_length=MAX_AGENTS)
    policies: tuple[Text, ...] = Field((), max_length=MAX_AGENTS)
    buffer_factor: int = Field(1, strict=True, ge=1, le=1000)  # above 1, the row is a control

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if not self.policies and self.agent is None:
            raise FieldError("is missing; add it, or a name and a list of policies", "agent")
        if self.policies and (self.agent or self.sweep or not self.name):
            raise FieldError(
                "goes with a name alone, like {name: ppo, policies: [a, b]}", "policies"
            )
        if self.buffer_factor > 1 and self.name in (None, "tcp"):
            raise FieldError(
                "needs a name of its own, like tcp_4x_buffer; add one", "buffer_factor"
            )
        return self


def _bare_name_is(key: str) -> BeforeValidator:
    return BeforeValidator(lambda raw: {key: raw} if isinstance(raw, str) else raw)


_Task = Annotated[TaskEntry, _bare_name_is("scenario")]
_Agent = Annotated[AgentEntry, _bare_name_is("agent")]


class Suite(Document):
    format: Count = FORMAT
    description: str | None = None
    tasks: tuple[_Task, ...] = Field(min_length=1, max_length=MAX_TASKS)
    agents: tuple[_Agent, ...] = Field((), max_length=MAX_AGENTS)
    backends: tuple[BackendName, ...] = Field(_PACKET_BACKENDS, min_length=1)
    episodes: int = Field(10, strict=True, ge=1, le=MAX_EPISODES)
    seed: int = Field(1000, strict=True, ge=0, lt=2**31)
    agent_timeout_seconds: Duration = Field(60.0, alias="agent_timeout")
    reward: Text = "default"
    observation: Text = "default"

    @model_validator(mode="after")
    def _refuse_huge_sweeps(self) -> Self:
        if sum(task.variants for task in self.tasks) > MAX_TASKS:
            raise FieldError(f"sweeps go past the limit of {MAX_TASKS} tasks; cut them", "tasks")
        return self


def parse_suite(document: dict[str, Any], source: str) -> Suite:
    try:
        return Suite.model_validate(document)
    except ValidationError as error:
        raise InputError(one_line(f"{source}: {describe(error)}")) from None

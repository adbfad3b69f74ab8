"""`kind: llm`: a transformer that trains on many GPUs, from its dimensions or from AICB's file."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    field_validator,
    model_validator,
)

from dc_gym.errors import InputError, suggest
from dc_gym.scenario.job import Amounts, Job
from dc_gym.scenario.model import Count, ExistingFile, FieldError, Name, refuse_repeats
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.wires import Wires, Work
from dc_gym.workloads.collective.model_sizes import plain
from dc_gym.workloads.collective.settings import MAX_ALL_TO_ALL_HOSTS, Connections
from dc_gym.workloads.llm.aicb_file import Workload, read_workload
from dc_gym.workloads.llm.load import Layout, Load, Recompute, transformer_load
from dc_gym.workloads.llm.rings import shares_sent
from dc_gym.workloads.llm.transformers import GPUS, MODELS, Dimensions

MAX_MICRO_BATCHES = 4096
_SEQUENCE = 4096
_OF_A_MODEL = (
    *("tensor", "pipeline", "expert", "interleave", "fsdp", "recompute"),
    *("batch", "micro_batch", "sequence", "gpu", "efficiency"),
)


def _known(what: str, given: Any, names: Any) -> str:
    if name := {plain(name): name for name in names}.get(plain(given)):
        return str(name)
    raise ValueError(f"no {what} is called {given!r:.60}; {suggest(given, names)}")


def _read_model(given: Any) -> str | Dimensions:
    is_named = not isinstance(given, dict | Dimensions)
    return _known("model", given, MODELS) if is_named else Dimensions.model_validate(given)


def _write_model(model: str | Dimensions) -> Any:
    return model if isinstance(model, str) else model.model_dump(exclude_none=True)


Model = Annotated[str | Dimensions, PlainValidator(_read_model), PlainSerializer(_write_model)]


class Llm(Job):
    kind: Literal["llm"]
    hosts: tuple[Name, ...] = ()  # its GPUs, by rank. The scenario fills them in
    servers: tuple[Annotated[int, Field(strict=True, ge=0)], ...] | None = (
        None  # to take those from
    )
    data: Count | None = None
    rounds: Count = Field(10, le=1_000_000)
    connections: Connections = 1

    path: ExistingFile | None = None  # in place of all below
    model: Model | None = None
    tensor: Count | None = None
    pipeline: Count | None = None
    expert: Count | None = None
    interleave: Count | None = None
    fsdp: Annotated[bool, Field(strict=True)] | None = None
    recompute: Recompute | None = None
    batch: Count | None = None
    micro_batch: Annotated[Count, Field(le=10**4)] | None = None
    sequence: Annotated[Count, Field(le=10**7)] | None = None
    gpu: str | None = None
    efficiency: float | None = Field(None, strict=True, ge=0.001, le=1)

    simulated_by: ClassVar = "dc_gym.workloads.llm.model:LlmModel"
    host_keys: ClassVar = ("hosts",)
    takes_servers: ClassVar = True
    keeps_connections: ClassVar = True
    in_rounds: ClassVar = True
    _file: Workload | None = PrivateAttr(None)

    @field_validator("gpu")
    @classmethod
    def _check_gpu(cls, given: str | None) -> str | None:
        return given and _known("GPU", given, GPUS)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if (self.model is None) == (self.path is None):
            raise ValueError(
                "needs either `model`, like llama2_7b, or `path`, AICB's file; give one"
            )
        if self.path:
            if given := [key for key in _OF_A_MODEL if getattr(self, key) is not None]:
                raise FieldError("comes from the file; remove it", given[0])
            try:
                self._file = read_workload(self.path)
            except InputError as error:
                raise FieldError(str(error), "path") from None
        else:
            self._check_model()
        layout = self.layout
        if layout.data % layout.expert:
            fix = f"make it a multiple of {layout.expert}"
            raise FieldError(f"experts are spread over data-parallel GPUs; {fix}", "data")
        for key, count, what, most in (
            ("expert", layout.expert, "GPUs in an all-to-all", MAX_ALL_TO_ALL_HOSTS),
            ("batch", layout.micro_batches, "micro-batches for each GPU", MAX_MICRO_BATCHES),
        ):
            if count > most:
                problem = f"makes {count:,} {what}, past the limit of {most:,}; use fewer"
                raise FieldError(problem, "path" if self.path else key)
        if layout.gpus < 2:
            raise ValueError("has one GPU, which sends nothing; raise tensor, pipeline or data")
        refuse_repeats(self.hosts, "hosts")
        if self.hosts and len(self.hosts) != layout.gpus:
            sizes = f"tensor {layout.tensor} × pipeline {layout.pipeline} × data {layout.data}"
            problem = f"has {len(self.hosts)} GPUs, but {sizes} makes {layout.gpus}"
            raise FieldError(f"{problem}; change one of them", "hosts")
        return self

    def _check_model(self) -> None:
        model, layout = self._dimensions, self.layout
        if model.experts_per_token > model.experts:
            raise FieldError("is more than its experts; lower it", "model", "experts_per_token")
        if layout.interleave > 1 == layout.pipeline:
            raise FieldError("needs a pipeline; raise that, or remove this", "interleave")
        for key, size, count, what in (
            ("tensor", layout.tensor, model.heads, "attention heads"),
            ("pipeline", layout.pipeline, model.layers, "layers"),
            ("interleave", layout.interleave, model.layers // layout.pipeline, "layers in a stage"),
            ("expert", layout.expert, model.experts, "experts"),
        ):
            if count % size:
                nearest = max(each for each in range(1, min(size, count) + 1) if not count % each)
                problem = f"{size} does not divide the model's {count} {what}"
                raise FieldError(f"{problem}; use one that does, like {nearest}", key)
        factors = {"data": layout.data, "micro_batch": self.micro_batch or 1}
        factors |= {"pipeline": layout.pipeline} if layout.interleave > 1 else {}
        unit = layout.data * factors["micro_batch"] * factors.get("pipeline", 1)
        if (self.batch or 0) % unit:
            problem = f"{self.batch} sequences cannot be split into whole micro-batches"
            raise FieldError(
                f"{problem}; use a multiple of {' × '.join(factors)} = {unit}", "batch"
            )

    @property
    def _dimensions(self) -> Dimensions:
        assert self.model
        return MODELS[self.model] if isinstance(self.model, str) else self.model

    @cached_property
    def layout(self) -> Layout:
        if self._file:
            data = self.data or self._file.sizes.get("data", 1)
            return Layout(**self._file.sizes | {"data": data, "interleave": 1})
        data, pipeline = self.data or 1, self.pipeline or 1
        micro_batches = self.batch // (data * (self.micro_batch or 1)) if self.batch else pipeline
        parts = self.expert or 1, self.interleave or 1, micro_batches
        return Layout(self.tensor or 1, data, pipeline, *parts)

    @cached_property
    def load(self) -> Load:
        if self._file:
            return self._file.load
        gpu = GPUS[self.gpu or "h100"]
        return transformer_load(
            self._dimensions,
            self.layout,
            micro_batch=self.micro_batch or 1,
            sequence=self.sequence or _SEQUENCE,
            gpu=gpu._replace(efficiency=self.efficiency or gpu.efficiency),
            recompute=self.recompute or "none",
            fsdp=bool(self.fsdp),
        )

    def host_count(self) -> int:
        return self.layout.gpus

    def check(self, topology: Topology) -> None:
        super().check(topology)
        if self.servers is not None:
            raise FieldError("is of no use beside `hosts`; remove one of them", "servers")
        if not self.traffic(topology):
            raise FieldError("sends nothing with these parallel sizes; raise data")

    def traffic(self, topology: Topology) -> Amounts:
        """The bytes of an iteration."""
        layout, hosts, amounts = self.layout, self.hosts, Counter[tuple[str, str]]()
        for (operation, group), size_bytes in self.load.of_iteration(layout).items():
            for ranks in dict.fromkeys(layout.group_of(rank, group) for rank in range(len(hosts))):
                members = hosts[ranks.start : ranks.stop : ranks.step]
                for pair, share in shares_sent(operation, members, topology).items():
                    amounts[pair] += round(share * size_bytes)
        crossing_bytes = round(self.load.boundary_bytes * layout.micro_batches)
        for rank, host in enumerate(hosts):
            laps, following = divmod(rank + layout.stage_gpus, len(hosts))
            for pair in ((host, hosts[following]), (hosts[following], host)):
                amounts[pair] += crossing_bytes * (layout.interleave - laps)
        return +amounts

    @property
    def total_rounds(self) -> int | None:
        return self.rounds

    def expected_bytes(self, topology: Topology) -> float:
        return self.rounds * sum(self.traffic(topology).values())

    def computing_seconds(self) -> float:
        return self.rounds * self.load.computing_seconds(self.layout)

    def least_work(self, topology: Topology, wires: Wires) -> Work | None:
        sent_bytes = {pair: self.rounds * each for pair, each in self.traffic(topology).items()}
        return Work(sent_bytes, self.computing_seconds())

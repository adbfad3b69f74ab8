"""`kind: collective`: every rank computes, then all exchange, for a number of rounds."""

import itertools
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    TypeAdapter,
    field_serializer,
    field_validator,
    model_validator,
)

from dc_gym.errors import suggest
from dc_gym.scenario.job import Amounts, Job
from dc_gym.scenario.model import Count, FieldError, Name, Section, refuse_repeats
from dc_gym.scenario.topology import Topology
from dc_gym.scenario.units import BYTES, Delay, Size, format_seconds
from dc_gym.scenario.wires import Wires, Work
from dc_gym.workloads.collective.buckets import DDP_DEFAULT, Thresholds, of_size, of_tensors
from dc_gym.workloads.collective.model_sizes import MODELS, model_named, plain, tensors_of

Operation = Literal["allreduce", "allgather", "reduce_scatter", "all_to_all"]

MAX_BUCKETS = 4096
MAX_ALL_TO_ALL_HOSTS = 256
_BACKWARD_SHARE = 2 / 3  # of `compute`: a backward pass takes about twice the forward one


Connections = Annotated[Count, Field(le=64)]  # between two ranks, each of which ECMP routes anew


def ring_steps(operation: Operation, ranks: int) -> int:
    return {"allreduce": 2 * (ranks - 1), "all_to_all": 1}.get(operation, ranks - 1)


class Bucket(Section):
    size_bytes: Size = Field(alias="size")
    ready_seconds: Delay = Field(alias="ready")  # since the round began


class Exchange(NamedTuple):
    """One bucket, as each rank sees it: wait until it is ready, then take so many steps.

    In a step a rank sends a chunk to each of its targets, and waits for one from each source.
    """

    ready_seconds: float
    steps: int
    chunk_bytes: int


_BUCKET_LIST: TypeAdapter[tuple[Bucket, ...]] = TypeAdapter(
    Annotated[tuple[Bucket, ...], Field(min_length=1, max_length=MAX_BUCKETS)]
)


Buckets = Literal["ddp"] | int | tuple[Bucket, ...]  # DDP's default, its bucket_cap_mb, or a list


def _read_buckets(given: Any) -> Buckets:
    if isinstance(given, list | tuple):
        return _BUCKET_LIST.validate_python(given)
    return "ddp" if plain(given) == "ddp" else BYTES.parse(given)


def _write_buckets(buckets: Buckets) -> Any:
    if isinstance(buckets, tuple):
        return _BUCKET_LIST.dump_python(buckets, mode="json", by_alias=True)
    return BYTES.format(buckets) if isinstance(buckets, int) else buckets


class Collective(Job):
    kind: Literal["collective"]
    op: Operation = "allreduce"
    hosts: tuple[Name, ...] = Field(min_length=2)  # in ring order
    size_bytes: Size = Field(alias="size")  # of the whole tensor, of which each rank has a chunk
    compute_seconds: Delay = Field(0.0, alias="compute")
    rounds: Count = Field(10, le=1_000_000)
    connections: Connections | None = None
    buckets: (
        Annotated[Buckets, PlainValidator(_read_buckets), PlainSerializer(_write_buckets)] | None
    ) = None

    emulated_by: ClassVar = "dc_gym.workloads.collective.run:CollectiveRun"
    simulated_by: ClassVar = "dc_gym.workloads.collective.model:CollectiveModel"
    host_keys: ClassVar = ("hosts",)
    keeps_connections: ClassVar = True
    in_rounds: ClassVar = True
    _model: str | None = PrivateAttr(None)  # if its tensors decide the buckets

    @field_validator("op", mode="before")
    @classmethod
    def _any_spelling(cls, given: Any) -> str:
        operations: dict[str, str] = {plain(name): name for name in get_args(Operation)}
        if (name := plain(given).replace("2", "to")) not in operations:
            raise ValueError(f"unknown op {given!r:.60}; {suggest(given, get_args(Operation))}")
        return operations[name]

    @field_validator("size_bytes", mode="before")
    @classmethod
    def _size_of_model(cls, given: Any) -> Any:
        if not (isinstance(given, str) and given[:1].isalpha()):
            return given
        if (model := model_named(given)) is None:
            problem = f"{given!r:.60} is neither a size like 25MB nor a model"
            raise ValueError(f"{problem}; {suggest(given, MODELS)}")
        return BYTES.format(sum(tensor.size_bytes for tensor in tensors_of(model)))

    @model_validator(mode="wrap")
    @classmethod
    def _keep_model(cls, raw: Any, validate: Callable[[Any], Self]) -> Self:
        job = validate(raw)
        if isinstance(raw, dict) and isinstance(job.buckets, int | str):
            job._model = model_named(raw["size"])
        return job

    @field_serializer("size_bytes")
    def _write_size(self, size_bytes: int) -> str:
        return self._model or BYTES.format(size_bytes)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        refuse_repeats(self.hosts, "hosts")
        if self.op == "all_to_all" and len(self.hosts) > MAX_ALL_TO_ALL_HOSTS:
            problem = f"is past all_to_all's limit of {MAX_ALL_TO_ALL_HOSTS} hosts"
            raise FieldError(f"{problem}; remove some", "hosts")
        if isinstance(self.buckets, tuple):
            self._check_listed(self.buckets)
        elif self.buckets and self.size_bytes > self._thresholds.later_bytes * (MAX_BUCKETS - 1):
            raise FieldError(f"makes over {MAX_BUCKETS - 1} buckets; raise it", "buckets")
        return self

    def _check_listed(self, buckets: tuple[Bucket, ...]) -> None:
        if (total_bytes := sum(bucket.size_bytes for bucket in buckets)) != self.size_bytes:
            problem = f"is not the sum of the buckets; write {BYTES.format(total_bytes)}"
            raise FieldError(problem, "size")
        for index, (earlier, later) in enumerate(itertools.pairwise(buckets), start=1):
            if later.ready_seconds < earlier.ready_seconds:
                problem = "is before that of the bucket above; list them in order"
                raise FieldError(problem, "buckets", index, "ready")
        if buckets[-1].ready_seconds != self.compute_seconds:
            last = format_seconds(buckets[-1].ready_seconds)
            raise FieldError(f"must end when the last bucket is ready; write {last}", "compute")

    def check_emulated(self) -> None:
        if (self.connections or 1) > 1:
            raise FieldError(
                "can only be simulated; use the sim back end, or remove it", "connections"
            )

    def targets(self, rank: int) -> list[int]:
        """The ranks that it sends to: the next one in a ring, or all from the next one on."""
        ranks = len(self.hosts)
        reach = ranks - 1 if self.op == "all_to_all" else 1
        return [(rank + distance) % ranks for distance in range(1, reach + 1)]

    def exchanges(self) -> list[Exchange]:
        """What every rank does in every round."""
        ranks = len(self.hosts)
        steps = ring_steps(self.op, ranks)
        return [Exchange(ready, steps, -(-size // ranks)) for size, ready in self._buckets()]

    def _buckets(self) -> list[tuple[int, float]]:
        """Each one's bytes, and when it is ready."""
        size_bytes, compute_seconds = self.size_bytes, self.compute_seconds
        if self.buckets is None:
            return [(size_bytes, compute_seconds)]
        if isinstance(self.buckets, tuple):
            return [(bucket.size_bytes, bucket.ready_seconds) for bucket in self.buckets]
        if self._model:
            filled = of_tensors(tensors_of(self._model), self._thresholds)
        else:
            filled = of_size(size_bytes, self._thresholds)
        return [
            (held_bytes, compute_seconds * (1 - _BACKWARD_SHARE * (1 - done)))
            for held_bytes, done in filled
        ]

    @property
    def _thresholds(self) -> Thresholds:
        given = self.buckets
        return Thresholds(given, given) if isinstance(given, int) else DDP_DEFAULT

    @property
    def round_bytes(self) -> int:
        """The data that each rank sends in a round, and receives."""
        return len(self.targets(0)) * sum(e.steps * e.chunk_bytes for e in self.exchanges())

    def traffic(self, topology: Topology) -> Amounts:
        hosts = self.hosts
        return {(host, hosts[t]): 1 for rank, host in enumerate(hosts) for t in self.targets(rank)}

    @property
    def total_rounds(self) -> int | None:
        return self.rounds

    def expected_bytes(self, topology: Topology) -> float:
        return self.round_bytes * len(self.hosts) * self.rounds

    def computing_seconds(self) -> float:
        return self.compute_seconds * self.rounds

    def least_work(self, topology: Topology, wires: Wires) -> Work | None:
        """A chain follows the data, and each of its rounds begins where the last one ended."""
        round_seconds = 0.0
        for ready_seconds, steps, chunk_bytes in self.exchanges():
            sending_seconds = steps * wires.ring_step_seconds(self.hosts, chunk_bytes)
            round_seconds = max(round_seconds, ready_seconds) + sending_seconds
        pair_bytes = self.rounds * self.round_bytes / len(self.targets(0))
        sent_bytes = dict.fromkeys(self.traffic(topology), pair_bytes)
        first_ready_seconds = self.exchanges()[0].ready_seconds
        return Work(
            sent_bytes,
            max(self.rounds * round_seconds, first_ready_seconds + wires.seconds(sent_bytes)),
        )

    def burst_bytes(self) -> float:
        return len(self.targets(0)) * max(exchange.chunk_bytes for exchange in self.exchanges())

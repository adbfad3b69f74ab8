"""What one GPU computes and exchanges in an iteration, and which GPUs it does that with."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dc_gym.workloads.collective.settings import Operation
from dc_gym.workloads.llm.transformers import Dimensions, Gpu

Group = Literal["tensor", "data", "expert", "expert_data"]
Recompute = Literal["none", "selective", "full"]
Exchanges = Mapping[tuple[Operation, Group], float]  # the bytes of the whole tensors

_VALUE_BYTES = 2  # of a weight, a gradient or an activation
# A layer keeps 34 bytes for each token and hidden unit (Korthikanti et al., 2022), and its forward
# pass writes and reads each of them once.
_TOUCHED_BYTES = 2 * 34


class Layout(NamedTuple):
    """Ranks count through tensor parallelism first, then data, then the pipeline, as Megatron's."""

    tensor: int
    data: int
    pipeline: int
    expert: int  # it divides `data`
    interleave: int  # a GPU's parts of the pipeline
    micro_batches: int

    @property
    def gpus(self) -> int:
        return self.tensor * self.data * self.pipeline

    @property
    def stage_gpus(self) -> int:
        return self.tensor * self.data

    def group_of(self, rank: int, group: Group) -> range:
        stride, count = {
            "tensor": (1, self.tensor),
            "data": (self.tensor, self.data),
            "expert": (self.tensor, self.expert),
            "expert_data": (self.tensor * self.expert, self.data // self.expert),
        }[group]
        first = rank - rank // stride % count * stride
        return range(first, first + count * stride, stride)


@dataclass(frozen=True)
class Load:
    """Of a micro-batch in all of one GPU's layers. Every stage is taken to have the same."""

    layers: int
    forward_seconds: float
    backward_seconds: float
    boundary_bytes: float  # to the next stage, and as many back
    forward: Exchanges  # which the computing waits for
    backward: Exchanges
    prefetched: Exchanges = field(default_factory=dict)  # a layer ahead, in either pass
    each_backward: Exchanges = field(default_factory=dict)  # beside the computing
    last_backward: Exchanges = field(default_factory=dict)  # likewise, once an iteration
    closing: Exchanges = field(default_factory=dict)  # after all else

    def of_iteration(self, layout: Layout) -> Exchanges:
        totals: Counter[tuple[Operation, Group]] = Counter()
        count = layout.micro_batches
        for times, exchanges in (
            *((count, each) for each in (self.forward, self.backward, self.each_backward)),
            *((2 * count, self.prefetched), (1, self.last_backward), (1, self.closing)),
        ):
            totals.update({key: times * size_bytes for key, size_bytes in exchanges.items()})
        return totals

    def computing_seconds(self, layout: Layout) -> float:
        """Of an iteration on a network that takes no time. It includes the pipeline's bubble."""
        bubble = (layout.pipeline - 1) / layout.interleave
        return (layout.micro_batches + bubble) * (self.forward_seconds + self.backward_seconds)


def transformer_load(
    model: Dimensions,
    layout: Layout,
    *,
    micro_batch: int,
    sequence: int,
    gpu: Gpu,
    recompute: Recompute,
    fsdp: bool,
) -> Load:
    """A weight takes two operations for each token, and the backward pass twice the forward one."""
    layers, tokens = model.layers // layout.pipeline, micro_batch * sequence
    embedding = model.vocabulary * model.hidden / layout.pipeline
    active = model.attention_parameters + model.experts_per_token * model.expert_parameters
    seconds_each = tokens / layout.tensor / gpu.flops / gpu.efficiency
    scores_seconds = layers * 4 * sequence * model.hidden * seconds_each
    # Norms, sums and activations wait for memory. That counts as the operations it has time for.
    waiting = _TOUCHED_BYTES * model.hidden * gpu.flops / gpu.memory_bytes_per_second
    layers_seconds = layers * (2 * active + waiting) * seconds_each + scores_seconds
    forward_seconds = layers_seconds + 2 * embedding * seconds_each
    again_seconds = {"none": 0, "selective": scores_seconds, "full": layers_seconds}[recompute]

    activation_bytes = _VALUE_BYTES * tokens * model.hidden
    routed_bytes = activation_bytes * model.experts_per_token / layout.tensor
    forward: Exchanges = {  # each twice a layer
        ("allreduce", "tensor"): 2 * layers * activation_bytes,
        ("all_to_all", "expert"): 2 * layers * routed_bytes,
    }
    shared = layers * model.attention_parameters + embedding
    experts = layers * model.expert_parameters * model.experts / layout.expert
    parameters: dict[Group, float] = {"data": shared, "expert_data": experts}
    if layout.expert == 1:
        parameters = {"data": shared + experts}

    def of_weights(operation: Operation, is_done: bool) -> Exchanges:
        size_bytes = _VALUE_BYTES / layout.tensor
        return {(operation, g): size_bytes * count for g, count in parameters.items() if is_done}

    return Load(
        layers,
        forward_seconds,
        2 * forward_seconds + again_seconds,
        activation_bytes / layout.tensor,
        forward,
        {key: size_bytes * (1 + (recompute == "full")) for key, size_bytes in forward.items()},
        prefetched=of_weights("allgather", fsdp),
        each_backward=of_weights("reduce_scatter", fsdp),
        last_backward=of_weights("allreduce", not fsdp),
    )

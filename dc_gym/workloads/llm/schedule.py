"""The order of a pipeline stage's passes: one forward, one backward (Narayanan et al., 2021)."""

from itertools import groupby
from typing import NamedTuple

from dc_gym.workloads.llm.load import Layout


class Pass(NamedTuple):
    is_forward: bool
    receives: bool  # from the stage before it in its direction
    sends: bool
    is_last: bool = False  # it completes the gradients of its layers


def passes_of(stage: int, layout: Layout) -> list[tuple[int, tuple[Pass, ...]]]:
    """Stretches, each with how often it repeats."""
    stages, parts, micro_batches = layout.pipeline, layout.interleave, layout.micro_batches
    forward, backward = [], []
    for number in range(micro_batches * parts):
        lap, part = divmod(number // stages, parts)
        depth = part * stages + stage
        forward.append(Pass(True, depth > 0, depth < stages * parts - 1))
        depth = (parts - 1 - part) * stages + stage
        is_last = lap * stages + number % stages == micro_batches - 1
        backward.append(Pass(False, depth < stages * parts - 1, depth > 0, is_last))
    later = stages - 1 - stage
    ahead = min(2 * later + (parts - 1) * stages if parts > 1 else later, len(forward))
    order: list[tuple[Pass, ...]] = [(each,) for each in forward[:ahead]]
    order += zip(forward[ahead:], backward, strict=False)
    order += [(each,) for each in backward[len(backward) - ahead :]]
    return [(len(list(alike)), stretch) for stretch, alike in groupby(order)]

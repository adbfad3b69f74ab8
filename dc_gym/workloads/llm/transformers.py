"""A transformer's dimensions, some public ones by name, and the GPUs that train them."""

from typing import NamedTuple

from pydantic import Field

from dc_gym.scenario.model import Count, Section


class Dimensions(Section):
    layers: Count = Field(le=1000)
    hidden: Count = Field(le=10**6)
    heads: Count = Field(le=10**4)
    kv_heads: Count | None = Field(None, le=10**4)  # as many as `heads` unless given
    ffn: Count | None = Field(None, le=10**7)  # of one expert; 4 × hidden unless given
    gated: bool = Field(False, strict=True)  # it has three matrices, and not two
    vocabulary: Count = Field(50_000, le=10**7)
    experts: Count = Field(1, le=10**4)
    experts_per_token: Count = 1

    @property
    def attention_parameters(self) -> float:
        """Of one layer."""
        return 2 * self.hidden**2 * (1 + (self.kv_heads or self.heads) / self.heads)

    @property
    def expert_parameters(self) -> int:
        """Of one feed-forward block."""
        return (2 + self.gated) * self.hidden * (self.ffn or 4 * self.hidden)


def _gpt(layers: int, hidden: int, heads: int, vocabulary: int = 51_200) -> Dimensions:
    return Dimensions(layers=layers, hidden=hidden, heads=heads, vocabulary=vocabulary)


def _llama(layers: int, hidden: int, ffn: int, vocabulary: int = 32_000, **more: int) -> Dimensions:
    sizes = {"layers": layers, "hidden": hidden, "heads": hidden // 128, "vocabulary": vocabulary}
    return Dimensions.model_validate(sizes | {"ffn": ffn, "gated": True} | more)


MODELS = {
    "gpt3_1b": _gpt(24, 2048, 16),
    "gpt3_7b": _gpt(32, 4096, 32),
    "gpt3_13b": _gpt(40, 5120, 40),
    "gpt3_175b": _gpt(96, 12_288, 96),
    "llama2_7b": _llama(32, 4096, 11_008),
    "llama2_13b": _llama(40, 5120, 13_824),
    "llama2_70b": _llama(80, 8192, 28_672, kv_heads=8),
    "llama3_8b": _llama(32, 4096, 14_336, 128_256, kv_heads=8),
    "llama3_70b": _llama(80, 8192, 28_672, 128_256, kv_heads=8),
    "llama3_405b": _llama(126, 16_384, 53_248, 128_256, kv_heads=8),
    "mixtral_8x7b": _llama(32, 4096, 14_336, kv_heads=8, experts=8, experts_per_token=2),
}


class Gpu(NamedTuple):
    flops: float  # a second, at its peak for dense 16-bit matrices
    memory_bytes_per_second: float
    efficiency: float  # the share of both that it reaches


# `python -m benchmarks.llm public` fits the efficiencies.
GPUS = {"a100": Gpu(312e12, 2.0e12, 0.65), "h100": Gpu(989e12, 3.35e12, 0.595)}

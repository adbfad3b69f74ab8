"""Exploration noise that the hosts of one job mostly share.

A job goes at the pace of its slowest host. Independent noise would only ever slow it, and would
seldom show what happens when all its hosts get more, or all get less.
"""

import math
from typing import Any, Self

import torch
from ray.rllib.core.distribution.torch.torch_distribution import TorchDiagGaussian
from torch import Tensor

CORRELATION = 0.85


class GroupGaussian(TorchDiagGaussian):
    """Its inputs are each host's mean, log spread and group. Hosts of group 0 do not count.

    Entropy and KL divergence are those of independent hosts.
    """

    loc: Tensor
    groups: Tensor

    @classmethod
    def from_logits(cls, logits: Any, **kwargs: Any) -> Self:
        means, log_spreads, groups = logits.chunk(3, dim=-1)
        distribution = cls(means, log_spreads.exp())
        distribution.groups = groups.long()
        return distribution

    def sample(self, **kwargs: Any) -> Tensor:
        shared = torch.randn_like(self.loc).gather(-1, (self.groups - 1).clamp(min=0))
        own = torch.randn_like(self.loc)
        noise = math.sqrt(CORRELATION) * shared + math.sqrt(1 - CORRELATION) * own
        actions: Tensor = self.loc + self._dist.scale * noise
        return actions

    def logp(self, value: Any, **kwargs: Any) -> Tensor:
        """Less a term that depends on the groups alone, and so cancels in PPO's ratio."""
        counts = (self.groups > 0).float()
        noise = counts * (value - self.loc) / self._dist.scale
        blank, slots = torch.zeros_like(noise), (self.groups - 1).clamp(min=0)
        sums, sizes = blank.scatter_add(-1, slots, noise), blank.scatter_add(-1, slots, counts)
        shared_part = CORRELATION * sums**2 / (1 + (sizes - 1) * CORRELATION)
        distance = (noise**2 - shared_part).sum(-1) / (1 - CORRELATION)
        log_density: Tensor = -distance / 2 - (counts * self._dist.scale.log()).sum(-1)
        return log_density

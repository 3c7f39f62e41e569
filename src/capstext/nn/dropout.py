"""Dropout that costs one multiplication."""

import torch
from torch import Tensor, nn

_POOL_SIZE = 1 << 21


class PooledDropout(nn.Module):
    """Dropout whose masks are cut at random places from one long mask, drawn once.

    On a CPU, drawing a fresh mask takes longer than the convolution that it regularises.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self._pool: Tensor | None = None

    def forward(self, values: Tensor) -> Tensor:
        size = values.numel()
        if not self.training or not self.rate:
            return values
        if not values.is_cpu or size > _POOL_SIZE // 2 or torch.compiler.is_compiling():
            return nn.functional.dropout(values, self.rate)
        if self._pool is None:
            self._pool = (torch.rand(_POOL_SIZE) >= self.rate) / (1 - self.rate)
        start = int(torch.randint(_POOL_SIZE - size, ()))
        return values * self._pool[start : start + size].view(values.shape)

"""Dropout that costs one multiplication."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_MIN_POOL = 1 << 20

_GeneratorState = Mapping[str, Any]  # NumPy's, whose fields depend on the generator
# The generator when it drew the pool, the pool's size, and the generator now.
RandomState = tuple[_GeneratorState, int, _GeneratorState]


class PooledDropout(nn.Module):
    """Dropout whose masks are cut at random places from one long mask, drawn once.

    On a CPU, drawing a fresh mask takes longer than the convolution that it regularises. Each
    layer has its own generator, so networks that train side by side stay reproducible.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self._random = np.random.default_rng(int(torch.randint(2**62, ())))
        self._pool = torch.empty(0)
        self._pool_origin = self._random.bit_generator.state

    @property
    def random_state(self) -> RandomState:
        """Return plain data from which the masks to come follow."""
        return self._pool_origin, len(self._pool), self._random.bit_generator.state

    @random_state.setter
    def random_state(self, state: RandomState) -> None:
        pool_origin, size, now = state
        self._random.bit_generator.state = pool_origin
        self._draw_pool(size)
        self._random.bit_generator.state = now

    def _draw_pool(self, size: int) -> None:
        self._pool_origin = self._random.bit_generator.state
        kept = self._random.random(size, np.float32) >= self.rate
        self._pool = torch.from_numpy(kept / np.float32(1 - self.rate))  # 0 where dropped

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        if not values.is_cpu or torch.compiler.is_compiling():
            return nn.functional.dropout(values, self.rate)
        return values * self.mask(values.shape)

    def mask(self, shape: torch.Size) -> Tensor:
        """Return the next factors for values on the CPU."""
        if not self.training or not self.rate:
            return torch.ones(shape)
        size = shape.numel()
        if len(self._pool) < 2 * size:
            self._draw_pool(max(3 * size, _MIN_POOL))
        start = self._random.integers(len(self._pool) - size)
        return self._pool[start : start + size].view(shape)

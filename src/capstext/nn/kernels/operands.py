"""The tensors that every routing kernel takes, and the gradients that it gives."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor


class Operands(NamedTuple):
    """Per-pair routing is the case of one position."""

    u: Tensor  # [batch, positions, I, K]
    weight: Tensor  # [I, J, K, D]
    activation: Tensor | None  # [batch, positions, I]
    keep: Tensor | None  # [batch, positions, I]: true, or 1 for a fused kernel, where unmasked
    bias: Tensor | None  # [J, D]

    def map(self, change: Callable[[Tensor], Tensor]) -> "Operands":
        """Change each tensor that is given."""
        return Operands._make(None if tensor is None else change(tensor) for tensor in self)


class Gradients(NamedTuple):
    u: Tensor
    weight: Tensor
    activation: Tensor | None
    bias: Tensor | None

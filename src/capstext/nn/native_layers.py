"""Training's costliest layers in native code, each a single step for autograd.

At these sizes, most of torch's time goes to the passes over memory between its matrix products.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from capstext import native
from capstext.nn.kernels.backends import is_traced
from capstext.text.bags import Floats

_PANEL = 16  # as in native/c/network.h


def can_run(values: Tensor, layer: nn.Linear | nn.Conv1d) -> bool:
    """Say whether the native code can apply this layer to these values."""
    return (
        native.is_on
        and values.is_cpu
        and values.dtype == layer.weight.dtype == torch.float32
        and values.numel() > 0
        and all(size % _PANEL == 0 for size in layer.weight.shape[:2])
        and not is_traced(values, layer.weight)
    )


def linear(values: Tensor, layer: nn.Linear) -> Tensor:
    """Apply a layer with a bias, in native code where that is possible."""
    apply = _linear if can_run(values, layer) else nn.functional.linear
    return apply(values, layer.weight, layer.bias)


def residual_convolution(
    vectors: Tensor, sizes: Tensor, layer: nn.Conv1d, dropout: Tensor
) -> Tensor:
    """Do one layer of `ConvolutionEncoder`, for texts of these sizes. Padding stays as it is."""
    (step,) = layer.dilation
    return _residual(vectors, layer.weight, layer.bias, sizes, dropout, step)


def joint_linear(values: Tensor, weights: list[Tensor], biases: list[Tensor]) -> Tensor:
    """Apply several layers in one product. Zeros follow their outputs, to fill whole panels."""
    spare = -sum(map(len, biases)) % _PANEL
    weight = torch.cat([*weights, values.new_zeros(spare, values.shape[-1])])
    return _linear(values, weight, torch.cat([*biases, values.new_zeros(spare)]))


def can_pool(kind_size: int) -> bool:
    return kind_size % 4 == 0


def pooled_capsules(rows: Tensor, sizes: Tensor, kinds: int, kind_size: int) -> Tensor:
    """Sum each kind of capsule, squashed, over a text's positions by its attention: [batch, I, K].

    `rows` are from `joint_linear`, with the capsules and then the attention's logits.
    """
    return _pooling(rows, sizes, kinds, kind_size)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(values, weight)
        outputs = torch.empty(*values.shape[:-1], len(bias)).copy_(bias)
        _add_product(_rows(values), _rows(weight.T), outputs)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_outputs: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        values, weight = ctx.saved_tensors
        rows = _rows(of_outputs)
        of_values, of_weight = None, torch.zeros(weight.shape)
        _add_product(rows, _rows(values), of_weight, is_transposed=True)
        if ctx.needs_input_grad[0]:
            of_values = torch.zeros(values.shape)
            _add_product(rows, _rows(weight), of_values)
        return of_values, of_weight, torch.from_numpy(rows).sum(0)


class _Residual(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        vectors: Tensor,
        weight: Tensor,
        bias: Tensor,
        sizes: Tensor,
        dropout: Tensor,
        step: int,
    ) -> Tensor:
        texts, positions, width = vectors.shape
        shapes = (texts * (positions + step) + step, width), (texts, positions), vectors.shape
        ctx.kept = tuple(torch.empty(shape).numpy() for shape in shapes)
        ctx.shape, ctx.sizes = (positions, width, step), sizes.numpy()
        ctx.save_for_backward(weight)
        outputs = torch.empty(vectors.shape)
        taps = _rows(weight.permute(2, 1, 0))  # [3 * inputs, outputs]
        arrays = map(_rows, (bias, vectors, dropout, outputs))
        native.core.forward_residual(ctx.shape, ctx.sizes, taps, *ctx.kept, *arrays)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        (weight,) = ctx.saved_tensors
        positions, width, step = ctx.shape
        of_sums = torch.empty(positions + 2 * step, width)
        of_vectors = torch.empty(of_outputs.shape)
        of_taps, of_bias = torch.empty(3, width, width), torch.empty(width)
        reversed_taps = _rows(weight.permute(2, 0, 1).flip(0))  # [3 * outputs, inputs]
        arrays = map(_rows, (of_outputs, of_sums, of_vectors, of_taps, of_bias))
        native.core.backward_residual(ctx.shape, ctx.sizes, reversed_taps, *ctx.kept, *arrays)
        return of_vectors, of_taps.permute(2, 1, 0), of_bias, None, None, None


class _Pooling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, sizes: Tensor, kinds: int, kind_size: int) -> Tensor:
        texts, positions, columns = rows.shape
        attention = torch.empty(texts, positions * kinds)
        pooled = torch.empty(texts, kinds, kind_size)
        ctx.shape, ctx.sizes = (positions, columns, kinds, kind_size), sizes.numpy()
        ctx.save_for_backward(rows, attention, pooled)
        native.core.forward_pooling(ctx.shape, ctx.sizes, *map(_rows, (rows, attention, pooled)))
        return pooled

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_pooled: Tensor) -> tuple[Tensor | None, ...]:
        of_rows = torch.empty(ctx.saved_tensors[0].shape)
        arrays = map(_rows, (*ctx.saved_tensors, of_pooled, of_rows))
        native.core.backward_pooling(ctx.shape, ctx.sizes, *arrays)
        return of_rows, None, None, None


_linear: Callable[..., Tensor] = _Linear.apply
_residual: Callable[..., Tensor] = _Residual.apply
_pooling: Callable[..., Tensor] = _Pooling.apply


def _rows(tensor: Tensor) -> Floats:
    """View a tensor as a contiguous matrix, copying it only if it must be."""
    return np.ascontiguousarray(tensor.numpy(force=True)).reshape(-1, tensor.shape[-1])


def _add_product(left: Floats, right: Floats, out: Tensor, is_transposed: bool = False) -> None:
    rows = left.shape[1] if is_transposed else len(left)
    depth, columns = right.shape
    native.core.add_product(left, is_transposed, right, (rows, depth, columns), _rows(out))

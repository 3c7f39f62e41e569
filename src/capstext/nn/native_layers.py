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
from capstext.nn.capsules import ClassCapsules
from capstext.nn.kernels.backends import is_traced
from capstext.text.bags import Floats

_PANEL = 16  # as in native/c/network.h
_LARGEST = 1 << 14  # as in native/c/buffers.h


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


def can_route(classes: ClassCapsules) -> bool:
    """Say whether the native code takes these capsules' sizes."""
    kinds, labels, kind_size, label_size = classes.weight.shape
    sizes = kinds * (kind_size + 1), labels, label_size, classes.iterations
    return kind_size % 4 == 0 and max(sizes) <= _LARGEST


def routed_lengths(rows: Tensor, sizes: Tensor, classes: ClassCapsules, gain: float) -> Tensor:
    """Do the rest of `TextCapsuleHead`, up to its class capsules' lengths, [batch, labels].

    `rows` are from `joint_linear`, with the unsquashed capsules and then the attention's logits.
    """
    return _routing(rows, classes.weight, classes.bias, sizes, classes.iterations, gain)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(values, weight)
        outputs = torch.empty(*values.shape[:-1], len(bias)).copy_(bias)
        _add_product(_rows(values), _transposed(_rows(weight)[None])[0], outputs)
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
        outputs = torch.empty(vectors.shape)
        by_input = _transposed(_rows(weight).reshape(1, width, -1)).reshape(width, 3, width)
        ctx.taps = _rows(torch.from_numpy(by_input).transpose(0, 1))  # [3 * inputs, outputs]
        arrays = map(_rows, (bias, vectors, dropout, outputs))
        native.core.forward_residual(ctx.shape, ctx.sizes, ctx.taps, *ctx.kept, *arrays)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        positions, width, step = ctx.shape
        of_sums = torch.empty(positions + 2 * step, width)
        of_vectors = torch.empty(of_outputs.shape)
        of_taps, of_bias = torch.empty(3, width, width), torch.empty(width)
        reversed_taps = _transposed(ctx.taps.reshape(3, width, width)[::-1].copy())
        arrays = map(_rows, (of_outputs, of_sums, of_vectors, of_taps, of_bias))
        native.core.backward_residual(ctx.shape, ctx.sizes, reversed_taps, *ctx.kept, *arrays)
        of_weight = _transposed(_rows(of_taps.transpose(0, 1))[None]).reshape(width, width, 3)
        return of_vectors, torch.from_numpy(of_weight), of_bias, None, None, None


class _Routing(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        rows: Tensor,
        weight: Tensor,
        bias: Tensor,
        sizes: Tensor,
        iterations: int,
        gain: float,
    ) -> Tensor:
        texts, positions, columns = rows.shape
        kinds, labels, kind_size, label_size = weight.shape
        ctx.shape = positions, columns, kinds, kind_size, labels, label_size, iterations, gain
        ctx.sizes = sizes.numpy()
        ctx.save_for_backward(rows, weight, bias)
        lengths = torch.empty(texts, labels)
        arrays = map(_rows, (rows, weight, bias, lengths))
        ctx.kept = native.core.forward_head(ctx.shape, ctx.sizes, *arrays)
        return lengths

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_lengths: Tensor) -> tuple[Tensor | None, ...]:
        given = ctx.saved_tensors
        gradients = [torch.empty(tensor.shape) for tensor in given]
        arrays = map(_rows, (of_lengths, *gradients))
        native.core.backward_head(ctx.shape, ctx.sizes, _rows(given[0]), ctx.kept, *arrays)
        return *gradients, None, None, None


_linear: Callable[..., Tensor] = _Linear.apply
_residual: Callable[..., Tensor] = _Residual.apply
_routing: Callable[..., Tensor] = _Routing.apply


def _rows(tensor: Tensor) -> Floats:
    """View a tensor as a contiguous matrix, copying it only if it must be."""
    return np.ascontiguousarray(tensor.numpy(force=True)).reshape(-1, tensor.shape[-1])


def _transposed(matrices: Floats) -> Floats:
    """Transpose each of [count, rows, columns], several times as quickly as NumPy copies them."""
    count, rows, columns = matrices.shape
    out = torch.empty(count, columns, rows).numpy()  # torch aligns it to the cache's lines
    native.core.transpose_each(matrices, matrices.shape, out)
    return out


def _add_product(left: Floats, right: Floats, out: Tensor, is_transposed: bool = False) -> None:
    rows = left.shape[1] if is_transposed else len(left)
    depth, columns = right.shape
    native.core.add_product(left, is_transposed, right, (rows, depth, columns), _rows(out))

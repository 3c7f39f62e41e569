"""Run the Triton programs for each iteration, with the small steps between them in PyTorch."""

import contextlib
import math
from collections.abc import Iterator

import torch
import triton
from torch import Tensor

from capstext.errors import CapstextError
from capstext.nn.functional import squash
from capstext.nn.kernels.gpu import programs
from capstext.nn.kernels.operands import Gradients, Operands

_MIN_PRODUCT = 16  # tl.dot takes no shorter axis
_BLOCK_FLOATS = 2048  # of capsules, so that a program's few such blocks stay in registers


def runs_on(device: torch.device) -> bool:
    interpreted = not isinstance(programs.sum_votes, triton.JITFunction)
    return interpreted or (device.type == "cuda" and torch.version.hip is None)


def forward(operands: Operands, iterations: int) -> tuple[Tensor, Tensor]:
    """Return the totals [batch, J, D], and those of the iterations before the last."""
    call = _Call(operands)
    history = operands.u.new_empty(iterations - 1, *call.output_shape)
    with _launching(operands.u):
        earlier = operands.u.new_zeros(call.output_shape)
        totals = call.totals(earlier, first=True)
        for iteration in range(iterations - 1):
            history[iteration] = totals
            earlier = earlier + squash(totals)
            totals = call.totals(earlier, first=False)
    return totals, history


def backward(
    operands: Operands, iterations: int, history: Tensor, totals_gradient: Tensor
) -> Gradients:
    """Go through the iterations from the last. `d_` marks a gradient."""
    call = _Call(operands)
    u = operands.u
    d_u = torch.zeros_like(u)
    d_weight = torch.zeros_like(operands.weight)
    d_activation = u.new_zeros(u.shape[:-1])
    means = u.new_empty(u.shape[:-1])  # filled by `add_input_gradients`
    d_totals = totals_gradient
    d_earlier = torch.zeros_like(totals_gradient)
    d_bias = d_totals.sum(0)
    with _launching(u):
        for iteration in reversed(range(iterations)):
            earlier = squash(history[:iteration]).sum(0)
            normalisers = call.normalisers(earlier, first=iteration == 0)
            known = (call.inputs, operands.weight, earlier, normalisers, d_totals, means)
            programs.add_input_gradients[call.per_input](*known, d_u, d_activation, **call.shape)
            programs.add_weight_gradient[d_weight.shape[:2]](*known, d_weight, **call.shape)
            if iteration:
                programs.add_earlier_gradient[call.per_output](*known, d_earlier, **call.shape)
                _, d_totals = torch.autograd.functional.vjp(  # type: ignore[no-untyped-call]
                    squash, history[iteration - 1], d_earlier
                )
                d_bias += d_totals.sum(0)
    return Gradients(
        u=d_u,
        weight=d_weight,
        activation=None if operands.activation is None else d_activation,
        bias=None if operands.bias is None else d_bias,
    )


def block_sizes(positions: int, input_size: int, output_size: int) -> dict[str, int]:
    """Choose how much of each axis a program holds at once. Each is a power of two."""
    k = max(_MIN_PRODUCT, triton.next_power_of_2(input_size))
    d = max(_MIN_PRODUCT, triton.next_power_of_2(output_size))
    at_once = min(triton.next_power_of_2(positions), max(1, _BLOCK_FLOATS // (_MIN_PRODUCT * k)))
    rows = min(64, max(_MIN_PRODUCT, _BLOCK_FLOATS // max(at_once * k, d)))
    return {"ROWS": rows, "POSITIONS": at_once, "K": k, "D": d}


@contextlib.contextmanager
def _launching(u: Tensor) -> Iterator[None]:
    try:
        with torch.cuda.device_of(u):  # type: ignore[no-untyped-call]
            yield
    except triton.OutOfResources as error:
        raise CapstextError(
            "A K × D matrix of this size does not fit the GPU's shared memory, as the triton "
            'backend needs. Use backend="auto".'
        ) from error


class _Call:
    """The arguments and grids that the programs of one call share."""

    def __init__(self, operands: Operands) -> None:
        u, self.weight, activation, keep, self.bias = operands
        batch, positions, inputs, input_size = u.shape
        _, outputs, _, output_size = self.weight.shape
        ones = u.new_ones(u.shape[:-1])
        self.inputs = (
            u,
            ones if activation is None else activation,
            ones if keep is None else keep,
        )
        self.output_shape = (batch, outputs, output_size)
        blocks = block_sizes(positions, input_size, output_size)
        self.shape = {"sizes": (*u.shape[:3], outputs, input_size, output_size), **blocks}
        row_blocks = triton.cdiv(batch, blocks["ROWS"])
        self.per_input = (row_blocks, inputs, triton.cdiv(positions, blocks["POSITIONS"]))
        self.per_output = (row_blocks, outputs)

    def normalisers(self, earlier: Tensor, *, first: bool) -> Tensor:
        """Return the logarithm of each softmax's denominator, [batch, P, I]."""
        normalisers = torch.full_like(self.inputs[1], math.log(self.output_shape[1]))
        if not first:
            arguments = (self.inputs, self.weight, earlier, normalisers)
            programs.find_normalisers[self.per_input](*arguments, **self.shape)
        return normalisers

    def totals(self, earlier: Tensor, *, first: bool) -> Tensor:
        totals = torch.zeros_like(earlier)
        if self.bias is not None:
            totals += self.bias
        arguments = (self.inputs, self.weight, earlier, self.normalisers(earlier, first=first))
        programs.sum_votes[self.per_output](*arguments, totals, **self.shape)
        return totals

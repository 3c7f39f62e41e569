"""Join a fused kernel's forward and backward passes to autograd."""

from typing import Any, Protocol

import torch
from torch import Tensor

from capstext.nn.kernels import plain
from capstext.nn.kernels.operands import Gradients, Operands


class Kernel(Protocol):
    """Both passes take contiguous, non-empty float32 tensors.

    `forward` returns the totals, and a history of the iterations that only its `backward` reads.
    """

    def forward(self, operands: Operands, iterations: int) -> tuple[Tensor, Tensor]: ...

    def backward(
        self, operands: Operands, iterations: int, history: Tensor, totals_gradient: Tensor
    ) -> Gradients: ...


def route(kernel: Kernel, operands: Operands, iterations: int) -> Tensor:
    """Return the totals [batch, J, D], computed in float32."""
    totals: Tensor = _FusedRouting.apply(kernel, iterations, *operands.map(_dense))  # type: ignore[no-untyped-call]
    return totals


class _FusedRouting(torch.autograd.Function):
    """`ctx` is torch's record of a call, which takes any attribute."""

    @staticmethod
    def forward(ctx: Any, kernel: Kernel, iterations: int, *tensors: Tensor | None) -> Tensor:
        totals, history = kernel.forward(Operands._make(tensors), iterations)
        ctx.kernel = kernel
        ctx.iterations = iterations
        ctx.save_for_backward(history, *tensors)
        return totals

    @staticmethod
    def backward(ctx: Any, totals_gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Return a gradient for each argument of `forward`; the first two and the mask get None."""
        history, *tensors = ctx.saved_tensors
        operands = Operands(*tensors)
        # Second derivatives and vectorised Jacobians need a backward pass made of PyTorch's parts.
        if torch.is_grad_enabled() or not torch._C._has_storage(totals_gradient):
            return None, None, *_plain_gradients(operands, ctx.iterations, totals_gradient)
        u, weight, activation, bias = ctx.kernel.backward(
            operands, ctx.iterations, history, _dense(totals_gradient)
        )
        return None, None, u, weight, activation, None, bias


def _plain_gradients(
    operands: Operands, iterations: int, totals_gradient: Tensor
) -> list[Tensor | None]:
    wanted = [tensor is not None and tensor.requires_grad for tensor in operands]
    with torch.enable_grad():
        # Views keep each gradient partial where one operand was computed from another.
        views = operands.map(lambda tensor: tensor.view_as(tensor))
        totals, _ = plain.route(views, iterations)
    inputs = [
        view for view, needed in zip(views, wanted, strict=True) if needed and view is not None
    ]
    keeps_graph = torch.is_grad_enabled()
    found = iter(torch.autograd.grad(totals, inputs, totals_gradient, create_graph=keeps_graph))
    return [next(found) if needed else None for needed in wanted]


def _dense(tensor: Tensor) -> Tensor:
    return tensor.float().contiguous().resolve_neg()

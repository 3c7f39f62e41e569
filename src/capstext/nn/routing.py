"""Dynamic routing: check the arguments, apply the mask, and call a kernel."""

import torch
from torch import Tensor

from capstext.errors import CapstextError
from capstext.nn.functional import squash
from capstext.nn.kernels import backends, plain
from capstext.nn.kernels.operands import Operands


def dynamic_routing(
    u: Tensor,
    weight: Tensor,
    iterations: int = 3,
    mask: Tensor | None = None,
    activation: Tensor | None = None,
    bias: Tensor | None = None,
    backend: str = "auto",
) -> Tensor:
    """Route I input capsules of K dimensions to J output capsules of D, giving v [batch, J, D].

    Each iteration computes s_j = bias_j + sum_i c_ij a_i W_ij u_i and v_j = squash(s_j), then adds
    (W_ij u_i) · v_j to logits that start at zero; c is their softmax over the outputs j.

    u: [batch, I, K], or [batch, positions, I, K] to share the matrices over positions.
    weight: [I, J, K, D].
    mask: true for inputs to keep; u's shape without K, or [batch, positions].
    activation: u's shape without K.
    bias: [J, D].
    backend: "auto", "torch", "numba" (CPU) or "triton" (CUDA).
    """
    return squash(routed_totals(u, weight, iterations, mask, activation, bias, backend))


def routed_totals(
    u: Tensor,
    weight: Tensor,
    iterations: int = 3,
    mask: Tensor | None = None,
    activation: Tensor | None = None,
    bias: Tensor | None = None,
    backend: str = "auto",
) -> Tensor:
    """Route as `dynamic_routing` does, but return s [batch, J, D], before the last squash."""
    operands = _prepared(Operands(u, weight, activation, mask, bias), iterations)
    return backends.route(operands, iterations, backend).to(operands.u.dtype)


def totals_and_couplings(
    u: Tensor,
    weight: Tensor,
    iterations: int = 3,
    mask: Tensor | None = None,
    activation: Tensor | None = None,
    bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the totals and the last couplings: u's shape with J for K, zero for masked inputs.

    This runs in plain PyTorch, since the fused kernels are fast by never storing couplings.
    """
    operands = _prepared(Operands(u, weight, activation, mask, bias), iterations)
    totals, couplings = plain.route(operands, iterations)
    if operands.keep is not None:
        couplings = couplings * operands.keep[..., None]
    return totals, couplings if u.dim() == 4 else couplings[:, 0]


def _prepared(given: Operands, iterations: int) -> Operands:
    """Check a caller's tensors, and give them a position axis, a full mask and one type."""
    _check_arguments(given, iterations)
    u, weight, activation, mask, bias = given
    dtype = torch.promote_types(u.dtype, weight.dtype)
    if u.dim() == 3:
        u = u[:, None]
        mask = None if mask is None else mask[:, None]
        activation = None if activation is None else activation[:, None]
    elif mask is not None and mask.dim() == 2:
        mask = mask[..., None].expand(u.shape[:-1])
    return Operands(
        u.to(dtype),
        weight.to(dtype),
        None if activation is None else activation.to(dtype),
        None if mask is None else mask.bool(),
        None if bias is None else bias.to(dtype),
    )


def _check_arguments(given: Operands, iterations: int) -> None:
    u, weight, activation, mask, bias = given
    if not isinstance(iterations, int) or iterations < 1:
        raise CapstextError(f"iterations must be a whole number, 1 or more, not {iterations!r}.")
    if u.dim() not in (3, 4):
        raise CapstextError(
            f"u must be [batch, I, K] or [batch, positions, I, K], not {list(u.shape)}."
        )
    if weight.dim() != 4 or (weight.shape[0], weight.shape[2]) != u.shape[-2:]:
        raise CapstextError(
            f"weight must be [{u.shape[-2]}, J, {u.shape[-1]}, D] to match u {list(u.shape)}, "
            f"not {list(weight.shape)}."
        )
    if weight.shape[1] == 0:
        raise CapstextError("weight must have at least one output capsule.")
    _check_shape("mask", mask, u.shape[:-1], u.shape[:2])
    _check_shape("activation", activation, u.shape[:-1])
    _check_shape("bias", bias, weight.shape[1::2])
    for name, tensor in (("u", u), ("weight", weight)):
        if not tensor.is_floating_point():
            raise CapstextError(f"{name} must hold floating-point numbers, not {tensor.dtype}.")
    if any(tensor is not None and tensor.device != u.device for tensor in given):
        raise CapstextError(f"weight, mask, activation and bias must be on u's device, {u.device}.")


def _check_shape(name: str, tensor: Tensor | None, *allowed: torch.Size) -> None:
    if tensor is not None and not any(tensor.shape == shape for shape in allowed):
        shapes = " or ".join(dict.fromkeys(str(list(shape)) for shape in allowed))
        raise CapstextError(f"{name} must have the shape {shapes}, not {list(tensor.shape)}.")

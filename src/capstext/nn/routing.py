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
    """Route I input capsules of K dimensions to J output capsules of D.

    Each iteration computes s_j = bias_j + sum_i c_ij a_i W_ij u_i and v_j = squash(s_j), then adds
    (W_ij u_i) · v_j to logits that start at zero; c is their softmax over the outputs j.

    Args:
        u: The input capsules, [batch, I, K], or [batch, positions, I, K] to share the matrices
            over positions.
        weight: A matrix for each input and output, [I, J, K, D].
        iterations: How often to route. With 1, all couplings are equal.
        mask: True for the inputs to keep, in u's shape without K, or [batch, positions].
        activation: A factor for each input's votes, in u's shape without K.
        bias: Added to each output before the squash, [J, D].
        backend: "auto", "torch", "numba" (CPU) or "triton" (CUDA).

    Returns:
        The output capsules v, [batch, J, D], each shorter than 1.

    Raises:
        CapstextError: If a shape is wrong, or the backend cannot run the call.

    Examples:
        Three inputs vote for two outputs. They agree only on the first, which so grows long.

        >>> import torch
        >>> from capstext.nn import dynamic_routing
        >>> u = torch.ones(1, 3, 1)
        >>> weight = torch.tensor([[1.0, 1.0], [1.0, -1.0], [1.0, 0.0]]).reshape(3, 2, 1, 1)
        >>> v = dynamic_routing(u, weight, backend="torch")
        >>> v.shape
        torch.Size([1, 2, 1])
        >>> v.norm(dim=-1).round(decimals=1)
        tensor([[0.9000, 0.0000]])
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
    given = Operands(u=u, weight=weight, activation=activation, keep=mask, bias=bias)
    operands = _prepared(given, iterations)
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
    given = Operands(u=u, weight=weight, activation=activation, keep=mask, bias=bias)
    operands = _prepared(given, iterations)
    totals, couplings = plain.route(operands, iterations)
    if operands.keep is not None:
        couplings = couplings * operands.keep[..., None]
    if u.dim() == 3:
        couplings = couplings[:, 0]
    return totals, couplings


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
        u=u.to(dtype),
        weight=weight.to(dtype),
        activation=None if activation is None else activation.to(dtype),
        keep=None if mask is None else mask.bool(),
        bias=None if bias is None else bias.to(dtype),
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
    _, outputs, _, output_size = weight.shape
    if outputs == 0:
        raise CapstextError("weight must have at least one output capsule.")
    _check_shape("mask", mask, u.shape[:-1], u.shape[:2])
    _check_shape("activation", activation, u.shape[:-1])
    _check_shape("bias", bias, torch.Size([outputs, output_size]))
    for name, tensor in (("u", u), ("weight", weight)):
        if not tensor.is_floating_point():
            raise CapstextError(f"{name} must hold floating-point numbers, not {tensor.dtype}.")
    if any(tensor is not None and tensor.device != u.device for tensor in given):
        raise CapstextError(f"weight, mask, activation and bias must be on u's device, {u.device}.")


def _check_shape(name: str, tensor: Tensor | None, *allowed: torch.Size) -> None:
    if tensor is not None and not any(tensor.shape == shape for shape in allowed):
        shapes = " or ".join(dict.fromkeys(str(list(shape)) for shape in allowed))
        raise CapstextError(f"{name} must have the shape {shapes}, not {list(tensor.shape)}.")

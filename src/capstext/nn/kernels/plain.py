"""Dynamic routing in plain PyTorch, without the tensor of votes.

The logits are u_i · (W_ij^T sum of earlier v_j), and s_j is W applied to the coupled inputs, so
the matrices only ever meet tensors that have no position axis.
"""

import torch
from torch import Tensor

from capstext.nn.functional import squash
from capstext.nn.kernels.operands import Operands


def route(operands: Operands, iterations: int) -> tuple[Tensor, Tensor]:
    """Return the totals [batch, J, D] and the couplings [batch, positions, I, J] behind them."""
    u, weight, activation, keep, bias = operands
    outputs = weight.shape[1]
    if keep is not None:
        # Zeros cast no vote. Multiplying by the mask would let NaN and infinity through.
        u = torch.where(keep.bool()[..., None], u, 0)
        activation = None if activation is None else torch.where(keep.bool(), activation, 0)
    active = u if activation is None else u * activation[..., None]
    # Logits start at zero, so the first couplings are uniform.
    couplings = u.new_full((), 1 / outputs).expand(*u.shape[:3], outputs)
    totals = _add_bias(torch.einsum("bik,ijkd->bjd", active.sum(1) / outputs, weight), bias)
    earlier = torch.zeros_like(totals)  # the sum of the earlier iterations' outputs
    for _ in range(iterations - 1):
        earlier = earlier + squash(totals)
        queries = torch.einsum("ijkd,bjd->bijk", weight, earlier)
        couplings = torch.einsum("bpik,bijk->bpij", u, queries).softmax(-1)
        pooled = torch.einsum("bpij,bpik->bijk", couplings, active)
        totals = _add_bias(torch.einsum("bijk,ijkd->bjd", pooled, weight), bias)
    return totals, couplings


def _add_bias(totals: Tensor, bias: Tensor | None) -> Tensor:
    return totals if bias is None else totals + bias

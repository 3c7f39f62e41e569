"""The capsule non-linearity and the margin loss."""

import torch
from torch import Tensor

from capstext.errors import CapstextError

# Under the root, it keeps the gradient of a length finite at zero.
SQUASH_EPSILON = 1e-12


def squash(s: Tensor, dim: int = -1) -> Tensor:
    """Keep each vector's direction, and map its length n to n² / (1 + n²).

    Args:
        s: Vectors, in a tensor of any shape.
        dim: The axis along which they lie.

    Returns:
        Vectors shorter than 1, in the shape of `s`.

    Examples:
        >>> import torch
        >>> from capstext.nn import squash
        >>> squash(torch.tensor([[3.0, 0.0], [0.0, 1.0]]))
        tensor([[0.9000, 0.0000],
                [0.0000, 0.5000]])
    """
    # In half precision the epsilon would round to zero and the squares could overflow.
    wide = s.to(torch.promote_types(s.dtype, torch.float32))
    squared = (wide * wide).sum(dim, keepdim=True)
    squashed = wide * (torch.sqrt(squared + SQUASH_EPSILON) / (1 + squared))
    return squashed.to(s.dtype) if s.is_floating_point() else squashed


def margin_loss(
    lengths: Tensor,
    target: Tensor,
    *,
    upper: float = 0.9,
    lower: float = 0.1,
    absent_weight: float = 0.5,
) -> Tensor:
    """Return the margin loss of Sabour et al. (2017): the batch's mean of the sum over classes.

    Args:
        lengths: [batch, classes], the lengths of the class capsules.
        target: [batch] class indices, or [batch, classes] with 1 for each class that is present.
        upper: The length that a present class must reach to cost nothing.
        lower: The length that an absent class may have at no cost.
        absent_weight: The weight of the absent classes' losses.

    Returns:
        A scalar.

    Raises:
        CapstextError: If a shape is wrong.

    Examples:
        >>> import torch
        >>> from capstext.nn import margin_loss
        >>> lengths = torch.tensor([[0.9, 0.1]])
        >>> margin_loss(lengths, torch.tensor([0]))
        tensor(0.)
        >>> margin_loss(lengths, torch.tensor([1]))
        tensor(0.9600)
    """
    if lengths.dim() != 2:
        raise CapstextError(
            f"lengths must be [batch, classes], not {list(lengths.shape)}. "
            "For class capsules v, pass v.norm(dim=-1)."
        )
    if target.shape == lengths.shape:
        present = target.to(lengths.dtype)
    elif target.shape == lengths.shape[:1] and not target.is_floating_point():
        present = torch.zeros_like(lengths).scatter(1, target.long()[:, None], 1.0)
    else:
        raise CapstextError(
            f"target must hold {lengths.shape[0]} integer class indices or have the shape "
            f"{list(lengths.shape)}, not {target.dtype} of shape {list(target.shape)}."
        )
    too_short = torch.relu(upper - lengths).square()
    too_long = torch.relu(lengths - lower).square()
    return (present * too_short + absent_weight * (1 - present) * too_long).sum(-1).mean()

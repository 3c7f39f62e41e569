"""The two capsule layers: features to primary capsules, and those to class capsules."""

from typing import Literal

import torch
from torch import Tensor, nn

from capstext.errors import CapstextError
from capstext.nn.convolution import convolve
from capstext.nn.functional import squash
from capstext.nn.routing import routed_totals, totals_and_couplings


class PrimaryCapsules(nn.Module):
    """A convolution over positions whose channels are grouped into squashed capsules.

    Args:
        features: The size of each position's input vector.
        capsules: How many capsules each position gets.
        dimensions: The size of each capsule.
        width: How many positions the convolution reads at once.
        stride: The step from one output's positions to the next's.
        padding: "same" for ceil(positions / stride) outputs, "valid" for no padding, or a number
            of zeros for each end.

    Examples:
        >>> import torch
        >>> from capstext.nn import PrimaryCapsules
        >>> layer = PrimaryCapsules(64, capsules=4, dimensions=8, width=3, stride=2)
        >>> layer(torch.randn(32, 20, 64)).shape
        torch.Size([32, 10, 4, 8])
    """

    def __init__(
        self,
        features: int,
        *,
        capsules: int = 8,
        dimensions: int = 8,
        width: int = 1,
        stride: int = 1,
        padding: int | Literal["same", "valid"] = "same",
    ) -> None:
        super().__init__()
        _check_positive(
            features=features, capsules=capsules, dimensions=dimensions, width=width, stride=stride
        )
        self.capsules = capsules
        self.dimensions = dimensions
        self.width = width
        self.stride = stride
        self.padding = _padding_at_each_end(padding, width)
        self.convolution = nn.Conv1d(features, capsules * dimensions, width, stride)

    def forward(self, features: Tensor) -> Tensor:
        """Return the capsules, [batch, output positions, capsules, dimensions].

        Args:
            features: [batch, positions, features].
        """
        convolution = self.convolution
        shortest = self.width - sum(self.padding)
        if (
            features.dim() != 3
            or features.shape[1] < shortest
            or features.shape[2] != convolution.in_channels
        ):
            raise CapstextError(
                f"The input must be [batch, {shortest} or more positions, "
                f"{convolution.in_channels}], not {list(features.shape)}."
            )
        # Under autocast, only the product is rounded.
        channels = convolve(features, convolution, self.padding).to(features.dtype)
        return squash(torch.unflatten(channels, 2, (self.capsules, self.dimensions)))


class ClassCapsules(nn.Module):
    """Dynamic routing to one capsule per class.

    Args:
        input_capsules: How many capsules an example has, or each of its positions.
        input_dimensions: The size of each input capsule.
        classes: How many capsules come out.
        dimensions: The size of each class capsule.
        iterations: How often to route.
        bias: Whether to learn a vector for each class, which is added before the squash.
        weight_std: The standard deviation of the initial weights.
        bias_length: The initial length of each class's bias, whose direction is random.
        backend: "auto", "torch", "numba" (CPU) or "triton" (CUDA).

    Attributes:
        weight: [input_capsules, classes, input_dimensions, dimensions].
        bias: [classes, dimensions], or None.

    Examples:
        >>> import torch
        >>> from capstext.nn import ClassCapsules
        >>> layer = ClassCapsules(4, 8, classes=5, dimensions=16)
        >>> u = torch.randn(32, 10, 4, 8)  # 10 positions, which share the matrices
        >>> v, couplings = layer(u, return_couplings=True)
        >>> v.shape, couplings.shape
        (torch.Size([32, 5, 16]), torch.Size([32, 10, 4, 5]))
    """

    def __init__(
        self,
        input_capsules: int,
        input_dimensions: int,
        classes: int,
        *,
        dimensions: int = 16,
        iterations: int = 3,
        bias: bool = False,
        weight_std: float = 0.1,
        bias_length: float = 0.7,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        _check_positive(
            input_capsules=input_capsules,
            input_dimensions=input_dimensions,
            classes=classes,
            dimensions=dimensions,
            iterations=iterations,
        )
        self.iterations = iterations
        self.backend = backend
        self.weight_std = weight_std
        self.weight = nn.Parameter(
            weight_std * torch.randn(input_capsules, classes, input_dimensions, dimensions)
        )
        self.bias: nn.Parameter | None = None
        if bias:
            directions = nn.functional.normalize(torch.randn(classes, dimensions), dim=-1)
            self.bias = nn.Parameter(bias_length * directions)

    def forward(
        self,
        u: Tensor,
        mask: Tensor | None = None,
        activation: Tensor | None = None,
        *,
        return_couplings: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        """Return the class capsules, [batch, classes, dimensions].

        Args:
            u: [batch, input_capsules, input_dimensions]. With a position axis after the batch
                axis, the matrices are shared over positions.
            mask: True for the inputs to keep, in u's shape without its last axis, or
                [batch, positions].
            activation: A factor for each input's votes, in u's shape without its last axis.
            return_couplings: Whether to return the last iteration's couplings too, in u's shape
                with `classes` as its last axis. They are computed in plain PyTorch.
        """
        if not return_couplings:
            return squash(self.totals(u, mask, activation))
        totals, couplings = totals_and_couplings(
            u, self.weight, self.iterations, mask, activation, self.bias
        )
        return squash(totals), couplings

    def totals(
        self, u: Tensor, mask: Tensor | None = None, activation: Tensor | None = None
    ) -> Tensor:
        """Return the class capsules before the last squash, [batch, classes, dimensions].

        Args:
            u: As in `forward`.
            mask: As in `forward`.
            activation: As in `forward`.
        """
        return routed_totals(
            u, self.weight, self.iterations, mask, activation, self.bias, self.backend
        )

    def extra_repr(self) -> str:
        return (
            f"weight={list(self.weight.shape)}, iterations={self.iterations}, "
            f"bias={self.bias is not None}, backend={self.backend!r}"
        )


def _padding_at_each_end(padding: int | str, width: int) -> tuple[int, int]:
    if padding == "same":
        return (width - 1) // 2, width // 2
    if padding == "valid":
        return 0, 0
    if isinstance(padding, int) and padding >= 0:
        return padding, padding
    raise CapstextError(f'padding must be "same", "valid" or a count of zeros, not {padding!r}.')


def _check_positive(**sizes: int) -> None:
    for name, size in sizes.items():
        if size < 1:
            raise CapstextError(f"{name} must be 1 or more, not {size}.")

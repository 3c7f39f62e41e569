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

    [batch, positions, features] -> [batch, positions', capsules, dimensions]. With "same" padding
    positions' is ceil(positions / stride); a number pads each end with that many zeros.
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
        self.capsules, self.dimensions = capsules, dimensions
        self.width, self.stride = width, stride
        self.padding = _padding_at_each_end(padding, width)
        self.convolution = nn.Conv1d(features, capsules * dimensions, width, stride)

    def forward(self, features: Tensor) -> Tensor:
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
        channels = convolve(features, convolution, self.padding)
        return squash(torch.unflatten(channels, 2, (self.capsules, self.dimensions)))


class ClassCapsules(nn.Module):
    """Dynamic routing to one capsule per class.

    [batch, input_capsules, input_dimensions] -> [batch, classes, dimensions]. With a position axis
    after the batch axis, the matrices are shared over positions.

    weight: [input_capsules, classes, input_dimensions, dimensions], normal with `weight_std`.
    bias: [classes, dimensions] if asked for, in random directions of length `bias_length`.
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
        """Return the class capsules, and on request couplings [batch, (positions,) I, classes]."""
        if not return_couplings:
            return squash(self.totals(u, mask, activation))
        totals, couplings = totals_and_couplings(
            u, self.weight, self.iterations, mask, activation, self.bias
        )
        return squash(totals), couplings

    def totals(
        self, u: Tensor, mask: Tensor | None = None, activation: Tensor | None = None
    ) -> Tensor:
        """Return the class capsules before the last squash, [batch, classes, dimensions]."""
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

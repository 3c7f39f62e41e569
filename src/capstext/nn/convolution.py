"""A convolution over positions, as one matrix product."""

from torch import Tensor, nn


def convolve(values: Tensor, layer: nn.Conv1d, ends: tuple[int, int]) -> Tensor:
    """[batch, positions, features] -> [batch, outputs, filters], after padding the ends with zeros.

    At these sizes torch's own CPU convolution is slower, and it keeps compiled code for every
    batch shape, which adds up to hundreds of megabytes.
    """
    (width,), (stride,), (dilation,) = layer.kernel_size, layer.stride, layer.dilation
    if any(ends):
        values = nn.functional.pad(values, (0, 0, *ends))
    if width == 1:
        windows = values[:, ::stride]
    else:
        spans = values.unfold(1, (width - 1) * dilation + 1, stride)
        windows = spans[..., ::dilation].transpose(2, 3).flatten(2)  # [..., width * features]
    return nn.functional.linear(windows, layer.weight.transpose(1, 2).flatten(1), layer.bias)

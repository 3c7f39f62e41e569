"""A convolution over positions, as one matrix product."""

import torch
from torch import Tensor, nn


def convolve(values: Tensor, layer: nn.Conv1d, ends: tuple[int, int]) -> Tensor:
    """Pad the ends of [batch, positions, features] and convolve it to [batch, outputs, filters].

    At these sizes torch's own CPU convolution is slower, and it keeps compiled code for every
    batch shape, which adds up to hundreds of megabytes.
    """
    (width,) = layer.kernel_size
    (stride,) = layer.stride
    (dilation,) = layer.dilation
    if values.is_cpu and torch.is_autocast_enabled("cpu"):  # before the windows multiply its size
        values = values.bfloat16()
    if any(ends):
        values = nn.functional.pad(values, (0, 0, *ends))
    if width == 1:
        return nn.functional.linear(values[:, ::stride], layer.weight[..., 0], layer.bias)
    reach = (width - 1) * dilation
    starts = values.shape[1] - reach  # how many positions a window can start at
    # Either the inputs or the weights must be interleaved, which is slow, so take the smaller.
    if values.shape[0] * starts < layer.out_channels * stride:
        taps = [values[:, tap : tap + starts : stride] for tap in range(0, reach + 1, dilation)]
        windows = torch.stack(taps, -1).flatten(2)  # [..., features * width]
        return nn.functional.linear(windows, layer.weight.flatten(1), layer.bias)
    spans = values.unfold(1, reach + 1, stride)  # [batch, outputs, features, reach + 1]
    windows = spans[..., ::dilation].transpose(2, 3).flatten(2)  # [..., width * features]
    return nn.functional.linear(windows, layer.weight.transpose(1, 2).flatten(1), layer.bias)

"""Zupon et al.'s windowed taggers as the paper describes them: each word's window on its own.

The tests' reference and the benchmark's baseline. It takes only the weights of a capstext network.
"""

import torch
from torch import nn
from torch.nn import functional

from benchmarks.textbook_routing import textbook_routing, textbook_squash


def textbook_scores(network, vectors, mask, window):
    """vectors [batch, words, features] -> [words in the batch, tags]: capsule lengths or logits."""
    padded = functional.pad(vectors, (0, 0, window // 2, window // 2))
    values = padded.unfold(1, window, 1)[mask]  # [words, features, window]
    head = network.head
    for layer in network.encoder.convolutions:
        values = functional.conv1d(values, layer.weight, layer.bias).relu()
    if hasattr(head, "classes"):
        layer, weight = head.primary.convolution, head.classes.weight
        primary = functional.conv1d(values, layer.weight, layer.bias).transpose(1, 2)
        capsules = textbook_squash(primary.reshape(len(values), len(weight), -1))
        routed = textbook_routing(capsules, weight, head.classes.iterations)
        return torch.linalg.vector_norm(routed, dim=-1)
    values = functional.conv1d(values, head.convolution.weight, head.convolution.bias).relu()
    values = functional.max_pool1d(values, 3, 1).transpose(1, 2).flatten(1)
    first, second, last = (layer for layer in head.dense if isinstance(layer, nn.Linear))
    return last(second(first(values).relu()).relu())

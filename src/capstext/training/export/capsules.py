"""Dynamic routing in ONNX.

Positions or words are the last axis throughout. Capsule axes are short, and ONNX Runtime
vectorises only along the last one.
"""

from typing import NamedTuple

import torch

from capstext.nn.heads import CapsuleHead, TextCapsuleHead, WordCapsuleHead
from capstext.training.export.graph import Value
from capstext.training.export.layers import softmax_parts, squashing


class _Routed(NamedTuple):
    totals: Value  # [J, B, D]
    raw: Value  # [B, I, K, T], the primary capsules before the squash
    weights: Value  # [B, I, J or 1, T]: coupling times activation times the squash's factor


def text_capsule_scores(head: TextCapsuleHead, encoded: Value, penalty: Value) -> Value:
    """encoded [B, T, features] and penalty [B, T, 1] for padding -> [B, J]."""
    totals = _route_text(head, encoded, penalty).totals
    return _scaled_lengths(head, totals, axis=2).transpose(1, 0)


def text_capsule_terms(
    head: TextCapsuleHead, encoded: Value, penalty: Value
) -> tuple[Value, Value, Value]:
    """The scores, and the bias [B, J] and each position's votes [B, J, T] along each capsule."""
    (totals, raw, weights), (weight, bias) = (
        _route_text(head, encoded, penalty),
        _routing_weights(head),
    )
    directions = totals / ((totals * totals).sum(2).op("Sqrt") + 1e-30)
    terms = (_agreements(directions, weight * head.gain, raw) * weights).sum(1, keep=False)
    biases = (directions * bias[:, None]).sum(2, keep=False).transpose(1, 0)
    return _scaled_lengths(head, totals, axis=2).transpose(1, 0), biases, terms


def _agreements(outputs: Value, weight: torch.Tensor, raw: Value) -> Value:
    """outputs [J, B, D] -> [B, I, J, T], their products with the votes of `raw`."""
    inputs, labels, input_size, _ = weight.shape
    wanted = outputs @ weight.permute(1, 3, 0, 2).flatten(2)
    return wanted.reshape(labels, -1, inputs, input_size).transpose(1, 2, 0, 3) @ raw


def _route_text(head: TextCapsuleHead, encoded: Value, penalty: Value) -> _Routed:
    graph, (weight, bias) = encoded.graph, _routing_weights(head)
    inputs, labels, input_size, size = weight.shape  # I, J, K, D
    raw = _primary(head, encoded).transpose(0, 2, 1).reshape(0, inputs, input_size, -1)
    shrink = squashing(raw, axis=2)  # [B, I, 1, T]; u is raw times this
    attention = encoded @ head.attention.weight.T + penalty  # a softmax ignores the bias
    activation = attention.transpose(0, 2, 1).op("Softmax").reshape(0, inputs, 1, -1)
    strength = activation * shrink
    raw_rows = raw.transpose(0, 1, 3, 2)  # [B, I, T, K]

    to_classes = weight.permute(0, 2, 1, 3).reshape(inputs * input_size, -1) * head.gain / labels
    pooled = (strength @ raw_rows).reshape(0, -1)  # [B, I * K]; all couplings start equal
    totals = (pooled @ to_classes).reshape(0, labels, size).transpose(1, 0, 2) + bias[:, None]
    per_class = weight.transpose(0, 1).flatten(1, 2)  # [J, I * K, D]
    outputs = weights = None  # outputs: the sum of earlier class capsules, [J, B, D]
    for _ in range(head.classes.iterations - 1):
        squashed = totals * squashing(totals, axis=2)
        outputs = squashed if outputs is None else outputs + squashed
        unscaled, total = softmax_parts(_agreements(outputs, weight, raw) * shrink, axis=2)
        weights = unscaled * (strength / total)
        coupled = weights @ raw_rows  # [B, I, J, K]
        coupled = coupled.transpose(2, 0, 1, 3).reshape(labels, -1, inputs * input_size)
        totals = graph.op("MatMul", coupled, per_class * head.gain) + bias[:, None]
    return _Routed(totals, raw, strength / float(labels) if weights is None else weights)


def word_capsule_scores(head: WordCapsuleHead, encoded: Value) -> Value:
    """encoded [N, features] -> [N, J]."""
    graph, (weight, bias) = encoded.graph, _routing_weights(head)
    inputs, labels, input_size, size = weight.shape  # I, J, K, D
    raw = _primary(head, encoded).transpose(1, 0).reshape(inputs, input_size, -1)
    capsules = raw * squashing(raw, axis=1)  # [I, K, N]
    # Votes for a batch fit the cache, and building them once is cheaper than two more products.
    to_votes = weight.transpose(2, 3).reshape(inputs, labels * size, input_size)
    votes = graph.op("MatMul", to_votes, capsules).reshape(inputs, labels, size, -1)

    to_classes = weight.permute(1, 3, 0, 2).reshape(labels * size, -1) * head.gain / labels
    totals = graph.op("MatMul", to_classes, capsules.reshape(inputs * input_size, -1))
    totals = totals.reshape(labels, size, -1) + bias[..., None]  # [J, D, N]
    outputs = None
    for _ in range(head.classes.iterations - 1):
        squashed = totals * squashing(totals, axis=1)
        outputs = squashed if outputs is None else outputs + squashed
        unscaled, total = softmax_parts((votes * outputs).sum(2), axis=1)  # [I, J, 1, N]
        couplings = unscaled / (total / head.gain)
        totals = (votes * couplings).sum(0, keep=False) + bias[..., None]
    return _scaled_lengths(head, totals, axis=1).transpose(1, 0)


def _routing_weights(head: CapsuleHead) -> tuple[torch.Tensor, torch.Tensor]:
    assert head.classes.bias is not None
    return head.classes.weight, head.classes.bias


def _primary(head: CapsuleHead, encoded: Value) -> Value:
    convolution = head.primary.convolution
    return encoded @ convolution.weight[..., 0].T + convolution.bias


def _scaled_lengths(head: CapsuleHead, totals: Value, axis: int) -> Value:
    return (totals * totals).sum(axis, keep=False).op("Sqrt") * torch.exp(head.log_scale)

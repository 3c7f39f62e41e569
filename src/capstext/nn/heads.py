"""Heads that score a text, or each word, from any encoder's [batch, positions, features]."""

import math

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.capsules import ClassCapsules, PrimaryCapsules
from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs, linear
from capstext.nn.onnx.routing import agreements, route_texts, route_words
from capstext.nn.parts import Encoder, Head, RoutingInputs

TEXT_SCALE = 12.0  # at the start, from a text's capsule lengths to its scores


class CapsuleHead(Head):
    """A label's score is its capsule's length before the squash, times a learned scale."""

    even_score = TEXT_SCALE  # since lengths are never negative

    def __init__(
        self, features: int, labels: int, config: Config, scale: float, std: float
    ) -> None:
        super().__init__()
        self.primary = PrimaryCapsules(
            features, capsules=config.primary_capsules, dimensions=config.primary_dimensions
        )
        self.classes = ClassCapsules(
            config.primary_capsules,
            config.primary_dimensions,
            labels,
            dimensions=config.class_dimensions,
            iterations=config.routing_iterations,
            bias=True,
            weight_std=std,
        )
        self.log_scale = nn.Parameter(torch.tensor(math.log(scale)))
        # Couplings start at 1 / labels. Without this, many labels would each get too faint a vote.
        self.labels, self.gain = labels, labels / 2

    def routing_inputs(self, encoded: Tensor, mask: Tensor) -> RoutingInputs:
        raise NotImplementedError

    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:
        classes, capsules, activation = self.routing_inputs(encoded, mask)
        totals = classes.totals(capsules, activation=activation)
        scores: Tensor = torch.linalg.vector_norm(totals, dim=-1) * self.log_scale.exp()
        return scores

    def _raw_capsules(self, encoded: Value) -> Value:
        return encoded @ self.primary.convolution.weight[..., 0].T + self.primary.convolution.bias

    def _scores(self, totals: Value, axis: int) -> Value:
        lengths = (totals * totals).sum(axis, keep=False).op("Sqrt")
        return (lengths * self.log_scale.exp()).transpose(1, 0)


class TextCapsuleHead(CapsuleHead):
    """Each kind of primary capsule attends over the positions, which share their matrices."""

    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__(encoder.features, labels, config, scale=TEXT_SCALE, std=0.05)
        self.attention = nn.Linear(encoder.features, config.primary_capsules)

    def routing_inputs(self, encoded: Tensor, mask: Tensor) -> RoutingInputs:
        # Padding gets an activation of exactly zero, so routing needs no mask of its own.
        attention = self.attention(encoded).masked_fill(~mask[..., None], -math.inf)
        return self.classes, self.primary(encoded), attention.softmax(1) * self.gain

    def attention_weights(self, encoded: Tensor, mask: Tensor) -> Tensor:
        """Average over the kinds of capsule."""
        activation = self.routing_inputs(encoded, mask)[2]
        assert activation is not None
        return activation.mean(2) / self.gain

    def to_onnx(self, encoded: Value, inputs: GraphInputs) -> Value:
        return self._scores(self._route(encoded, inputs)[1], axis=2)

    def terms_to_onnx(self, encoded: Value, inputs: GraphInputs) -> tuple[Value, Value, Value]:
        """Project the bias, [B, J], and each position's votes, [B, J, T], on each class capsule."""
        (raw, totals, weights), bias = self._route(encoded, inputs), self.classes.bias
        assert bias is not None
        directions = totals / ((totals * totals).sum(2).op("Sqrt") + 1e-30)
        terms = (agreements(self.classes, directions, raw, self.gain) * weights).sum(1, keep=False)
        biases = (directions * bias[:, None]).sum(2, keep=False).transpose(1, 0)
        return self._scores(totals, axis=2), biases, terms

    def _route(self, encoded: Value, inputs: GraphInputs) -> tuple[Value, Value, Value]:
        """Return the unsquashed primary capsules, and what `route_texts` makes of them."""
        kinds, size = self.primary.capsules, self.primary.dimensions
        raw = self._raw_capsules(encoded).transpose(0, 2, 1).reshape(0, kinds, size, -1)
        logits = encoded @ self.attention.weight.T + inputs.penalty  # a softmax ignores the bias
        activation = logits.transpose(0, 2, 1).op("Softmax").reshape(0, kinds, 1, -1)
        return raw, *route_texts(self.classes, raw, activation, self.gain)


class WordCapsuleHead(CapsuleHead):
    """Each word routes its own primary capsules."""

    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__(encoder.features, labels, config, scale=3.0, std=0.1)

    def routing_inputs(self, encoded: Tensor, mask: Tensor) -> RoutingInputs:
        capsules = self.primary(encoded[mask][None])[0]  # [words, I, K]
        return self.classes, capsules, capsules.new_full(capsules.shape[:2], self.gain)

    def to_onnx(self, encoded: Value, inputs: GraphInputs) -> Value:
        raw = self._raw_capsules(encoded.reshape(-1, self.primary.convolution.in_channels))
        return self._scores(route_words(self.classes, raw.transpose(1, 0), self.gain), axis=1)


class LinearHead(Head, nn.Linear):
    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__(encoder.features, labels)
        self.labels = labels


class MaxPoolHead(LinearHead):
    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(encoded.masked_fill(~mask[..., None], -math.inf).max(1).values)

    def to_onnx(self, encoded: Value, inputs: GraphInputs) -> Value:
        return linear((encoded + inputs.penalty).op("ReduceMax", [1], keepdims=0), self)


class MeanPoolHead(LinearHead):
    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        weights = mask / mask.sum(1, keepdim=True)
        return super().forward((weights[:, None] @ encoded)[:, 0])

    def to_onnx(self, encoded: Value, inputs: GraphInputs) -> Value:
        return linear((encoded * (inputs.mask / inputs.mask.sum(1))).sum(1, keep=False), self)


class WordLinearHead(LinearHead):
    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(encoded[mask])

    def to_onnx(self, encoded: Value, inputs: GraphInputs) -> Value:
        return linear(encoded.reshape(-1, self.in_features), self)

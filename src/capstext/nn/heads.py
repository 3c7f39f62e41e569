"""Heads that score a text, or each word, from any encoder's [batch, positions, features]."""

import math

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn import native_layers
from capstext.nn.capsules import ClassCapsules, PrimaryCapsules
from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs, linear
from capstext.nn.onnx.routing import agreements, route_texts, route_words
from capstext.nn.parts import Encoder, Head, RoutingInputs, ScoreTerms

TEXT_SCALE = 12.0  # at the start, from a text's capsule lengths to its scores


class CapsuleHead(Head):
    """A label's score is its capsule's length before the squash, times a learned scale."""

    even_score = TEXT_SCALE  # since lengths are never negative

    def __init__(
        self, features: int, labels: int, config: Config, *, scale: float, weight_std: float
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
            weight_std=weight_std,
        )
        self.log_scale = nn.Parameter(torch.tensor(math.log(scale)))
        self.labels = labels
        # Couplings start at 1 / labels. Without this, many labels would each get too faint a vote.
        self.gain = labels / 2

    def routing_inputs(self, states: Tensor, mask: Tensor) -> RoutingInputs:
        raise NotImplementedError

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return self._lengths(states, mask) * self.log_scale.exp()

    def _lengths(self, states: Tensor, mask: Tensor) -> Tensor:
        """Measure the class capsules before their squash, [rows, labels]."""
        classes, capsules, activation = self.routing_inputs(states, mask)
        totals = classes.totals(capsules, activation=activation)
        lengths: Tensor = torch.linalg.vector_norm(totals, dim=-1)
        return lengths

    def _raw_capsules(self, states: Value) -> Value:
        """Return the primary capsules before their squash, [..., I * K]."""
        convolution = self.primary.convolution
        assert convolution.bias is not None
        return states @ convolution.weight[..., 0].T + convolution.bias

    def _scores(self, totals: Value, axis: int) -> Value:
        """Turn class capsules, with labels first and dimensions at `axis`, into [rows, labels]."""
        lengths = (totals * totals).sum(axis, keep=False).op("Sqrt")
        return (lengths * self.log_scale.exp()).transpose(1, 0)


class TextCapsuleHead(CapsuleHead):
    """Each kind of primary capsule attends over the positions, which share their matrices."""

    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__(encoder.features, labels, config, scale=TEXT_SCALE, weight_std=0.05)
        self.attention = nn.Linear(encoder.features, config.primary_capsules)

    def routing_inputs(self, states: Tensor, mask: Tensor) -> RoutingInputs:
        logits = self.attention(states)
        # Padding gets an activation of exactly zero, so routing needs no mask of its own.
        attention = logits.masked_fill(~mask[..., None], -math.inf).softmax(1)
        return RoutingInputs(self.classes, self.primary(states), attention * self.gain)

    def _lengths(self, states: Tensor, mask: Tensor) -> Tensor:
        primary, attention = self.primary.convolution, self.attention
        if not (native_layers.can_run(states, primary) and native_layers.can_route(self.classes)):
            return super()._lengths(states, mask)
        # The states are read once for both, which saves most where they are a transformer's.
        assert primary.bias is not None
        weights = [primary.weight[..., 0], attention.weight]
        rows = native_layers.joint_linear(states, weights, [primary.bias, attention.bias])
        return native_layers.routed_lengths(rows, mask.sum(1), self.classes, self.gain)

    def attention_weights(self, states: Tensor, mask: Tensor) -> Tensor:
        """Average over the kinds of capsule."""
        activation = self.routing_inputs(states, mask).activation
        assert activation is not None
        return activation.mean(2) / self.gain

    def to_onnx(self, states: Value, inputs: GraphInputs) -> Value:
        _, totals, _ = self._route(states, inputs)
        return self._scores(totals, axis=2)

    def terms_to_onnx(self, states: Value, inputs: GraphInputs) -> ScoreTerms:
        """Project the bias and each position's votes on the direction of each class capsule."""
        raw, totals, weights = self._route(states, inputs)
        assert self.classes.bias is not None
        directions = totals / ((totals * totals).sum(2).op("Sqrt") + 1e-30)  # [J, B, D]
        projections = agreements(self.classes, directions, raw, self.gain)  # [B, I, J, T]
        terms = (projections * weights).sum(1, keep=False)
        biases = (directions * self.classes.bias[:, None]).sum(2, keep=False).transpose(1, 0)
        return ScoreTerms(self._scores(totals, axis=2), biases, terms)

    def _route(self, states: Value, inputs: GraphInputs) -> tuple[Value, Value, Value]:
        """Return the unsquashed primary capsules, [B, I, K, T], and what `route_texts` gives."""
        kinds = self.primary.capsules
        channels = self._raw_capsules(states).transpose(0, 2, 1)  # [B, I * K, T]
        raw = channels.reshape(0, kinds, self.primary.dimensions, -1)
        logits = states @ self.attention.weight.T + inputs.penalty  # a softmax ignores the bias
        activation = logits.transpose(0, 2, 1).op("Softmax").reshape(0, kinds, 1, -1)
        totals, weights = route_texts(self.classes, raw, activation, self.gain)
        return raw, totals, weights


class WordCapsuleHead(CapsuleHead):
    """Each word routes its own primary capsules."""

    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__(encoder.features, labels, config, scale=3.0, weight_std=0.1)

    def routing_inputs(self, states: Tensor, mask: Tensor) -> RoutingInputs:
        capsules = self.primary(states[mask][None])[0]  # [words, I, K]
        activation = capsules.new_full(capsules.shape[:2], self.gain)
        return RoutingInputs(self.classes, capsules, activation)

    def to_onnx(self, states: Value, inputs: GraphInputs) -> Value:
        raw = self._raw_capsules(states.reshape(-1, self.primary.convolution.in_channels))
        totals = route_words(self.classes, raw.transpose(1, 0), self.gain)  # [J, D, words]
        return self._scores(totals, axis=1)


class LinearHead(Head, nn.Linear):
    """The base of the heads without capsules, which choose the vector that it scores."""

    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__(encoder.features, labels)
        self.labels = labels


class MaxPoolHead(LinearHead):
    """Scores a text from each feature's largest value."""

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        without_padding = states.masked_fill(~mask[..., None], -math.inf)
        return super().forward(without_padding.max(1).values)

    def to_onnx(self, states: Value, inputs: GraphInputs) -> Value:
        return linear((states + inputs.penalty).op("ReduceMax", [1], keepdims=0), self)


class MeanPoolHead(LinearHead):
    """Scores a text from the mean of its positions."""

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        weights = mask / mask.sum(1, keepdim=True)
        return super().forward((weights[:, None] @ states)[:, 0])

    def to_onnx(self, states: Value, inputs: GraphInputs) -> Value:
        weights = inputs.mask / inputs.mask.sum(1)  # [batch, positions, 1]
        return linear((states * weights).sum(1, keep=False), self)


class WordLinearHead(LinearHead):
    """Scores each word from its own state."""

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(states[mask])

    def to_onnx(self, states: Value, inputs: GraphInputs) -> Value:
        return linear(states.reshape(-1, self.in_features), self)

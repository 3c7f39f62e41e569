"""What every encoder and every head offers, with the defaults."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from capstext.nn.capsules import ClassCapsules
from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs

# An encoder may return anything that its heads read. Usually that is one tensor, or in a graph one
# value. The paper's classifiers return a list, with one for each branch.
EncoderOutput = Any


class RoutingInputs(NamedTuple):
    layer: ClassCapsules
    capsules: Tensor  # [rows, I, K], or [rows, positions, I, K]
    activation: Tensor | None  # that shape without K


class ScoreTerms(NamedTuple):
    """Scores in a graph, with the parts whose sum is proportional to them."""

    scores: Value  # [batch, labels]
    biases: Value  # [batch, labels]
    terms: Value  # [batch, labels, positions]


class Encoder(nn.Module):
    """An encoder is built as `(features, config)`, and gives each position its context.

    `forward(vectors, mask)` maps [batch, positions, width] to [batch, positions, self.features].
    What it returns at padding is arbitrary, and padding never affects a word. The papers' encoders
    return other shapes, which only their own heads read.
    """

    features: int
    reach: int | None = None  # how many words on each side bear on a word's state, if bounded

    def to_onnx(self, inputs: GraphInputs) -> EncoderOutput:
        """Add `forward` to the graph of `inputs`."""
        raise NotImplementedError

    def word_rows(self, vectors: Value) -> Value:
        """Append to embeddings, [words, width], any further rows to compute only once per word."""
        return vectors

    def first_convolution(self, vectors: Tensor) -> tuple[nn.Conv1d, Tensor] | None:
        """Return the first convolution and what it reads, for the report to show its responses."""
        return None


class Head(nn.Module):
    """A head is built as `(encoder, labels, config)`, and scores what the encoder returns.

    `forward(states, mask)` gives [batch, labels], or in a word head [unmasked positions, labels].
    """

    labels: int
    even_score = 0.0  # the score at which one of several labels is as likely as not
    uses_margin_loss = False
    needs_sample = False  # whether to call `scale_to` before training

    def to_onnx(self, states: EncoderOutput, inputs: GraphInputs) -> Value:
        """Add `forward` to the graph. Here a word head scores padding too."""
        raise NotImplementedError

    def terms_to_onnx(self, states: EncoderOutput, inputs: GraphInputs) -> ScoreTerms | None:
        """Add the scores, and their split into biases and each position's terms, if exact."""
        return None

    def scale_to(self, states: EncoderOutput) -> None:
        """Scale new weights to a sample of their inputs."""

    def attention_weights(self, states: EncoderOutput, mask: Tensor) -> Tensor | None:
        """Return each position's weight, [batch, positions], if the head attends."""
        return None

    def routing_inputs(self, states: EncoderOutput, mask: Tensor) -> RoutingInputs | None:
        """Return what the head routes, if it has capsules."""
        return None

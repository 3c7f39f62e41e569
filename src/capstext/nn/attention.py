"""Attention pooling (Yang et al., 2016), as a baseline for the capsule head."""

import math

from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.heads import LinearHead
from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs, linear
from capstext.nn.parts import Encoder

_KEY_SIZE = 64


class AttentionPoolHead(LinearHead):
    """Scores a text from a weighted mean of its positions, with one learned query."""

    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__(encoder, labels, config)
        self.key = nn.Linear(encoder.features, _KEY_SIZE)
        self.query = nn.Linear(_KEY_SIZE, 1, bias=False)

    def attention_weights(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return each position's weight, [batch, positions], which is zero at padding."""
        logits: Tensor = self.query(self.key(states).tanh())[..., 0]
        return logits.masked_fill(~mask, -math.inf).softmax(1)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        weights = self.attention_weights(states, mask)[:, None]  # [batch, 1, positions]
        return super().forward((weights @ states)[:, 0])

    def to_onnx(self, states: Value, inputs: GraphInputs) -> Value:
        keys = (states @ self.key.weight.T + self.key.bias).op("Tanh")
        weights = (keys @ self.query.weight.T + inputs.penalty).op("Softmax", axis=1)
        return linear((states * weights).sum(1, keep=False), self)

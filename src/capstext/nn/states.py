"""Embedders for a frozen encoder's word states, whose dimensions differ widely in size."""

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.dropout import PooledDropout
from capstext.nn.embedders import Embedder, WordInputs
from capstext.nn.onnx.graph import Graph, Value

_SMALLEST_DEVIATION = 0.1  # of the mean one, so that a few words cannot blow a dimension up


class Standardiser(nn.Module):
    """Gives each dimension a mean of 0 and the same deviation over the training words."""

    centre: Tensor  # [dimensions]
    gain: Tensor  # [dimensions]

    def __init__(self, dimensions: int, deviation: float) -> None:
        super().__init__()
        self.deviation = deviation
        self.register_buffer("centre", torch.zeros(dimensions))
        self.register_buffer("gain", torch.ones(dimensions))

    def fit(self, states: Tensor) -> None:
        """Measure a sample of states, [words, dimensions]."""
        spread = states.std(0, correction=0)
        self.centre.copy_(states.mean(0))
        floor = _SMALLEST_DEVIATION * spread.mean() + 1e-6
        self.gain.copy_(self.deviation / spread.clamp_min(floor))

    def forward(self, states: Tensor) -> Tensor:
        # This is (states - centre) * gain, in one pass over the states.
        return torch.addcmul(-self.centre * self.gain, states, self.gain)

    def to_onnx(self, graph: Graph) -> Value:
        return (graph.input("pretrained", ["words", len(self.gain)]) - self.centre) * self.gain


class BareStates(nn.Module):
    """The states themselves. With few examples, a learned projection would only lose some."""

    DEVIATION = 0.5

    def __init__(self, dimensions: int, learned_rows: int, config: Config) -> None:
        super().__init__()
        self.features = dimensions
        self.standardiser = Standardiser(dimensions, self.DEVIATION)
        self.dropout = PooledDropout(config.dropout)

    def forward(self, inputs: WordInputs) -> Tensor:
        """Return [batch, positions, dimensions]. All the words of a text lose the same ones."""
        states: Tensor = self.standardiser(inputs.pretrained)
        kept: Tensor = self.dropout(states.new_ones(len(states), 1, self.features))
        return states.mul_(kept)

    def to_onnx(self, graph: Graph) -> Value:
        return self.standardiser.to_onnx(graph)


class ProjectedStates(Embedder):
    """A projection of the states, with learned embeddings of a word's spelling added."""

    def __init__(self, dimensions: int, learned_rows: int, config: Config) -> None:
        super().__init__(dimensions, learned_rows, config)
        self.standardiser = Standardiser(dimensions, deviation=1.0)

    def forward(self, inputs: WordInputs) -> Tensor:
        return super().forward(inputs._replace(pretrained=self.standardiser(inputs.pretrained)))

    def pretrained_input(self, graph: Graph, dimensions: int) -> Value:
        return self.standardiser.to_onnx(graph)

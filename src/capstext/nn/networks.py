"""A network is an embedder, an encoder and a head, perhaps after a pretrained transformer."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from capstext.nn.embedders import Embedder, WordInputs
from capstext.nn.onnx.graph import Graph
from capstext.nn.onnx.layers import GraphInputs
from capstext.nn.paper.layers import WordTable
from capstext.nn.parts import Encoder, Head
from capstext.nn.transformer import Transformer


class Graphs(NamedTuple):
    word: bytes  # run once per distinct word, for its rows of the word table
    batch: bytes  # from that table, and each position's word in it, to scores
    terms: bytes | None  # as `batch`, with the scores split into biases and each position's terms


class Network(nn.Module):
    def __init__(
        self,
        embedder: Embedder | WordTable,
        encoder: Encoder,
        head: Head,
        transformer: Transformer | None = None,
    ) -> None:
        super().__init__()
        self.reader = transformer  # saved weights go by this name
        self.embedder, self.encoder, self.head = embedder, encoder, head

    def forward(self, inputs: WordInputs) -> Tensor:
        """Return scores, [batch, labels], or for a tagger [words, labels]."""
        scores: Tensor = self.head(self.encode(inputs), inputs.mask)
        return scores

    def encode(self, inputs: WordInputs) -> Any:
        """Return what the head reads."""
        if self.reader is not None and inputs.pieces is not None:
            words = self.reader.encode_words(inputs.pieces)
            spread = words.new_zeros(*inputs.mask.shape, words.shape[1])
            spread = spread.masked_scatter(inputs.mask[..., None], words)
            inputs = inputs._replace(pretrained=spread)
        return self.encoder(self.embedder(inputs), inputs.mask)

    @torch.no_grad()
    def scale_to(self, inputs: WordInputs) -> None:
        """Scale a new head to a sample of the data. Only a head with `needs_sample` uses it."""
        self.head.scale_to(self.eval().encode(inputs))

    def to_onnx(self) -> Graphs:
        """Write the graphs that predict. The transformer has its own."""
        graph, width = Graph(), self.embedder.features
        rows = self.encoder.word_rows(self.embedder.to_onnx(graph)).reshape(0, -1, width)
        word = graph.finish(table=(rows, ["words", "rows per word", width]))
        inputs = GraphInputs(width)
        scores = self.head.to_onnx(self.encoder.to_onnx(inputs), inputs)
        batch = inputs.graph.finish(scores=(scores, ["texts or positions", self.head.labels]))
        return Graphs(word, batch, self._terms_graph())

    def _terms_graph(self) -> bytes | None:
        inputs, labels = GraphInputs(self.embedder.features), self.head.labels
        if not (outputs := self.head.terms_to_onnx(self.encoder.to_onnx(inputs), inputs)):
            return None
        return inputs.graph.finish(
            scores=(outputs[0], ["batch", labels]),
            biases=(outputs[1], ["batch", labels]),
            terms=(outputs[2], ["batch", labels, "positions"]),
        )

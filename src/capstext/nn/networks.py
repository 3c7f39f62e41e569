"""A network is an embedder, an encoder and a head, perhaps after a pretrained transformer."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from capstext.nn.embedders import Embedder, WordInputs
from capstext.nn.linear_votes import LinearVotes
from capstext.nn.onnx.graph import Graph, Shape, Value
from capstext.nn.onnx.layers import GraphInputs
from capstext.nn.paper.layers import WordTable
from capstext.nn.parts import Encoder, Head
from capstext.nn.transformer import Transformer


class Graphs(NamedTuple):
    word: bytes  # run once per distinct word, for its rows of the word table
    batch: bytes  # from that table, and each position's word in it, to scores and any votes
    terms: bytes | None  # as `batch`, with the scores split into biases and each position's terms


class Network(nn.Module):
    def __init__(
        self,
        embedder: Embedder | WordTable,
        encoder: Encoder,
        head: Head,
        transformer: Transformer | None = None,
        votes: LinearVotes | None = None,
    ) -> None:
        super().__init__()
        self.reader = transformer  # saved weights go by this name
        self.embedder, self.encoder, self.head = embedder, encoder, head
        self.votes = votes  # fitted apart, and added to the scores by the calibration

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
        batch = inputs.graph.finish(**self._scores_and_votes(scores, inputs))
        return Graphs(word, batch, self._terms_graph())

    def _terms_graph(self) -> bytes | None:
        inputs = GraphInputs(self.embedder.features)
        if not (outputs := self.head.terms_to_onnx(self.encoder.to_onnx(inputs), inputs)):
            return None
        named = self._scores_and_votes(outputs[0], inputs)
        named["biases"] = outputs[1], ["batch", "labels"]
        named["terms"] = outputs[2], ["batch", "labels", "positions"]
        if self.votes:
            bias, terms = self.votes.terms_to_onnx(inputs)
            named |= {"vote_biases": (bias, ["labels"]), "vote_terms": (terms, named["terms"][1])}
        return inputs.graph.finish(**named)

    def _scores_and_votes(
        self, scores: Value, inputs: GraphInputs
    ) -> dict[str, tuple[Value, Shape]]:
        parts = {"scores": scores} | ({"votes": self.votes.to_onnx(inputs)} if self.votes else {})
        return {
            name: (part, ["texts or positions", self.head.labels]) for name, part in parts.items()
        }

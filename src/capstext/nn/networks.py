"""A network is an embedder, an encoder and a head, perhaps after a pretrained transformer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from capstext.nn.embedders import Embedder, WordInputs
from capstext.nn.linear_votes import LinearVotes
from capstext.nn.onnx.graph import Graph, Shape, Value
from capstext.nn.onnx.layers import GraphInputs
from capstext.nn.paper.layers import WordTable
from capstext.nn.parts import Encoder, EncoderOutput, Head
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
        self.embedder = embedder
        self.encoder = encoder
        self.head = head
        self.votes = votes  # fitted apart, and added to the scores by the calibration

    def forward(self, inputs: WordInputs) -> Tensor:
        """Return scores, [batch, labels], or for a tagger [words, labels]."""
        scores: Tensor = self.head(self.encode(inputs), inputs.mask)
        return scores

    def encode(self, inputs: WordInputs) -> EncoderOutput:
        """Return what the head reads."""
        if self.reader is not None and inputs.pieces is not None:
            words = self.reader.encode_words(inputs.pieces)  # [words, dimensions]
            padded = words.new_zeros(*inputs.mask.shape, words.shape[1])
            padded = padded.masked_scatter(inputs.mask[..., None], words)
            inputs = inputs._replace(pretrained=padded)
        return self.encoder(self.embedder(inputs), inputs.mask)

    @torch.no_grad()
    def scale_to(self, inputs: WordInputs) -> None:
        """Scale a new head to a sample of the data. Only a head with `needs_sample` uses it."""
        self.head.scale_to(self.eval().encode(inputs))

    def to_onnx(self) -> Graphs:
        """Write the graphs that predict. The transformer has its own."""
        return Graphs(self._word_graph(), self._batch_graph(), self._terms_graph())

    def _word_graph(self) -> bytes:
        graph = Graph()
        width = self.embedder.features
        rows = self.encoder.word_rows(self.embedder.to_onnx(graph)).reshape(0, -1, width)
        return graph.finish(table=(rows, ["words", "rows per word", width]))

    def _batch_graph(self) -> bytes:
        inputs = GraphInputs(self.embedder.features)
        scores = self.head.to_onnx(self.encoder.to_onnx(inputs), inputs)
        return inputs.graph.finish(**self._scores_and_votes(scores, inputs))

    def _terms_graph(self) -> bytes | None:
        inputs = GraphInputs(self.embedder.features)
        split = self.head.terms_to_onnx(self.encoder.to_onnx(inputs), inputs)
        if split is None:
            return None
        terms_shape: Shape = ["batch", "labels", "positions"]
        outputs = self._scores_and_votes(split.scores, inputs)
        outputs["biases"] = split.biases, ["batch", "labels"]
        outputs["terms"] = split.terms, terms_shape
        if self.votes:
            vote_biases, vote_terms = self.votes.terms_to_onnx(inputs)
            outputs["vote_biases"] = vote_biases, ["labels"]
            outputs["vote_terms"] = vote_terms, terms_shape
        return inputs.graph.finish(**outputs)

    def _scores_and_votes(
        self, scores: Value, inputs: GraphInputs
    ) -> dict[str, tuple[Value, Shape]]:
        shape: Shape = ["texts or positions", self.head.labels]
        outputs = {"scores": (scores, shape)}
        if self.votes:
            outputs["votes"] = self.votes.to_onnx(inputs), shape
        return outputs

"""A network is an embedder, an encoder and a head; the config chooses each."""

from typing import Any

from torch import Tensor, nn

from capstext.config import Config, Task
from capstext.nn import heads
from capstext.nn.embedders import Embedder, WordInputs
from capstext.nn.encoders import ConvolutionEncoder, LstmEncoder
from capstext.nn.paper.classifiers import classifier_parts
from capstext.nn.paper.layers import WordTable, initialise_glorot
from capstext.nn.paper.taggers import tagger_parts
from capstext.nn.transformer import Transformer


class Network(nn.Module):
    def __init__(
        self,
        task: Task,
        config: Config,
        *,
        labels: int,
        pretrained_dimensions: int,
        learned_rows: int,
        reader: Transformer | None = None,
    ) -> None:
        super().__init__()
        self.reader = reader
        self.embedder: Embedder | WordTable
        if config.preset == "paper":
            self.embedder = WordTable(
                pretrained_dimensions=pretrained_dimensions, form_rows=learned_rows
            )
            parts = tagger_parts if task == "tag" else classifier_parts
            self.encoder, self.head = parts(self.embedder.features, labels, config)
            initialise_glorot(self)
        else:
            self.embedder = Embedder(
                pretrained_dimensions=pretrained_dimensions,
                spelling_rows=learned_rows,
                width=config.width,
                dropout=config.dropout,
            )
            self.encoder, self.head = _fast_parts(task, labels, config)

    def forward(self, inputs: WordInputs) -> Tensor:
        """Scores: [batch, labels], or for a tagger [words, labels]."""
        scores: Tensor = self.head(self.encode(inputs), inputs.mask)
        return scores

    def encode(self, inputs: WordInputs) -> Any:
        """What the head reads."""
        if self.reader is not None and inputs.pieces is not None:
            words = self.reader.encode_words(inputs.pieces)
            spread = words.new_zeros(*inputs.mask.shape, words.shape[1])
            inputs = inputs._replace(
                pretrained=spread.masked_scatter(inputs.mask[..., None], words)
            )
        return self.encoder(self.embedder(inputs), inputs.mask)


def _fast_parts(task: Task, labels: int, config: Config) -> tuple[nn.Module, nn.Module]:
    encoder = (
        LstmEncoder(config.width, size=config.lstm_size, dropout=config.dropout)
        if config.arch == "lstm"
        else ConvolutionEncoder(config.width, dilations=config.dilations, dropout=config.dropout)
    )
    if config.arch == "capsule":
        capsule_head = heads.WordCapsuleHead if task == "tag" else heads.TextCapsuleHead
        return encoder, capsule_head(encoder.features, labels, config)
    linear_head = heads.WordLinearHead if task == "tag" else heads.MaxPoolHead
    return encoder, linear_head(encoder.features, labels)

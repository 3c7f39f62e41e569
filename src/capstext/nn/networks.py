"""A network is an embedder, an encoder and a head; the config chooses each."""

from torch import Tensor, nn

from capstext.config import Config, Task
from capstext.nn import heads
from capstext.nn.embedders import Embedder, WordInputs
from capstext.nn.encoders import ConvolutionEncoder, LstmEncoder


class Network(nn.Module):
    def __init__(
        self,
        task: Task,
        config: Config,
        *,
        labels: int,
        pretrained_dimensions: int,
        spelling_rows: int,
    ) -> None:
        super().__init__()
        self.embedder = Embedder(
            pretrained_dimensions=pretrained_dimensions,
            spelling_rows=spelling_rows,
            width=config.width,
            dropout=config.dropout,
        )
        self.encoder = (
            LstmEncoder(config.width, size=config.lstm_size, dropout=config.dropout)
            if config.arch == "lstm"
            else ConvolutionEncoder(
                config.width, dilations=config.dilations, dropout=config.dropout
            )
        )
        self.head: heads.Head
        if config.arch == "capsule":
            capsule_head = heads.WordCapsuleHead if task == "tag" else heads.TextCapsuleHead
            self.head = capsule_head(self.encoder.features, labels, config)
        else:
            linear_head = heads.WordLinearHead if task == "tag" else heads.MaxPoolHead
            self.head = linear_head(self.encoder.features, labels)

    def forward(self, inputs: WordInputs) -> Tensor:
        """Scores: [batch, labels], or for a tagger [words, labels]."""
        scores: Tensor = self.head(self.encoder(self.embedder(inputs), inputs.mask), inputs.mask)
        return scores

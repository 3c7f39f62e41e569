"""Zupon et al.'s capsule tagger and its two baselines.

The paper convolves a window around each word. Neighbouring windows share nearly all that work, so
here the padded sentence is convolved once, and each word takes its slice of the result.
"""

from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.capsules import PrimaryCapsules
from capstext.nn.dropout import PooledDropout
from capstext.nn.encoders import LstmEncoder
from capstext.nn.heads import WordLinearHead
from capstext.nn.paper.layers import Convolution, LengthScores

POOL_WIDTH = 3
_THIRD_FILTERS, _THIRD_WIDTH = 128, 3
_DENSE_SIZES = 328, 192


class WindowEncoder(nn.Module):
    """[batch, words, features] -> [batch, words + config.window_positions - 1, filters]"""

    def __init__(self, features: int, config: Config) -> None:
        super().__init__()
        assert config.kernel_widths
        self.reach = config.window // 2
        self.convolutions = nn.Sequential(
            *(
                Convolution(
                    config.width if layer else features, config.width, *config.kernel_widths
                )
                for layer in range(config.depth)
            )
        )

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        padded = nn.functional.pad(vectors, (0, 0, self.reach, self.reach))
        encoded: Tensor = self.convolutions(padded)
        return encoded


def _slices(values: Tensor, mask: Tensor, size: int) -> Tensor:
    """[batch, words + size - 1, ...] -> [words in the batch, size, ...]"""
    rows, places = mask.nonzero(as_tuple=True)
    firsts = rows * values.shape[1] + places
    wanted = firsts[:, None] + firsts.new_tensor(range(size))
    return values.flatten(0, 1).index_select(0, wanted.flatten()).unflatten(0, (-1, size))  # type: ignore[no-any-return,no-untyped-call]


class WindowCapsuleHead(nn.Module):
    def __init__(self, labels: int, config: Config) -> None:
        super().__init__()
        self.positions = config.window_positions - config.primary_width + 1
        self.dropout = PooledDropout(config.dropout)
        self.primary = PrimaryCapsules(
            config.width,
            capsules=config.primary_capsules,
            dimensions=config.primary_dimensions,
            width=config.primary_width,
            padding="valid",
        )
        self.classes = LengthScores(self.positions * config.primary_capsules, labels, config)

    def capsules(self, encoded: Tensor, mask: Tensor) -> Tensor:
        """[words, capsules, dimensions]"""
        return _slices(self.primary(self.dropout(encoded)), mask, self.positions).flatten(1, 2)

    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:
        return self.classes.scores(self.capsules(encoded, mask))


class WindowDenseHead(nn.Module):
    def __init__(self, labels: int, config: Config) -> None:
        super().__init__()
        self.positions = config.window_positions - (_THIRD_WIDTH - 1) - (POOL_WIDTH - 1)
        self.convolution = Convolution(config.width, _THIRD_FILTERS, _THIRD_WIDTH)
        self.dense = nn.Sequential(
            nn.Linear(self.positions * _THIRD_FILTERS, _DENSE_SIZES[0]),
            nn.ReLU(),
            nn.Linear(*_DENSE_SIZES),
            nn.ReLU(),
            PooledDropout(config.dropout),
            nn.Linear(_DENSE_SIZES[1], labels),
        )

    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:
        channels = self.convolution(encoded).transpose(1, 2)
        pooled = nn.functional.max_pool1d(channels, POOL_WIDTH, 1).transpose(1, 2)
        scores: Tensor = self.dense(_slices(pooled, mask, self.positions).flatten(1))
        return scores


def tagger_parts(features: int, labels: int, config: Config) -> tuple[nn.Module, nn.Module]:
    """The encoder and the head."""
    if config.arch == "lstm":
        encoder = LstmEncoder(features, size=config.lstm_size, dropout=config.dropout)
        return encoder, WordLinearHead(encoder.features, labels)
    head = WindowCapsuleHead if config.arch == "capsule" else WindowDenseHead
    return WindowEncoder(features, config), head(labels, config)

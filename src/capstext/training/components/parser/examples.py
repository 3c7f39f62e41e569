"""A corpus as a parser's batches."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, Label
from capstext.nn.parser import ParserInputs
from capstext.text.bags import Bags, Integers, starts_of
from capstext.text.parsing import FIRST_WORD_ROW, WINDOW_WORDS, parser_features, word_rows
from capstext.text.tag_parts import first_values
from capstext.text.trees import NO_HEAD
from capstext.training.components.parser.sentences import Sentence, Swapper
from capstext.training.components.parser.vocabulary import Vocabulary

NO_TARGET = NO_HEAD

_KEPT_SHARE = 0.85  # a feature that is seen n times is kept with chance 0.85 n / (n + 1)
_WORD_DROPOUT = 0.1
# oneDNN compiles its kernels anew for each shape, so batches are padded to one of a few lengths.
_LENGTHS = np.append(np.ceil(8 * 1.2 ** np.arange(19)), WINDOW_WORDS + 1).astype(int)
_FEWEST_POSITIONS, _MOST_POSITIONS = 100, 640  # of a batch
_STEPS_PER_EPOCH = 20  # a small corpus gets smaller batches, to make about this many


class ParserBatch(NamedTuple):
    """The targets and their weights are [batch, positions]."""

    inputs: ParserInputs
    heads: Tensor
    relations: Tensor
    tags: Tensor
    weights: Tensor


class ParserExamples:
    def __init__(
        self,
        corpus: Corpus,
        words: Sequence[str],
        states: NDArray[np.floating] | None,
        vocabulary: Vocabulary,
        labels: Sequence[Label],
    ) -> None:
        """Take the corpus's `words` as they are to be read, and any encoder's states of them."""
        self.states = states
        self._number_features(words, vocabulary.features)
        relations = chain.from_iterable(tree.relations for tree in corpus.trees)
        self._relations = _numbered(list(relations), vocabulary.relations)
        self._tags = _numbered(corpus.whole_answers(), labels)
        sizes = corpus.row_counts()
        weights = np.repeat(corpus.weights or np.ones(len(corpus)), sizes)
        self._weights = (weights / weights.mean()).astype(np.float32)

        with_trees: list[Sentence] = []
        self._without_trees: list[Sentence] = []
        for start, size, tree in zip(starts_of(sizes), sizes, corpus.trees, strict=True):
            sentence = Sentence(np.arange(start, start + size), np.array(tree.heads))
            has_tree = max(tree.heads) != NO_HEAD
            (with_trees if has_tree else self._without_trees).extend(sentence.windows())
        classes = np.append(first_values(list(map(str, labels))), NO_TARGET)[self._tags]
        self._swapper = Swapper(with_trees, self._relations, self._tags, classes)
        # The others teach only tags, so they get no more of an epoch than the trees do.
        self._others_per_epoch = min(len(self._without_trees), len(with_trees))
        self.reads_every_sentence = self._others_per_epoch == len(self._without_trees)
        share = self._others_per_epoch / max(len(self._without_trees), 1)
        self.words_per_epoch = _count_words(with_trees) + share * _count_words(self._without_trees)
        positions = self.words_per_epoch // _STEPS_PER_EPOCH
        self.batch_positions = int(min(max(positions, _FEWEST_POSITIONS), _MOST_POSITIONS))

    def _number_features(self, words: Sequence[str], features: list[str]) -> None:
        rows = {feature: row for row, feature in enumerate(features)}
        counts = Counter(words)
        self._spellings = _numbered(words, list(counts))  # [words]: their bags
        lists = [[rows.get(each, -1) for each in parser_features(word)] for word in counts]
        self._bags = Bags.of(np.concatenate(lists), np.array(list(map(len, lists))))
        is_known = self._bags.ids >= 0
        word_counts = np.array(list(counts.values()))[self._bags.owners()]
        times_seen = np.bincount(self._bags.ids[is_known], word_counts[is_known], len(features))
        self.is_seen = times_seen > 0  # [features]
        self._times_seen = np.append(times_seen, 0)  # the last is for any feature without a row

    def plan_epoch(self, draw: random.Random) -> list[list[Sentence]]:
        """Group sentences of about one length into batches, and shuffle those."""
        sentences = self._swapper.varied(draw)
        sentences += draw.sample(self._without_trees, self._others_per_epoch)
        draw.shuffle(sentences)
        sentences.sort(key=_padded_length, reverse=True)
        batches, first = [], 0
        while first < len(sentences):
            count = max(self.batch_positions // _padded_length(sentences[first]), 1)
            batches.append(sentences[first : first + count])
            first += count
        draw.shuffle(batches)
        return batches

    def batch(self, sentences: list[Sentence], draw: np.random.Generator) -> ParserBatch:
        """Make a batch whose longest sentence is the first, with some features and words hidden."""
        words = np.concatenate([each.words for each in sentences])
        sizes = np.array([len(each.words) for each in sentences])
        rows = word_rows(sizes, _padded_length(sentences[0]))

        def laid_out(values: NDArray[np.generic], filler: int) -> Tensor:
            padded = np.pad(values, (FIRST_WORD_ROW, 0), constant_values=filler)
            return torch.from_numpy(padded[rows])

        ids, starts = map(torch.from_numpy, self._kept_features(words, draw))
        states = has_state = None
        if self.states is not None:
            states = torch.from_numpy(self.states[words]).float()
            has_state = torch.from_numpy(draw.random((len(words), 1)) >= _WORD_DROPOUT)
        return ParserBatch(
            ParserInputs(ids, starts, states, has_state, torch.from_numpy(rows)),
            heads=laid_out(np.concatenate([each.heads for each in sentences]), NO_TARGET),
            relations=laid_out(self._relations[words], NO_TARGET),
            tags=laid_out(self._tags[words], NO_TARGET),
            weights=laid_out(self._weights[words], 0),
        )

    def _kept_features(
        self, words: Integers, draw: np.random.Generator
    ) -> tuple[Integers, Integers]:
        """Return the words' features end to end, and where each word's start."""
        bags = self._bags.take(self._spellings[words])
        owners, times_seen = bags.owners(), self._times_seen[bags.ids]
        is_kept = draw.random(len(owners)) < _KEPT_SHARE * times_seen / (times_seen + 1)
        # A rare word often plays a new one, which lacks all the features that are its own.
        form_counts = times_seen[bags.starts]
        plays_new = draw.random(len(words)) < 1 / (1 + form_counts)
        is_kept &= ~plays_new[owners] | (times_seen > form_counts[owners])
        is_kept &= (draw.random(len(words)) >= _WORD_DROPOUT)[owners]
        return bags.ids[is_kept], owners[is_kept].searchsorted(np.arange(len(words)))


def _numbered(values: Sequence[Answer | None], known: Sequence[Label]) -> Integers:
    numbers: dict[Answer | None, int] = {value: number for number, value in enumerate(known)}
    return np.array([numbers.get(value, NO_TARGET) for value in values], np.int64)


def _count_words(sentences: list[Sentence]) -> int:
    return sum(len(each.words) for each in sentences)


def _padded_length(sentence: Sentence) -> int:
    return int(_LENGTHS[_LENGTHS.searchsorted(len(sentence.words) + 1)])

"""From inputs to uncalibrated scores, through native code or ONNX Runtime.

Words are first `numbered`, and each number finds the word's rows in cached `tables`. Inputs are
then cut into windows, and the network scores the words that each window has it `read`.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import starmap
from typing import Self

import numpy as np

from capstext.data.checks import BLOCK_INPUTS, blocks, sentence_length
from capstext.data.units import Example, as_texts
from capstext.display.meter import report_pass
from capstext.outputs.scores import Scores
from capstext.runtime.threads import in_order
from capstext.scoring.encoder_session import (
    EncoderSession,
    Memories,
    RememberingEncoder,
    WordEncoder,
)
from capstext.scoring.native_network import native_network_of
from capstext.scoring.sessions import Session
from capstext.scoring.word_cache import Rows, Tables, WordCache
from capstext.scoring.word_inputs import featuriser_of
from capstext.scoring.word_rows import WordRows
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Bags, Floats, Integers, spans, starts_of
from capstext.text.featuriser import Featuriser
from capstext.text.windows import Windows, cut_windows, padded, with_context

logger = logging.getLogger(__name__)

_BLOCK_SCORES = 100_000  # few enough to stay in the processor's cache from one step to the next

Outputs = Iterable[tuple[Integers, list[Floats]]]  # which windows, and what a graph made of them


class Scorer:
    """Runs a classifier. It is safe to share between threads."""

    _length: Callable[[Example], int] = len  # of an input, in characters

    def __init__(
        self, saved: SavedNetwork, threads: int, transformer: WordEncoder | None = None
    ) -> None:
        """Take a `transformer` to use in place of the network's own, such as one with a cache."""
        self.featuriser = featuriser_of(saved)
        self.runtime = saved.manifest.runtime
        self.native = native_network_of(saved)
        # A transformer's products are large enough to share out. Other networks take a block each.
        self.blocks_at_once = 1 if saved.encoder_graph else threads
        threads_per_block = threads if saved.encoder_graph else 1
        self._rows = WordRows(saved, self.featuriser, self.native, threads_per_block)
        self.votes = self._rows.votes
        if self.native:
            self._output_count = 1
            self.label_count = self.native.labels
            self.embedding_width = self.native.width
        else:
            self._session = Session(saved.graph, threads_per_block)
            shapes = self._session.output_shapes
            self._output_count = len(shapes)  # the network's scores, and any linear votes
            self.label_count = shapes[0][-1]
            self.embedding_width = self._rows.session.output_shapes[0][-1]
        self.transformer = transformer or _transformer_of(saved, self.featuriser, threads_per_block)
        self._cache = WordCache(self.featuriser.numbers, self._rows)

    def remembering_states(self, memories: Memories | None = None) -> Self:
        """Return a scorer for one small block, whose transformer others can ask again for free."""
        if self.transformer is None or isinstance(self.transformer, RememberingEncoder):
            return self
        other = copy(self)
        other.transformer = RememberingEncoder(self.transformer)
        if memories is not None:
            other.transformer = memories.setdefault(id(self.transformer), other.transformer)
        return other

    def in_blocks(self, examples: Iterable[Example]) -> Iterator[list[Example]]:
        """Group examples so that the scores of one group stay in the processor's cache."""
        most = min(max(_BLOCK_SCORES // self.label_count, 64), BLOCK_INPUTS)
        return blocks(examples, self._length, most)

    def score(self, examples: Iterable[Example]) -> Iterator[Scores]:
        """Score texts, or a tagger's token lists, a block at a time."""
        numbered = map(self._look_up_block, self.in_blocks(examples))
        return in_order(self.score_numbered, numbered, self.blocks_at_once)

    def score_block(self, block: list[Example]) -> Scores:
        return self.score_numbered(*self._look_up_block(block))

    def _look_up_block(self, block: list[Example]) -> tuple[Bags, Rows]:
        return self._with_warning(*self._cache.look_up_texts(as_texts(block)))

    def look_up(self, inputs: Iterable[Sequence[str]]) -> tuple[Bags, Tables]:
        """Return lists of chunks as word numbers, with the tables that those index."""
        numbered, rows = self._with_warning(*self._cache.look_up(inputs))
        return numbered, self._cache.whole(rows)

    def blank_word(self) -> Tables:
        return self._rows.blank()

    def _with_warning(self, numbered: Bags, rows: Rows) -> tuple[Bags, Rows]:
        if most := self.featuriser.max_length:
            warn_of_cuts(numbered.sizes, most)
        return numbered, rows

    def score_numbered(self, numbered: Bags, rows: Rows) -> Scores:
        numbered = numbered.first(self.featuriser.max_length)
        windows = cut_windows(numbered)
        read = Bags(numbered.ids, windows.sizes, windows.starts)
        return _text_scores(self._in_parts(self._score_windows, read, rows), numbered, windows)

    def _in_parts(
        self, work: Callable[[Bags, Tables], list[Floats]], read: Bags, rows: Rows
    ) -> list[Floats]:
        """Do `work` on all the windows, in several goes if their words do not fit in the cache."""
        results = list(starmap(work, self._cache.in_parts(read, rows)))
        if len(results) == 1:
            return results[0]
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]

    def _score_windows(self, read: Bags, tables: Tables) -> list[Floats]:
        """Return the network's scores and then any votes, each [windows, labels]."""
        if self.native:
            return self._with_votes([self.native.scores(read, tables["network"])], read, tables)
        batches = self.run(self._session, read, read.starts, read.sizes, tables)
        return self._gathered(batches, read, tables)

    def gather(self, batches: Outputs, numbered: Bags, windows: Windows, tables: Tables) -> Scores:
        """Turn the windows' scores, and any votes that the graph gives after them, into texts'."""
        read = Bags(numbered.ids, windows.sizes, windows.starts)
        return _text_scores(self._gathered(batches, read, tables), numbered, windows)

    def _gathered(self, batches: Outputs, read: Bags, tables: Tables) -> list[Floats]:
        parts = list(np.zeros((self._output_count, len(read), self.label_count), np.float32))
        for batch, outputs in batches:
            for part, output in zip(parts, outputs, strict=False):
                part[batch] = output
        return self._with_votes(parts, read, tables)

    def _with_votes(self, parts: list[Floats], read: Bags, tables: Tables) -> list[Floats]:
        if self.votes:
            parts.append(self.votes.scores(read, tables) if len(read) else parts[0])
        return parts

    def embed(self, inputs: Iterable[Sequence[str]]) -> Floats:
        """Return the mean of each input's word embeddings, at unit length: [inputs, width]."""
        numbered, rows = self._with_warning(*self._cache.look_up(inputs))
        numbered = numbered.first(self.featuriser.max_length)
        windows = cut_windows(numbered)
        read = Bags(numbered.ids, windows.sizes, windows.starts)
        (means,) = self._in_parts(self._mean_embeddings, read, rows)
        means = mean_per_text(means, windows, numbered.sizes)
        means /= np.linalg.norm(means, axis=1, keepdims=True).clip(1e-12)
        return means

    def _mean_embeddings(self, read: Bags, tables: Tables) -> list[Floats]:
        means = np.empty((len(read), self.embedding_width), np.float32)
        for batch, table, words in self._batches(read, read.starts, read.sizes, tables):
            means[batch] = table[words, 0].sum(1) / read.sizes[batch, None]
        return [means]

    def word_states(self, block: list[Example]) -> Floats:
        """Return the transformer's state of each word of some token lists, [words, dimensions]."""
        numbered, rows = self._cache.look_up(block)
        return self.states_of(numbered, self._cache.whole(rows))

    def states_of(self, numbered: Bags, tables: Tables) -> Floats:
        assert self.transformer and self.featuriser.pieces
        if not len(numbered.ids):
            return np.empty((0, sum(self.featuriser.pieces.widths)), np.float32)
        sizes = numbered.sizes[numbered.sizes > 0]
        return np.asarray(self.transformer(tables["pieces"][numbered.ids], sizes), np.float32)

    def run(
        self, session: Session, inputs: Bags, starts: Integers, sizes: Integers, tables: Tables
    ) -> Outputs:
        """Run windows in batches of similar length."""
        for batch, table, words in self._batches(inputs, starts, sizes, tables):
            rows = table.reshape(-1, table.shape[-1])
            yield batch, session({"table": rows, "words": words.astype(np.int64)})

    def _batches(
        self, inputs: Bags, starts: Integers, sizes: Integers, tables: Tables
    ) -> Iterator[tuple[Integers, Floats, Integers]]:
        """Yield which windows, a table [words, rows per word, width], and their padded words."""
        lengths = sizes
        if self.transformer and len(sizes):  # it reads pieces, of which a word has several
            pieces = np.count_nonzero(tables["pieces"][inputs.ids[spans(starts, sizes)]], axis=1)
            lengths = np.add.reduceat(pieces.clip(1), starts_of(sizes))
        order = (-lengths).argsort()
        first = 0
        while first < len(order):
            report_pass(first, len(order))
            longest = self.featuriser.max_length or int(lengths[order[first]])
            batch = order[first : first + max(1, self.runtime.batch_words // longest)]
            first += len(batch)
            if self.transformer:
                ids = inputs.ids[spans(starts[batch], sizes[batch])]
                yield batch, *self._in_context(ids, sizes[batch], tables)
            else:
                yield batch, tables["network"], padded(inputs.ids, starts[batch], sizes[batch])

    def _in_context(
        self, ids: Integers, sizes: Integers, tables: Tables
    ) -> tuple[Floats, Integers]:
        """Give each word its own row of a new table, since a transformer makes no two alike."""
        assert self.transformer
        states = self.transformer(tables["pieces"][ids], sizes)
        inputs = {"pretrained": np.asarray(states, np.float32)}
        if self.featuriser.spellings:
            inputs["spelling"] = tables["spelling"][ids]
        table = np.pad(self._rows.embedded(inputs), ((1, 0), (0, 0), (0, 0)))  # row 0 is padding
        return table, padded(np.arange(1, len(table)), starts_of(sizes), sizes)


class TagScorer(Scorer):
    """Scores each word. A long sentence's windows overlap by the network's reach."""

    _length = staticmethod(sentence_length)

    def _look_up_block(self, block: list[Example]) -> tuple[Bags, Rows]:
        return self._cache.look_up(block)

    def score_numbered(self, numbered: Bags, rows: Rows) -> Scores:
        windows = cut_windows(numbered, self.runtime.window_words)
        # Each window reads some words on either side as context, and then drops their scores.
        read, before = with_context(numbered, windows, self.runtime.reach)
        (scores,) = self._in_parts(self._score_windows, read, rows)
        if len(scores) > len(numbered.ids):
            scores = scores[spans(starts_of(read.sizes) + before, windows.sizes)]
        return Scores(scores, None, numbered.sizes)

    def _score_windows(self, read: Bags, tables: Tables) -> list[Floats]:
        """Return only the network's scores, [words of all the windows, labels]."""
        if self.native:
            return [self.native.scores(read, tables["network"])]
        sizes = read.sizes
        result = np.empty((sizes.sum(), self.label_count), np.float32)
        places = starts_of(sizes)
        for batch, (scores,) in self.run(self._session, read, read.starts, sizes, tables):
            padded_size = len(scores) // len(batch)
            firsts = np.arange(0, len(scores), padded_size)
            result[spans(places[batch], sizes[batch])] = scores[spans(firsts, sizes[batch])]
        return [result]


def _text_scores(parts: list[Floats], numbered: Bags, windows: Windows) -> Scores:
    network, *votes = (mean_per_text(part, windows, numbered.sizes) for part in parts)
    return Scores(network, votes[0] if votes else None, numbered.sizes)


def _transformer_of(
    saved: SavedNetwork, featuriser: Featuriser, threads: int
) -> EncoderSession | None:
    if not (featuriser.pieces and saved.encoder_graph):
        return None
    return EncoderSession(saved.encoder_graph, saved.encoder_weights, featuriser.pieces, threads)


def warn_of_cuts(sizes: Integers, most: int) -> None:
    count = int((sizes > most).sum())
    if count:
        logger.warning(
            "%d of %d texts are cut to their first %d words, this model's max_length.",
            count,
            len(sizes),
            most,
        )


def mean_per_text(scores: Floats, windows: Windows, text_sizes: Integers) -> Floats:
    """Average each text's windows by their sizes. An empty text has none, and gets zeros."""
    if len(scores) == len(text_sizes) == np.count_nonzero(text_sizes):  # quicker than all()
        return scores
    means = np.zeros((len(text_sizes), scores.shape[1]))
    shares = windows.sizes / text_sizes[windows.owners]
    np.add.at(means, windows.owners, scores * shares[:, None])
    return means.astype(np.float32)

"""From inputs to uncalibrated scores, through ONNX Runtime."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from capstext.data.checks import blocks, sentence_length
from capstext.inference.encoder_session import EncoderSession
from capstext.inference.sessions import Session
from capstext.inference.votes import NgramVotes
from capstext.inference.word_cache import Tables, WordCache
from capstext.inference.word_inputs import featuriser_of
from capstext.outputs.scores import Scores
from capstext.storage.bundle import Bundle
from capstext.text.bags import Bags, Floats, Integers, spans, starts_of
from capstext.text.windows import Windows, cut_windows, padded

logger = logging.getLogger(__name__)

Outputs = Iterable[tuple[Integers, list[Floats]]]  # which windows, and what a graph made of them


class Scorer:
    """Runs a classifier's graphs. It is safe to share between threads."""

    def __init__(self, bundle: Bundle, threads: int) -> None:
        self.featuriser = featuriser_of(bundle)
        self._word_session = Session(bundle.word_graph, threads)
        self._session = Session(bundle.graph, threads)
        self.label_count: int = self._session.output_shapes[0][-1]
        self.embedding_width: int = self._word_session.output_shapes[0][-1]
        self.runtime = bundle.manifest.runtime
        if self.featuriser.forms:
            self._form_table = bundle.arrays["embedder.form_table"]
        if self.featuriser.spellings:
            self._spelling_table = bundle.arrays["embedder.spelling_table"].astype(np.float32)
        ngrams, pieces = self.featuriser.ngrams, self.featuriser.pieces
        self.transformer: EncoderSession | None = None
        if pieces and (graph := bundle.encoder_graph):
            self.transformer = EncoderSession(graph, bundle.encoder_weights, pieces, threads)
        self.votes = NgramVotes.from_arrays(ngrams, bundle.arrays) if ngrams else None
        self._cache = WordCache(self.featuriser.words_of, self._describe)

    def score(self, inputs: Iterable[Any]) -> Iterator[Scores]:
        """Score texts, or a tagger's token lists, a block at a time."""
        for block in blocks(inputs, len):
            yield self.score_numbered(*self.look_up(map(str.split, block)))

    def look_up(self, inputs: Iterable[Sequence[str]]) -> tuple[Bags, Tables]:
        """Return lists of chunks as word numbers, with the tables that those index."""
        numbered, tables = self._cache.look_up(inputs)
        if most := self.featuriser.max_length:
            warn_of_cuts(numbered.sizes, most)
        return numbered, tables

    def score_numbered(self, numbered: Bags, tables: Tables) -> Scores:
        numbered = numbered.first(self.featuriser.max_length)
        windows = cut_windows(numbered)
        batches = self.run(self._session, numbered, windows.starts, windows.sizes, tables)
        return self.gather(batches, numbered, windows, tables)

    def gather(self, batches: Outputs, numbered: Bags, windows: Windows, tables: Tables) -> Scores:
        """Turn the windows' scores, and any votes that the graph gives after them, into texts'."""
        count = len(self._session.output_shapes)
        parts = [np.zeros((len(windows.sizes), self.label_count), np.float32) for _ in range(count)]
        for batch, outputs in batches:
            for part, output in zip(parts, outputs, strict=False):
                part[batch] = output
        if self.votes:
            words = Bags(numbered.ids, windows.sizes, windows.starts)
            parts.append(self.votes.scores(words, tables) if len(words) else parts[0])
        network, *votes = (mean_per_text(part, windows, numbered.sizes) for part in parts)
        return Scores(network, votes[0] if votes else None, numbered.sizes)

    def embed(self, inputs: Iterable[Sequence[str]]) -> Floats:
        """Return the mean of each input's word embeddings, at unit length: [inputs, width]."""
        numbered, tables = self.look_up(inputs)
        windows = cut_windows(numbered := numbered.first(self.featuriser.max_length))
        means = np.empty((len(windows.sizes), self.embedding_width), np.float32)
        for batch, table, words in self._batches(numbered, windows.starts, windows.sizes, tables):
            means[batch] = table[words, 0].sum(1) / windows.sizes[batch, None]
        means = mean_per_text(means, windows, numbered.sizes)
        means /= np.linalg.norm(means, axis=1, keepdims=True).clip(1e-12)
        return means

    def blank_word(self) -> Tables:
        """Return a tagger's table rows for a word with no vector and no features."""
        shapes = self._word_session.input_shapes
        zeros = {name: np.zeros((1, shape[1]), np.float32) for name, shape in shapes.items()}
        if self.transformer:
            del zeros["pretrained"]
            return {"pieces": self.transformer.pieces.blank(), **zeros}
        return {"network": self._word_session(zeros)[0]}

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
        order = (-sizes).argsort()
        first = 0
        while first < len(order):
            longest = self.featuriser.max_length or int(sizes[order[first]])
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
        inputs = {
            "pretrained": np.asarray(self.transformer(tables["pieces"][ids], sizes), np.float32)
        }
        if self.featuriser.spellings:
            inputs["spelling"] = tables["spelling"][ids]
        table = np.pad(self._word_session(inputs)[0], ((1, 0), (0, 0), (0, 0)))
        return table, padded(np.arange(1, len(table)), starts_of(sizes), sizes)

    def _describe(self, words: Sequence[str]) -> Tables:
        featuriser, inputs = self.featuriser, Tables()
        if self.transformer:
            inputs["pieces"] = self.transformer.pieces.of_words(words)
        elif featuriser.pretrained:
            inputs["pretrained"] = featuriser.vectors(words)
        if featuriser.spellings:
            inputs["spelling"] = featuriser.spellings.bags(words).sum(self._spelling_table)
        if featuriser.forms:
            inputs["form"] = self._form_table[featuriser.forms.bags(words).ids].astype(np.float32)
        tables = inputs if self.transformer else {"network": self._word_session(inputs)[0]}
        return tables | self.votes.describe(words) if self.votes else tables


class TagScorer(Scorer):
    """Scores each word. A long sentence's windows overlap by the network's reach."""

    def score(self, inputs: Iterable[Any]) -> Iterator[Scores]:
        for block in blocks(inputs, sentence_length):
            yield self.score_numbered(*self.look_up(block))

    def score_numbered(self, numbered: Bags, tables: Tables) -> Scores:
        owners, starts, sizes = cut_windows(numbered, self.runtime.window_words)
        ends, reach = numbered.starts + numbered.sizes, self.runtime.reach
        before = np.minimum(starts - numbered.starts[owners], reach)
        after = np.minimum(ends[owners] - starts - sizes, reach)
        result = np.empty((len(numbered.ids), self.label_count), np.float32)
        windows = starts - before, before + sizes + after
        for batch, (scores,) in self.run(self._session, numbered, *windows, tables):
            firsts = np.arange(0, len(scores), len(scores) // len(batch)) + before[batch]
            result[spans(starts[batch], sizes[batch])] = scores[spans(firsts, sizes[batch])]
        return Scores(result, None, numbered.sizes)


def scorer_of(bundle: Bundle, threads: int) -> Scorer:
    return (TagScorer if bundle.manifest.task == "tag" else Scorer)(bundle, threads)


def warn_of_cuts(sizes: Integers, most: int) -> None:
    if count := int((sizes > most).sum()):
        logger.warning(
            "%d of %d texts are cut to their first %d words, this model's max_length.",
            count,
            len(sizes),
            most,
        )


def mean_per_text(scores: Floats, windows: Windows, text_sizes: Integers) -> Floats:
    if len(scores) == len(text_sizes) and text_sizes.all():
        return scores
    means = np.zeros((len(text_sizes), scores.shape[1]))
    np.add.at(means, windows.owners, scores * (windows.sizes / text_sizes[windows.owners])[:, None])
    return means.astype(np.float32)

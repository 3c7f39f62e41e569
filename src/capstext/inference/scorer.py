"""From inputs to uncalibrated scores, through ONNX Runtime."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from capstext.config import Config
from capstext.inference.encoder_session import EncoderSession
from capstext.inference.inputs import blocks, sentence_length
from capstext.inference.sessions import Session
from capstext.inference.votes import NgramVotes
from capstext.inference.word_cache import Tables, WordCache
from capstext.inference.word_inputs import featuriser_of
from capstext.storage.bundle import Bundle
from capstext.text.bags import Bags, Floats, Integers, spans, starts_of
from capstext.text.windows import WINDOW_WORDS, Windows, cut_windows, padded

logger = logging.getLogger(__name__)

# Small enough for a batch's activations to stay in the processor's cache.
_BATCH_WORDS = 768
# The paper's capsule tagger routes 160 capsules for each word, so it takes fewer at a time.
_ROUTED_BATCH_WORDS, _ROUTED_WINDOW_WORDS = 32, 256
_UNBOUNDED_REACH = 32


class Scores(NamedTuple):
    """A row per text, or for a tagger per word. An empty text's row is zero."""

    network: Floats  # [rows, labels]
    ngrams: Floats | None  # [rows, labels]
    sizes: Integers  # [inputs], in words

    @classmethod
    def join(cls, parts: Iterable["Scores"]) -> "Scores":
        network, ngrams, sizes = zip(*parts, strict=True)
        votes = None if ngrams[0] is None else np.concatenate(ngrams)
        return cls(np.concatenate(network), votes, np.concatenate(sizes))


class Scorer:
    """Runs a model's graphs. It is safe to share between threads."""

    def __init__(self, bundle: Bundle, threads: int) -> None:
        self.featuriser = featuriser_of(bundle)
        self._word_session = Session(bundle.word_graph, threads)
        self._session = Session(bundle.graph, threads)
        self.label_count: int = self._session.output_shape[-1]
        config = bundle.manifest.config
        self.reach = _reach(config)
        self._batch_words, self._window_words = _BATCH_WORDS, WINDOW_WORDS
        if config.uses_margin_loss and bundle.manifest.task == "tag":
            self._batch_words, self._window_words = _ROUTED_BATCH_WORDS, _ROUTED_WINDOW_WORDS
        if self.featuriser.forms:
            self._form_table = bundle.arrays["embedder.form_table"]
        if self.featuriser.spellings:
            self._spelling_table = bundle.arrays["embedder.spelling_table"].astype(np.float32)
        ngrams, pieces = self.featuriser.ngrams, self.featuriser.pieces
        self.reader = EncoderSession(bundle, pieces, threads) if pieces else None
        self.votes = NgramVotes.from_arrays(ngrams, bundle.arrays) if ngrams else None
        self._cache = WordCache(self.featuriser.words_of, self._describe)

    def score(self, inputs: Iterable[Any]) -> Iterator[Scores]:
        """Score texts, or a tagger's token lists, a block at a time."""
        tagging = self.featuriser.task == "tag"
        for block in blocks(inputs, sentence_length if tagging else len):
            yield self.score_numbered(*self.look_up(block if tagging else map(str.split, block)))

    def look_up(self, inputs: Iterable[Sequence[str]]) -> tuple[Bags, Tables]:
        """Lists of chunks as word numbers, with the tables that those index."""
        numbered, tables = self._cache.look_up(inputs)
        if most := self.featuriser.max_length:
            warn_of_cuts(numbered.sizes, most)
        return numbered, tables

    def score_numbered(self, numbered: Bags, tables: Tables) -> Scores:
        if self.featuriser.task == "tag":
            return Scores(self._score_words(numbered, tables), None, numbered.sizes)
        numbered = numbered.first(self.featuriser.max_length)
        windows = cut_windows(numbered)
        network = np.empty((len(windows.sizes), self.label_count), np.float32)
        batches = self.run(self._session, numbered, windows.starts, windows.sizes, tables)
        for batch, (scores,) in batches:
            network[batch] = scores
        votes = self.vote(numbered, windows, tables)
        return Scores(mean_per_text(network, windows, numbered.sizes), votes, numbered.sizes)

    def vote(self, numbered: Bags, windows: Windows, tables: Tables) -> Floats | None:
        if self.votes is None:
            return None
        if not len(windows.sizes):
            return np.zeros((len(numbered), self.label_count), np.float32)
        votes = self.votes.scores(Bags(numbered.ids, windows.sizes, windows.starts), tables)
        return mean_per_text(votes, windows, numbered.sizes)

    def blank_word(self) -> Tables:
        """A tagger's table rows for a word with no vector and no features."""
        shapes = self._word_session.input_shapes
        zeros = {name: np.zeros((1, shape[1]), np.float32) for name, shape in shapes.items()}
        if self.reader:
            del zeros["pretrained"]
            return {"pieces": self.reader.pieces.blank(), **zeros}
        return {"network": self._word_session(zeros)[0]}

    def _score_words(self, sentences: Bags, tables: Tables) -> Floats:
        owners, starts, sizes = cut_windows(sentences, self._window_words)
        before = np.minimum(starts - sentences.starts[owners], self.reach)
        after = np.minimum(
            (sentences.starts + sentences.sizes)[owners] - starts - sizes, self.reach
        )
        result = np.empty((len(sentences.ids), self.label_count), np.float32)
        windows = starts - before, before + sizes + after
        for batch, (scores,) in self.run(self._session, sentences, *windows, tables):
            firsts = np.arange(0, len(scores), len(scores) // len(batch)) + before[batch]
            result[spans(starts[batch], sizes[batch])] = scores[spans(firsts, sizes[batch])]
        return result

    def run(
        self, session: Session, inputs: Bags, starts: Integers, sizes: Integers, tables: Tables
    ) -> Iterator[tuple[Integers, list[Floats]]]:
        """Run windows in batches of similar length. Yields which windows, and their outputs."""
        order = (-sizes).argsort()
        first = 0
        while first < len(order):
            longest = self.featuriser.max_length or int(sizes[order[first]])
            batch = order[first : first + max(1, self._batch_words // longest)]
            first += len(batch)
            if self.reader:
                ids = inputs.ids[spans(starts[batch], sizes[batch])]
                table, words = self._in_context(ids, sizes[batch], tables)
            else:
                table, words = tables["network"], padded(inputs.ids, starts[batch], sizes[batch])
            feeds: Tables = {
                "table": table.reshape(-1, table.shape[-1]),
                "words": words.astype(np.int64),
            }
            yield batch, session(feeds)

    def _in_context(
        self, ids: Integers, sizes: Integers, tables: Tables
    ) -> tuple[Floats, Integers]:
        """After a transformer no two words are alike, so each has its own row of a new table."""
        assert self.reader
        inputs = {"pretrained": self.reader(tables["pieces"][ids], sizes)}
        if self.featuriser.spellings:
            inputs["spelling"] = tables["spelling"][ids]
        table = np.pad(self._word_session(inputs)[0], ((1, 0), (0, 0), (0, 0)))
        return table, padded(np.arange(1, len(table)), starts_of(sizes), sizes)

    def _describe(self, words: Sequence[str]) -> Tables:
        featuriser, inputs = self.featuriser, Tables()
        if self.reader:
            inputs["pieces"] = self.reader.pieces.of_words(words)
        elif featuriser.pretrained:
            inputs["pretrained"] = featuriser.vectors(words)
        if featuriser.spellings:
            inputs["spelling"] = featuriser.spellings.bags(words).sum(self._spelling_table)
        if featuriser.forms:
            inputs["form"] = self._form_table[featuriser.forms.bags(words).ids].astype(np.float32)
        tables = inputs if self.reader else {"network": self._word_session(inputs)[0]}
        return tables | self.votes.describe(words) if self.votes else tables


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


def _reach(config: Config) -> int:
    """How many words on each side bear on a tag. Without a bound, the far ones count little."""
    if config.arch == "lstm" or config.preset == "accurate":
        return _UNBOUNDED_REACH
    return config.window // 2 if config.preset == "paper" else sum(config.dilations)

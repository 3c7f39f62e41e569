"""From inputs to uncalibrated scores, through ONNX Runtime."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from capstext.config import Config
from capstext.inference.inputs import blocks, sentence_length
from capstext.inference.votes import NgramVotes
from capstext.inference.word_cache import Tables, WordCache
from capstext.storage.bundle import Bundle
from capstext.text.bags import Bags, Floats, Integers, spans
from capstext.text.features import FeatureIndex, character_ngrams, spelling, whole_word
from capstext.text.featuriser import Featuriser
from capstext.text.pretrained import PieceLookup, Pretrained, WordLookup
from capstext.text.windows import WINDOW_WORDS, Windows, cut_windows, padded

logger = logging.getLogger(__name__)

# Small enough for a batch's activations to stay in the processor's cache.
_BATCH_WORDS = 768
# The paper's capsule tagger routes 160 capsules for each word, so it takes fewer at a time.
_ROUTED_BATCH_WORDS, _ROUTED_WINDOW_WORDS = 32, 256
_LSTM_REACH = 32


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
        self.featuriser = _featuriser(bundle)
        self._word_session = open_session(bundle.word_graph, threads)
        self._session = open_session(bundle.graph, threads)
        self.label_count: int = self._session.get_outputs()[0].shape[-1]
        config = bundle.manifest.config
        self.reach = _reach(config)
        self._batch_words, self._window_words = _BATCH_WORDS, WINDOW_WORDS
        if config.uses_margin_loss and bundle.manifest.task == "tag":
            self._batch_words, self._window_words = _ROUTED_BATCH_WORDS, _ROUTED_WINDOW_WORDS
        if self.featuriser.forms:
            self._form_table = bundle.arrays["embedder.form_table"]
        if self.featuriser.spellings:
            self._spelling_table = bundle.arrays["embedder.spelling_table"].astype(np.float32)
        ngrams = self.featuriser.ngrams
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

    def blank_row(self) -> Floats:
        """The network's table row for a word with no vector and no features."""
        inputs = self._word_session.get_inputs()
        zeros = {each.name: np.zeros((1, each.shape[1]), np.float32) for each in inputs}
        row: Floats = self._word_session.run(None, zeros)[0]
        return row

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
        self, session: Any, inputs: Bags, starts: Integers, sizes: Integers, tables: Tables
    ) -> Iterator[tuple[Integers, list[Floats]]]:
        """Run windows in batches of similar length. Yields which windows, and their outputs."""
        table = tables["network"].reshape(-1, tables["network"].shape[-1])
        order = (-sizes).argsort()
        first = 0
        while first < len(order):
            longest = self.featuriser.max_length or int(sizes[order[first]])
            batch = order[first : first + max(1, self._batch_words // longest)]
            first += len(batch)
            words = padded(inputs.ids, starts[batch], sizes[batch]).astype(np.int64)
            yield batch, session.run(None, {"table": table, "words": words})

    def _describe(self, words: Sequence[str]) -> Tables:
        featuriser, inputs = self.featuriser, {}
        if featuriser.pretrained:
            inputs["pretrained"] = featuriser.vectors(words)
        if featuriser.spellings:
            inputs["spelling"] = featuriser.spellings.bags(words).sum(self._spelling_table)
        if featuriser.forms:
            inputs["form"] = self._form_table[featuriser.forms.bags(words).ids].astype(np.float32)
        tables = {"network": self._word_session.run(None, inputs)[0]}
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
    """How many words on each side bear on a tag. An LSTM has no bound, but its memory fades."""
    if config.arch == "lstm":
        return _LSTM_REACH
    return config.window // 2 if config.preset == "paper" else sum(config.dilations)


def _featuriser(bundle: Bundle) -> Featuriser:
    names, arrays = bundle.vocabulary, bundle.arrays
    pretrained = None
    if "pretrained.table" in arrays:
        lookup = (
            WordLookup(names["pretrained"])
            if bundle.tokenizer_json is None
            else PieceLookup(bundle.tokenizer_json, arrays["pretrained.piece_rows"])
        )
        pretrained = Pretrained(lookup, arrays["pretrained.table"])
    extractors = {"spellings": spelling, "ngrams": character_ngrams, "forms": whole_word}
    indexes: dict[str, Any] = {
        kind: FeatureIndex(extract, names[kind])
        for kind, extract in extractors.items()
        if kind in names
    }
    manifest = bundle.manifest
    return replace(Featuriser.of(manifest.task, manifest.config, pretrained), **indexes)


def open_session(graph: bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep a plan for every batch shape
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

"""How unlike the training texts a text is."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.data.labels import members
from capstext.inference.scorer import Scorer
from capstext.inference.text_vectors import (
    Encoder,
    WordCounts,
    Words,
    small_blocks,
    text_vectors,
    unit_parts,
)
from capstext.inference.word_inputs import featuriser_of
from capstext.lazy import lazy
from capstext.outputs.scores import Scores
from capstext.storage.bundle import Bundle
from capstext.text.bags import Floats, Integers

_NEIGHBOURS, _COMMON_SHARE = 3, 0.5
_PREFIX = "novelty."  # of the names of its arrays
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Novelty:
    """A sample of the training texts as vectors, and how near to the others each of them is.

    Nearness adds the mean cosine to the nearest texts and the cosine to the nearest label's centre.
    """

    vectors: Floats  # [texts, dimensions]
    origin: Floats  # [dimensions], from which they are compared
    labels: Integers  # [texts], the number of each one's first label, or -1
    nearness: Floats  # [texts], sorted
    counts: WordCounts

    @classmethod
    def inside(cls, arrays: Mapping[str, NDArray[Any]]) -> Self | None:
        if (stored := arrays.get(_PREFIX + "vectors")) is None:
            return None
        names = "words", "word_counts", "texts", "origin", "labels", "nearness"
        keys, counts, texts, origin, labels, nearness = (arrays[_PREFIX + name] for name in names)
        found = WordCounts(keys, counts, texts.item())
        return cls(_restored(stored), origin, labels, nearness, found)

    @lazy
    def _moved(self) -> Floats:
        return _unit(self.vectors - self.origin)

    @lazy
    def _centres(self) -> Floats:
        return _unit(_label_sums(self._moved, self.labels)[0])

    def of(self, vectors: Floats) -> Floats:
        """Return the share of training texts that are nearer to the rest than each of these is."""
        vectors = _unit(vectors - self.origin)
        nearness = _mean_of_highest(vectors @ self._moved.T, len(self.vectors) - 1)
        nearness += (vectors @ self._centres.T).max(1)
        return (1 - self.nearness.searchsorted(nearness, "right") / len(self.nearness)).astype("f4")


def with_novelty(
    bundle: Bundle, corpus: Corpus, encoder: Encoder | None, init_model: Bundle | None
) -> Bundle:
    """Add what novelty needs to a new model, with what any model that it continues knew."""
    most, featuriser = bundle.manifest.config.novelty_texts, featuriser_of(bundle)
    earlier = Novelty.inside(init_model.arrays) if init_model else None
    if not most or (init_model and not earlier):  # it would turn away all the earlier topics
        return bundle
    # Copies would make texts seem nearer than they are. The hashes' order is a random one.
    hashes, rows = np.unique(corpus.hashes(), return_index=True)
    rows = rows[~np.isin(hashes, init_model.arrays["text_hashes"])] if init_model else rows
    texts = [corpus.inputs[row] for row in rows]
    counted = Words.of(corpus.unit.chunks([] if encoder else texts), featuriser)
    counts = WordCounts.of(counted, earlier.counts if earlier else None)
    counts = counts._replace(texts=len(texts) + (earlier.counts.texts if earlier else 0))
    kept = -(-len(texts) * min(most, counts.texts) // counts.texts)
    parts = [earlier.vectors[: most - kept]] if earlier else []
    unread = (Words.of(corpus.unit.chunks(x), featuriser) for x in small_blocks(texts[:kept], str))
    for words in unread if encoder else counted.in_blocks(kept):
        parts.append(text_vectors(words, featuriser, encoder, counts, are_counted=True))
    numbers = {label: number for number, label in enumerate(bundle.manifest.labels)}
    own = [_first_label(corpus.answers[row], numbers) for row in rows[:kept]]
    labels = np.array([*(earlier.labels[: most - kept] if earlier else ()), *own], np.int16)
    is_used = (vectors := np.concatenate(parts)).any(1)
    vectors, labels = vectors[is_used], labels[is_used]
    if len(vectors) < 2:
        return bundle
    stored = (vectors * (127 / np.abs(vectors).max(1, keepdims=True))).round().astype(np.int8)
    # Means of word vectors have much in common, which says little about the topic.
    origin = vectors.mean(0) * (0 if encoder else _COMMON_SHARE)
    exact, restored = (_unit(each - origin) for each in (vectors, _restored(stored)))
    arrays = {
        "vectors": stored,
        "origin": origin,
        "labels": labels,
        "nearness": _nearness_to_the_others(exact, restored, labels),
        "words": counts.keys,
        "word_counts": counts.counts,
        "texts": np.array([counts.texts]),
    }
    return bundle.with_arrays({_PREFIX + name: array for name, array in arrays.items()})


def scores_and_vectors(
    scorer: Scorer, examples: list[Any], words: Words, counts: WordCounts
) -> tuple[Scores, Floats]:
    """Score a small block of examples and give their vectors, running any encoder only once."""
    if scorer.transformer:
        scorer, encoder = copy(scorer), _Remembering(scorer.transformer)
        scorer.transformer = encoder  # type: ignore[assignment]
    vectors = text_vectors(words, scorer.featuriser, scorer.transformer, counts)
    return Scores.join(scorer.score(examples)), vectors


class _Remembering:
    """An encoder that keeps the states of the texts of its first call."""

    def __init__(self, encoder: Any) -> None:
        self._encoder, self.pieces = encoder, encoder.pieces
        self._states: dict[bytes, Any] = {}

    def __call__(self, pieces: Integers, sizes: Integers) -> Any:
        cuts = sizes.cumsum()[:-1]
        keys = [text.tobytes() for text in np.split(pieces, cuts)]
        if all(key in self._states for key in keys):
            return np.concatenate([self._states[key] for key in keys])
        states = self._encoder(pieces, sizes)
        self._states = self._states or dict(zip(keys, np.split(states, cuts), strict=True))
        return states


def _first_label(answer: Any, numbers: Mapping[Any, int]) -> int:
    return min((numbers[label] for label in members(answer) if label in numbers), default=-1)


def _restored(stored: NDArray[Any]) -> Floats:
    return _unit(stored.astype(np.float32))


def _unit(rows: Floats) -> Floats:
    return unit_parts(rows, [rows.shape[1]])


def _label_sums(vectors: Floats, labels: Integers) -> tuple[Floats, Integers]:
    """Return the sum of each label's vectors, and the row of it that each vector went into."""
    distinct, places = np.unique(labels, return_inverse=True)
    sums = np.zeros((len(distinct), vectors.shape[1]), np.float32)
    np.add.at(sums, places, vectors)
    return sums, places


def _nearness_to_the_others(vectors: Floats, restored: Floats, labels: Integers) -> Floats:
    sums, places = _label_sums(restored, labels)
    to_centres = vectors @ _unit(sums).T
    to_centres[np.arange(len(places)), places] = (vectors * _unit(sums[places] - restored)).sum(1)
    parts = []
    for first in range(0, len(vectors), _ROWS_AT_ONCE):
        similarities = vectors[first : first + _ROWS_AT_ONCE] @ restored.T
        np.fill_diagonal(similarities[:, first:], -np.inf)
        parts.append(_mean_of_highest(similarities, len(vectors) - 1))
    return np.sort(np.concatenate(parts) + to_centres.max(1))


def _mean_of_highest(similarities: Floats, others: int) -> Floats:
    count = min(_NEIGHBOURS, others)
    similarities.partition(-count, axis=1)
    means: Floats = similarities[:, -count:].mean(1)
    return means

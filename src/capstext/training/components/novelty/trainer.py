"""Build what a model needs for novelty: means of groups of passages, and a scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Self

import numpy as np

from capstext.components import novelty as novelty_files
from capstext.components.novelty.groups import (
    GroupIndex,
    Scale,
    nearness_to,
    passage_vectors,
    passages_in,
)
from capstext.components.novelty.text_index import TextIndex
from capstext.data.copy_groups import copy_groups
from capstext.data.corpus import Corpus
from capstext.data.known_texts import are_copies
from capstext.data.labels import members
from capstext.data.near_copies import NO_WORDING, Fingerprints, Hashes
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.text_vectors import WordCounts, Words, unit_rows
from capstext.scoring.word_inputs import featuriser_of
from capstext.storage.component_files import ComponentFiles
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Floats, Integers, starts_of
from capstext.text.featuriser import Featuriser
from capstext.training.components.context import ComponentContext
from capstext.training.components.novelty.microaggregation import group_means

_LEAST_TEXTS = 5  # that each saved mean is of
# Of four fifths of the texts, groups of four are as many as the saved ones.
_FOLDS, _LEAST_TEXTS_IN_FOLDS = 5, 4
# Means of word vectors have much in common, which says little about the topic.
_COMMON_SHARE = 0.8
_NEIGHBOURS, _NEIGHBOURS_WITH_AN_ENCODER = 3, 1
# Passages this much closer than the usual pair count once, or their mean would be one of them.
_COPY_DISTANCE = 0.2
_ENOUGH_OF_EARLIER_TEXTS = 0.9
_MOST_COUNTED = 50_000  # passages, whose words are counted
_WORD_MARKS = "\x02\x03"  # around a whole word among a model's features
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class _Sample:
    """Passages of training texts. Those of one text stand together."""

    vectors: Floats  # [passages, dimensions]
    labels: Integers  # [passages], the number of each one's first label, or -1
    texts: Integers  # [passages], the number of each one's text, rising
    wordings: Hashes  # [passages]

    def take(self, rows: Integers) -> Self:
        return replace(self, **{name: values[rows] for name, values in vars(self).items()})

    def means(self, rows: Integers, least_texts: int) -> Floats:
        """Group these passages, each once."""
        own = self.take(np.unique(rows))
        return group_means(own.vectors, own.labels, own.texts, least_texts)


def train_novelty(context: ComponentContext) -> ComponentFiles | None:
    """Index the training texts, beside those of any model that this one continues."""
    corpus, network, init_model = context.corpus, context.network, context.earlier
    if not (context.family.measures_novelty and network.manifest.config.novelty_texts):
        return None
    # Near copies would make texts seem nearer than they are. The hashes' order is a random one.
    hashes, rows = np.unique(corpus.hashes(), return_index=True)
    rows = rows[hashes == copy_groups(corpus)[rows]]
    earlier = None
    if init_model and not _holds_texts_of(corpus, init_model.network):
        if saved := context.earlier_files(novelty_files.NAME):
            found = novelty_files.read(saved)
            earlier = _grouped(found, network) if isinstance(found, TextIndex) else found
        if not earlier:  # the new texts alone would turn away all the earlier topics
            return None
        rows = rows[~are_copies(corpus, init_model.network.arrays["text_hashes"])[rows]]
    index = earlier
    if len(rows):
        index = _learn(corpus.select(rows.tolist()), network, context.states, earlier) or earlier
    return novelty_files.save(index) if index else None


def _holds_texts_of(corpus: Corpus, model: SavedNetwork) -> bool:
    """Say whether the data has nearly all that a model learned from, as a growing export does."""
    copies = are_copies(corpus, model.arrays["text_hashes"]).sum()
    held = np.isin(model.arrays["text_hashes"], [corpus.hashes(), corpus.masked_hashes()]).mean()
    # A model that continued one of format 2 learned from more texts than it has hashes of.
    counted = copies / model.manifest.examples
    return bool(min(held, counted) >= _ENOUGH_OF_EARLIER_TEXTS)


def _grouped(released: TextIndex, network: SavedNetwork) -> GroupIndex | None:
    """Turn the vectors of a model of format 2 into groups, so that none of them is copied on."""
    featuriser, count = featuriser_of(network), len(released.vectors)
    # Which of its hashes are of identifiers cannot be told, so only those of listed words stay.
    names = chain.from_iterable(
        network.vocabulary.get(kind, ()) for kind in ("ngrams", "spellings")
    )
    listed = Words.of(([name.strip(_WORD_MARKS)] for name in names), featuriser)
    keys, counts, texts = released.counts
    is_kept = np.isin(keys, listed.keys())
    unknown = np.full(count, NO_WORDING, np.uint64)
    sample = _Sample(released.vectors, released.labels, np.arange(count), unknown)
    return _index(sample, featuriser, WordCounts(keys[is_kept], counts[is_kept], texts), None)


def _learn(
    corpus: Corpus, network: SavedNetwork, encoder: WordEncoder | None, earlier: GroupIndex | None
) -> GroupIndex | None:
    """Take texts in a random order, of which the first make the sample."""
    featuriser, most = featuriser_of(network), network.manifest.config.novelty_texts
    passages, sizes = _first_passages(
        corpus.texts(), featuriser, most if encoder else _MOST_COUNTED
    )
    texts = []
    if not encoder:
        texts = [" ".join(passages[start:end]) for start, end in pairwise([0, *sizes.cumsum()])]
    counted = Words.of(map(str.split, texts), featuriser)
    counts = WordCounts.of(counted, earlier.counts if earlier else None)
    if earlier:
        # The earlier passages and the new share the room in proportion.
        room = most * len(passages) // (len(passages) + len(earlier.scale.nearness))
        most = max(room, most - len(earlier.scale.nearness))
        earlier = _thinned(earlier, network.manifest.config.novelty_texts - most)
    sizes = sizes[starts_of(sizes) < most]
    if not len(sizes):
        return None
    passages = passages[: sizes.sum()]
    numbers = {label: number for number, label in enumerate(network.manifest.labels)}
    labels = [
        min((numbers[label] for label in members(answer) if label in numbers), default=-1)
        for answer in corpus.text_answers[: len(sizes)]
    ]
    sample = _Sample(
        vectors=passage_vectors(passages, featuriser, encoder, counts, are_counted=True),
        labels=np.repeat(labels, sizes),
        texts=np.arange(len(sizes)).repeat(sizes),
        wordings=Fingerprints.of(passages).wordings[:, 1],
    )
    return _index(sample.take(np.flatnonzero(sample.vectors.any(1))), featuriser, counts, earlier)


def _first_passages(
    texts: list[str], featuriser: Featuriser, most: int
) -> tuple[list[str], Integers]:
    """Cut texts into passages, and stop after the text that brings them to `most`."""
    passages, sizes = list[str](), []
    for text in texts:
        own, _ = passages_in([text], featuriser)
        passages += own
        sizes.append(len(own))
        if len(passages) >= most:
            break
    return passages, np.array(sizes, np.intp)


def _thinned(novelty: GroupIndex, most: int) -> GroupIndex:
    """Keep an even sample of the groups and the scale, as if of at most `most` passages."""
    scale = novelty.scale
    share = min(most / len(scale.nearness), 1)

    def spaced(count: int) -> Integers:
        return np.linspace(0, count - 1, max(round(share * count), 1)).round().astype(np.intp)

    texts = spaced(len(scale.scores))
    scale = Scale(
        scale.nearness[spaced(len(scale.nearness))], scale.scores[texts], scale.sizes[texts]
    )
    return replace(novelty, means=novelty.means[spaced(len(novelty.means))], scale=scale)


def _index(
    sample: _Sample, featuriser: Featuriser, counts: WordCounts, earlier: GroupIndex | None
) -> GroupIndex | None:
    """Group a sample, unless it is of too few texts, and add it to what is there already."""
    if len(sample.vectors) < _LEAST_TEXTS:
        return None
    originals = _originals(sample)
    distinct = sample.vectors[np.unique(originals)]
    if earlier:
        gains, origin = earlier.gains, earlier.origin
    elif featuriser.pieces:
        gains, origin = _gains(distinct, featuriser.pieces.widths), np.zeros_like(distinct[0])
    else:
        gains, origin = np.ones_like(distinct[0]), _COMMON_SHARE * distinct.mean(0)
    earlier_means = earlier.means if earlier else distinct[:0]
    sample = replace(sample, vectors=unit_rows(unit_rows(sample.vectors * gains) - origin))
    means = sample.means(originals, _LEAST_TEXTS)
    if not len(means):
        return None
    means = np.concatenate([means, earlier_means])
    neighbours = _NEIGHBOURS_WITH_AN_ENCODER if featuriser.pieces else _NEIGHBOURS
    nearness = nearness_to(means, sample.vectors, neighbours)

    # The scale must come from groups that were formed without the passage, as for a new text.
    # One that other texts have too, such as a footer, would be in the groups anyway.
    is_shared = np.isin(originals, originals[sample.texts != sample.texts[originals]])
    folds = _folds(sample)
    for fold in range(_FOLDS):
        others = sample.means(originals[folds != fold], _LEAST_TEXTS_IN_FOLDS)
        others = np.concatenate([others, earlier_means])
        held = (folds == fold) & ~is_shared
        if len(others):
            nearness[held] = nearness_to(others, sample.vectors[held], neighbours)
    _, sizes = np.unique(sample.texts, return_counts=True)
    scale = _scale(nearness, np.unique(originals), sizes, earlier.scale if earlier else None)
    return GroupIndex(means, gains, origin, neighbours, scale, counts)


def _gains(vectors: Floats, widths: Sequence[int]) -> Floats:
    """Even out the spread of each encoder layer's dimensions, of which a few would dominate."""
    gains = []
    for part in np.split(vectors, np.cumsum(widths)[:-1], axis=1):
        deviations = part.std(0)
        evening = 1 / (deviations + 0.1 * deviations.mean() + 1e-6)
        gains.append(evening / evening.mean())
    return np.concatenate(gains).astype(np.float32)


def _folds(sample: _Sample) -> Integers:
    """Give each passage a fold: its text's, unless that would take its whole label away."""
    _, firsts, sizes = np.unique(sample.texts, return_index=True, return_counts=True)
    labels = sample.labels[firsts]
    ranks = labels.argsort(kind="stable").argsort().repeat(sizes)
    distinct, counts = np.unique(labels, return_counts=True)
    is_alone = np.isin(sample.labels, distinct[counts == 1])
    return np.where(is_alone, np.arange(len(ranks)), ranks) % _FOLDS


def _originals(sample: _Sample) -> Integers:
    """Return the first passage that each one repeats, in its words or all but; or else itself."""
    vectors, wordings = sample.vectors, sample.wordings
    usual_distance = 1 - np.square(vectors.mean(0)).sum()
    originals = np.arange(len(vectors))
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        repeats = 1 - vectors[rows] @ vectors.T <= _COPY_DISTANCE * usual_distance + 1e-5
        repeats |= (wordings[rows, None] == wordings) & (wordings != NO_WORDING)
        for row, first in enumerate(repeats.argmax(1).tolist(), start):
            originals[row] = originals[first]
    return originals


def _scale(nearness: Floats, distinct: Integers, sizes: Integers, earlier: Scale | None) -> Scale:
    """Rank by the `distinct` passages, as among ties the least change would move a rank far."""
    if earlier:
        scale = earlier.with_passages(nearness[distinct])
    else:
        scale = Scale(np.sort(nearness[distinct]), nearness[:0], sizes[:0])
    scores = np.append(scale.scores, scale.text_scores(nearness, sizes))
    return Scale(scale.nearness, scores, np.append(scale.sizes, sizes))

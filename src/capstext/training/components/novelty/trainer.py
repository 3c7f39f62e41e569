"""Choose the passages of the training texts by which a model measures novelty."""

from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from capstext.components import novelty as novelty_files
from capstext.components.novelty.groups import (
    GroupIndex,
    Scale,
    passage_vectors,
    passages_in,
)
from capstext.components.novelty.text_index import TextIndex
from capstext.data.copy_groups import copy_groups
from capstext.data.corpus import Corpus
from capstext.data.known_texts import are_copies
from capstext.data.labels import members
from capstext.data.near_copies import NO_WORDING, Fingerprints
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.text_vectors import WordCounts, Words
from capstext.scoring.word_inputs import featuriser_of
from capstext.storage.component_files import ComponentFiles
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Integers, starts_of
from capstext.text.featuriser import Featuriser
from capstext.training.components.context import ComponentContext
from capstext.training.components.novelty.index import Sample, build_index

_ENOUGH_OF_EARLIER_TEXTS = 0.9
_MAX_COUNTED = 50_000  # passages, whose words are counted
_WORD_MARKS = "\x02\x03"  # around a whole word among a model's features


def train_novelty(context: ComponentContext) -> ComponentFiles | None:
    """Index the training texts, beside those of any model that this one continues."""
    corpus, network, init_model = context.corpus, context.network, context.earlier
    if not (context.family.measures_novelty and network.manifest.config.novelty_texts):
        return None
    if context.pile:
        texts = [*corpus.inputs, *context.pile.texts]
        corpus = Corpus("classify", texts, [*corpus.answers, *[None] * len(context.pile.texts)])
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
        chosen = corpus.select(rows.tolist())
        if rule := network.manifest.rows:
            chosen = replace(chosen, inputs=list(map(rule.reading().main_text, chosen.texts())))
        index = _learn(chosen, network, context.states, earlier) or earlier
    return novelty_files.save(index) if index else None


def _holds_texts_of(corpus: Corpus, model: SavedNetwork) -> bool:
    """Say whether the data has nearly all that a model learned from, as a growing export does."""
    if not len(model.arrays["text_hashes"]):  # it learned from descriptions and unlabelled texts
        return False
    copies = are_copies(corpus, model.arrays["text_hashes"]).sum()
    held = np.isin(model.arrays["text_hashes"], [corpus.hashes(), corpus.masked_hashes()]).mean()
    # A model that continued one of format 2 learned from more texts than it has hashes of.
    counted = copies / model.manifest.examples
    return bool(min(held, counted) >= _ENOUGH_OF_EARLIER_TEXTS)


def _grouped(released: TextIndex, network: SavedNetwork) -> GroupIndex | None:
    """Turn the vectors of a model of format 2 into groups, so that none of them is copied on."""
    featuriser = featuriser_of(network)
    count = len(released.vectors)
    # Which of its hashes are of identifiers cannot be told, so only those of listed words stay.
    names = chain.from_iterable(
        network.vocabulary.get(kind, ()) for kind in ("ngrams", "spellings")
    )
    listed = Words.of(([name.strip(_WORD_MARKS)] for name in names), featuriser)
    keys, counts, texts = released.counts
    is_kept = np.isin(keys, listed.keys())
    unknown = np.full(count, NO_WORDING, np.uint64)
    sample = Sample(released.vectors, released.labels, np.arange(count), unknown)
    return build_index(sample, featuriser, WordCounts(keys[is_kept], counts[is_kept], texts), None)


def _learn(
    corpus: Corpus, network: SavedNetwork, encoder: WordEncoder | None, earlier: GroupIndex | None
) -> GroupIndex | None:
    """Take texts in a random order, of which the first make the sample."""
    featuriser = featuriser_of(network)
    max_passages = network.manifest.config.novelty_texts
    passages, sizes = _first_passages(
        corpus.texts(), featuriser, max_passages if encoder else _MAX_COUNTED
    )
    texts = []
    if not encoder:
        texts = [" ".join(passages[start:end]) for start, end in pairwise([0, *sizes.cumsum()])]
    counted = Words.of(map(str.split, texts), featuriser)
    counts = WordCounts.of(counted, earlier.counts if earlier else None)
    if earlier:
        # The earlier passages and the new share the room in proportion.
        room = max_passages * len(passages) // (len(passages) + len(earlier.scale.nearness))
        max_passages = max(room, max_passages - len(earlier.scale.nearness))
        earlier = _thinned(earlier, network.manifest.config.novelty_texts - max_passages)
    sizes = sizes[starts_of(sizes) < max_passages]
    if not len(sizes):
        return None
    passages = passages[: sizes.sum()]
    numbers = {label: number for number, label in enumerate(network.manifest.labels)}
    labels = [
        min((numbers[label] for label in members(answer) if label in numbers), default=-1)
        for answer in corpus.text_answers[: len(sizes)]
    ]
    sample = Sample(
        vectors=passage_vectors(passages, featuriser, encoder, counts, are_counted=True),
        labels=np.repeat(labels, sizes),
        texts=np.arange(len(sizes)).repeat(sizes),
        wordings=Fingerprints.of(passages).wordings[:, 1],
    )
    return build_index(
        sample.take(np.flatnonzero(sample.vectors.any(1))), featuriser, counts, earlier
    )


def _first_passages(
    texts: list[str], featuriser: Featuriser, max_passages: int
) -> tuple[list[str], Integers]:
    """Cut texts into passages, and stop after the text that brings them to `max_passages`."""
    passages: list[str] = []
    sizes = []
    for text in texts:
        own, _ = passages_in([text], featuriser)
        passages += own
        sizes.append(len(own))
        if len(passages) >= max_passages:
            break
    return passages, np.array(sizes, np.intp)


def _thinned(novelty: GroupIndex, max_passages: int) -> GroupIndex:
    """Keep an even sample of the groups and the scale, as if of `max_passages` or fewer."""
    scale = novelty.scale
    share = min(max_passages / len(scale.nearness), 1)

    def spaced(count: int) -> Integers:
        return np.linspace(0, count - 1, max(round(share * count), 1)).round().astype(np.intp)

    texts = spaced(len(scale.scores))
    scale = Scale(
        scale.nearness[spaced(len(scale.nearness))], scale.scores[texts], scale.sizes[texts]
    )
    return replace(novelty, means=novelty.means[spaced(len(novelty.means))], scale=scale)

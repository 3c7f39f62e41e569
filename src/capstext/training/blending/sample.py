"""Choose the examples that the encoders read, where they cannot afford to read them all."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from capstext.data.corpus import Corpus
from capstext.text.stages import Marks
from capstext.training.blending.allowance import (
    SCORED_SHARE,
    Allowance,
    covering_order,
    has_every_label,
)
from capstext.training.planning.fits import PlannedFit

PieceCounter = Callable[[str], int]
_Key = tuple[int, int]  # an example's hash, and how many copies of it stand before it


class Sample(NamedTuple):
    fits: list[PlannedFit]  # the quick part's, each with only the chosen examples
    scored: Marks  # which of the quick part's held-out examples, fit after fit, are chosen
    is_whole: bool


def sample_within(
    budget: float, fits: Sequence[PlannedFit], pieces_in: PieceCounter, seed: int
) -> Sample | None:
    """Choose texts of `budget` word pieces in all, or return None if some label would have none.

    The held-out ones are drawn evenly, since scores and calibration rest on them. The others
    favour rare labels.
    """
    corpus = fits[-1].train
    held = [fit.scored for fit in fits if fit.scored]
    keys = _keys(corpus)
    held_keys = [key for part in held for key in _keys(part)]
    texts = dict(zip(keys, corpus.texts(), strict=True))
    texts |= zip(held_keys, (text for part in held for text in part.texts()), strict=True)
    allowance = Allowance(budget, texts, pieces_in)
    if allowance.covers_all():
        return Sample(list(fits), np.ones(len(held_keys), bool), is_whole=True)

    random = np.random.default_rng(seed)
    # Sorting first makes the draw independent of the order of the rows.
    in_random_order = np.array(sorted(range(len(held_keys)), key=held_keys.__getitem__), int)
    random.shuffle(in_random_order)
    scored = set(allowance.take((held_keys[row] for row in in_random_order), up_to=SCORED_SHARE))
    ranked = covering_order(corpus, _most_useful_first(keys, set(held_keys), random))
    chosen = scored.union(allowance.take(keys[row] for row in ranked))

    def within(part: Corpus | None, kept: Iterable[_Key]) -> Corpus | None:
        if part is None:
            return None
        wanted = set(kept)
        rows = [row for row, key in enumerate(_keys(part)) if key in wanted]
        return part.select(rows) if rows else None

    sampled = []
    for fit in fits:
        train = within(fit.train, chosen)
        if train is None:
            return None
        own = PlannedFit(fit.name, train, within(fit.dev, chosen), within(fit.scored, scored))
        if own.scored or fit is fits[-1]:
            sampled.append(own)
    if not has_every_label(sampled[-1].train, corpus):
        return None
    return Sample(sampled, np.array([key in scored for key in held_keys], bool), is_whole=False)


def _keys(corpus: Corpus) -> list[_Key]:
    """Name the examples alike in every fit. Copies of a text always stay together, and in order."""
    seen: Counter[int] = Counter()
    keys = []
    for text_hash in corpus.hashes().tolist():
        keys.append((text_hash, seen[text_hash]))
        seen[text_hash] += 1
    return keys


def _most_useful_first(keys: list[_Key], held: set[_Key], random: np.random.Generator) -> list[int]:
    shuffled = random.permutation(sorted(range(len(keys)), key=keys.__getitem__)).tolist()
    # A held-out row teaches only the final fit, and a copy teaches little.
    return sorted(shuffled, key=lambda row: (keys[row][1] > 0, keys[row] in held))

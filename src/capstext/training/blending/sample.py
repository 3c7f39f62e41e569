"""Choose the examples that the encoders read, where they cannot afford to read them all."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.labels import Label, members
from capstext.text.stages import Marks
from capstext.training.planning.fits import PlannedFit

_SCORED_SHARE = 0.25  # of the budget, at most, goes to held-out examples
_LONGEST_SHARE = 0.05  # of the budget: a longer text would crowd out the others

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
    if _all_fit(texts.values(), budget, pieces_in):
        return Sample(list(fits), np.ones(len(held_keys), bool), is_whole=True)

    def taken(wanted: Iterable[_Key], room: float) -> dict[_Key, int]:
        costs: dict[_Key, int] = {}
        for key in wanted:
            cost = pieces_in(texts[key])
            if cost <= _LONGEST_SHARE * budget:
                room -= cost
                if room < 0:
                    break
                costs[key] = cost
        return costs

    random = np.random.default_rng(seed)
    # Sorting first makes the draw independent of the order of the rows.
    in_random_order = np.array(sorted(range(len(held_keys)), key=held_keys.__getitem__), int)
    random.shuffle(in_random_order)
    scored = taken((held_keys[row] for row in in_random_order), _SCORED_SHARE * budget)
    ranked = (keys[row] for row in _covering_order(corpus, keys, set(held_keys), random))
    others = taken((key for key in ranked if key not in scored), budget - sum(scored.values()))
    chosen = scored.keys() | others.keys()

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
    if sampled[-1].train.label_counts().keys() != corpus.label_counts().keys():
        return None
    return Sample(sampled, np.array([key in scored for key in held_keys], bool), is_whole=False)


def _all_fit(texts: Iterable[str], budget: float, pieces_in: PieceCounter) -> bool:
    for text in texts:
        budget -= pieces_in(text)
        if budget < 0:
            return False
    return True


def _keys(corpus: Corpus) -> list[_Key]:
    """Name the examples alike in every fit. Copies of a text always stay together, and in order."""
    seen: Counter[int] = Counter()
    keys = []
    for text_hash in corpus.hashes().tolist():
        keys.append((text_hash, seen[text_hash]))
        seen[text_hash] += 1
    return keys


def _covering_order(
    corpus: Corpus, keys: list[_Key], held: set[_Key], random: np.random.Generator
) -> list[int]:
    """Order the rows so that any first part has every label, by the root of its frequency."""
    counts = corpus.label_counts()
    answers = iter(corpus.row_answers())
    labels_of_rows = [
        {label for _ in range(rows) for label in members(next(answers))}
        for rows in corpus.row_counts().tolist()
    ]
    rarest = [
        min(labels, key=lambda label: (counts[label], str(label)), default=None)
        for labels in labels_of_rows
    ]
    sizes = Counter(rarest)
    shuffled = random.permutation(sorted(range(len(keys)), key=keys.__getitem__)).tolist()
    # A held-out row teaches only the final fit, and a copy teaches little.
    shuffled.sort(key=lambda row: (keys[row][1] > 0, keys[row] in held))
    seen: Counter[Label | None] = Counter()
    ranks = {}
    for row in shuffled:
        ranks[row] = seen[rarest[row]] / math.sqrt(sizes[rarest[row]])
        seen[rarest[row]] += 1
    return sorted(shuffled, key=ranks.__getitem__)

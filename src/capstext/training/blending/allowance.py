"""Spend a budget of word pieces on examples, so that every label gets some."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from capstext.data.corpus import Corpus
from capstext.data.labels import Label, members

SCORED_SHARE = 0.25  # of the budget, at most, goes to held-out examples
_LONGEST_SHARE = 0.05  # of the budget: a longer text would crowd out the others

_Key = TypeVar("_Key", bound=Hashable)


class Allowance(Generic[_Key]):
    """Keeps count of the texts that have been chosen for an encoder to read."""

    def __init__(
        self, budget: float, texts: Mapping[_Key, str], pieces_in: Callable[[str], int]
    ) -> None:
        self._budget = budget
        self._texts = texts
        self._pieces_in = pieces_in
        self._taken: set[_Key] = set()
        self._spent = 0

    def covers_all(self) -> bool:
        room = self._budget
        for text in self._texts.values():
            room -= self._pieces_in(text)
            if room < 0:
                return False
        return True

    def take(self, wanted: Iterable[_Key], up_to: float = 1.0) -> list[_Key]:
        """Choose texts that are not chosen yet, until this share of the budget is spent in all."""
        taken = []
        for key in wanted:
            if key in self._taken:
                continue
            cost = self._pieces_in(self._texts[key])
            if cost > _LONGEST_SHARE * self._budget:
                continue
            if self._spent + cost > up_to * self._budget:
                break
            self._spent += cost
            self._taken.add(key)
            taken.append(key)
        return taken


def covering_order(corpus: Corpus, rows: Sequence[int]) -> list[int]:
    """Order the rows so that any first part has every label, by the root of its frequency.

    The rows of one label keep their order.
    """
    counts = corpus.label_counts()
    answers = iter(corpus.row_labels())
    labels_of_rows = [
        {label for _ in range(size) for label in members(next(answers))}
        for size in corpus.row_counts().tolist()
    ]
    rarest = [
        min(labels, key=lambda label: (counts[label], str(label)), default=None)
        for labels in labels_of_rows
    ]
    sizes = Counter(rarest)
    seen: Counter[Label | None] = Counter()
    ranks = {}
    for row in rows:
        ranks[row] = seen[rarest[row]] / math.sqrt(sizes[rarest[row]])
        seen[rarest[row]] += 1
    return sorted(rows, key=ranks.__getitem__)


def has_every_label(sample: Corpus, whole: Corpus) -> bool:
    return sample.label_counts().keys() == whole.label_counts().keys()

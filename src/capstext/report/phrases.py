"""The phrases that count most for each label, or for a number."""

import random
from collections import Counter, defaultdict
from typing import NamedTuple

from capstext.data.labels import Label
from capstext.report.excerpts import column_of, shortened
from capstext.report.scored_model import LabelPair, Scored, ScoredModel, round_robin
from capstext.scoring.explanation.results import Explanation

_LONGEST_PHRASE = 4  # words
_MANY, _FEW = 15, 6  # phrases in a list


class Wording(NamedTuple):
    column: str | None  # if the model reads several
    text: str


class Phrase(NamedTuple):
    wording: Wording
    rows: int  # in which it was the strongest


def top_phrases(model: ScoredModel) -> dict[Label, list[Phrase]]:
    """Rank phrases by their total weight. Each row gives its predicted label one phrase."""
    rows = list(range(len(model.truth)))
    random.Random(0).shuffle(rows)
    sample = round_robin(rows, model.guesses)[: model.pipeline.explainer.affordable_rows]
    against_runner_up: dict[int, LabelPair] = dict.fromkeys(sample, (None, None))
    tallies: defaultdict[Label, PhraseTally] = defaultdict(PhraseTally)
    for explanation in model.explanations(against_runner_up).values():
        if not isinstance(explanation.label, float):
            tallies[explanation.label].add(explanation)
    labels = [label for label in model.manifest.labels if tallies[label].counts]
    per_label = _MANY if len(labels) <= 10 else _FEW
    return {label: tallies[label].strongest(per_label) for label in labels}


def raising_and_lowering(model: Scored) -> tuple[list[Phrase], list[Phrase]]:
    """Rank the phrases that move a number most. Each row gives one for each direction."""
    rows = list(range(len(model.lengths)))
    random.Random(0).shuffle(rows)
    sample = rows[: model.pipeline.explainer.affordable_rows]
    raising, lowering = PhraseTally(), PhraseTally(sign=-1)
    for explanation in model.explanations(dict.fromkeys(sample, (None, None))).values():
        raising.add(explanation)
        lowering.add(explanation)
    return raising.strongest(_MANY), lowering.strongest(_MANY)


class PhraseTally:
    """Adds up the strongest phrase of each explanation: for its answer, or with a `sign` of -1."""

    def __init__(self, sign: int = 1) -> None:
        self._sign = sign
        self._weights: defaultdict[Wording, float] = defaultdict(float)
        self.counts: Counter[Wording] = Counter()

    def add(self, explanation: Explanation) -> None:
        weights = [self._sign * word.contrast for word in explanation.words]
        if max(weights, default=0) > 0:
            wording, weight = _strongest_phrase(explanation, weights)
            self._weights[wording] += weight
            self.counts[wording] += 1

    def strongest(self, count: int) -> list[Phrase]:
        ranked = sorted(self._weights, key=self._weights.__getitem__, reverse=True)
        return [Phrase(wording, self.counts[wording]) for wording in ranked[:count]]


def _strongest_phrase(explanation: Explanation, weights: list[float]) -> tuple[Wording, float]:
    """Take the word of the largest weight, with the neighbours that have half as much or more."""
    words, top = explanation.words, max(weights)
    first = last = weights.index(top)

    def is_joined_to_next(n: int) -> bool:
        """Words are apart if they are in two columns, or if a part between them was left out."""
        if not 0 <= n < len(words) - 1 or column_of(words[n]) != column_of(words[n + 1]):
            return False
        return not any(map(str.isalnum, explanation.text[words[n].end : words[n + 1].start]))

    while last - first + 1 < _LONGEST_PHRASE:
        beside = [first - 1] if is_joined_to_next(first - 1) else []
        if is_joined_to_next(last):
            beside.append(last + 1)
        best = max(beside, key=weights.__getitem__, default=None)
        if best is None or weights[best] < top / 2:
            break
        first, last = min(first, best), max(last, best)
    text = " ".join(explanation.text[words[first].start : words[last].end].lower().split())
    return Wording(column_of(words[first]), shortened(text)), sum(weights[first : last + 1])

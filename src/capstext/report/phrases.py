"""The phrases that count most for each label."""

import random
from collections import Counter, defaultdict
from typing import NamedTuple

from capstext.data.labels import Label
from capstext.report.excerpts import shortened
from capstext.report.scored_model import LabelPair, ScoredModel, round_robin
from capstext.scoring.explanation.results import Explanation

_LONGEST_PHRASE = 4  # words


class Phrase(NamedTuple):
    text: str
    rows: int  # in which it was the strongest


def top_phrases(model: ScoredModel) -> dict[Label, list[Phrase]]:
    """Rank phrases by their total weight. Each row gives its predicted label one phrase."""
    rows = list(range(len(model.truth)))
    random.Random(0).shuffle(rows)
    sample = round_robin(rows, model.guesses)[: model.pipeline.explainer.affordable_rows]
    against_runner_up: dict[int, LabelPair] = dict.fromkeys(sample, (None, None))
    weights: defaultdict[Label, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    counts: Counter[tuple[Label, str]] = Counter()
    for explanation in model.explanations(against_runner_up).values():
        text, weight = strongest_phrase(explanation)
        if weight > 0 and not isinstance(explanation.label, float):
            weights[explanation.label][text] += weight
            counts[explanation.label, text] += 1
    per_label = 15 if len(weights) <= 10 else 6
    phrases = {}
    for label in model.manifest.labels:
        if label in weights:
            ranked = sorted(weights[label], key=weights[label].__getitem__, reverse=True)
            phrases[label] = [Phrase(text, counts[label, text]) for text in ranked[:per_label]]
    return phrases


def strongest_phrase(explanation: Explanation) -> tuple[str, float]:
    """Take the word of the largest contrast, with the neighbours that have half as much or more."""
    words = explanation.words
    weights = [word.contrast for word in words]
    if not words:
        return "", 0
    top = max(weights)
    first = last = weights.index(top)
    while last - first + 1 < _LONGEST_PHRASE:
        beside = (n for n in (first - 1, last + 1) if 0 <= n < len(words))
        best = max(beside, key=weights.__getitem__, default=None)
        if best is None or weights[best] < top / 2:
            break
        first, last = min(first, best), max(last, best)
    text = " ".join(explanation.text[words[first].start : words[last].end].lower().split())
    return shortened(text), sum(weights[first : last + 1])

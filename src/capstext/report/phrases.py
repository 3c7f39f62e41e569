"""The phrases that count most for each label."""

import random
from collections import Counter, defaultdict
from typing import NamedTuple

from capstext.data.labels import Label
from capstext.inference.explanation.results import Explanation
from capstext.report.excerpts import shortened
from capstext.report.subject import Subject, in_turns

_LONGEST_PHRASE = 4


class Phrase(NamedTuple):
    text: str
    rows: int  # in which it was the strongest


def top_phrases(subject: Subject) -> dict[Label, list[Phrase]]:
    """Rank phrases by their total weight. Each row gives its predicted label one phrase."""
    rows = list(range(len(subject.truth)))
    random.Random(0).shuffle(rows)
    most = subject.pipeline.explainer.affordable_rows
    weights: defaultdict[Label, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    counts = Counter[tuple[Label, str]]()
    usual = dict.fromkeys(in_turns(rows, subject.guesses)[:most], (None, None))
    for explanation in subject.explanations(usual).values():
        text, weight = strongest_phrase(explanation)
        if weight > 0:
            weights[explanation.label][text] += weight
            counts[explanation.label, text] += 1
    shown = 15 if len(weights) <= 10 else 6
    phrases = {}
    for label in (each for each in subject.manifest.labels if each in weights):
        strongest = sorted(weights[label], key=weights[label].__getitem__, reverse=True)[:shown]
        phrases[label] = [Phrase(text, counts[label, text]) for text in strongest]
    return phrases


def strongest_phrase(explanation: Explanation) -> tuple[str, float]:
    """Take the word of the largest contrast, with the neighbours that have half as much or more."""
    words = explanation.words
    weights = [word.contrast for word in words]
    if not words:
        return "", 0
    first = last = weights.index(top := max(weights))
    while last - first + 1 < _LONGEST_PHRASE:
        beside = (n for n in (first - 1, last + 1) if 0 <= n < len(words))
        best = max(beside, key=weights.__getitem__, default=None)
        if best is None or weights[best] < top / 2:
            break
        first, last = min(first, best), max(last, best)
    text = " ".join(explanation.text[words[first].start : words[last].end].lower().split())
    return shortened(text), sum(weights[first : last + 1])

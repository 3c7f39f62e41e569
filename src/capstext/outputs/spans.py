"""Tags that mark spans of words, such as entities."""

from collections.abc import Set
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.units import UNITS
from capstext.lazy import lazy
from capstext.metrics import Evaluation, with_span_scores
from capstext.outputs.output import Fields
from capstext.outputs.scores import Decisions, HeldOut, Outcomes
from capstext.outputs.tags import Tags
from capstext.storage.bundle import Manifest
from capstext.text.bags import Floats, Integers, starts_of
from capstext.text.spans import OUTSIDE, find_scheme, may_follow, spans_of

# Finite, so that a sentence gets tags even where the model's few allow no valid sequence.
_FORBIDDEN = -1e9
_MIN_PROBABILITY = 1e-30


class Spans(Tags):
    name, is_worth_an_encoder, score_name = "spans", True, "span F1"

    @classmethod
    def claim(cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None) -> Fields | None:
        if draft.columns.joint_names:  # a space in these divides columns, and is not in a label
            return None
        scheme = find_scheme(corpus.answers, earlier.scheme if earlier else None)
        return {"scheme": scheme} if scheme else None

    @lazy
    def allowed(self) -> NDArray[np.bool_]:
        """Say which tag may follow which, [tags + 1, tags + 1]. The last is a sentence's end."""
        assert self.manifest.scheme
        tags = [*map(str, self.labels), OUTSIDE]
        steps = [may_follow(a, b, self.manifest.scheme) for a, b in product(tags, repeat=2)]
        return np.array(steps).reshape(len(tags), -1)

    def choose(self, probabilities: Floats, sizes: Integers) -> Integers:
        """Return the likeliest valid sequence of tags for each sentence."""
        best, allowed = super().choose(probabilities, sizes), self.allowed
        if not len(best):
            return best
        starts, sizes = starts_of(sizes)[sizes > 0], sizes[sizes > 0]
        before = np.roll(best, 1)
        before[starts] = -1
        is_valid = np.logical_and.reduceat(allowed[before, best], starts)
        is_valid &= allowed[best[starts + sizes - 1], -1]
        for start, size in zip(starts[~is_valid], sizes[~is_valid], strict=True):
            best[start : start + size] = _viterbi(probabilities[start : start + size], allowed)
        return best

    def fields(self, decisions: Decisions, inputs: list[Input]) -> list[Fields]:
        best = [str(self.labels[number]) for number in decisions.chosen.tolist()]
        tags = UNITS[self.task].grouped(best, decisions.sizes)
        return list(map(_with_spans, super().fields(decisions, inputs), inputs, tags))

    def claims(self, answers: list[Any], sizes: Integers) -> list[Set[Any]]:
        tags = [OUTSIDE if tag is None else str(tag) for tag in answers]
        return [set(spans_of(own)) for own in UNITS[self.task].grouped(tags, sizes)]

    def measure(self, found: Outcomes, scored: HeldOut, least: float | None) -> Evaluation:
        tags = np.full((2, len(scored.truth)), OUTSIDE, object)  # a word without a tag is outside
        tags[:, found.rows] = list(map(str, found.truth)), list(map(str, found.guesses))
        sides = (UNITS[self.task].grouped(side, scored.scores.sizes) for side in tags.tolist())
        return with_span_scores(super().measure(found, scored, least), *sides)


def _with_spans(words: Fields, source: Input, best_tags: list[str]) -> Fields:
    """Add a sentence's spans. One is left out whole if the model abstains on any of its words."""
    (text, offsets), spans = source.located(), []
    for label, first, after in spans_of(best_tags):
        if None not in words["tags"][first:after]:
            start, end = offsets[first][0], offsets[after - 1][1]
            spans.append(
                {
                    "label": label,
                    "text": text[start:end],
                    "start": start,
                    "end": end,
                    "token_start": first,
                    "token_end": after,
                    "confidence": min(words["confidences"][first:after]),
                }
            )
    return words | {"text": text, "spans": spans}


def _viterbi(probabilities: Floats, allowed: NDArray[np.bool_]) -> list[int]:
    steps = np.where(allowed, 0, _FORBIDDEN)
    scores = np.log(np.maximum(probabilities, _MIN_PROBABILITY), dtype=float)  # [words, tags]
    totals, sources = steps[-1, :-1] + scores[0], []
    for word in scores[1:]:
        paths = totals[:, None] + steps[:-1, :-1]
        sources.append(paths.argmax(0).astype(np.int16))
        totals = paths.max(0) + word
    path = [int((totals + steps[:-1, -1]).argmax())]
    for source in reversed(sources):
        path.append(int(source[path[-1]]))
    return path[::-1]

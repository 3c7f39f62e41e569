"""One tag for each word."""

from collections.abc import Hashable, Iterable, Sequence, Set
from statistics import fmean

import numpy as np

from capstext.data.inputs import Input
from capstext.data.labels import Answer, Label
from capstext.data.units import by_sentence
from capstext.errors import CapstextError
from capstext.outputs.output import DECIMALS, Fields, Output, rounded
from capstext.outputs.scores import Decisions, Prediction, Scores
from capstext.text.bags import Floats, Integers, starts_of
from capstext.text.words import normalise

_SURE_WORDS = 5


class Tags(Output):
    name = "tags"
    task = "tag"
    users_task = "tag"
    teacher_temperature = 1.0
    is_worth_an_encoder = False  # spelling says much, and an encoder knows few languages

    def probabilities(self, scores: Scores) -> Floats:
        return self.activate(self.logits(scores))  # an empty sentence has no rows to fill

    def withhold(self, decisions: Decisions, inputs: Iterable[int]) -> None:
        starts = starts_of(decisions.sizes)
        for number in inputs:
            words = range(starts[number], starts[number] + decisions.sizes[number])
            super().withhold(decisions, words)

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        tag_lists = by_sentence(decisions.answers, decisions.sizes)
        confidence_lists = by_sentence(rounded(decisions.confidences), decisions.sizes)
        sentences = []
        for source, tags, confidences in zip(inputs, tag_lists, confidence_lists, strict=True):
            fields: Fields = {"tokens": source.tokens, "tags": tags, "confidences": confidences}
            if source.offsets != ():  # the model split it, if only into no words
                fields["text"] = source.text
                fields["offsets"] = source.offsets
            sentences.append(fields)
        return sentences

    def summary(self, fields: Fields) -> tuple[Prediction, float]:
        return fields["tags"], round(fmean(fields["confidences"] or [0]), DECIMALS)

    def uncertainty(self, probabilities: Floats, sizes: Integers) -> Floats:
        """Average over the words, with a few sure ones added, or fragments would always lead."""
        sums = _sums_by_sentence(super().uncertainty(probabilities, sizes), sizes)
        return (sums / (sizes + _SURE_WORDS)).astype(np.float32)

    def expected_errors(self, probabilities: Floats, sizes: Integers) -> Floats:
        return _sums_by_sentence(super().expected_errors(probabilities, sizes), sizes)

    def regrets(self, best: Decisions, other: Decisions) -> Floats:
        return _sums_by_sentence(super().regrets(best, other), best.sizes)

    def scored_items(
        self, answers: Sequence[Answer | None], sizes: Integers
    ) -> Sequence[Set[Hashable]]:
        return [
            {(place, tag) for place, tag in enumerate(tags) if tag is not None}
            for tags in by_sentence(list(answers), sizes)
        ]

    def top(self, probabilities: Floats, count: int) -> list[list[Fields]]:
        raise CapstextError("--top-k lists a classifier's labels, but this is a tagger.")

    def spelling_key(self, label: Label) -> str:
        return normalise(str(label))  # tag sets tell letter cases apart


def _sums_by_sentence(of_words: Floats, sizes: Integers) -> Floats:
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.bincount(owners, of_words, len(sizes)).astype(np.float32)

"""One tag for each word."""

from collections.abc import Sequence, Set
from statistics import fmean
from typing import Any

import numpy as np

from capstext.data.inputs import Input
from capstext.data.labels import Label
from capstext.data.units import UNITS
from capstext.errors import CapstextError
from capstext.outputs.output import Fields, Output, rounded
from capstext.outputs.scores import Decisions, Scores
from capstext.text.bags import Floats, Integers
from capstext.text.words import normalise

_SURE_WORDS = 5


class Tags(Output):
    name, task, teacher_temperature = "tags", "tag", 1.0
    is_worth_an_encoder = False  # spelling says much, and an encoder knows few languages

    def probabilities(self, scores: Scores) -> Floats:
        return self.activate(self.logits(scores))  # an empty sentence has no rows to fill

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        columns = decisions.answers, rounded(decisions.confidences)
        tags, confidences = (UNITS[self.task].grouped(rows, decisions.sizes) for rows in columns)
        return [
            {"tokens": source.tokens, "tags": own, "confidences": sure}
            | ({"text": source.text, "offsets": source.offsets} if source.offsets != () else {})
            for source, own, sure in zip(inputs, tags, confidences, strict=True)
        ]

    def summary(self, fields: Fields) -> tuple[Any, float]:
        return fields["tags"], round(fmean(fields["confidences"] or [0]), 6)

    def uncertainty(self, probabilities: Floats, sizes: Integers) -> Floats:
        """Average over the words, with a few sure ones added, or fragments would always lead."""
        owners = np.repeat(np.arange(len(sizes)), sizes)
        sums = np.bincount(owners, super().uncertainty(probabilities, sizes), len(sizes))
        return (sums / (sizes + _SURE_WORDS)).astype(np.float32)

    def scored_items(self, answers: list[Any], sizes: Integers) -> list[Set[Any]]:
        sentences = UNITS[self.task].grouped(answers, sizes)
        return [{pair for pair in enumerate(tags) if pair[1] is not None} for tags in sentences]

    def top(self, probabilities: Floats, count: int) -> list[list[Fields]]:
        raise CapstextError("--top-k lists a classifier's labels, but this is a tagger.")

    def spelling_key(self, label: Label) -> str:
        return normalise(str(label))  # tag sets tell letter cases apart

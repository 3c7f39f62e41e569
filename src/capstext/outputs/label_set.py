"""Any number of labels for each text."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np

from capstext import metrics
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.labels import members, sorted_set
from capstext.outputs.output import Fields, Output, rounded
from capstext.outputs.scores import Decisions, HeldOut, Outcomes
from capstext.storage.manifest import Manifest, MultiLabel
from capstext.text.bags import Floats, Integers


class LabelSet(Output):
    name, objective, teacher_temperature = "label set", "sigmoid", 1.0
    score_name = "micro F1"
    gives_sets = True

    @classmethod
    def manifest_entries(
        cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None
    ) -> Fields | None:
        if not corpus.is_multi_label:
            return None
        unset = MultiLabel(offsets=(0,), thresholds=(0.5,), texts=0, may_be_empty=False)
        old = (earlier and earlier.multi_label) or unset
        added = len(draft.labels) - len(old.offsets)
        rule = MultiLabel(
            offsets=old.offsets + (fmean(old.offsets),) * added,
            thresholds=old.thresholds + (fmean(old.thresholds),) * added,
            texts=len(corpus) + old.texts,
            may_be_empty=() in corpus.answers or old.may_be_empty,
        )
        return {"multi_label": rule}

    def activate(self, logits: Floats) -> Floats:
        probabilities: Floats = np.exp(-np.logaddexp(0, -logits))
        return probabilities

    def decode(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        """Give the labels above their thresholds, the likeliest first.

        If every training text had a label, a text with words gets at least one. A set is as sure
        as the least sure decision in it.
        """
        rule = self.manifest.multi_label
        assert rule
        is_given = probabilities >= np.array(rule.thresholds)
        if not rule.may_be_empty:
            is_given[np.arange(len(probabilities)), probabilities.argmax(1)] = True
        is_given &= (probabilities >= (min_confidence or 0)) & (sizes > 0)[:, None]
        rows, labels = is_given.nonzero()
        ordered = labels[np.lexsort((-probabilities[rows, labels], rows))].tolist()
        chosen = [ordered[a:b] for a, b in pairwise([0, *is_given.sum(1).cumsum().tolist()])]
        confidences = np.where(is_given, probabilities, 1 - probabilities).min(1)
        answers = [[self.labels[number] for number in numbers] for numbers in chosen]
        return Decisions(probabilities, sizes, chosen, confidences, answers)

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        rows = zip(decisions.answers, decisions.probabilities, decisions.chosen, strict=True)
        return [{"labels": labels, "confidences": rounded(row[n])} for labels, row, n in rows]

    def withheld(self, fields: Fields) -> Fields:
        return fields | {"labels": [], "confidences": []}

    def summary(self, fields: Fields) -> tuple[Any, float]:
        return fields["labels"], min(fields["confidences"], default=0.0)

    def uncertainty(self, probabilities: Floats, sizes: Integers) -> Floats:
        least_sure: Floats = 1 - np.abs(2 * probabilities - 1).min(1)
        return least_sure

    def outcomes(self, held_out: HeldOut) -> Outcomes:
        found = self.decode(self.probabilities(held_out.scores), held_out.scores.sizes, None)
        sets = [
            {self.labels[number]: float(row[number]) for number in numbers}
            for row, numbers in zip(found.probabilities, found.chosen, strict=True)
        ]
        guesses = list(map(sorted_set, sets))
        return Outcomes(np.arange(len(sets)), held_out.truth, guesses, found.confidences, sets)

    def measure(
        self, found: Outcomes, scored: HeldOut, min_confidence: float | None
    ) -> metrics.Evaluation:
        truth = found.truth
        return metrics.score_sets(
            truth, found.sets, majority=self.majority, min_confidence=min_confidence
        )

    def adopted(self, corpus: Corpus) -> Corpus:
        return super().adopted(replace(corpus, answers=list(map(members, corpus.answers))))

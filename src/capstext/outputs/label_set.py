"""Any number of labels for each text: the decoding and the scores of multi-label data."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from statistics import fmean

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.labels import Label, members, sorted_set
from capstext.metrics import Evaluation, LabelScores, calibration_error, coverage, scores_per_label
from capstext.outputs.output import Fields, ManifestEntries, Output, rounded
from capstext.outputs.scores import Decisions, HeldOut, Outcomes, Prediction
from capstext.outputs.spellings import spelled_as
from capstext.storage.manifest import Manifest, MultiLabel
from capstext.text.bags import Floats, Integers
from capstext.text.stages import set_errors

_UNTRAINED = MultiLabel(offsets=(0,), thresholds=(0.5,), texts=0, may_be_empty=False)


class LabelSet(Output):
    name = "label set"
    objective = "sigmoid"
    onnx_activation = "Sigmoid"
    teacher_temperature = 1.0
    score_name = "micro F1"
    gives_sets = True

    @classmethod
    def manifest_entries(
        cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None
    ) -> ManifestEntries | None:
        if not corpus.is_multi_label:
            return None
        old = earlier.multi_label if earlier and earlier.multi_label else _UNTRAINED
        # New labels start at the mean of the old ones.
        added = len(draft.labels) - len(old.offsets)
        record = MultiLabel(
            offsets=old.offsets + (fmean(old.offsets),) * added,
            thresholds=old.thresholds + (fmean(old.thresholds),) * added,
            texts=len(corpus) + old.texts,
            may_be_empty=() in corpus.answers or old.may_be_empty,
        )
        return {"multi_label": record}

    def kit_settings(self) -> dict[str, object]:
        record = self.manifest.multi_label
        assert record
        own = {"thresholds": record.thresholds, "may_be_empty": record.may_be_empty}
        return super().kit_settings() | own

    def activate(self, logits: Floats) -> Floats:
        probabilities: Floats = np.exp(-np.logaddexp(0, -logits))  # the sigmoid, without overflow
        return probabilities

    def decode(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        """Give the labels above their thresholds, the likeliest first.

        If every training text had a label, a text with words gets at least one. A set is as sure
        as the least sure decision in it.
        """
        record = self.manifest.multi_label
        assert record
        best = probabilities.argmax(1)
        is_given = probabilities >= np.array(record.thresholds)  # [texts, labels]
        if not record.may_be_empty:
            is_given[np.arange(len(best)), best] = True
        if min_confidence:
            is_given &= probabilities >= min_confidence
        if not sizes.all():
            is_given[sizes == 0] = False

        rows, numbers = is_given.nonzero()
        ordered = numbers[np.lexsort((-probabilities[rows, numbers], rows))].tolist()
        ends = is_given.sum(1).cumsum().tolist()
        sets = [ordered[start:end] for start, end in pairwise([0, *ends])]
        confidences = np.where(is_given, probabilities, 1 - probabilities).min(1)
        answers: list[Prediction] = [[self.labels[number] for number in given] for given in sets]
        return Decisions(probabilities, sizes, best, confidences, answers, chosen_sets=sets)

    def withhold(self, decisions: Decisions, inputs: Iterable[int]) -> None:
        assert decisions.chosen_sets is not None
        for number in inputs:
            decisions.answers[number] = []
            decisions.chosen_sets[number] = []

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        sets = decisions.chosen_sets
        assert sets is not None
        # Rounding all the texts' confidences at once is much quicker than doing so for each.
        width = len(self.labels)
        places = [row * width + number for row, numbers in enumerate(sets) for number in numbers]
        confidences = iter(rounded(decisions.probabilities.take(np.array(places, np.intp))))
        return [
            {"labels": labels, "confidences": list(islice(confidences, len(numbers)))}
            for labels, numbers in zip(decisions.answers, sets, strict=True)
        ]

    def summary(self, fields: Fields) -> tuple[Prediction, float]:
        return fields["labels"], min(fields["confidences"], default=0.0)

    def uncertainty(self, probabilities: Floats, sizes: Integers) -> Floats:
        """Judge each text by the label that is nearest to even odds."""
        uncertainty: Floats = 1 - np.abs(2 * probabilities - 1).min(1)
        return uncertainty

    def expected_errors(self, probabilities: Floats, sizes: Integers) -> Floats:
        return set_errors(probabilities)

    def regrets(self, best: Decisions, other: Decisions) -> Floats:
        """Count each label that only one gives, by how far it is from its threshold."""
        assert self.manifest.multi_label
        thresholds = np.array(self.manifest.multi_label.thresholds, np.float32)
        differs = (best.probabilities >= thresholds) != (other.probabilities >= thresholds)
        regrets: Floats = (differs * np.abs(best.probabilities - thresholds)).sum(1)
        return regrets

    def outcomes(self, held_out: HeldOut) -> Outcomes:
        scores = held_out.scores
        decisions = self.decode(self.probabilities(scores), scores.sizes, None)
        assert decisions.chosen_sets is not None
        sets = [
            {self.labels[number]: float(row[number]) for number in numbers}
            for row, numbers in zip(decisions.probabilities, decisions.chosen_sets, strict=True)
        ]
        return Outcomes(
            rows=np.arange(len(sets)),
            truth=[members(answer) for answer in held_out.truth],
            guesses=[sorted_set(labels) for labels in sets],
            confidences=decisions.confidences,
            sets=sets,
        )

    def measure(
        self, outcomes: Outcomes, held_out: HeldOut, min_confidence: float | None
    ) -> Evaluation:
        truth = [members(answer) for answer in outcomes.truth]
        return score_sets(
            truth, outcomes.sets, majority=self.majority, min_confidence=min_confidence
        )

    def adopted(self, corpus: Corpus) -> Corpus:
        as_sets = replace(corpus, answers=[members(answer) for answer in corpus.row_answers()])
        return spelled_as(as_sets, self.labels, self.spelling_key)


def score_sets(
    truth: Sequence[Collection[Label]],
    predicted: Sequence[Mapping[Label, float]],
    *,
    majority: Label,
    min_confidence: float | None = None,
) -> Evaluation:
    """Compare sets of labels. Each prediction maps its labels to their probabilities."""
    pairs = list(zip(truth, predicted, strict=True))
    right = Counter(label for true, given in pairs for label in given if label in true)
    given_counts = Counter(chain.from_iterable(predicted))
    true_counts = Counter(chain.from_iterable(truth))
    per_label = scores_per_label(right, given_counts, true_counts)
    # Calibration and coverage count each label that was given, not each text.
    confidences = np.array([confidence for given in predicted for confidence in given.values()])
    correct = np.array([label in true for true, given in pairs for label in given], bool)
    surest = np.array([max(given.values(), default=-1) for given in predicted])
    return Evaluation(
        count=len(truth),
        accuracy=fmean(set(true) == set(given) for true, given in pairs),
        micro_f1=LabelScores.of(right.total(), given_counts.total(), true_counts.total()).f1,
        macro_f1=fmean(scores.f1 for scores in per_label.values()) if per_label else 0.0,
        per_label=per_label,
        confusion={},
        calibration_error=calibration_error(confidences, correct),
        majority_baseline=fmean(set(true) == {majority} for true in truth),
        coverage=coverage(confidences, correct, min_confidence, surest),
    )

"""One label for each text. Every other kind of answer extends this one."""

import logging
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from capstext import metrics
from capstext.config import Task
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.labels import Label, members, whole_number
from capstext.errors import CapstextError
from capstext.outputs.scores import Checks, Decisions, HeldOut, Outcomes, Scores
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.limits import MAX_LABELS
from capstext.text.printable import some_of
from capstext.text.words import normalise

logger = logging.getLogger(__name__)

Fields = dict[str, Any]

_DECIMALS = 6


class Output:
    name: ClassVar[str] = "label"  # as a saved model records it
    task: ClassVar[Task] = "classify"
    objective = "softmax"  # the key of its loss and calibration in training/objectives.py
    teacher_temperature = 2.0  # a teacher's near-certainties look alike until they are softened
    is_worth_an_encoder = True  # whether `auto` tries one, for all that it costs
    score_name = "accuracy"  # of the one score by which its models are compared
    gives_sets = False  # whether an answer is any number of labels
    most_labels = MAX_LABELS

    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.labels = manifest, manifest.labels
        self.majority = self.labels[int(np.argmax(manifest.label_counts))]
        self._names = np.array([*self.labels, None], object)

    @classmethod
    def manifest_entries(
        cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None
    ) -> Fields | None:
        """Return what this kind adds to a new manifest, or None if the corpus is not of this kind.

        `earlier` describes the model that training continues from.
        """
        return {}

    def frequencies(self) -> NDArray[np.float64]:
        return np.true_divide(self.manifest.label_counts, self.manifest.examples)

    def probabilities(self, scores: Scores) -> Floats:
        """Calibrate scores, [rows, labels]. An empty text gets the labels' frequencies."""
        probabilities = self.activate(self.logits(scores))
        if not scores.sizes.all():
            probabilities[scores.sizes == 0] = self.frequencies()
        return probabilities

    def logits(self, scores: Scores) -> Floats:
        calibration = self.manifest.calibration
        logits = self.network_weight(scores) * scores.network
        if scores.votes is not None:
            logits += calibration.ngrams * scores.votes
        if offsets := self.manifest.offsets:
            logits += offsets
        return logits

    def network_weight(self, scores: Scores) -> float | Floats:
        """Return what multiplies the network's scores: one number, or [rows, 1]."""
        return self.manifest.calibration.network

    def activate(self, logits: Floats) -> Floats:
        """Turn logits into probabilities, in place."""
        logits -= logits.max(1, keepdims=True)
        np.exp(logits, out=logits)
        logits /= logits.sum(1, keepdims=True)
        return logits

    def marginals(self, probabilities: Floats, sizes: Integers) -> Floats:
        """Take into account how the answers of an input's rows must fit together."""
        return probabilities

    def reported_probabilities(self, scores: Scores) -> Floats:
        """Return what `predict_proba` gives, [rows, labels]."""
        return self.marginals(self.probabilities(scores), scores.sizes)

    def in_blocks(self, examples: Iterable[Any]) -> Iterator[Iterable[Any]]:
        """Divide examples further than the scorer does, where their scores would be too many."""
        yield examples

    def agreeing(self, probabilities: Floats, inputs: Sequence[Input]) -> Floats:
        """Take into account the parts of their answers that inputs have already."""
        return probabilities

    def with_partial_truths(self, scored: HeldOut, corpus: Corpus) -> HeldOut:
        """Settle what counts as right where the corpus gives only part of an answer."""
        return scored

    def choose(self, probabilities: Floats, sizes: Integers) -> Integers:
        """Return the number of each row's label."""
        best: Integers = probabilities.argmax(1)
        return best

    def decode(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        """Answer each row, unless the answer's probability is below `min_confidence`."""
        best = self.choose(probabilities, sizes)
        confidences = probabilities[np.arange(len(best)), best]
        answers = self._names[
            np.where(confidences < min_confidence, -1, best) if min_confidence else best
        ]
        return Decisions(probabilities, sizes, best, confidences, answers.tolist())

    def decode_answers(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        """Do so for a caller that reads no confidence, where that saves time."""
        return self.decode(probabilities, sizes, min_confidence)

    def rival_probabilities(self, decisions: Decisions, rows: Integers) -> Floats:
        """Return these rows' probabilities, with zero for labels that could not stand there."""
        return decisions.probabilities[rows]

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        """Return what `predict` writes for each input. Only a tagger may rely on `inputs`."""
        pairs = zip(decisions.answers, rounded(decisions.confidences), strict=True)
        return [{"label": label, "confidence": confidence} for label, confidence in pairs]

    def withheld(self, fields: Fields) -> Fields:
        """Take the answer out of an input's fields."""
        return fields | {"label": None}

    def summary(self, fields: Fields) -> tuple[Any, float]:
        """Return the answer in an input's fields, and one confidence for all of it."""
        return fields["label"], fields["confidence"]

    def label_in(self, answer: Label) -> Label:
        """Reduce one row's answer to the model's label, which holds none of the input's words."""
        return answer

    def uncertainty(self, probabilities: Floats, sizes: Integers) -> Floats:
        """Say for each input, from 0 to 1, how torn the model is between two answers.

        A small margin alone would also be found in a text that suits no label.
        """
        best_two = np.partition(np.pad(probabilities, ((0, 0), (1, 0))), -2, axis=1)[:, -2:]
        second, best = best_two.T
        return np.asarray(np.sqrt(2 * second * (1 - best + second)))

    def top(self, probabilities: Floats, count: int) -> list[list[Fields]]:
        """List each text's likeliest labels."""
        order = np.argsort(-probabilities, kind="stable")[:, :count]
        confidences = rounded(np.take_along_axis(probabilities, order, 1))
        rows = zip(order.tolist(), confidences, strict=True)
        return [
            [{"label": self.labels[n], "confidence": p} for n, p in zip(*row, strict=True)]
            for row in rows
        ]

    def outcomes(self, held_out: HeldOut) -> Outcomes:
        found = self.decode(self.probabilities(held_out.scores), held_out.scores.sizes, None)
        rows = np.flatnonzero([answer is not None for answer in held_out.truth])
        truth, guesses = ([side[n] for n in rows] for side in (held_out.truth, found.answers))
        return Outcomes(rows, truth, guesses, found.confidences[rows], [])

    def evaluate(
        self, held_out: HeldOut, min_confidence: float | None = None
    ) -> metrics.Evaluation:
        """Score the answers. `min_confidence` adds a row to the table of coverage."""
        outcomes = self.outcomes(held_out)
        result = self.measure(outcomes, held_out, min_confidence)
        if right := self.right_by_column(outcomes, held_out):
            return metrics.with_column_scores(result, right, held_out.unseen)
        return result

    def right_by_column(self, found: Outcomes, scored: HeldOut) -> Checks:
        """Say in which rows each column is right, if the model has more than its one answer."""
        return scored.checks

    def measure(
        self, found: Outcomes, scored: HeldOut, min_confidence: float | None
    ) -> metrics.Evaluation:
        return metrics.score(
            found.truth,
            found.guesses,
            found.confidences,
            majority=self.majority,
            unseen=None if scored.unseen is None else scored.unseen[found.rows],
            min_confidence=min_confidence,
        )

    def scored_items(self, answers: list[Any], sizes: Integers) -> list[Set[Any]]:
        """List what the rows' answers say of each input. The main score is the F1 of these."""
        return [frozenset(members(answer)) for answer in answers]

    def tallies(self, held_out: HeldOut) -> Integers:
        """Return each input's part of the main score's numerator and denominator, [inputs, 2]."""
        found, sides = self.outcomes(held_out), []
        for answers in found.truth, found.guesses:
            by_row = dict(zip(found.rows.tolist(), answers, strict=True))
            every = list(map(by_row.get, range(len(held_out.truth))))
            sides.append(self.scored_items(every, held_out.scores.sizes))
        return np.array([(2 * len(a & b), len(a) + len(b)) for a, b in zip(*sides, strict=True)])

    def adopted(self, corpus: Corpus) -> Corpus:
        """Give new data the model's kind of answer and its spellings: `Spam` may be its `spam`."""
        if corpus.is_multi_label and not self.gives_sets:
            raise CapstextError(
                "This data has texts with several labels, but the model's training data had one "
                "for each. If a label holds a comma or the like, pass --label-separator none."
            )
        known = {self.spelling_key(label): label for label in self.labels}
        same = {label: label for label in self.labels}  # 1 finds True
        numbers = {whole_number(str(label)): label for label in self.labels}  # 4.0 finds 4

        def spelled(label: Label) -> Label:
            code = str(corpus.label_codes.get(str(label)))  # a model may know a class by its number
            near = numbers.get(
                whole_number(str(label)), numbers.get(code, label) if coded else label
            )
            return known.get(self.spelling_key(label), same.get(label, near))

        coded = bool(corpus.label_codes) and same.keys().isdisjoint(corpus.label_codes)
        return corpus.respelled({label: spelled(label) for label in corpus.label_counts()})

    def spelling_key(self, label: Label) -> str:
        """Return what all the spellings of a label have in common."""
        return normalise(str(label)).casefold()

    def to_score(self, corpus: Corpus) -> Corpus:
        """Adopt data that is to be scored, and warn of labels that the model lacks."""
        corpus = self.adopted(corpus)
        counts, known = corpus.label_counts(), set(self.labels)
        if unknown := [label for label in counts if label not in known]:
            if len(unknown) > self.most_labels:  # the confusion matrix grows with their square
                raise CapstextError(
                    f"The data has {len(unknown):,} labels that the model lacks, over the limit "
                    f"of {self.most_labels:,}. Check {corpus.unit.label_flag}."
                )
            logger.warning(
                "%d %s have a label that the training data lacks (%s); they count as errors.",
                sum(counts[label] for label in unknown),
                corpus.unit.rows_name,
                some_of(unknown),
            )
        return corpus


def rounded(probabilities: Floats) -> Any:
    return probabilities.astype(np.float64).round(_DECIMALS).tolist()

"""One label for each text. Every other kind of answer extends this one."""

import logging
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from capstext import metrics, native
from capstext.config import Task
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.labels import Answer, Label, label_key, members
from capstext.data.read_options import UsersTask
from capstext.data.units import Example
from capstext.errors import CapstextError, nearest_names
from capstext.outputs.scores import Decisions, HeldOut, Outcomes, Prediction, Scores
from capstext.outputs.spellings import spelled_as
from capstext.storage.manifest import Manifest, NewSpans
from capstext.text.bags import Floats, Integers
from capstext.text.limits import MAX_LABELS
from capstext.text.printable import some_of
from capstext.text.stages import label_errors

logger = logging.getLogger(__name__)

Fields = dict[str, Any]  # the JSON object that `predict` writes for one input
ManifestEntries = dict[str, object]

DECIMALS = 6  # of the confidences that users see
NO_ANSWER = -1  # in place of a label's number


class Output:
    """Takes scores to probabilities, those to decisions, and those to fields or an evaluation."""

    name: ClassVar[str] = "label"  # as a saved model records it
    task: ClassVar[Task] = "classify"
    users_task: UsersTask = "classify"
    objective = "softmax"  # the key of its loss and calibration in training/objectives
    onnx_activation = "Softmax"  # the operator that does what `activate` does
    teacher_temperature = 2.0  # a teacher's near-certainties look alike until they are softened
    is_worth_an_encoder = True  # whether `auto` tries one, for all that it costs
    score_name = "accuracy"  # of the one score by which its models are compared
    tally_of_a_mistake = 2  # how far it leaves the numerator of `tallies` under their denominator
    gives_sets = False  # whether an answer is any number of labels
    most_labels = MAX_LABELS
    kit_modules: tuple[str, ...] = ()  # of `capstext.text`, which an export needs for decoding

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.labels = manifest.labels
        self.majority = self.labels[int(np.argmax(manifest.label_counts))]
        self._answers = np.array([*self.labels, None], object)  # NO_ANSWER finds the last
        self._offsets = manifest.offsets
        # What multiplies the probabilities before the highest is chosen, [labels], if anything.
        self.boosts: Floats | None = None
        if rarity := manifest.calibration.rarity:
            self.boosts = np.exp(-rarity * np.array(manifest.log_frequencies, np.float32))

    @classmethod
    def manifest_entries(
        cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None
    ) -> ManifestEntries | None:
        """Return what this kind adds to a new manifest, or None if the corpus is not of this kind.

        `earlier` describes the model that training continues from.
        """
        return {}

    # From scores to probabilities

    def in_blocks(self, examples: Iterable[Example]) -> Iterator[Iterable[Example]]:
        """Divide examples further than the scorer does, where their scores would be too many."""
        yield examples

    def frequencies(self) -> NDArray[np.float64]:
        """Return each label's share of the training data."""
        return np.true_divide(self.manifest.label_counts, self.manifest.examples)

    def probabilities(self, scores: Scores) -> Floats:
        """Calibrate scores, [rows, labels]. An empty text gets the labels' frequencies."""
        probabilities = self.activate(self.logits(scores))
        if np.count_nonzero(scores.sizes) < len(scores.sizes):  # quicker than all()
            probabilities[scores.sizes == 0] = self.frequencies()
        return probabilities

    def logits(self, scores: Scores) -> Floats:
        """Weigh and add up the scores, [rows, labels]."""
        calibration = self.manifest.calibration
        logits = self.network_weight(scores) * scores.network
        if scores.votes is not None:
            logits += calibration.ngrams * scores.votes
        if self._offsets:
            logits += self._offsets
        return logits

    def network_weight(self, scores: Scores) -> float | Floats:
        """Return what multiplies the network's scores: one number, or [rows, 1]."""
        return self.manifest.calibration.network

    def activate(self, logits: Floats) -> Floats:
        """Turn logits into probabilities, in place."""
        if native.is_on and logits.dtype == np.float32 and logits.flags.carray:
            native.core.softmax(logits, logits.shape)
            return logits
        logits -= logits.max(1, keepdims=True)
        np.exp(logits, out=logits)
        logits /= logits.sum(1, keepdims=True)
        return logits

    def reported_probabilities(self, scores: Scores) -> Floats:
        """Return what `predict_proba` gives, [rows, labels]."""
        return self.probabilities(scores)

    def check_has_probabilities(self, option: str) -> None:
        """Refuse an option that needs them, if this kind of answer has none."""

    def agreeing(self, probabilities: Floats, inputs: Sequence[Input]) -> Floats:
        """Take into account the parts of their answers that inputs have already."""
        return probabilities

    # From probabilities to decisions

    def decode(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        """Answer each row, unless the answer's probability is below `min_confidence`."""
        best = self._merits(probabilities).argmax(1)
        confidences = probabilities[np.arange(len(best)), best]
        given = np.where(confidences < min_confidence, NO_ANSWER, best) if min_confidence else best
        return Decisions(probabilities, sizes, best, confidences, self._answers[given].tolist())

    def _merits(self, probabilities: Floats) -> Floats:
        return probabilities if self.boosts is None else probabilities * self.boosts

    def decode_answers(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        """Do so for a caller that reads no confidence, where that saves time."""
        return self.decode(probabilities, sizes, min_confidence)

    def rival_probabilities(self, decisions: Decisions, rows: Integers) -> Floats:
        """Return these rows' probabilities, with zero for labels that could not stand there."""
        return decisions.probabilities[rows]

    def withhold(self, decisions: Decisions, inputs: Iterable[int]) -> None:
        """Take back the answers to these inputs, in place."""
        for number in inputs:
            decisions.answers[number] = None

    # From decisions to what users see

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        """Return what `predict` writes for each input. Only a tagger may rely on `inputs`."""
        pairs = zip(decisions.answers, rounded(decisions.confidences), strict=True)
        return [{"label": label, "confidence": confidence} for label, confidence in pairs]

    def summary(self, fields: Fields) -> tuple[Prediction, float]:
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

    def expected_errors(self, probabilities: Floats, sizes: Integers) -> Floats:
        """Count the mistakes that each input's likeliest answer should hold, [inputs]."""
        return label_errors(probabilities)

    def regrets(self, best: Decisions, other: Decisions) -> Floats:
        """Say what each input's `other` answer loses, by the probabilities of the `best` ones.

        Their sum, over half that of the denominators in `tallies`, is the main score's loss.
        """
        rows = np.arange(len(best.chosen))
        merits = self._merits(best.probabilities)
        lost = best.confidences * (1 - merits[rows, other.chosen] / merits[rows, best.chosen])
        worths = self.worths()
        return np.asarray(lost.clip(0) * np.maximum(worths[best.chosen], worths[other.chosen]))

    @property
    def favours_rare_labels(self) -> bool:
        """Say whether answers are chosen for macro F1, and not for accuracy."""
        return self.manifest.may_favour_rare_labels and self.manifest.has_uneven_labels

    def worths(self) -> Floats:
        """Say what a mistake about each label costs, where one in accuracy costs 1, [labels]."""
        labels = len(self.labels)
        if not self.favours_rare_labels:
            return np.ones(labels, np.float32)
        worths = 1 / (2 * labels * self.frequencies().clip(1e-6))
        return np.asarray(worths.clip(1), np.float32)

    def top(self, probabilities: Floats, count: int) -> list[list[Fields]]:
        """List each text's likeliest labels."""
        order = np.argsort(-probabilities, kind="stable")[:, :count]  # [texts, count]
        confidences = rounded(np.take_along_axis(probabilities, order, 1).ravel())
        entries = [
            {"label": self.labels[number], "confidence": confidence}
            for number, confidence in zip(order.ravel().tolist(), confidences, strict=True)
        ]
        width = order.shape[1]
        return [entries[first : first + width] for first in range(0, len(entries), width)]

    def add_top(self, predictions: list[Fields], probabilities: Floats, count: int) -> None:
        for prediction, top in zip(predictions, self.top(probabilities, count), strict=True):
            prediction["top"] = top

    def kit_settings(self) -> dict[str, object]:
        """Return the settings by which an exported model decodes. The kit's README has each."""
        return dict.fromkeys(("thresholds", "may_be_empty", "columns", "scheme", "allowed"))

    # Scoring against the truth

    def with_partial_truths(self, held_out: HeldOut, corpus: Corpus) -> HeldOut:
        """Settle what counts as right where the corpus gives only part of an answer."""
        return held_out

    def outcomes(self, held_out: HeldOut) -> Outcomes:
        scores = held_out.scores
        decisions = self.decode(self.probabilities(scores), scores.sizes, None)
        rows = np.flatnonzero([answer is not None for answer in held_out.truth])
        return Outcomes(
            rows=rows,
            truth=[answer for answer in held_out.truth if answer is not None],
            guesses=self._answers[decisions.chosen[rows]].tolist(),
            confidences=decisions.confidences[rows],
            sets=[],
        )

    def evaluate(
        self, held_out: HeldOut, min_confidence: float | None = None
    ) -> metrics.Evaluation:
        """Score the answers. `min_confidence` adds a row to the table of coverage."""
        result = self.measure(self.outcomes(held_out), held_out, min_confidence)
        return metrics.with_column_scores(result, held_out.checks, held_out.unseen)

    def measure(
        self, outcomes: Outcomes, held_out: HeldOut, min_confidence: float | None
    ) -> metrics.Evaluation:
        """Score the network's own answers, without the columns of other components."""
        return metrics.score(
            # An output whose answers are sets measures them itself.
            cast("list[Label]", outcomes.truth),
            cast("list[Label]", outcomes.guesses),
            outcomes.confidences,
            majority=self.majority,
            unseen=None if held_out.unseen is None else held_out.unseen[outcomes.rows],
            min_confidence=min_confidence,
        )

    def scored_items(
        self, answers: Sequence[Answer | None], sizes: Integers
    ) -> Sequence[Set[Hashable]]:
        """List what the rows' answers say of each input. The main score is the F1 of these."""
        return [frozenset(members(answer)) for answer in answers]

    def tallies(self, held_out: HeldOut) -> Integers:
        """Return each input's part of the main score's numerator and denominator, [inputs, 2]."""
        true_items = self.scored_items(held_out.truth, held_out.scores.sizes)
        guessed_items = self.scored_items(self.guesses(held_out), held_out.scores.sizes)
        return np.array(
            [
                (2 * len(true & guessed), len(true) + len(guessed))
                for true, guessed in zip(true_items, guessed_items, strict=True)
            ]
        )

    def guesses(self, held_out: HeldOut) -> list[Answer | None]:
        """Return the answer for each row, or None for one that has no truth."""
        outcomes = self.outcomes(held_out)
        guesses: list[Answer | None] = [None] * len(held_out.truth)
        for row, guess in zip(outcomes.rows.tolist(), outcomes.guesses, strict=True):
            guesses[row] = guess
        return guesses

    def new_spans(self, held_out: HeldOut) -> dict[str, NewSpans] | None:
        """Count the true spans that have an unseen word, by kind, if the answers mark spans."""
        return None

    # Taking new labelled data

    def adopted(self, corpus: Corpus) -> Corpus:
        """Give new data the model's kind of answer and its spellings: `Spam` may be its `spam`."""
        if corpus.is_multi_label:
            raise CapstextError(
                "This data has texts with several labels, but the model's training data had one "
                "for each. If a label holds a comma or the like, pass --label-separator none."
            )
        return spelled_as(corpus, self.labels, self.spelling_key)

    def spelling_key(self, label: Label) -> str:
        """Return what all the spellings of a label have in common."""
        return label_key(label)

    def to_score(self, corpus: Corpus) -> Corpus:
        """Adopt data that is to be scored, and warn of labels that the model lacks."""
        corpus = self.adopted(corpus)
        counts = corpus.label_counts()
        known = set(self.labels)
        unknown = [label for label in counts if label not in known]
        if unknown:
            if len(unknown) > self.most_labels:  # the confusion matrix grows with their square
                raise CapstextError(
                    f"The data has {len(unknown):,} labels that the model lacks, over the limit "
                    f"of {self.most_labels:,}. Check {corpus.unit.label_flag}."
                )
            # Tags such as B-LOC and I-LOC are alike by design, and rarely typed by hand.
            logger.warning(
                "%d %s have a label that the training data lacks (%s); they count as errors.%s",
                sum(counts[label] for label in unknown),
                corpus.unit.rows_name,
                some_of(unknown),
                nearest_names(unknown, self.labels) if corpus.task == "classify" else "",
            )
        return corpus


def rounded(probabilities: Floats) -> list[float]:
    values: list[float] = probabilities.astype(np.float64).round(DECIMALS).tolist()
    return values

"""Tags that join a value of each of several columns with spaces."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from capstext.data.checks import blocks
from capstext.data.columns import BLANK, split_tag, with_open_columns_apart
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.labels import Label
from capstext.data.unfilled import choices_of, with_unfilled_cells
from capstext.data.units import Example, by_sentence
from capstext.errors import CapstextError
from capstext.metrics import Evaluation, with_column_scores
from capstext.outputs.output import Fields, ManifestEntries
from capstext.outputs.scores import Checks, Decisions, HeldOut, Outcomes, Prediction
from capstext.outputs.tags import Tags
from capstext.runtime.lazy import lazy
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.limits import MAX_JOINT_TAGS
from capstext.text.memo import memoised
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

# Blocks are measured in characters. At this rate, one holds two million scores.
_SCORES_PER_CHARACTER = 4
_REMEMBERED_TAGS = 200_000


class _Column(NamedTuple):
    """One of the columns that make up the model's labels."""

    place: int  # among all the model's columns
    numbers: dict[str, int]  # of each of its values but the blank
    of_labels: Integers  # [labels]: the number of each label's value


class JointTags(Tags):
    name = "joint tags"
    most_labels = MAX_JOINT_TAGS

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        self.names = manifest.columns.tag_columns
        self._values = memoised(self._split, _REMEMBERED_TAGS)
        self._warned_of: set[str] = set()  # values of inputs' cells that the model lacks

    @classmethod
    def manifest_entries(
        cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None
    ) -> ManifestEntries | None:
        names = draft.columns.joint_names
        if not names and not draft.open_columns:
            return None
        parts = len(draft.label_columns)
        if names and any(len(str(tag).split(" ")) != parts for tag in draft.labels):
            raise CapstextError(
                f"The --init model's tags join {', '.join(names)}. Give the same with --tag-column."
            )
        return {}

    def kit_settings(self) -> dict[str, object]:
        return super().kit_settings() | {"columns": self.names}

    def label_in(self, answer: Label) -> Label:
        if not self.manifest.open_columns:
            return answer
        values = dict(zip(self.names, split_tag(str(answer), self.names), strict=True))
        return " ".join(values[name] for name in self.manifest.label_columns) or self.names[0]

    def adopted(self, corpus: Corpus) -> Corpus:
        if self.manifest.open_columns:
            corpus = with_open_columns_apart(corpus, self.names, self.labels)
        known = dict(zip(self.labels, self.manifest.label_counts, strict=True))
        return with_unfilled_cells(super().adopted(corpus), self.manifest.label_columns, known)

    def with_partial_truths(self, held_out: HeldOut, corpus: Corpus) -> HeldOut:
        """Take as the truth of a partial tag the likeliest one that agrees with it."""
        truth = list(held_out.truth)
        unfilled = np.zeros((len(truth), len(self.manifest.label_columns)), bool)
        if corpus.unfilled:
            partial_numbers, choices = choices_of(corpus, self.labels)
            logits = self.logits(held_out.scores)
            for row, places in enumerate(chain(*corpus.unfilled)):
                if not places:
                    continue
                unfilled[row, places] = True
                agrees = choices[partial_numbers[row]]  # [labels]
                if agrees.any():
                    truth[row] = self.labels[np.where(agrees, logits[row], -np.inf).argmax()]
        return held_out._replace(truth=truth, unfilled=unfilled)

    def in_blocks(self, examples: Iterable[Example]) -> Iterator[Iterable[Example]]:
        return blocks(
            examples, lambda words: len(words) * len(self.labels) // _SCORES_PER_CHARACTER
        )

    def agreeing(self, probabilities: Floats, inputs: Sequence[Input]) -> Floats:
        """Keep the tags that best match the cells that a word has already, its first above all."""
        existing = list(chain.from_iterable(source.existing for source in inputs))
        if not existing or not self.manifest.label_columns:
            return probabilities
        matches = np.zeros(probabilities.shape, np.int32)  # [words, labels]
        for column in self._columns:
            values = [cells[column.place] for cells in existing]
            self._warn_of_unknown(column, values)
            numbers = np.array([column.numbers.get(value, -1) for value in values])
            # Each column is a binary digit, so that it outweighs all those after it.
            matches = 2 * matches + (numbers[:, None] == column.of_labels)
        is_best_match = matches == matches.max(1, keepdims=True)
        kept = (probabilities + 1e-30) * is_best_match
        return np.asarray(kept / kept.sum(1, keepdims=True), np.float32)

    def _warn_of_unknown(self, column: _Column, values: list[str]) -> None:
        unknown = {value.strip() for value in values} - {*column.numbers, BLANK, ""}
        unknown -= self._warned_of
        if unknown:
            self._warned_of |= unknown
            logger.warning(
                "The model has no %s %s. Such a cell is kept, but does not bear on the word's "
                "other cells or its confidence.",
                self.names[column.place],
                some_of(sorted(unknown)),
            )

    @lazy
    def _columns(self) -> list[_Column]:
        names = self.manifest.label_columns
        rows = [split_tag(str(tag), names) for tag in self.labels]
        columns = []
        for name, values in zip(names, zip(*rows, strict=True), strict=True):
            distinct, of_labels = np.unique(values, return_inverse=True)
            numbers = {value: number for number, value in enumerate(distinct.tolist())}
            numbers.pop(BLANK, None)
            columns.append(_Column(self.names.index(name), numbers, of_labels))
        return columns

    def _split(self, tag: Prediction) -> Sequence[str | None]:
        return [None] * len(self.names) if tag is None else split_tag(str(tag), self.names)

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        sentences = super().fields(decisions, inputs)
        word_values = list(map(self._values, decisions.answers))
        for fields in sentences:
            fields["columns"] = {}
        for place, name in enumerate(self.names):
            column = by_sentence([values[place] for values in word_values], decisions.sizes)
            for fields, cells in zip(sentences, column, strict=True):
                fields["columns"][name] = cells
        return sentences

    def evaluate(self, held_out: HeldOut, min_confidence: float | None = None) -> Evaluation:
        outcomes = self.outcomes(held_out)
        checks = {**self._label_checks(outcomes, held_out), **held_out.checks}
        checks = {name: checks[name] for name in self.names} | checks  # in the columns' own order
        result = self.measure(outcomes, held_out, min_confidence)
        result = with_column_scores(result, checks, held_out.unseen)
        if self.manifest.label_columns or not result.per_column:
            return result
        # With an open column alone, the network's labels are only a means to it.
        (name,) = self.names
        unseen_accuracy = (result.per_column_unseen or {}).get(name)
        return replace(result, accuracy=result.per_column[name], unseen_accuracy=unseen_accuracy)

    def _label_checks(self, outcomes: Outcomes, held_out: HeldOut) -> Checks:
        """Say for which words each column of the network's labels is right."""
        names = self.manifest.label_columns
        if not names:
            return {}
        right = np.full((len(held_out.truth), len(names)), np.nan, np.float32)
        for row, true, guess in zip(outcomes.rows, outcomes.truth, outcomes.guesses, strict=True):
            if true == guess:
                right[row] = 1
                continue
            pairs = zip(split_tag(str(true), names), split_tag(str(guess), names), strict=False)
            right[row] = [true_value == value for true_value, value in pairs]
        if held_out.unfilled is not None:
            right[held_out.unfilled] = np.nan
        return dict(zip(names, right.T, strict=True))

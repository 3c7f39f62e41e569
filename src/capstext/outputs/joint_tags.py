"""Tags that join a value of each of several columns with spaces."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from capstext.data.checks import blocks
from capstext.data.columns import BLANK, split_tag, with_open_columns_apart
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.labels import Label
from capstext.data.unfilled import choices_of, with_unfilled_marked
from capstext.data.units import UNITS
from capstext.errors import CapstextError
from capstext.metrics import Evaluation
from capstext.outputs.output import Fields
from capstext.outputs.scores import Checks, Decisions, HeldOut, Outcomes
from capstext.outputs.tags import Tags
from capstext.runtime.lazy import lazy
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.limits import MAX_JOINT_TAGS
from capstext.text.memo import memoised
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

_SCORES_PER_CHARACTER = 4  # in a block's allowance, which so holds two million scores


class JointTags(Tags):
    name, most_labels = "joint tags", MAX_JOINT_TAGS

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        self.names = manifest.columns.tag_columns
        self._values = memoised(self._split, 200_000)
        self._met: set[str] = set()  # the unknown values that have been warned of

    @classmethod
    def manifest_entries(
        cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None
    ) -> Fields | None:
        names = draft.columns.joint_names
        if not names and not draft.open_columns:
            return None
        parts = len(draft.label_columns)
        if names and any(len(str(tag).split(" ")) != parts for tag in draft.labels):
            raise CapstextError(
                f"The --init model's tags join {', '.join(names)}. Give the same with --tag-column."
            )
        return {}

    def label_in(self, answer: Label) -> Label:
        if not self.manifest.open_columns:
            return answer
        values = dict(zip(self.names, split_tag(str(answer), self.names), strict=True))
        return " ".join(values[name] for name in self.manifest.label_columns) or self.names[0]

    def adopted(self, corpus: Corpus) -> Corpus:
        if self.manifest.open_columns:
            corpus = with_open_columns_apart(corpus, self.names, self.labels)
        known = dict(zip(self.labels, self.manifest.label_counts, strict=True))
        return with_unfilled_marked(super().adopted(corpus), self.manifest.label_columns, known)

    def with_partial_truths(self, scored: HeldOut, corpus: Corpus) -> HeldOut:
        """Take as the truth of a partial tag the likeliest one that agrees with it."""
        unfilled = np.zeros((len(scored.truth), len(self.manifest.label_columns)), bool)
        truth = list(scored.truth)
        if corpus.unfilled:
            (kinds, choices), logits = choices_of(corpus, self.labels), self.logits(scored.scores)
            for row, places in enumerate(chain(*corpus.unfilled)):
                unfilled[row, places] = True
                if places and (own := choices[kinds[row]]).any():
                    truth[row] = self.labels[np.where(own, logits[row], -np.inf).argmax()]
        return scored._replace(truth=truth, unfilled=unfilled)

    def in_blocks(self, examples: Iterable[Any]) -> Iterator[Iterable[Any]]:
        return blocks(
            examples, lambda words: len(words) * len(self.labels) // _SCORES_PER_CHARACTER
        )

    def agreeing(self, probabilities: Floats, inputs: Sequence[Input]) -> Floats:
        """Keep the tags that best match the cells that a word has already, its first above all."""
        given = list(chain.from_iterable(each.existing for each in inputs))
        places = [self.names.index(name) for name in self.manifest.label_columns]
        if not given or not places:
            return probabilities
        matches = np.zeros(probabilities.shape, np.int32)
        for place, (numbers, of_labels) in zip(places, self._value_numbers, strict=True):
            own = np.array([numbers.get(cells[place], -1) for cells in given])
            matches = 2 * matches + (own[:, None] == of_labels)  # a column outweighs all after it
            if new := {cells[place].strip() for cells in given} - {*numbers, BLANK, ""} - self._met:
                self._met |= new
                logger.warning(
                    "The model has no %s %s. Such a cell is kept, but does not bear on the word's "
                    "other cells or its confidence.",
                    self.names[place],
                    some_of(sorted(new)),
                )
        kept = (probabilities + 1e-30) * (matches == matches.max(1, keepdims=True))
        return np.asarray(kept / kept.sum(1, keepdims=True), np.float32)

    @lazy
    def _value_numbers(self) -> list[tuple[dict[str, int], Integers]]:
        """Number each column's values but the blank, and give each label's number, [labels]."""
        rows = (split_tag(str(tag), self.manifest.label_columns) for tag in self.labels)
        columns = (np.unique(values, return_inverse=True) for values in zip(*rows, strict=True))
        return [
            ({value: n for n, value in enumerate(values.tolist()) if value != BLANK}, of_labels)
            for values, of_labels in columns
        ]

    def _split(self, tag: str | None) -> list[Any]:
        return [None] * len(self.names) if tag is None else split_tag(tag, self.names)

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        sentences, values = (
            super().fields(decisions, inputs),
            list(map(self._values, decisions.answers)),
        )
        for found in sentences:
            found["columns"] = {}
        for place, name in enumerate(self.names):
            column = UNITS[self.task].grouped([each[place] for each in values], decisions.sizes)
            for found, own in zip(sentences, column, strict=True):
                found["columns"][name] = own
        return sentences

    def evaluate(self, held_out: HeldOut, min_confidence: float | None = None) -> Evaluation:
        result = super().evaluate(held_out, min_confidence)
        if self.manifest.label_columns or not result.per_column:
            return result
        # With an open column alone, the network's labels are only a means to it.
        (name,) = self.names
        unseen_accuracy = (result.per_column_unseen or {}).get(name)
        return replace(result, accuracy=result.per_column[name], unseen_accuracy=unseen_accuracy)

    def right_by_column(self, found: Outcomes, scored: HeldOut) -> Checks:
        right = {**self._right_in_labels(found, scored), **scored.checks}
        return {name: right[name] for name in self.names} | right  # in the columns' own order

    def _right_in_labels(self, found: Outcomes, scored: HeldOut) -> Checks:
        names = self.manifest.label_columns
        if not names:
            return {}
        right = np.full((len(scored.truth), len(names)), np.nan, np.float32)
        for row, true, guess in zip(found.rows, found.truth, found.guesses, strict=True):
            pairs = zip(split_tag(str(true), names), split_tag(str(guess), names), strict=False)
            right[row] = 1 if true == guess else [a == b for a, b in pairs][: len(names)]
        if scored.unfilled is not None:
            right[scored.unfilled] = np.nan
        return dict(zip(names, right.T, strict=True))

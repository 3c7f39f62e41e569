"""Tags that join a value of each of several columns with spaces."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from capstext.data.checks import blocks
from capstext.data.columns import BLANK, split_tag
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.unfilled import choices_of, with_unfilled_marked
from capstext.data.units import UNITS
from capstext.errors import CapstextError
from capstext.metrics import Evaluation, with_column_scores
from capstext.outputs.output import Fields
from capstext.outputs.scores import Decisions, HeldOut, Outcomes
from capstext.outputs.tags import Tags
from capstext.runtime.lazy import lazy
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.limits import MAX_JOINT_TAGS
from capstext.text.memo import memoised
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

_SCORES_PER_CHARACTER = 4  # in a block's allowance, which so holds two million scores


class JointTags(Tags):
    name, most_labels = "joint tags", MAX_JOINT_TAGS

    def __init__(self, manifest: Manifest, bundle: Bundle | None = None) -> None:
        super().__init__(manifest, bundle)
        self.names = manifest.columns.tag_columns
        self._values = memoised(self._split, 200_000)
        self._met: set[str] = set()  # the unknown values that have been warned of

    @classmethod
    def claim(cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None) -> Fields | None:
        names = draft.columns.joint_names
        if names and any(len(str(tag).split(" ")) != len(names) for tag in draft.labels):
            raise CapstextError(
                f"The --init model's tags join {', '.join(names)}. Give the same with --tag-column."
            )
        return {} if names else None

    def adopted(self, corpus: Corpus) -> Corpus:
        known = dict(zip(self.labels, self.manifest.label_counts, strict=True))
        return with_unfilled_marked(super().adopted(corpus), self.manifest.label_columns, known)

    def with_checks(self, scored: HeldOut, corpus: Corpus) -> HeldOut:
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

    def fields(self, decisions: Decisions, inputs: list[Input]) -> list[Fields]:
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

    def measure(self, found: Outcomes, scored: HeldOut, least: float | None) -> Evaluation:
        result = super().measure(found, scored, least)
        return with_column_scores(result, self._right_by_column(found, scored), scored.unseen)

    def _right_by_column(self, found: Outcomes, scored: HeldOut) -> dict[str, Floats]:
        """Give each word 1 where a column is right, 0 where it is wrong, and NaN if it is blank."""
        names = self.manifest.label_columns
        right = np.full((len(scored.truth), len(names)), np.nan, np.float32)
        for row, true, guess in zip(found.rows, found.truth, found.guesses, strict=True):
            pairs = zip(split_tag(str(true), names), split_tag(str(guess), names), strict=False)
            right[row] = 1 if true == guess else [a == b for a, b in pairs][: len(names)]
        if scored.unfilled is not None:
            right[scored.unfilled] = np.nan
        return dict(zip(names, right.T, strict=True))

"""A model beside its predictions on the report's data."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, Label, members
from capstext.errors import recorded_warnings
from capstext.inference.pipeline import Pipeline
from capstext.labelling.audit import explained_words
from capstext.report import excerpts
from capstext.scoring.explanation.results import Explanation

LabelPair = tuple[Label | None, Label | None]


class Faults(NamedTuple):
    """How an answer differs from the truth. With one label a row, each has one label or none."""

    missed: tuple[Label, ...]
    extra: tuple[Label, ...]

    @classmethod
    def of(cls, truth: Answer, guess: Answer) -> "Faults":
        true_labels, given_labels = members(truth), members(guess)
        return cls(
            missed=tuple(label for label in true_labels if label not in given_labels),
            extra=tuple(label for label in given_labels if label not in true_labels),
        )


class ScoredModel:
    """A model with its answer for each row. A row is a text, or a tagger's word that has a tag."""

    def __init__(
        self, name: str, pipeline: Pipeline, corpus: Corpus, reading_warnings: Sequence[str] = ()
    ) -> None:
        self.name = name
        self.pipeline = pipeline
        self.manifest = pipeline.manifest
        self.label_numbers = {label: number for number, label in enumerate(self.manifest.labels)}
        with recorded_warnings() as scoring_warnings:
            self.corpus = pipeline.to_score(corpus)
        self.warnings = [*reading_warnings, *scoring_warnings]
        output = pipeline.output
        self.held_out = pipeline.held_out(self.corpus)
        self.scores = output.evaluate(self.held_out)
        self.shuffled_scores = output.evaluate(pipeline.held_out(self.corpus, shuffled=True))
        self.finds_spans = self.scores.span_f1 is not None

        # Each of the following has an item for each row.
        outcomes = output.outcomes(self.held_out)
        self.corpus_rows = outcomes.rows  # which also count the words that have no tag
        self.truth = outcomes.truth
        self.guesses = outcomes.guesses
        self.confidences = outcomes.confidences
        self.is_right = outcomes.right
        self.label_sets = outcomes.sets  # empty unless the output `gives_sets`
        row_counts = self.corpus.row_counts()
        self.example_numbers = np.arange(len(self.corpus)).repeat(row_counts)[outcomes.rows]
        tokens = self.corpus.unit.places(row_counts)
        self.tokens = [tokens[row] for row in outcomes.rows]  # a word's place in its sentence
        self.lengths = self.held_out.scores.sizes[self.example_numbers]  # in words

        surest_first = np.argsort(-self.confidences, kind="stable")
        wrong_rows: list[int] = surest_first[~self.is_right[surest_first]].tolist()
        self.errors = {row: Faults.of(self.truth[row], self.guesses[row]) for row in wrong_rows}

    def place(self, row: int) -> str:
        """Say where a row stands in the user's data."""
        return excerpts.place(self.corpus, self.example_numbers[row], self.tokens[row])

    def explanations(self, pairs: Mapping[int, LabelPair]) -> dict[int, Explanation]:
        """Explain as many of the rows, taken in order, as a few seconds allow.

        Each row has the label to explain and the one to set it against, or None for the usual.
        """
        rows = list(self._affordable(pairs))
        examples = [self.corpus.inputs[self.example_numbers[row]] for row in rows]
        tokens = [self.tokens[row] for row in rows]
        numbers = [(self._number(pairs[row][0]), self._number(pairs[row][1])) for row in rows]
        explanations = self.pipeline.explainer.at(self.pipeline.inputs(examples), tokens, numbers)
        return dict(zip(rows, explanations, strict=True))

    def _number(self, label: Label | None) -> int | None:
        return None if label is None else self.label_numbers[label]

    def _affordable(self, rows: Iterable[int]) -> Iterator[int]:
        """Yield the rows that fit within the number of words that this model may read."""
        words_left = explained_words(self.pipeline)
        for row in rows:
            cost = self.pipeline.explainer.words_read(int(self.lengths[row]))
            if cost <= words_left:
                words_left -= cost
                yield row


def round_robin(
    rows: Iterable[int], groups: Sequence[Hashable] | Mapping[int, Hashable]
) -> list[int]:
    """List each group's first row, then each group's second, and so on."""
    turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
    return sorted(rows, key=lambda row: next(turns[groups[row]]))

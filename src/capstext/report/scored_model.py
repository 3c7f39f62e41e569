"""A model beside its predictions on the report's data."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple, cast

import numpy as np
from markupsafe import Markup

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, Label, members
from capstext.errors import recorded_warnings
from capstext.inference.pipeline import Pipeline
from capstext.labelling.audit import explained_words
from capstext.outputs.number import Number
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


class Scored:
    """A model with its scores. A row is a text, or a tagger's word that has a tag."""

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

        # Each of the following has an item for each row.
        # These numbers also count the words that have no tag.
        self.corpus_rows = np.flatnonzero([answer is not None for answer in self.held_out.truth])
        row_counts = self.corpus.row_counts()
        self.example_numbers = np.arange(len(self.corpus)).repeat(row_counts)[self.corpus_rows]
        tokens = self.corpus.unit.places(row_counts)
        self.tokens = [tokens[row] for row in self.corpus_rows]  # a word's place in its sentence
        self.lengths = self.held_out.scores.sizes[self.example_numbers]  # in words

    def plain(self, row: int) -> Markup:
        return excerpts.plain(self.corpus, self.example_numbers[row], self.tokens[row])

    def whole(self, row: int, excerpt: Markup) -> str:
        """Give a row's text, if its excerpt was cut or lacks what the model leaves out."""
        example, rows = self.example_numbers[row], self.manifest.rows
        if rows and rows.cleaning:
            reading, text = rows.reading(), cast(str, self.corpus.inputs[example])
            if sorted(reading.fields_of(text)) != sorted(reading.row_of(text).fields):
                return excerpts.at_length(self.corpus, example)
        return excerpts.whole(self.corpus, example, self.tokens[row], excerpt)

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


class ScoredModel(Scored):
    """A model of labels, with its answer for each row."""

    def __init__(
        self, name: str, pipeline: Pipeline, corpus: Corpus, reading_warnings: Sequence[str] = ()
    ) -> None:
        super().__init__(name, pipeline, corpus, reading_warnings)
        self.finds_spans = self.scores.span_f1 is not None
        outcomes = pipeline.output.outcomes(self.held_out)
        self.truth = outcomes.truth
        self.guesses = outcomes.guesses
        self.confidences = outcomes.confidences
        self.is_right = outcomes.right
        self.label_sets = outcomes.sets  # empty unless the output `gives_sets`

        surest_first = np.argsort(-self.confidences, kind="stable")
        wrong_rows: list[int] = surest_first[~self.is_right[surest_first]].tolist()
        self.errors = {row: Faults.of(self.truth[row], self.guesses[row]) for row in wrong_rows}


class ScoredNumbers(Scored):
    """A model of numbers, with its number and interval for each row."""

    def __init__(
        self, name: str, pipeline: Pipeline, corpus: Corpus, reading_warnings: Sequence[str] = ()
    ) -> None:
        super().__init__(name, pipeline, corpus, reading_warnings)
        output = pipeline.output
        assert isinstance(output, Number)
        assert self.scores.number
        self.scale = output.scale
        self.number_scores = self.scores.number
        self.truth, self.values = output.values(self.held_out)
        self.lows, self.highs = output.intervals(self.values)
        self.errors = np.abs(self.truth - self.values)


def round_robin(
    rows: Iterable[int], groups: Sequence[Hashable] | Mapping[int, Hashable]
) -> list[int]:
    """List each group's first row, then each group's second, and so on."""
    turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
    return sorted(rows, key=lambda row: next(turns[groups[row]]))

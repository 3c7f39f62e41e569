"""A model beside its predictions on the report's data."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, Label, members
from capstext.errors import recorded_warnings
from capstext.families import family_of
from capstext.inference.explanation.results import Explanation
from capstext.inference.pipeline import Pipeline
from capstext.report import excerpts
from capstext.text.bags import Floats

LabelPair = tuple[Label | None, Label | None]


class Faults(NamedTuple):
    """How an answer differs from the truth. With one label a row, each has one label or none."""

    missed: tuple[Label, ...]
    extra: tuple[Label, ...]

    @classmethod
    def of(cls, truth: Answer, guess: Answer) -> "Faults":
        true, given = members(truth), members(guess)
        missed = tuple(label for label in true if label not in given)
        return cls(missed, tuple(label for label in given if label not in true))


class Subject:
    """A row is a text, or a tagger's word that has a tag."""

    def __init__(self, name: str, pipeline: Pipeline, corpus: Corpus) -> None:
        self.name, self.pipeline, self.manifest = name, pipeline, pipeline.manifest
        self.numbers = {label: number for number, label in enumerate(self.manifest.labels)}
        with recorded_warnings() as self.warnings:
            self.corpus = corpus = pipeline.to_score(corpus)
        self.scored = scored = pipeline.held_out(corpus)
        output = pipeline.output
        self.scores = output.evaluate(scored)
        self.shuffled_scores = output.evaluate(pipeline.held_out(corpus, shuffled=True))

        outcomes, counts = output.outcomes(scored), corpus.row_counts()
        rows, self.truth, self.guesses, self.confidences, self.sets = outcomes
        self.right, places = outcomes.right, corpus.unit.places(counts)
        self.examples = np.arange(len(corpus)).repeat(counts)[rows]
        self.tokens = [places[row] for row in rows]  # a tagger's places in its sentences
        self.lengths = scored.scores.sizes[self.examples]  # in words

        order = np.argsort(-self.confidences, kind="stable")
        wrong: list[int] = order[~self.right[order]].tolist()
        # The rows that it gets wrong, the surest first.
        self.errors = {row: Faults.of(self.truth[row], self.guesses[row]) for row in wrong}

    def place(self, row: int) -> str:
        return excerpts.place(self.corpus, self.examples[row], self.tokens[row])

    def claims(self) -> tuple[Floats, NDArray[np.bool_]]:
        """Return the confidence of each label that was given, and whether that label is right."""
        if not self.sets:
            return self.confidences, self.right
        pairs = list(zip(self.sets, map(members, self.truth), strict=True))
        return (
            np.array([each for given, _ in pairs for each in given.values()]),
            np.array([label in true for given, true in pairs for label in given], bool),
        )

    def explanations(self, pairs: Mapping[int, LabelPair]) -> dict[int, Explanation]:
        """Explain as many of the rows, taken in order, as a few seconds allow.

        Each row has the label to explain and the one to set it against, or None for the usual.
        """
        chosen = list(self._affordable(pairs))
        inputs = self.pipeline.inputs([self.corpus.inputs[self.examples[row]] for row in chosen])
        numbers = [(self._number(pairs[row][0]), self._number(pairs[row][1])) for row in chosen]
        found = self.pipeline.explainer.at(inputs, [self.tokens[row] for row in chosen], numbers)
        return dict(zip(chosen, found, strict=True))

    def _number(self, label: Label | None) -> int | None:
        return None if label is None else self.numbers[label]

    def _affordable(self, rows: Iterable[int]) -> Iterator[int]:
        left = family_of(self.manifest.config.preset, self.manifest.task).explained_words
        for row in rows:
            if (cost := self.pipeline.explainer.words_read(int(self.lengths[row]))) <= left:
                left -= cost
                yield row


def in_turns(rows: Iterable[int], groups: Sequence[Hashable] | Mapping[int, Hashable]) -> list[int]:
    """List each group's first row, then each group's second, and so on."""
    turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
    return sorted(rows, key=lambda row: next(turns[groups[row]]))

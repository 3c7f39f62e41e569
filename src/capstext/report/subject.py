"""A model beside its predictions on the report's data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer
from capstext.families import family_of
from capstext.inference.explanation.results import Explanation
from capstext.inference.pipeline import Pipeline


class Subject:
    """A row is a text, or a tagger's word that has a tag. Every model has the same rows."""

    def __init__(self, name: str, pipeline: Pipeline, corpus: Corpus) -> None:
        self.name, self.pipeline, self.manifest = name, pipeline, pipeline.manifest
        self.corpus = corpus = pipeline.to_score(corpus)
        scored, output = pipeline.held_out(corpus), pipeline.output
        self.scores = output.evaluate(scored)
        self.shuffled_scores = output.evaluate(pipeline.held_out(corpus, shuffled=True))

        outcomes, counts = output.outcomes(scored), corpus.row_counts()
        rows, self.truth, self.guesses, self.confidences, self.sets = outcomes
        self.right, places = outcomes.right, corpus.unit.places(counts)
        self.examples = np.arange(len(corpus)).repeat(counts)[rows]
        self.tokens = [places[row] for row in rows]  # a tagger's places in its sentences
        self.lengths = scored.scores.sizes[self.examples]  # in words

    def place(self, row: int) -> str:
        """Say where the row's text or sentence stands in the data file."""
        return f"{self.corpus.place} {self.corpus.source_rows[self.examples[row]]:,}"

    def explanations(self, rows: Iterable[int]) -> dict[int, Explanation]:
        """Explain as many of the rows, taken in order, as a few seconds allow."""
        chosen = list(self._affordable(rows))
        inputs = self.pipeline.inputs([self.corpus.inputs[self.examples[row]] for row in chosen])
        found = self.pipeline.explainer.at(inputs, [self.tokens[row] for row in chosen], None)
        return dict(zip(chosen, found, strict=True))

    def _affordable(self, rows: Iterable[int]) -> Iterator[int]:
        left = family_of(self.manifest.config.preset, self.manifest.task).explained_words
        for row in rows:
            if (cost := self.pipeline.explainer.words_read(int(self.lengths[row]))) <= left:
                left -= cost
                yield row


def in_turns(rows: Sequence[int], labels: Sequence[Answer]) -> list[int]:
    """List each label's first row, then each label's second, and so on."""
    turns: defaultdict[Answer, Iterator[int]] = defaultdict(count)
    return sorted(rows, key=lambda row: next(turns[labels[row]]))

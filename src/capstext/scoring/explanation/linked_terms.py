"""The terms of a target whose answers depend on another's."""

from collections.abc import Callable

import numpy as np

from capstext.outputs.output import Output
from capstext.outputs.scores import Scores
from capstext.scoring.cascade import AnyScorer
from capstext.scoring.explanation.sources import PlacedWords, TermSource, text_starts
from capstext.scoring.explanation.terms import Terms, label_pairs
from capstext.scoring.targets import LinkTables
from capstext.text.bags import Floats, Integers


class ChildTerms:
    """A network's own terms, for the labels that are given once the parent has had its say."""

    def __init__(self, terms: TermSource, scorer: AnyScorer, output: Output) -> None:
        self._terms = terms
        self._scorer = scorer
        self._output = output
        self.method = terms.method
        self.max_length = terms.max_length
        self.reach = terms.reach

    def of_texts(self, texts: list[str], pairs: Integers) -> tuple[Terms, PlacedWords]:
        scores = Scores.join(self._scorer.score(texts))
        probabilities = self._output.probabilities(scores)
        chosen = self._output.decode(probabilities, scores.sizes, None).chosen
        labels = label_pairs(probabilities, chosen, pairs)
        terms, words = self._of_labels(texts, labels)
        confidences = probabilities[np.arange(len(labels)), labels[:, 0]]
        return terms._replace(labels=labels, confidences=confidences), words

    def _of_labels(self, texts: list[str], labels: Integers) -> tuple[Terms, PlacedWords]:
        return self._terms.of_texts(texts, labels)

    def of_sentences(
        self, sentences: list[list[str]], tokens: list[int] | None, pairs: Integers
    ) -> tuple[Terms, Integers]:
        raise AssertionError("targets are of whole texts")


class LinkedTerms(ChildTerms):
    """The words' terms are those of the source's labels that lead most to this target's two.

    A feature's term also has the logarithm of how much likelier its value makes each label.
    """

    def __init__(
        self,
        terms: TermSource,
        scorer: AnyScorer,
        output: Output,
        tables: LinkTables,
        source_probabilities: Callable[[list[str]], Floats],
    ) -> None:
        super().__init__(terms, scorer, output)
        self._tables = tables
        self._source_probabilities = source_probabilities

    def _of_labels(self, texts: list[str], labels: Integers) -> tuple[Terms, PlacedWords]:
        tables = self._tables
        values = tables.values_of(texts)[:, None]
        chances = tables.by_value[:, values, labels].transpose(
            1, 2, 0
        )  # [rows, 2, source's labels]
        # A label that leads there only by the smoothing is no way to it, however likely it is.
        ways = chances**2 * self._source_probabilities(texts)[:, None]
        first = ways[:, 0].argmax(1)
        ways[np.arange(len(first)), 1, first] = -1
        sources = np.column_stack([first, ways[:, 1].argmax(1)])
        terms, words = self._terms.of_texts(texts, sources)
        rows = self._output.manifest.rows
        if tables.link.feature is None or rows is None or terms.biases is None:
            return terms, words

        # Both labels are judged under the likeliest of the source's.
        with_value = tables.by_value[first[:, None], values, labels]
        gains = np.log(with_value / tables.by_source[first[:, None], labels])  # [rows, 2]
        reading, cell = rows.reading(), len(rows.fields) + tables.link.feature
        of_words, biases = terms.words.copy(), terms.biases.copy()
        for number, (text, start) in enumerate(zip(texts, text_starts(texts), strict=True)):
            row = reading.row_of(text)
            if row.cells[cell]:
                of_words[words.starts.searchsorted(start + row.starts[cell])] += gains[number]
            else:
                biases[number] += gains[number]
        return terms._replace(scores=terms.scores + gains, biases=biases, words=of_words), words

"""A model beside its predictions on the report's data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np

from capstext.data.corpus import Answer, Corpus, TaggedCorpus
from capstext.inference.evaluation import (
    HeldOut,
    evaluate,
    shuffled,
    warn_of_overlap,
    with_model_labels,
)
from capstext.inference.explanation.explainer import Explainer
from capstext.inference.explanation.results import Explanation
from capstext.inference.recall import known_words
from capstext.inference.scorer import Scorer
from capstext.storage.bundle import Bundle
from capstext.text.bags import starts_of

# How many words a model may read for one section's explanations: a few seconds' worth.
_BUDGET, _PAPER_BUDGET = 2_000_000, 100_000


class Subject:
    """A row is a text, or a tagger's word that has a tag. Every model has the same rows."""

    def __init__(self, name: str, bundle: Bundle, corpus: Corpus) -> None:
        self.name, self.bundle, self.manifest = name, bundle, bundle.manifest
        self.scorer = scorer = Scorer(bundle, threads=1)
        self.explainer = Explainer(bundle, scorer, threads=1)
        self.corpus = corpus = with_model_labels(corpus, self.manifest)
        warn_of_overlap(corpus, bundle.arrays["text_hashes"], "evaluation")
        scored = HeldOut.of(corpus, scorer, known_words(bundle))
        self.scores = evaluate(scored, self.manifest)
        mixed = HeldOut.of(shuffled(corpus, scorer.featuriser), scorer, ())
        self.shuffled_scores = evaluate(mixed, self.manifest)

        outcomes = scored.outcomes(self.manifest)
        rows, self.truth, self.guesses, self.confidences, self.right, self.sets = outcomes
        sizes = scored.scores.sizes
        is_tagged = isinstance(corpus, TaggedCorpus)
        self.examples = np.repeat(np.arange(len(sizes)), sizes)[rows] if is_tagged else rows
        self.tokens = rows - starts_of(sizes)[self.examples]  # a tagger's places in its sentences
        self.lengths = sizes[self.examples]  # in words

    def place(self, row: int) -> str:
        """Where the row's text or sentence stands in the data file."""
        return f"{self.corpus.unit} {self.corpus.numbers[self.examples[row]]:,}"

    def explanations(self, rows: Iterable[int]) -> dict[int, Explanation]:
        """For as many of the rows, taken in order, as the budget allows."""
        chosen = list(self._affordable(rows))
        examples, corpus = self.examples[chosen].tolist(), self.corpus
        if isinstance(corpus, TaggedCorpus):
            sentences = [corpus.sentences[example] for example in examples]
            texts, tokens = list(map(" ".join, sentences)), self.tokens[chosen].tolist()
            found = self.explainer.of_sentences(texts, sentences, tokens)
        else:
            found = self.explainer.of_texts([corpus.texts[example] for example in examples])
        return dict(zip(chosen, found, strict=True))

    def _affordable(self, rows: Iterable[int]) -> Iterator[int]:
        left = _PAPER_BUDGET if self.manifest.config.preset == "paper" else _BUDGET
        for row in rows:
            if (cost := self._words_read(int(self.lengths[row]))) <= left:
                left -= cost
                yield row

    def _words_read(self, length: int) -> int:
        if self.explainer.method == "routing":
            return length
        if self.manifest.task == "tag":
            return length + min(length, 2 * self.scorer.reach + 1) ** 2
        fixed = self.scorer.featuriser.max_length or length
        return (min(length, fixed) + 1) * fixed


def in_turns(rows: Sequence[int], labels: Sequence[Answer]) -> list[int]:
    """Each label's first row, then each label's second, and so on."""
    turns: defaultdict[Answer, Iterator[int]] = defaultdict(count)
    return sorted(rows, key=lambda row: next(turns[labels[row]]))

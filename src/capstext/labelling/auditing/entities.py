"""Widen doubts about single words to whole entities, with other tags that the scheme allows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.labelling.auditing.noise import Marks, Reals
from capstext.labelling.auditing.rows import AuditedRows
from capstext.text.bags import starts_of
from capstext.text.sequences import Lattice, Transitions
from capstext.text.spans import Scheme, spans_of

# Keeps the logarithm of a tag that cannot stand somewhere on the scale of the others.
_MIN_PROBABILITY = 1e-9
# How a tag that nobody doubts weighs against the others, so that it changes only if it must.
_UNDOUBTED_WEIGHT = 100.0


class Stretch(NamedTuple):
    """Words that hold whole entities, both as they are tagged and as they might be."""

    start: int
    suggested: list[int]  # the number of each word's tag

    @property
    def end(self) -> int:
        return self.start + len(self.suggested)

    def tag_of(self, token: int) -> int:
        return self.suggested[token - self.start]


class Entities:
    def __init__(self, corpus: Corpus, tags: Sequence[str], scheme: Scheme, logits: Reals) -> None:
        """Take the logits that each word of the corpus has by itself, [words, tags]."""
        self._corpus = corpus
        self._tags = tags
        self._transitions = Transitions(tags, scheme)
        lattice = Lattice(self._transitions, softmax(logits, 1), corpus.row_counts())
        # Those of each word's tags among its sentence's valid sequences.
        self.logits = np.asarray(np.log(lattice.marginals + _MIN_PROBABILITY), np.float32)

    def stretches_around(
        self, rows: AuditedRows, doubted: list[int], suggested: Marks
    ) -> dict[int, Stretch]:
        """Find the entities around doubted words, each under the first of its rows in `doubted`."""
        by_example: dict[int, dict[int, int]] = defaultdict(dict)
        for row in doubted:
            by_example[rows.examples[row]][rows.tokens[row] or 0] = row
        starts = starts_of(self._corpus.row_counts())
        stretches = {}
        for example, rows_by_token in by_example.items():
            tags = self._corpus.tag_lists[example]
            given = [None if tag is None else rows.label_numbers.get(tag) for tag in tags]
            logits = self.logits[starts[example] :][: len(given)]
            preferred = {
                token: int(suggested[row].argmax()) for token, row in rows_by_token.items()
            }
            for stretch in self._retag(logits, given, preferred):
                inside = range(stretch.start, stretch.end)
                first_row = next(row for token, row in rows_by_token.items() if token in inside)
                stretches[first_row] = stretch
        return stretches

    def describe(self, example: int, stretch: Stretch) -> Entry:
        """Return the fields of a doubt that differ once it is about a whole stretch."""
        tokens = slice(stretch.start, stretch.end)
        _, source_row = self._corpus.where(example, stretch.start)
        given = self._corpus.tag_lists[example][tokens]
        return Entry(
            row=source_row,
            word=" ".join(self._corpus.sentences[example][tokens]),
            token=stretch.start,
            label=" ".join("_" if tag is None else str(tag) for tag in given),
            suggested=" ".join(self._tags[tag] for tag in stretch.suggested),
        )

    def _retag(
        self, logits: Reals, given: list[int | None], preferred: dict[int, int]
    ) -> Iterator[Stretch]:
        """Retag a sentence, [words, tags]. `preferred` has another tag for each doubted word."""
        weights = np.exp(logits, dtype=np.float32)
        for word, tag in enumerate(given):
            if word in preferred:
                weights[word, tag] = 0
                weights[word, preferred[word]] += 1
            elif tag is not None:
                weights[word, tag] = _UNDOUBTED_WEIGHT
        new = self._transitions.likeliest(weights, np.array([len(given)])).tolist()
        old = [new[word] if tag is None else tag for word, tag in enumerate(given)]

        changed = self._changed_words(old, new)
        for start in sorted(word for word in changed if word - 1 not in changed):
            end = start
            while end in changed:
                end += 1
            if any(word in preferred for word in range(start, end)):
                yield Stretch(start, new[start:end])

    def _changed_words(self, old: list[int], new: list[int]) -> set[int]:
        """Find the words whose tags differ, with the rest of each old or new entity of theirs."""
        changed = {word for word, tag in enumerate(old) if tag != new[word]}
        entities = [
            set(range(span.start, span.end))
            for tags in (old, new)
            for span in spans_of([self._tags[tag] for tag in tags])
        ]
        while True:
            partly_changed = [words for words in entities if words & changed and words - changed]
            if not partly_changed:
                return changed
            changed = changed.union(*partly_changed)

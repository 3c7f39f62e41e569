"""Labelled examples in memory."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from capstext.config import Task
from capstext.data.labels import Answer, Label, members, sorted_set
from capstext.data.near_copies import Fingerprints, hash_of
from capstext.data.read_options import ReadOptions
from capstext.data.units import UNITS, Splitter, Unit
from capstext.runtime.lazy import lazy
from capstext.text.bags import Integers
from capstext.text.identifiers import masked
from capstext.text.offsets import RawSentence
from capstext.text.words import normalise


@dataclass(frozen=True)
class Corpus:
    """Texts with a label or a tuple of labels each, or token lists with their tag lists.

    A tag of None marks a word that is left out of the loss and the score.
    """

    task: Task
    inputs: list[Any]
    answers: list[Any]
    # The options that would read this data again, with the chosen columns filled in by name.
    layout: ReadOptions = field(default_factory=ReadOptions)
    # Where each example stands in its source, counted in lines, rows or whatever `place` names.
    source_rows: list[int] = field(default_factory=list, compare=False)
    place: str = field(default="item", compare=False)
    # How much each example counts in training. It is empty if they all count the same.
    weights: list[float] = field(default_factory=list)
    format: str = field(default="", compare=False)  # As --input-format names it.
    # The number that the source has for each label, where it names its numbers.
    label_codes: Mapping[str, int] = field(default_factory=dict, compare=False)
    # For each sentence, the line or row of each of its words in its own file.
    word_rows: list[list[int]] = field(default_factory=list, compare=False)
    # Of data in several files, each example's file, and the source row before that file's first.
    files: list[tuple[str, int]] = field(default_factory=list, compare=False)
    # A treebank's sentences as raw text. One is None if its words cannot be placed in any.
    written: list[RawSentence | None] = field(default_factory=list, compare=False)
    # Each word's value or None in the open columns, by name, once those are taken out of the tags.
    open_columns: Mapping[str, list[list[str | None]]] = field(default_factory=dict)
    # If a treebank is partly annotated, the columns of each word's tag that are only guesses.
    unfilled: list[list[tuple[int, ...]]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def unit(self) -> Unit:
        return UNITS[self.task]

    @property
    def is_multi_label(self) -> bool:
        return any(isinstance(answer, tuple) for answer in self.answers[:1])

    def row_counts(self) -> Integers:
        """Return how many rows of scores each example has."""
        return self.unit.row_counts(np.fromiter(map(len, self.inputs), np.intp))

    def row_answers(self) -> list[Answer | None]:
        """Return an answer per text, or a tag per word with the sentences laid end to end."""
        return self.unit.flat(self.answers)

    def whole_answers(self) -> list[Answer | None]:
        """Return `row_answers`, with None for a tag that is partly a guess."""
        pairs = zip_longest(self.row_answers(), chain(*self.unfilled))
        return [None if unfilled else answer for answer, unfilled in pairs]

    def label_counts(self) -> Counter[Label]:
        return Counter(label for answer in self.row_answers() for label in members(answer))

    def strata(self) -> list[Label | None]:
        """Return what splits keep in proportion: each text's label, or its rarest."""
        if not self.unit.is_stratified:
            return [None] * len(self)
        counts = self.label_counts()
        return [min(members(a), key=counts.__getitem__, default=None) for a in self.answers]

    def hashes(self) -> NDArray[np.uint64]:
        """Return a number per example, equal for texts that differ only in case or spacing."""
        return _hashes(map(normalise, self.unit.texts(self.inputs)))

    def masked_hashes(self) -> NDArray[np.uint64]:
        """Return `hashes` that are fit to save: no address, long number or code goes into them."""
        return _hashes(masked(normalise(text)) for text in self.unit.texts(self.inputs))

    @lazy
    def fingerprints(self) -> Fingerprints:
        return Fingerprints.of(self.unit.texts(self.inputs))

    def where(self, example: int, token: int | None = None) -> tuple[str | None, int]:
        """Return the file, if there are several, and the row in it of an example or of its word."""
        file, before = self.files[example] if self.files else (None, 0)
        if self.word_rows:
            return file, self.word_rows[example][token or 0]
        return file, self.source_rows[example] - before

    def word_lists(self, split: Splitter) -> list[list[str]]:
        return [self.unit.words(example, split) for example in self.inputs]

    def select(self, examples: Iterable[int]) -> Self:
        """Keep these examples, with their places in the source."""
        kept = list(examples)
        filled = {
            name: values for name, values in vars(self).items() if type(values) is list and values
        }
        changes: Any = {name: [values[n] for n in kept] for name, values in filled.items()}
        changes["open_columns"] = {
            name: [values[n] for n in kept] for name, values in self.open_columns.items()
        }
        return replace(self, **changes)

    def unanswered(self, inputs: list[Any]) -> "Corpus":
        """Return other examples of the same task, with None for every answer."""
        blank = Corpus(self.task, inputs, [])
        return blank._with_row_answers([None] * blank.row_counts().sum())

    def respelled(self, spellings: Mapping[Label, Label]) -> Self:
        """Replace each label. Tuples are sorted and rid of repeats, so equal sets are equal."""
        answers = self.row_answers()
        changed = {
            answer: sorted_set(map(spellings.__getitem__, answer))
            if isinstance(answer, tuple)
            else spellings[answer]
            for answer in set(answers)
            if answer is not None
        }
        return self._with_row_answers([changed.get(answer) for answer in answers])  # type: ignore[arg-type]

    def shuffled(self, split: Splitter) -> Self:
        """Put each example's words in a random order, the same on every call. Tags move too."""
        lists = self.word_lists(split)
        orders = list(map(shuffled_order, lists))
        mixed = ([words[n] for n in order] for words, order in zip(lists, orders, strict=True))
        answers = list(map(self.unit.reordered, self.answers, orders))
        inputs = list(map(self.unit.example_of, mixed))
        open_columns = {
            name: list(map(self.unit.reordered, values, orders))
            for name, values in self.open_columns.items()
        }
        unfilled = list(map(self.unit.reordered, self.unfilled, orders))
        return replace(
            self,
            inputs=inputs,
            answers=answers,
            open_columns=open_columns,
            unfilled=unfilled,
            written=[],
        )

    def _with_row_answers(self, answers: list[Any]) -> Self:
        return replace(self, answers=self.unit.grouped(answers, self.row_counts()))


def _hashes(texts: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([hash_of(" ".join(text.lower().split())) for text in texts], np.uint64)


def shuffled_order(words: list[str]) -> list[int]:
    seed = " ".join(words).lower().encode(errors="replace")
    return random.Random(seed).sample(range(len(words)), len(words))

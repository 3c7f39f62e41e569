"""Labelled examples in memory."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import NamedTuple, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from capstext.config import Task
from capstext.data.labels import HIGH, LOW, Answer, ExampleAnswer, Label, members, sorted_set
from capstext.data.near_copies import Fingerprints, Hashes, hash_of
from capstext.data.read_options import ReadOptions
from capstext.data.units import UNITS, Example, Unit, WordsOfText
from capstext.runtime.lazy import lazy
from capstext.text.bags import Integers
from capstext.text.fielded import FieldedText
from capstext.text.identifiers import masked
from capstext.text.offsets import RawSentence
from capstext.text.trees import Tree
from capstext.text.words import normalise

_Value = TypeVar("_Value")

_STRATA_OF_NUMBERS = 5


class UnusedColumns(NamedTuple):
    """What a table holds that a user may want to add."""

    prose: tuple[str, ...] = ()
    likely_features: tuple[str, ...] = ()


@dataclass(frozen=True)
class Corpus:
    """Texts with a label, a tuple of labels or a number each, or token lists with their tag lists.

    A tag of None marks a word that is left out of the loss and the score.
    """

    task: Task
    inputs: Sequence[Example]
    answers: Sequence[ExampleAnswer]
    # The options that would read this data again, with the chosen columns filled in by name.
    read_options: ReadOptions = field(default_factory=ReadOptions)
    # Where each example stands in its source, counted in lines, rows or whatever `place` names.
    source_rows: list[int] = field(default_factory=list, compare=False)
    place: str = field(default="item", compare=False)
    # How much each example counts in training. It is empty if they all count the same.
    weights: list[float] = field(default_factory=list)
    format: str = field(default="", compare=False)  # As --input-format names it.
    # The number that the source has for each label, where it names its numbers.
    label_codes: Mapping[str, int] = field(default_factory=dict, compare=False)
    unused: UnusedColumns = field(default_factory=UnusedColumns, compare=False)
    # For each sentence, the line or row of each of its words in its own file.
    word_rows: list[list[int]] = field(default_factory=list, compare=False)
    # Of data in several files, each example's file, and the source row before that file's first.
    files: list[tuple[str, int]] = field(default_factory=list, compare=False)
    # A treebank's sentences as raw text. One is None if its words cannot be placed in any.
    raw_sentences: list[RawSentence | None] = field(default_factory=list, compare=False)
    # Each word's value or None in the open columns, by name, once those are taken out of the tags.
    open_columns: Mapping[str, list[list[str | None]]] = field(default_factory=dict)
    # If a treebank is partly annotated, the columns of each word's tag that are only guesses.
    unfilled: list[list[tuple[int, ...]]] = field(default_factory=list)
    # Each sentence's dependency tree, if those were asked for. Any of them may be blank.
    trees: list[Tree] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def unit(self) -> Unit:
        return UNITS[self.task]

    @property
    def is_multi_label(self) -> bool:
        return any(isinstance(answer, tuple) for answer in self.answers[:1])

    @property
    def has_trees(self) -> bool:
        return any(tree.has_arcs for tree in self.trees)

    @property
    def has_numbers(self) -> bool:
        return any(isinstance(answer, float) for answer in self.answers[:1])

    @property
    def numbers(self) -> NDArray[np.float64]:
        """Return `answers`, for code that serves only models of numbers."""
        assert self.has_numbers
        return np.array(self.answers, float)

    @property
    def sentences(self) -> list[list[str]]:
        """Return `inputs`, for code that serves only taggers."""
        assert self.task == "tag"
        return cast("list[list[str]]", self.inputs)

    @property
    def tag_lists(self) -> list[list[Label | None]]:
        """Return `answers`, for code that serves only taggers."""
        assert self.task == "tag"
        return cast("list[list[Label | None]]", self.answers)

    @property
    def text_answers(self) -> list[Answer]:
        """Return `answers`, for code that serves only classifiers and their labelled data."""
        assert self.task == "classify"
        return cast("list[Answer]", self.answers)

    def texts(self) -> list[str]:
        """Return each example as a text. A sentence's tokens are joined by spaces."""
        return list(self.unit.texts(self.inputs))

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

    def row_labels(self) -> Sequence[Answer | None]:
        """Return `row_answers`, with any numbers as two labels: the lower and the higher half."""
        if not self.has_numbers:
            return self.row_answers()
        return [(LOW, HIGH)[half] for half in self._parts_by_rank(2)]

    def _parts_by_rank(self, count: int) -> list[int]:
        """Divide the numbers into equal parts. The order of the rows settles no tie."""
        ranks = np.lexsort((self.hashes(), self.numbers)).argsort()
        parts: list[int] = (ranks * count // len(self)).tolist()
        return parts

    def label_counts(self) -> Counter[Label]:
        return Counter(label for answer in self.row_labels() for label in members(answer))

    def strata(self) -> list[Label | None]:
        """Return what splits keep in proportion: each text's label, or its rarest."""
        if not self.unit.is_stratified:
            return [None] * len(self)
        if self.has_numbers:
            return list(self._parts_by_rank(min(_STRATA_OF_NUMBERS, 1 + len(self) // 20)))
        counts = self.label_counts()
        label_sets = map(members, self.row_answers())
        return [min(labels, key=counts.__getitem__, default=None) for labels in label_sets]

    def hashes(self) -> Hashes:
        """Return a number per example, equal for texts that differ only in case or spacing."""
        return _hashes(map(normalise, self.unit.texts(self.inputs)))

    def masked_hashes(self) -> Hashes:
        """Return `hashes` that are fit to save: no address, long number or code goes into them."""
        return _hashes(masked(normalise(text)) for text in self.unit.texts(self.inputs))

    @lazy
    def fingerprints(self) -> Fingerprints:
        return Fingerprints.of(self.unit.texts(self.inputs))

    def where(self, example: int, token: int | None = None) -> tuple[str | None, int]:
        """Return the file, if there are several, and the row in it of an example or of its word."""
        file, rows_before = self.files[example] if self.files else (None, 0)
        if self.word_rows:
            return file, self.word_rows[example][token or 0]
        return file, self.source_rows[example] - rows_before

    @property
    def place_name(self) -> str:
        """Name what the numbers of `where` count, for a message."""
        return "line" if self.word_rows else self.place

    def word_lists(self, split: WordsOfText) -> list[list[str]]:
        return [self.unit.words(example, split) for example in self.inputs]

    def select(self, examples: Iterable[int]) -> Self:
        """Keep these examples, with their places in the source."""
        numbers = list(examples)

        def kept(values: Sequence[_Value]) -> list[_Value]:
            return [values[number] for number in numbers] if values else []

        return replace(
            self,
            inputs=kept(self.inputs),
            answers=kept(self.answers),
            source_rows=kept(self.source_rows),
            weights=kept(self.weights),
            word_rows=kept(self.word_rows),
            files=kept(self.files),
            raw_sentences=kept(self.raw_sentences),
            open_columns={name: kept(values) for name, values in self.open_columns.items()},
            unfilled=kept(self.unfilled),
            trees=kept(self.trees),
        )

    def unanswered(self, inputs: Sequence[Example]) -> "Corpus":
        """Return other examples of the same task, with None for every answer."""
        blank = Corpus(self.task, inputs, [])
        return blank.with_row_answers([None] * blank.row_counts().sum())

    def respelled(self, spellings: Mapping[Label, Label]) -> Self:
        """Replace each label. Tuples are sorted and rid of repeats, so equal sets are equal."""
        answers = self.row_answers()
        changed: dict[Answer | None, Answer | None] = {}
        for answer in set(answers):
            if isinstance(answer, tuple):
                changed[answer] = sorted_set(spellings[label] for label in answer)
            elif answer is None or isinstance(answer, float):
                changed[answer] = answer
            else:
                changed[answer] = spellings[answer]
        return self.with_row_answers([changed[answer] for answer in answers])

    def shuffled(self, split: WordsOfText) -> Self:
        """Put each example's words in a random order, the same on every call. Tags move too."""
        if any(isinstance(example, FieldedText) for example in self.inputs):
            return replace(self, inputs=[_shuffled_row(text, split) for text in self.texts()])
        word_lists = self.word_lists(split)
        orders = [shuffled_order(words) for words in word_lists]

        def reordered(lists: list[list[_Value]]) -> list[list[_Value]]:
            pairs = zip(lists, orders, strict=False)  # a field that is not in use is empty
            return [[values[place] for place in order] for values, order in pairs]

        answers = self.row_answers()
        moved = self.with_row_answers([answers[row] for row in self.unit.reordered_rows(orders)])
        return replace(
            moved,
            inputs=[self.unit.example_of(words) for words in reordered(word_lists)],
            open_columns={name: reordered(values) for name, values in self.open_columns.items()},
            unfilled=reordered(self.unfilled),
            raw_sentences=[],
            trees=[],
        )

    def with_row_answers(self, answers: list[Answer | None]) -> Self:
        """Take other answers, in the form that `row_answers` gives."""
        by_example = self.unit.grouped(answers, self.row_counts())
        return replace(self, answers=cast("list[ExampleAnswer]", by_example))


def _hashes(texts: Iterable[str]) -> Hashes:
    return np.array([hash_of(" ".join(text.lower().split())) for text in texts], np.uint64)


def _shuffled_row(text: str, split: WordsOfText) -> str:
    """Keep each word in its own field."""
    row = text if isinstance(text, FieldedText) else FieldedText.of([text])
    word_lists = map(split, row.fields)
    fields = [" ".join(words[place] for place in shuffled_order(words)) for words in word_lists]
    return FieldedText.of(fields, row.features)


def shuffled_order(words: list[str]) -> list[int]:
    seed = " ".join(words).lower().encode(errors="replace")
    return random.Random(seed).sample(range(len(words)), len(words))

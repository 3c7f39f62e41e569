"""What gets an answer: a whole text, or each word of a sentence.

An example is a text or a list of tokens. A row is what is scored: that text, or one token.
Code that serves both tasks asks a `Unit` whatever depends on which of the two it has.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import ClassVar, Protocol, Self, TypeVar, cast

import numpy as np

from capstext.config import Task
from capstext.data.checks import checked_sentences, checked_texts
from capstext.data.inputs import Input
from capstext.data.labels import Answer, ExampleAnswer
from capstext.text.bags import Integers
from capstext.text.offsets import WordSplitter
from capstext.text.splitting import WordStyle
from capstext.text.windows import Windows

Example = str | list[str]
WordsOfText = Callable[[str], list[str]]


class _Sliceable(Protocol):
    def __getitem__(self, part: slice, /) -> Self: ...


_Row = TypeVar("_Row")
_Rows = TypeVar("_Rows", bound=_Sliceable)  # a list or an array


def end_to_end(sentences: Iterable[Iterable[_Row]]) -> list[_Row]:
    """Lay whatever each sentence has for its words in one list."""
    return [row for rows in sentences for row in rows]


def by_sentence(rows: _Rows, sizes: Integers) -> list[_Rows]:
    """Undo `end_to_end`, given how many words each sentence has."""
    return [rows[start:end] for start, end in pairwise([0, *sizes.cumsum().tolist()])]


def as_texts(examples: Iterable[Example]) -> Iterable[str]:
    """Take a classifier's examples, which are all texts, as such."""
    return cast("Iterable[str]", examples)


class Unit:
    """The text, which is its own single row."""

    task: ClassVar[Task] = "classify"
    word_style: ClassVar[WordStyle] = "words"
    is_stratified = True  # whether splits keep the labels' proportions

    # For messages:
    model_name = "classifier"
    example_name = "text"
    rows_name = "texts"
    activity = "Classifying"
    label_flag = "--label-column"

    def checked(self, given: object, split: WordSplitter) -> Sequence[Example]:
        """Return the examples that a Python caller passed."""
        return checked_texts(given)

    def inputs(self, given: object, split: WordSplitter) -> list[Input]:
        """Return those examples, each with the text that offsets count in."""
        return [Input(text, []) for text in checked_texts(given)]

    def example_in(self, source: Input) -> Example:
        return source.text

    def chunks(self, examples: Iterable[Example]) -> Iterable[Sequence[str]]:
        """Cut each example at its spaces."""
        return map(str.split, as_texts(examples))

    def texts(self, examples: Iterable[Example]) -> Iterable[str]:
        return as_texts(examples)

    def words(self, example: Example, split: WordsOfText) -> list[str]:
        return split(str(example))

    def example_of(self, words: list[str]) -> Example:
        return " ".join(words)

    def tokens(self, examples: Iterable[Example]) -> list[str]:
        """Return the words that have a row of their own."""
        return []

    def row_counts(self, lengths: Integers) -> Integers:
        """Return how many rows examples of these lengths have."""
        return np.ones_like(lengths)

    def places(self, counts: Iterable[int]) -> list[int | None]:
        """Return each row's place among its example's words. A whole text has none."""
        return [None for _ in counts]

    def rows_of(self, windows: Windows) -> Integers:
        """Return the rows that windows are trained on, laid end to end."""
        return windows.owners

    def flat(self, answers: Iterable[ExampleAnswer]) -> list[Answer | None]:
        """Lay the examples' answers end to end, one for each row."""
        return list(cast("Iterable[Answer | None]", answers))

    def grouped(self, rows: _Rows, counts: Integers) -> _Rows | list[_Rows]:
        """Undo `flat`: give what each example has, from a list or an array of rows."""
        return rows

    def reordered_rows(self, orders: Iterable[list[int]]) -> list[int]:
        """Say from which row each one comes, once each example's words are in these orders."""
        return [row for row, _ in enumerate(orders)]


class WordUnit(Unit):
    """Each word of a sentence."""

    task = "tag"
    word_style = "tokens"
    is_stratified = False

    model_name = "tagger"
    example_name = "sentence"
    rows_name = "words"
    activity = "Tagging"
    label_flag = "--tag-column"

    def checked(self, given: object, split: WordSplitter) -> Sequence[Example]:
        sentences = checked_sentences(given)
        raw = [sentence for sentence in sentences if isinstance(sentence, str)]
        segments = iter(split(raw) if raw else ())
        return [next(segments).words if isinstance(each, str) else each for each in sentences]

    def inputs(self, given: object, split: WordSplitter) -> list[Input]:
        inputs, unsplit = [], []
        for sentence in checked_sentences(given):
            if isinstance(sentence, str):
                source = Input(sentence, [])
                unsplit.append(source)
            else:
                source = Input(" ".join(sentence), [], sentence)
            inputs.append(source)
        if unsplit:
            segments = split([source.text for source in unsplit])
            for source, segment in zip(unsplit, segments, strict=True):
                source.tokens = segment.words
                source.offsets = segment.offsets
        return inputs

    def example_in(self, source: Input) -> Example:
        return source.tokens

    def chunks(self, examples: Iterable[Example]) -> Iterable[Sequence[str]]:
        return examples

    def texts(self, examples: Iterable[Example]) -> Iterable[str]:
        return map(" ".join, examples)

    def words(self, example: Example, split: WordsOfText) -> list[str]:
        return list(example)

    def example_of(self, words: list[str]) -> Example:
        return words

    def tokens(self, examples: Iterable[Example]) -> list[str]:
        return end_to_end(examples)

    def row_counts(self, lengths: Integers) -> Integers:
        return lengths

    def places(self, counts: Iterable[int]) -> list[int | None]:
        return [place for count in counts for place in range(count)]

    def rows_of(self, windows: Windows) -> Integers:
        return np.arange(windows.sizes.sum())

    def flat(self, answers: Iterable[ExampleAnswer]) -> list[Answer | None]:
        return end_to_end(cast("Iterable[list[Answer | None]]", answers))

    def grouped(self, rows: _Rows, counts: Integers) -> list[_Rows]:
        return by_sentence(rows, counts)

    def reordered_rows(self, orders: Iterable[list[int]]) -> list[int]:
        rows: list[int] = []
        for order in orders:
            first = len(rows)
            rows += [first + place for place in order]
        return rows


UNITS: dict[Task, Unit] = {unit.task: unit for unit in (Unit(), WordUnit())}

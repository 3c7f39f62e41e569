"""What gets an answer: a whole text, or each word of a sentence.

An example is a text or a list of tokens. A row is what is scored: that text, or one token.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from capstext.config import Task
from capstext.data.checks import checked_sentences, checked_texts
from capstext.data.inputs import Input
from capstext.text.bags import Integers
from capstext.text.offsets import WordSplitter
from capstext.text.splitting import WordStyle
from capstext.text.windows import Windows

Example = str | list[str]
Splitter = Callable[[str], list[str]]


class Unit:
    """The text, which is its own single row."""

    task: ClassVar[Task] = "classify"
    word_style: ClassVar[WordStyle] = "words"
    is_stratified = True  # whether splits keep the labels' proportions
    model_name, example_name, rows_name = "classifier", "text", "texts"
    activity, label_flag = "Classifying", "--label-column"

    def checked(self, given: Any, split: WordSplitter) -> list[Any]:
        """Return the examples that a Python caller passed."""
        return checked_texts(given)

    def inputs(self, given: Any, split: WordSplitter) -> list[Input]:
        """Return those examples, each with the text that offsets count in."""
        return [Input(text, []) for text in checked_texts(given)]

    def example_in(self, source: Input) -> Any:
        return source.text

    def chunks(self, examples: Iterable[Any]) -> Iterable[Sequence[str]]:
        """Cut each example at its spaces."""
        return map(str.split, examples)

    def texts(self, examples: Iterable[Any]) -> Iterable[str]:
        return examples

    def words(self, example: Any, split: Splitter) -> list[str]:
        return split(example)

    def example_of(self, words: list[str]) -> Any:
        return " ".join(words)

    def tokens(self, examples: Iterable[Any]) -> list[str]:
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

    def flat(self, answers: Iterable[Any]) -> list[Any]:
        """Lay the examples' answers end to end, one for each row."""
        return list(answers)

    def grouped(self, rows: Any, counts: Integers) -> Any:
        """Undo `flat`, for a list or an array."""
        return rows

    def reordered(self, answer: Any, order: list[int]) -> Any:
        """Return the answer for an example whose words were put in this order."""
        return answer


class WordUnit(Unit):
    """Each word of a sentence."""

    task, word_style, is_stratified = "tag", "tokens", False
    model_name, example_name, rows_name = "tagger", "sentence", "words"
    activity, label_flag = "Tagging", "--tag-column"

    def checked(self, given: Any, split: WordSplitter) -> list[Any]:
        return [each.tokens for each in self.inputs(given, split)]

    def inputs(self, given: Any, split: WordSplitter) -> list[Input]:
        sentences = checked_sentences(given)
        inputs = [Input(" ".join(s), [], s) if type(s) is list else Input(s, []) for s in sentences]
        if raw := [each for each, s in zip(inputs, sentences, strict=True) if type(s) is not list]:
            for each, segment in zip(raw, split([each.text for each in raw]), strict=True):
                each.tokens, each.offsets, _ = segment
        return inputs

    def example_in(self, source: Input) -> Any:
        return source.tokens

    def chunks(self, examples: Iterable[Any]) -> Iterable[Sequence[str]]:
        return examples

    def texts(self, examples: Iterable[Any]) -> Iterable[str]:
        return map(" ".join, examples)

    def words(self, example: Any, split: Splitter) -> list[str]:
        return list(example)

    def example_of(self, words: list[str]) -> Any:
        return words

    def tokens(self, examples: Iterable[Any]) -> list[str]:
        return self.flat(examples)

    def row_counts(self, lengths: Integers) -> Integers:
        return lengths

    def places(self, counts: Iterable[int]) -> list[int | None]:
        return self.flat(map(range, counts))

    def rows_of(self, windows: Windows) -> Integers:
        return np.arange(windows.sizes.sum())

    def flat(self, answers: Iterable[Any]) -> list[Any]:
        return [row for rows in answers for row in rows]

    def grouped(self, rows: Any, counts: Integers) -> Any:
        return [rows[start:end] for start, end in pairwise([0, *counts.cumsum().tolist()])]

    def reordered(self, answer: Any, order: list[int]) -> Any:
        return [answer[place] for place in order]


UNITS: dict[Task, Unit] = {unit.task: unit for unit in (Unit(), WordUnit())}

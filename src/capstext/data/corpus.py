"""Labelled examples in memory, and the options that say how to read them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from capstext.config import Task

# Files give text labels. Python lists and data frames keep their integers and booleans.
Label = str | int


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What the user said about the data; the readers work out whatever is left unset."""

    task: Task | None = None
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    tag_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class TextCorpus:
    """Texts with one label each."""

    texts: list[str]
    labels: list[Label]
    # The options that would read this data again, with the chosen columns filled in by name.
    layout: ReadOptions = ReadOptions(task="classify")

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, rows: Iterable[int]) -> Self:
        rows = list(rows)
        return replace(
            self, texts=[self.texts[r] for r in rows], labels=[self.labels[r] for r in rows]
        )


@dataclass(frozen=True)
class TaggedCorpus:
    """Sentences with one tag per word; None marks a word left out of the loss and the score."""

    sentences: list[list[str]]
    tags: list[list[Label | None]]
    layout: ReadOptions = ReadOptions(task="tag")

    def __len__(self) -> int:
        return len(self.sentences)

    def select(self, rows: Iterable[int]) -> Self:
        rows = list(rows)
        return replace(
            self, sentences=[self.sentences[r] for r in rows], tags=[self.tags[r] for r in rows]
        )


Corpus = TextCorpus | TaggedCorpus

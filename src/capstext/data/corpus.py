"""Labelled examples in memory, and the options that say how to read them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self, cast, get_args

from capstext.config import Task
from capstext.errors import CapstextError

# Files give text labels. Python lists and data frames keep their integers and booleans.
Label = str | int


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What the user said about the data; the readers work out whatever is left unset."""

    task: Task | None = None
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    tag_column: str | None = None
    more_tag_columns: tuple[str, ...] = ()  # their values join the tag, after spaces
    sheet: str | None = None
    encoding: str | None = None


def read_options(
    task: str | None,
    text_column: str | int | Iterable[str | int] | None,
    label_column: str | int | None,
    tag_column: str | int | Iterable[str | int] | None,
    sheet: str | int | None,
    encoding: str | None,
) -> ReadOptions:
    """The options as a user passes them, in Python or as flags."""
    if task not in (None, *get_args(Task)):
        raise CapstextError(f"The task must be classify or tag, not {task!r}.")
    label, sheet = (None if name is None else str(name) for name in (label_column, sheet))
    tags = [name.strip() for names in _names(tag_column) for name in names.split(",")]
    if len({name.casefold() for name in tags}) < len(tags):
        raise CapstextError("--tag-column names a column twice.")
    return ReadOptions(
        task=cast(Task | None, task),
        text_columns=_names(text_column),
        label_column=label,
        tag_column=tags[0] if tags else None,
        more_tag_columns=tuple(tags[1:]),
        sheet=sheet,
        encoding=encoding,
    )


def _names(given: str | int | Iterable[str | int] | None) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int) else given or ()))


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


def task_of(corpus: Corpus) -> Task:
    return "tag" if isinstance(corpus, TaggedCorpus) else "classify"


def chunks_of(corpus: Corpus) -> Iterable[list[str]]:
    """Each sentence's tokens, or what stands between the spaces of each text."""
    return corpus.sentences if isinstance(corpus, TaggedCorpus) else map(str.split, corpus.texts)


def inputs_of(corpus: Corpus) -> list[str] | list[list[str]]:
    return corpus.texts if isinstance(corpus, TextCorpus) else corpus.sentences


def labels_of(corpus: Corpus) -> list[Label | None]:
    """A label per text, or a tag per word with the sentences laid end to end."""
    if isinstance(corpus, TextCorpus):
        return list(corpus.labels)
    return [tag for tags in corpus.tags for tag in tags]

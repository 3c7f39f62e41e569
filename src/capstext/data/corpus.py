"""Labelled examples in memory, and the options that say how to read them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, cast, get_args

from capstext.config import Task
from capstext.errors import CapstextError

# Files give text labels. Python lists and data frames keep their integers and booleans.
Label = str | int
# What a text is labelled with. In multi-label data, every one is a tuple.
Answer = Label | tuple[Label, ...]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What the user said about the data; the readers work out whatever is left unset."""

    task: Task | None = None
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    tag_column: str | None = None
    more_tag_columns: tuple[str, ...] = ()  # their values join the tag, after spaces
    label_separator: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    label_set: tuple[Label, ...] = ()  # never the user's: all the labels of multi-label data


def read_options(
    task: str | None,
    text_column: str | int | Iterable[str | int] | None,
    label_column: str | int | None,
    tag_column: str | int | Iterable[str | int] | None,
    sheet: str | int | None,
    encoding: str | None,
    label_separator: str | None = None,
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
        label_separator="\t" if label_separator == "\\t" else label_separator,
        sheet=sheet,
        encoding=encoding,
    )


def _names(given: str | int | Iterable[str | int] | None) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int) else given or ()))


@dataclass(frozen=True)
class TextCorpus:
    """Texts with one label each, or with any number."""

    texts: list[str]
    labels: list[Answer]
    # The options that would read this data again, with the chosen columns filled in by name.
    layout: ReadOptions = ReadOptions(task="classify")
    # Where each example stands in its file. A corpus that is not a whole file has no numbers.
    numbers: list[int] = field(default_factory=list, compare=False)
    unit: str = field(default="text", compare=False)

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, rows: Iterable[int]) -> Self:
        rows = list(rows)
        texts, labels = [self.texts[r] for r in rows], [self.labels[r] for r in rows]
        return replace(self, texts=texts, labels=labels, numbers=[])

    def respelled(self, spellings: Mapping[Label, Label]) -> Self:
        """Tuples are also sorted and rid of repeats, so that equal sets are equal."""
        changed = {
            answer: sorted_set(map(spellings.__getitem__, answer))
            if isinstance(answer, tuple)
            else spellings[answer]
            for answer in set(self.labels)
        }
        return replace(self, labels=[changed[answer] for answer in self.labels])


@dataclass(frozen=True)
class TaggedCorpus:
    """Sentences with one tag per word; None marks a word left out of the loss and the score."""

    sentences: list[list[str]]
    tags: list[list[Label | None]]
    layout: ReadOptions = ReadOptions(task="tag")
    numbers: list[int] = field(default_factory=list, compare=False)
    unit = "sentence"

    def __len__(self) -> int:
        return len(self.sentences)

    def select(self, rows: Iterable[int]) -> Self:
        rows = list(rows)
        sentences, tags = [self.sentences[r] for r in rows], [self.tags[r] for r in rows]
        return replace(self, sentences=sentences, tags=tags, numbers=[])

    def respelled(self, spellings: Mapping[Label, Label]) -> Self:
        tags = [[None if tag is None else spellings[tag] for tag in row] for row in self.tags]
        return replace(self, tags=tags)


Corpus = TextCorpus | TaggedCorpus


def task_of(corpus: Corpus) -> Task:
    return "tag" if isinstance(corpus, TaggedCorpus) else "classify"


def chunks_of(corpus: Corpus) -> Iterable[list[str]]:
    """Each sentence's tokens, or what stands between the spaces of each text."""
    return corpus.sentences if isinstance(corpus, TaggedCorpus) else map(str.split, corpus.texts)


def inputs_of(corpus: Corpus) -> list[str] | list[list[str]]:
    return corpus.texts if isinstance(corpus, TextCorpus) else corpus.sentences


def labels_of(corpus: Corpus) -> list[Answer | None]:
    """An answer per text, or a tag per word with the sentences laid end to end."""
    if isinstance(corpus, TextCorpus):
        return list(corpus.labels)
    return [tag for tags in corpus.tags for tag in tags]


def is_multi_label(corpus: Corpus) -> bool:
    return isinstance(corpus, TextCorpus) and any(isinstance(a, tuple) for a in corpus.labels[:1])


def members(answer: Answer | None) -> tuple[Label, ...]:
    return answer if isinstance(answer, tuple) else () if answer is None else (answer,)


def sorted_set(labels: Iterable[Label]) -> tuple[Label, ...]:
    return tuple(sorted(set(labels), key=str))


def label_counts(corpus: Corpus) -> Counter[Label]:
    return Counter(label for answer in labels_of(corpus) for label in members(answer))


def classes_of(corpus: Corpus) -> list[Label | None]:
    """What splits keep in proportion: each text's label, or its rarest. Sentences have none."""
    if isinstance(corpus, TaggedCorpus):
        return [None] * len(corpus)
    counts = label_counts(corpus)
    return [min(members(a), key=counts.__getitem__, default=None) for a in corpus.labels]

"""The forms in which the public calls take data."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from capstext.data.labels import Label


class Frame(Protocol):
    """A table of pandas, Polars or Arrow."""

    @property
    def columns(self) -> object: ...


FilePath = str | os.PathLike[str]
Record = Mapping[str, object]
# A frame, a dictionary of columns, or records, which a Hugging Face data set gives too.
TableData = Frame | Mapping[str, Iterable[object]] | Iterable[Record]
# Texts or token lists, or a table that holds them.
Texts = Iterable[str] | Iterable[Sequence[str]] | TableData
# The same, or the files that hold them.
TextData = Texts | FilePath | Iterable[FilePath]
# For each example a label, or a list of labels, tags or spans. Or a table of ones and zeros.
Labels = Iterable[Label] | Iterable[Iterable[Label | Record]] | TableData
# Labels with a description or several each; labels alone; or a table or a file of either.
LabelDescriptions = (
    Mapping[str, str | Sequence[str] | None]
    | Mapping[int, str | Sequence[str] | None]
    | Iterable[Label]
    | TableData
    | FilePath
)
# A column's name, or its number from 1.
ColumnName = str | int

"""The keywords by which several public functions are told how to read data."""

from collections.abc import Sequence
from typing import TypedDict

from capstext.data.read_options import ReadOptions, UsersTask, read_options
from capstext.data.user_types import ColumnName


class ReadingKeywords(TypedDict, total=False):
    """The keywords of `capstext.train` that say how to read data."""

    task: UsersTask | None
    text_column: ColumnName | Sequence[ColumnName] | None
    feature_column: ColumnName | Sequence[ColumnName] | None
    label_column: ColumnName | Sequence[ColumnName] | None
    tag_column: ColumnName | Sequence[ColumnName] | None
    label_separator: str | None
    sheet: str | int | None
    encoding: str | None
    input_format: str | None


def options_of(reading: ReadingKeywords) -> ReadOptions:
    for name in reading:
        if name not in ReadingKeywords.__optional_keys__:
            raise TypeError(f"There is no keyword {name!r}.")  # which `naming_keywords` rewords
    unset: ReadingKeywords = {
        "task": None,
        "text_column": None,
        "label_column": None,
        "tag_column": None,
        "sheet": None,
        "encoding": None,
    }
    return read_options(**(unset | reading))

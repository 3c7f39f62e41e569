"""What is to change in one file: first as answers, and then as the cells that hold them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from capstext.data.labels import Answer, Label, members
from capstext.formats.readers.format import Dialect
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Table

# The new value of each cell that changes, by the number of its row and the place of its column.
Edits = dict[int, dict[int, Any]]


class CannotMend(Exception):
    """The data cannot take a correction without other changes. The message says why."""


@dataclass(frozen=True)
class LabelChange:
    row: int
    old: Answer
    new: Answer | None  # None takes the label away


@dataclass(frozen=True)
class TagChange:
    """A sentence with all its tags, before and after."""

    rows: list[int]  # of each word
    words: list[str]
    old: list[Label | None]
    new: list[Label | None]

    @property
    def row(self) -> int:
        return self.rows[0]

    def changed_words(self) -> list[int]:
        return [place for place, tag in enumerate(self.new) if tag != self.old[place]]


Change = LabelChange | TagChange


@dataclass(frozen=True)
class Original:
    """One file, unpacked, with the table that its format gives before any tool interprets it."""

    data: bytes
    source: Source
    dialect: Dialect
    table: Table
    rows: dict[int, Sequence[Any]]  # but for empty lines; each format has its own kind of cell


def spelled(answer: Answer | None) -> list[str]:
    """List an answer's labels, or its one number, as a file would hold them."""
    if isinstance(answer, float):
        return [np.format_float_positional(answer, trim="-")]
    return [str(label) for label in members(answer)]

"""A row of several columns, as one text that remembers them."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Self


class FieldedText(str):
    """As a string it is the row's filled cells, one to a line, so it serves wherever texts do."""

    fields: tuple[str, ...]  # the cells of the text columns
    features: tuple[str, ...]  # those of the feature columns

    @classmethod
    def of(cls, fields: Sequence[str], features: Sequence[str] = ()) -> Self:
        text = cls("\n".join(filter(None, (*fields, *features))))
        text.fields, text.features = tuple(fields), tuple(features)
        return text

    @property
    def cells(self) -> tuple[str, ...]:
        return (*self.fields, *self.features)

    @property
    def starts(self) -> list[int]:
        """Say where each cell starts in the string. A blank one starts where the next does."""
        return list(accumulate((len(cell) + bool(cell) for cell in self.cells[:-1]), initial=0))


def has_text(text: str) -> bool:
    """Say whether there is anything to read, other than features."""
    return any(text.fields) if isinstance(text, FieldedText) else bool(text)

"""One word of an explanation."""

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple


class Word(NamedTuple):
    text: str
    start: int
    end: int
    contribution: float  # to the explanation's `score`
    contrast: float  # to its `margin`


def make_words(*columns: Iterable[str | float]) -> list[Word]:
    """Build words from a column per field, at twice the speed of calling `Word`."""
    return list(map(tuple.__new__, repeat(Word), zip(*columns, strict=True)))

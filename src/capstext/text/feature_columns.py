"""From the cells of a feature column to the numbers that the row votes weigh."""

import unicodedata
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from .bags import Floats
from .cell_numbers import is_missing, number_in
from .words import normalise


class FeatureColumn(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def values(self) -> Sequence[str]: ...
    @property
    def knots(self) -> Sequence[float]: ...
    @property
    def decimal_comma(self) -> bool: ...


class NotANumberError(ValueError):
    """Its arguments are the name of a column of numbers, and a cell that is none."""

    def __str__(self) -> str:
        name, cell = self.args
        return f"The column {name!r} held numbers in training, but here it has {cell[:60]!r}."


def category_of(cell: str, *, decimal_comma: bool = False) -> str:
    """Return what all the spellings of a category have in common. `2.0` is `2`."""
    number = number_in(cell, decimal_comma=decimal_comma)
    if number is not None:
        return f"{number:.15g}"
    return " ".join(unicodedata.normalize("NFKC", normalise(cell)).casefold().split())


def encoded(column: FeatureColumn, cells: Sequence[str]) -> Floats:
    """Return [cells, width]: a mark for each known value, and then a number's steps.

    A step rises from 0 to 1 between two knots, so their sum can follow any curve, and stays level
    beyond the numbers that training saw. The last column marks a number that is missing.
    """
    places = {value: place for place, value in enumerate(column.values)}
    marks = np.zeros((len(cells), len(places)), np.float32)
    for row, cell in enumerate(cells):
        place = places.get(category_of(cell, decimal_comma=column.decimal_comma))
        if place is not None:
            marks[row, place] = 1
    if not column.knots:
        return marks
    numbers = np.array([_number_or_nan(column, cell) for cell in cells])[:, None]
    knots = np.array(column.knots)
    steps = ((numbers - knots[:-1]) / np.diff(knots)).clip(0, 1) - 0.5
    return np.hstack([marks, np.nan_to_num(steps), np.isnan(numbers)], dtype=np.float32)


def _number_or_nan(column: FeatureColumn, cell: str) -> float:
    if is_missing(cell):
        return np.nan
    number = number_in(cell, decimal_comma=column.decimal_comma)
    if number is None:
        raise NotANumberError(column.name, cell)
    return number

"""Decide from its cells whether a feature column holds numbers or categories, and which."""

import logging
import re
from collections import Counter

import numpy as np

from capstext.errors import CapstextError
from capstext.formats.parsing.names import names_codes
from capstext.storage.rows import Feature
from capstext.text.cell_numbers import has_decimal_commas, is_missing, number_in
from capstext.text.feature_columns import category_of
from capstext.text.identifiers import masked
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

_MAX_CATEGORIES = 1000
_FEW_NUMBERS = 10  # up to so many, each is a category too
_KNOTS = 9
_MOSTLY = 0.9
_PRIVATE_DIGITS = 10  # as a phone's, a card's or an account's number has, and no date or postcode
_LONG_NUMBER = re.compile(rf"\+?[0-9]{{{_PRIVATE_DIGITS},}}")
_UNIX_TIME = re.compile(r"1[0-9]{9}([0-9]{3})?")
_PADDED_CODE = re.compile(r"0[0-9]{3,}")


def feature_of(name: str, cells: list[str]) -> Feature:
    filled = [cell for cell in cells if not is_missing(cell)]
    decimal_comma = has_decimal_commas(set(filled))
    numbers = [] if _are_codes(name, filled) else _numbers_in(name, filled, decimal_comma)
    distinct = sorted(set(numbers))
    if len(distinct) > _FEW_NUMBERS:
        knots = np.unique(np.quantile(numbers, np.linspace(0, 1, _KNOTS))).tolist()
        return Feature(name=name, knots=tuple(knots), decimal_comma=decimal_comma)

    counts = Counter(category_of(cell, decimal_comma=decimal_comma) for cell in cells)
    # A value that one row has teaches nothing, and may be a person's name.
    values = sorted((value for value in counts if counts[value] > 1), key=lambda v: (-counts[v], v))
    if len(distinct) > 1:
        knots = distinct
    else:
        knots = []
        if len(counts) < 2 or not values:
            logger.warning(
                "The feature column %r has no two values that recur, so it adds nothing.", name
            )
        values = _without_private(name, values)
    kept = tuple(values[:_MAX_CATEGORIES])
    return Feature(name=name, values=kept, knots=tuple(knots), decimal_comma=decimal_comma)


def _are_codes(name: str, cells: list[str]) -> bool:
    """Tell postcodes, ids and cards' numbers from amounts: a near one is nothing alike."""
    long_ones = [c for c in cells if _LONG_NUMBER.fullmatch(c) and not _UNIX_TIME.fullmatch(c)]
    are_long = len(long_ones) > _MOSTLY * len(cells)
    return names_codes(name) or are_long or any(map(_PADDED_CODE.fullmatch, cells))


def _numbers_in(name: str, cells: list[str], decimal_comma: bool) -> list[float]:
    """Read every cell as a number, or none if the column holds categories."""
    found = {cell: number_in(cell, decimal_comma=decimal_comma) for cell in set(cells)}
    numbers = [number for cell in cells if (number := found[cell]) is not None]
    if len(numbers) == len(cells):
        return numbers
    if len(set(numbers)) > _FEW_NUMBERS and len(numbers) > _MOSTLY * len(cells):
        odd = sorted(cell[:40] for cell, number in found.items() if number is None)
        raise CapstextError(
            f"The feature column {name!r} holds numbers, but also {some_of(list(map(repr, odd)))}. "
            "Mend those cells, or leave them blank."
        )
    return []


def _without_private(name: str, values: list[str]) -> list[str]:
    """A model lists its values, and so does its server."""
    kept = [value for value in values if not _is_private(value)]
    if len(kept) < len(values):
        logger.warning(
            "The feature column %r has e-mail addresses or long numbers. A model must not list "
            "those, so they add nothing. Give each a short code, or use an address's domain.",
            name,
        )
    return kept


def _is_private(value: str) -> bool:
    may_be = "@" in value or sum(map(str.isdecimal, value)) >= _PRIVATE_DIGITS
    return may_be and masked(value) != value

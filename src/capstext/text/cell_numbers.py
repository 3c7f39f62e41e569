"""Numbers, as people write them in cells."""

import math
from collections.abc import Iterable

import regex

# What exports put where a number is missing.
_MISSING = frozenset(
    {"", "-", "–", "—", ".", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
)
_DECORATION = regex.compile(
    r"^\p{Sc}\s?|(?<=^[-+])\p{Sc}|\s?[\p{Sc}%]$|(?<=\d)[\s'’](?=\d{3}(?!\d))"
)
_NUMBER = regex.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_THOUSANDS = {
    mark: regex.compile(rf"[-+]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+([{other}][0-9]+)?")
    for mark, other in (",.", ".,")
}
_PLAIN_SIGNS = {ord("−"): ord("-")} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_LONGEST = 40  # characters
_LARGEST = 1e30  # sums of squares must fit in a float


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def number_in(cell: str, *, decimal_comma: bool = False) -> float | None:
    """Read a number, or return None. `decimal_comma` settles what 1,234 and 1.234 mean."""
    if len(cell) > _LONGEST:
        return None
    text = _undecorated(cell)
    has_both = "," in text and "." in text
    for mark in ",.":
        is_sure = has_both or text.count(mark) > 1 or decimal_comma == (mark == ".")
        if is_sure and _THOUSANDS[mark].fullmatch(text):
            text = text.replace(mark, "")
            break
    text = text.replace(",", ".")
    if not _NUMBER.fullmatch(text) or not math.fabs(float(text)) < _LARGEST:
        return None
    return float(text)


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Say whether some cell of a column shows that its commas are not between thousands."""
    for cell in cells:
        text = _undecorated(cell[:_LONGEST])
        if "," in text and not _THOUSANDS[","].fullmatch(text):
            return True
        if text.count(".") > 1 and _THOUSANDS["."].fullmatch(text):
            return True
    return False


def _undecorated(cell: str) -> str:
    """Drop units and spaces, and write full-width digits and the true minus sign in ASCII."""
    return _DECORATION.sub("", cell.translate(_PLAIN_SIGNS))

"""Recount the offsets of spans in characters, where a tool has counted in something else."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, product
from typing import NamedTuple

from capstext.formats.cells.objects import Mark
from capstext.formats.examples.span_edges import is_within_letters


class _Counting(NamedTuple):
    is_utf16: bool  # as browsers and Java count an emoji
    skips_returns: bool  # as a browser counts CRLF, which it reads as LF


_COUNTINGS = [_Counting(*choice) for choice in product((False, True), repeat=2)]


def fits(text: str, mark: Mark) -> bool:
    found = text[mark.start : mark.end].split()
    # Label Studio writes a line break in a span's text as a backslash and an n.
    as_quoted = mark.text is None or found in (
        mark.text.split(),
        mark.text.replace("\\n", " ").split(),
    )
    return 0 <= mark.start < mark.end <= len(text) and bool(found) and as_quoted


def in_characters(rows: Sequence[tuple[str, list[Mark]]]) -> list[list[Mark]]:
    """Read each text's marks in the way that fits it best, or of equal ways the whole file."""
    faults: dict[int, dict[_Counting, int]] = {}
    totals = Counter[_Counting]()
    for number, (text, marks) in enumerate(rows):
        if marks and ("\r\n" in text or (not text.isascii() and max(text) > "\uffff")):
            faults[number] = {
                way: _faults(text, _recounted(text, marks, way)) for way in _COUNTINGS
            }
            totals.update(faults[number])
    preferred = sorted(_COUNTINGS, key=totals.__getitem__)
    return [
        _recounted(text, marks, min(preferred, key=faults[number].__getitem__))
        if number in faults
        else marks
        for number, (text, marks) in enumerate(rows)
    ]


def _recounted(text: str, marks: list[Mark], counting: _Counting) -> list[Mark]:
    sizes = [2 if counting.is_utf16 and character > "\uffff" else 1 for character in text]
    if counting.skips_returns:
        sizes = [0 if text.startswith("\r\n", at) else size for at, size in enumerate(sizes)]
    counted = [0, *accumulate(sizes)]
    return [
        mark._replace(
            start=bisect_right(counted, mark.start) - 1, end=bisect_left(counted, mark.end)
        )
        for mark in marks
    ]


def _faults(text: str, marks: list[Mark]) -> int:
    misfits = sum(not fits(text, mark) for mark in marks)
    insides = [text[mark.start : mark.end] for mark in marks]
    loose = sum(inside != inside.strip() for inside in insides)
    cuts = sum(is_within_letters(text, edge) for mark in marks for edge in mark[:2])
    return 3 * misfits + loose + cuts

"""Recount the offsets of spans in characters, where a tool has counted in something else."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, product
from typing import NamedTuple

from capstext.formats.cells.objects import Mark
from capstext.formats.examples.span_edges import is_within_letters


class Counting(NamedTuple):
    """How a tool counts the characters of a text."""

    is_utf16: bool = False  # Browsers and Java count an emoji as two.
    skips_returns: bool = False  # Browsers may count a Windows line end as one.

    def offsets(self, text: str) -> list[int]:
        """Return the file's offset for each place in a text."""
        sizes = [2 if self.is_utf16 and character > "\uffff" else 1 for character in text]
        if self.skips_returns:
            sizes = [0 if text.startswith("\r\n", at) else size for at, size in enumerate(sizes)]
        return [0, *accumulate(sizes)]


def is_ambiguous(text: str) -> bool:
    """Tell whether the ways of counting differ for a text."""
    return "\r\n" in text or (not text.isascii() and max(text) > "\uffff")


_COUNTINGS = [Counting(*choice) for choice in product((False, True), repeat=2)]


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
    faults: dict[int, dict[Counting, int]] = {}
    totals = Counter[Counting]()
    for number, (text, marks) in enumerate(rows):
        if marks and is_ambiguous(text):
            faults[number] = {
                way: _faults(text, _recounted(text, marks, way)) for way in _COUNTINGS
            }
            totals.update(faults[number])
    preferred = sorted(_COUNTINGS, key=totals.__getitem__)
    recounted = [marks for _, marks in rows]
    for number, by_counting in faults.items():
        best = min(preferred, key=by_counting.__getitem__)
        recounted[number] = _recounted(*rows[number], best)
    return recounted


def _recounted(text: str, marks: list[Mark], counting: Counting) -> list[Mark]:
    counted = counting.offsets(text)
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

"""Find how a file counts the characters of its texts, so that new offsets agree with the old."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from capstext.formats.cells.objects import Mark


class Counting(NamedTuple):
    is_utf16: bool = False  # Browsers and Java count an emoji as two.
    skips_returns: bool = False  # Browsers may count a Windows line end as one.

    def offsets(self, text: str) -> list[int]:
        """Return the file's offset for each place in a text."""
        sizes = [2 if self.is_utf16 and character > "\uffff" else 1 for character in text]
        if self.skips_returns:
            sizes = [0 if text.startswith("\r\n", at) else size for at, size in enumerate(sizes)]
        return [0, *accumulate(sizes)]

    def fit(self, text: str, marks: Iterable[Mark]) -> int:
        """Count the edges of spans that are at the edges of words."""
        starts, ends = set(), set()
        for place, offset in enumerate(self.offsets(text)):
            before, after = text[max(place - 1, 0) : place], text[place : place + 1]
            if not (before.isalnum() and after.isalnum()):
                if after.strip():
                    starts.add(offset)
                if before.strip():
                    ends.add(offset)
        return sum((mark.start in starts) + (mark.end in ends) for mark in marks)


def is_ambiguous(text: str) -> bool:
    return "\r\n" in text or max(text, default="") > "\uffff"


def likeliest(examples: Sequence[tuple[str, list[Mark]]], usual: Counting) -> Counting:
    """Return the counting that fits the spans best, or of equals the usual one."""
    others = (Counting(units, skips) for skips in (False, True) for units in (False, True))
    return max([usual, *others], key=lambda way: sum(way.fit(*each) for each in examples))

"""Find how a file counts the characters of its texts, so that new offsets agree with the old."""

from collections.abc import Sequence

from capstext.formats.cells.objects import Mark
from capstext.formats.examples.span_offsets import Counting


def _fit(counting: Counting, text: str, marks: list[Mark]) -> int:
    """Count the edges of spans that are at the edges of words."""
    starts = set()
    ends = set()
    for place, offset in enumerate(counting.offsets(text)):
        before, after = text[max(place - 1, 0) : place], text[place : place + 1]
        if not (before.isalnum() and after.isalnum()):
            if after.strip():
                starts.add(offset)
            if before.strip():
                ends.add(offset)
    return sum(mark.start in starts for mark in marks) + sum(mark.end in ends for mark in marks)


def likeliest(examples: Sequence[tuple[str, list[Mark]]], usual: Counting) -> Counting:
    """Return the counting that fits the spans best, or of equals the usual one."""
    others = (Counting(units, skips) for skips in (False, True) for units in (False, True))
    return max([usual, *others], key=lambda way: sum(_fit(way, *each) for each in examples))

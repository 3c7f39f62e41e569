"""Tell hard-wrapped prose from text that has a sentence, a title or a query on each line."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from capstext.text.sentences import LOWER_AT, STOP, UNSPACED_START

_NARROWEST = 20
_WIDEST = 200
# Shares of the width that a full line reaches, with the word that it had no room for.
_EXACTLY_FULL = 0.97
_ROUGHLY_FULL = 0.8  # as in text that was wrapped by hand, or in a proportional font
_SHORT = 0.6
_LINES_PER_SENTENCE = 15  # at most
_MANY_LINES = 8

_CLOSERS = r"[\"'\p{Pi}\p{Pf}\p{Pe}\p{DI}]*"
_ENDS_IN_STOP = regex.compile(rf"(?r)(?:{STOP}|:){_CLOSERS}$").search
_CAPITAL_STARTS = regex.compile(rf"(?:\A|\n\n|{STOP}{_CLOSERS}\s)[\s\p{{P}}]{{0,4}}\p{{Lu}}")
_STARTS_WITH_TITLE = regex.compile(r"\p{Lu}\P{Ll}*+\p{Ll}").match

_Break = tuple[str, str]  # a line, and the next one without its indent


def wrap_width(lines: Sequence[str]) -> int | None:
    """Return the width at which these lines were wrapped, or None if they were not."""
    lines = [line.rstrip() for line in lines]
    breaks = [(line, after.lstrip()) for line, after in pairwise(lines) if line and after]
    unfinished = [(line, after) for line, after in breaks if not _ENDS_IN_STOP(line)]
    if len(unfinished) < 2:
        return None
    lengths = sorted(len(line) for line, _ in unfinished)
    # A few lines may be longer, such as those with addresses.
    width = lengths[len(lengths) * 9 // 10]
    if not _NARROWEST <= width <= _WIDEST or not _has_endings(lines, width):
        return None
    if _run_on_in_lower_case(unfinished, len(breaks), width, "\n".join(lines).strip()):
        return width
    return width if _fill_the_width(unfinished, len(breaks), width) else None


def is_meant_break(line: str, after: str, width: int) -> bool:
    """Tell whether a line of wrapped text stops early, as a heading or an item of a list does."""
    after = after.lstrip()
    return not LOWER_AT(after) and _reach(line.rstrip(), after) < _SHORT * width


def _has_endings(lines: list[str], width: int) -> bool:
    """Tell whether a sentence or a paragraph is seen to end. Queries can be of one length too."""
    if any(map(_ENDS_IN_STOP, lines)):
        return True
    last_lines = [line for line, after in pairwise([*lines, ""]) if line and not after]
    ends_short = any(len(line) < _ROUGHLY_FULL * width for line in last_lines)
    return len(lines) >= _MANY_LINES and ends_short


def _run_on_in_lower_case(unfinished: list[_Break], breaks: int, width: int, text: str) -> bool:
    """Tell whether sentences start with capitals, while the lines after full ones do not."""
    continued = [(line, after) for line, after in unfinished if LOWER_AT(after)]
    full = sum(1 for line, after in continued if _reach(line, after) >= _ROUGHLY_FULL * width)
    if full < max(2, 0.3 * breaks, 0.85 * len(continued)):
        return False
    return len(_CAPITAL_STARTS.findall(text)) * _LINES_PER_SENTENCE >= full


def _fill_the_width(unfinished: list[_Break], breaks: int, width: int) -> bool:
    """Tell whether hardly a line had room for another word. This needs no letter case."""
    full = 0
    for line, after in unfinished:
        # Wide characters take two columns, so lines that mix scripts vary in length.
        share = _ROUGHLY_FULL if UNSPACED_START.search(line) else _EXACTLY_FULL
        if _reach(line, after) >= share * width:
            full += 1
    titles = sum(1 for _, after in unfinished if _STARTS_WITH_TITLE(after))
    return full >= max(3, 0.5 * breaks, 0.9 * len(unfinished)) and titles <= full / 2


def _reach(line: str, after: str) -> int:
    """Return the length that a line would have with the next one's first word."""
    word = after[:_WIDEST].partition(" ")[0]
    return len(line) + 1 + (1 if UNSPACED_START.search(word) else len(word))

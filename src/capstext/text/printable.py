"""Making a user's text safe to show on a terminal."""

import re
from collections.abc import Sequence

# Controls, line separators, bidirectional overrides, and surrogates, which cannot be encoded.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CELL = re.compile(r"(?:[^\t\n\r]+|\r(?!\n))+")
_FLAG = re.compile(r"(?<!\S)--[a-z]")


def printable(text: str) -> str:
    """Put the text on one line, and spell characters that a terminal would obey as escapes."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    """Do the same to each cell of lines that are divided by tabs."""
    return _CELL.sub(lambda cell: printable(cell[0]), text)


def some_of(items: Sequence[object], most: int = 8) -> str:
    """List the first few items for a message, with a count of the rest."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(_as_item(str(item)) for item in items[:most]) + rest


def _as_item(text: str) -> str:
    """Quote what looks like a flag, which would be reworded in a message to a Python caller."""
    return printable(repr(text) if _FLAG.search(text) else text)

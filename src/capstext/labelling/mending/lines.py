"""Put new labels and tags into the formats that have a text, a sentence or a word on each line."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from capstext.formats.tables.table import Cells
from capstext.labelling.mending.changes import CannotMend, Edits, Original
from capstext.labelling.mending.labels import placed
from capstext.labelling.mending.text import Splice, spliced, text_of

_FASTTEXT_PREFIX = "__label__"

# From a line, its cells, and the new values of some of them, to the new line.
LineMender = Callable[[str, Sequence[Any], dict[int, Any]], str]


def _by_line(mend: LineMender) -> Callable[[Original, Edits], bytes]:
    def rewrite(original: Original, edits: Edits) -> bytes:
        file = text_of(original)
        lines = {row: mend(file.line(row), original.rows[row], new) for row, new in edits.items()}
        return file.with_lines(lines)

    return rewrite


def _with_columns(line: str, cells: Sequence[str], new: dict[int, object]) -> str:
    """Change cells that stand in the line as they are, with spaces or tabs between them."""
    splices = []
    end = 0
    for place, cell in enumerate(cells[: max(new) + 1]):
        if cell:
            # The reader has one sign for any bytes that it could not decode.
            found = re.compile(re.escape(cell).replace("\ufffd", r"\S+?")).search(line, end)
            if not found:
                raise CannotMend(f"the line of {cell[:40]!r} is not laid out in plain columns")
            start, end = found.span()
        else:
            tab = line.find("\t", end)
            start = end = len(line) if tab < 0 else tab + 1
        if place in new:
            if new[place] is None:
                raise CannotMend("a line of this format cannot be without a label")
            is_added = not cell and not line[:start].endswith("\t")
            gap = ("\t" if "\t" in line else " ") if is_added else ""
            splices.append(Splice(start, end, f"{gap}{new[place]}"))
    return spliced(line, splices)


def _with_inline_tags(line: str, cells: Sequence[list[str]], new: dict[int, list[str]]) -> str:
    """Change tags that are joined to their words, each by one sign."""
    splices = []
    end = 0
    for place, (word, *tags) in enumerate(zip(*cells, strict=True)):
        sign = "" if tags[0] is None else f"[/_|]{re.escape(tags[0])}"
        found = re.compile(rf"(?<!\S){re.escape(word)}(?={sign})").search(line, end)
        if not found:
            raise CannotMend(f"the word {word!r} is not joined to its tag by one sign")
        end = found.end()
        for column, tag in enumerate(tags, 1):
            wanted = new[column][place] if column in new else tag
            if tag is None and wanted is not None:
                raise CannotMend(f"the word {word!r} has no tag to replace")
            if tag is not None:
                start, end = end + 1, end + 1 + len(tag)
                splices.append(Splice(start, end, wanted))
    return spliced(line, splices)


def _with_fasttext_labels(line: str, cells: Cells, new: dict[int, object]) -> str:
    if set(new) != {0}:
        raise CannotMend("only the labels of a fastText file can be changed")
    old, labels = _listed(cells[0]), _listed(new[0])
    if spaced := [label for label in labels if len(label.split()) > 1]:
        raise CannotMend(f"a fastText label cannot hold a space, as {spaced[0]!r} does")
    places = placed(old, labels)
    successors = {old[place]: label for place, label in places if place is not None}
    added = [label for place, label in places if place is None]
    names = "|".join(map(re.escape, sorted(old, key=len, reverse=True)))
    found = list(re.finditer(rf'{_FASTTEXT_PREFIX}({names})(?=[\s,;"]|$)([ \t,;]?)', line))
    if not found:
        raise CannotMend("a text's labels are not on its first line")
    splices = []
    for match in found:
        if match[1] in successors:
            splices.append(Splice(*match.span(1), successors[match[1]]))
        else:
            splices.append(Splice(*match.span(), ""))
    gap = found[0][2] if found[0][2] in (",", ";") else " "
    end = found[-1].end(1)
    more = "".join(gap + _FASTTEXT_PREFIX + label for label in added)
    return spliced(line, [*splices, Splice(end, end, more)] if added else splices)


def _listed(cell: object) -> list[str]:
    if isinstance(cell, list | tuple):
        return list(map(str, cell))
    return [str(cell)] if cell else []


rewrite_columns = _by_line(_with_columns)
rewrite_inline_tags = _by_line(_with_inline_tags)
rewrite_fasttext = _by_line(_with_fasttext_labels)

"""brat keeps each text in a .txt file, and its spans in the .ann file beside it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import PurePosixPath

from capstext.errors import CapstextError
from capstext.formats.encoded import Mark
from capstext.formats.source import Format, Source
from capstext.formats.table import Row, Table

_TEXT_BOUND = re.compile(r"T\S*\s+(\S[^\t]*?) (\d+ \d+(?:;\d+ \d+)*)(?:\s(.*))?")


def _matches(source: Source) -> bool:
    tree = source.tree or {}
    has_pair = any(path.suffix == ".ann" and path.with_suffix(".txt") in tree for path in tree)
    return has_pair or source.suffix == ".ann"


def _read(source: Source) -> Table:
    if source.tree is None:
        raise CapstextError(
            f"{source.name} is half of a brat document. Name the folder of .txt and .ann files."
        )
    table = Table(name=source.name, columns=["file", "text", "entities"], rows=())
    table.rows, table.questions, table.unused = (
        _rows(source, table),
        ("entities",),
        frozenset({"file"}),
    )
    return table


def _rows(source: Source, table: Table) -> Iterator[Row]:
    tree, before = source.tree or {}, 0
    for path in tree:
        if path.suffix == ".ann" and path.with_suffix(".txt") not in tree:
            raise CapstextError(f"{source.name}/{path} has no .txt file beside it. Add that file.")
        if path.suffix != ".txt":
            continue
        lines, notes = source.member_lines(path), path.with_suffix(".ann")
        spans = _by_line(lines, _marks(source, notes)) if notes in tree else [None] * len(lines)
        table.parts.append((before, f"{source.name}/{path}"))
        for number, (line, own) in enumerate(zip(lines, spans, strict=True), before + 1):
            if line.strip():
                yield number, (str(path), line, own)
        before += len(lines)


def _marks(source: Source, path: PurePosixPath) -> list[Mark]:
    """Read the text-bound annotations. Each fragment of a broken one is a span."""
    marks = []
    for number, line in enumerate(source.member_lines(path), 1):
        if not re.match(r"T\d", line):
            continue
        if not (match := _TEXT_BOUND.fullmatch(line)):
            raise CapstextError(
                f"{source.name}/{path}, line {number}: this is not a brat span. "
                "Write its id, a tab, its type, start and end, a tab and its text."
            )
        fragments = [list(map(int, pair.split())) for pair in match[2].split(";")]
        quoted = match[3] if len(fragments) == 1 else None
        marks += [Mark(start, end, match[1], quoted) for start, end in fragments]
    return marks


def _by_line(lines: list[str], marks: list[Mark]) -> list[list[dict[str, object]]]:
    """Count each span from the start of its line."""

    def fit(counting: tuple[str, str]) -> int:
        text = counting[0] + counting[1].join(lines)
        return sum(text[mark.start : mark.end] == mark.text for mark in marks)

    # The offsets may or may not count a byte-order mark and carriage returns.
    bom, newline = max(((bom, end) for bom in ("", "\ufeff") for end in ("\n", "\r\n")), key=fit)
    starts = list(accumulate((len(line) + len(newline) for line in lines), initial=len(bom)))[:-1]
    spans: list[list[dict[str, object]]] = [[] for _ in lines]
    for start, end, label, text in marks if lines else ():
        first, last = (max(bisect_right(starts, at) - 1, 0) for at in (start, end - 1))
        for line in range(first, max(first, last) + 1):
            begin = starts[line]
            stop = end - begin if line >= last else len(lines[line])
            quoted = text if first >= last else None
            span = {"start": max(start - begin, 0), "end": stop, "label": label, "text": quoted}
            spans[line].append(span)
    return spans


BRAT = Format("brat", (), _matches, _read, reads_folders=True)

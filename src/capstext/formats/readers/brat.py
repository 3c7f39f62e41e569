"""brat keeps each text in a .txt file, and its spans in the .ann file beside it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import PurePosixPath

from capstext.errors import CapstextError
from capstext.formats.cells.objects import Mark
from capstext.formats.readers.folder import are_splits
from capstext.formats.readers.format import Format, one_dialect
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Row, Table

_TEXT_BOUND = re.compile(r"T\S*\s+(\S[^\t]*?) (\d+ \d+(?:;\d+ \d+)*)(?:\s(.*))?")


def _matches(source: Source) -> bool:
    notes = _files(source, ".ann")
    return source.suffix == ".ann" or bool(notes and notes.keys() & _files(source, ".txt").keys())


def _files(source: Source, suffix: str) -> dict[PurePosixPath, PurePosixPath]:
    """Return the files with a suffix in any case, by their paths without it."""
    return {p.with_suffix(""): p for p in source.tree or () if p.suffix.lower() == suffix}


def _read(source: Source) -> Table:
    if source.tree is None:
        raise CapstextError(
            f"{source.name} is half of a brat document. Name the folder of .txt and .ann files."
        )
    folders = sorted({path.parts[0] for path in _files(source, ".ann") if path.parent.name})
    if are_splits(folders):
        raise CapstextError(
            f"{source.name} holds several splits: {', '.join(folders)}. "
            f"Name the one to read, as in {source.name}/{folders[-1]}."
        )
    table = Table(
        name=source.name,
        columns=["file", "text", "entities"],
        rows=(),
        questions=("entities",),
        unused=frozenset({"file"}),
    )
    table.rows = _rows(source, table)
    return table


def _rows(source: Source, table: Table) -> Iterator[Row]:
    texts = _files(source, ".txt")
    annotated = _files(source, ".ann")
    before = 0  # the lines of the documents so far
    for stem, path in annotated.items():
        if stem not in texts:
            raise CapstextError(f"{source.name}/{path} has no .txt file beside it. Add that file.")
    for stem, path in texts.items():
        lines = source.member_lines(path)
        notes = annotated.get(stem)
        spans = _by_line(lines, _marks(source, notes)) if notes else [None] * len(lines)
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
        match = _TEXT_BOUND.fullmatch(line)
        if not match:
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


BRAT = Format("brat", (), _matches, one_dialect(_read), reads_folders=True)

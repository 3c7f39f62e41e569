"""Delimited text is CSV with any common separator, or TSV."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice

from capstext.formats.cells.formulas import shown_text
from capstext.formats.guidance import CODE, Guidance
from capstext.formats.parsing.header import Header, find_header
from capstext.formats.parsing.names import count_known_names, word_count
from capstext.formats.parsing.separators import QUOTED, Fields, SeparatorFit, split_rows
from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Row, Table

_DECLARATION = re.compile(r'"?sep=([^"])"?[,;\t ]*', re.IGNORECASE)
_PARAGRAPH_WORDS = 15
_UNUSED_SEPARATOR = "\x1f"


def _declared_separator(source: Source) -> str | None:
    """Return the separator that a first line such as `sep=;` names for Excel."""
    match = _DECLARATION.fullmatch("".join(source.head[:1]))
    return match[1] if match else None


@dataclass(frozen=True)
class Delimited(Dialect):
    separator: str | None  # None for one column, in which a typed comma is part of the text.
    is_declared: bool = False  # The first line names the separator, and is no row.
    header: Header = field(default_factory=lambda: Header([""]))

    def read(self, source: Source) -> Table:
        rows = self.rows(source.lines(), source.name)
        return self.header.table(source.name, rows, "line", may_overflow=True)

    def rows(self, lines: Iterable[str], name: str) -> Iterator[Row]:
        for number, cells in self._split(lines, name):
            yield number, list(map(shown_text, cells)) if '="' in "".join(cells) else cells

    def _split(self, lines: Iterable[str], name: str) -> Iterator[tuple[int, Fields]]:
        if self.separator is None:
            return ((n, ["\t".join(cells)]) for n, cells in split_rows(lines, "\t", name))
        if self.is_declared:
            lines = chain([""], islice(lines, 1, None))
        return split_rows(lines, self.separator, name)

    def without_header(self) -> Dialect:
        return replace(self, header=Header([""] * len(self.header.names)))

    def describe(self) -> dict[str, str | int]:
        separator = "none" if self.separator in (None, _UNUSED_SEPARATOR) else str(self.separator)
        return {"separator": separator, **self.header.describe()}


def _detect(has_columns: Callable[[Source], bool], source: Source) -> Delimited:
    if declared := _declared_separator(source):
        dialect = Delimited(declared, is_declared=True)
    elif has_columns(source):
        dialect = Delimited(source.best_fit.separator)
    elif any(line.startswith('"') and not QUOTED.match(line) for line in source.head):
        dialect = Delimited(_UNUSED_SEPARATOR)  # One column, whose cells span lines.
    else:
        dialect = Delimited(None)
    rows = dialect.rows(source.lines_ahead(), source.name)
    return replace(dialect, header=find_header(source.name, rows, source.guidance))


def _has_known_header(source: Source) -> bool:
    best = source.best_fit
    return (source.is_table and best.names > 0) or (best.names > 1 and best.fit > 0.5)


def _has_columns(source: Source) -> bool:
    """Tell whether the separator divides the lines evenly into cells."""
    best = source.best_fit
    if _has_known_header(source):
        return True
    if best.fit <= 0.5:
        return False
    top = best.rows[0]
    if len(top) == 1 and count_known_names(top, source.guidance.column_names):
        return False  # The header of a single column.
    return best.is_tabbed or source.is_table or best.fit >= 0.8


def _has_columns_and_is_no_prose(source: Source) -> bool:
    """Tell whether the separator divides cells, and is not the punctuation of plain sentences."""
    best = source.best_fit
    options = source.guidance.options
    if not _has_columns(source) or (not source.is_table and _starts_with_prose(source)):
        return False
    if _has_known_header(source) or options.text_columns or options.label_column:
        return True
    hints = source.guidance.hints
    if hints.reads_rows and sum(map(str.isdecimal, hints.text_columns)) > 1:
        return True  # The model knows its fields only by their places.
    if best.is_tabbed:
        return source.is_table or not _is_prose_with_tabs(best, source.guidance)
    rows = [cells for cells in best.rows if len(cells) > 1]
    if len(rows) < 2 or not (best.tight or source.is_table):
        return False
    headed = (best.names or source.is_table) and all(word_count(cell) <= 2 for cell in rows[0])
    if best.tight and (headed or (source.is_table and best.fit == 1)):
        return True
    # The first or the last column holds labels, numbers or nothing.
    edges = [[cells[edge] for cells in rows] for edge in (0, -1)]
    return any(
        source.guidance.are_labels(values, CODE)
        or all(map(str.isdecimal, values))
        or not any(values)
        for values in edges
    )


def _starts_with_prose(source: Source) -> bool:
    """Tell whether the first line is a paragraph, in which a space follows each separator."""
    separator = source.best_fit.separator
    first = "".join(source.filled[:1]) + " "
    if separator == "\t" or source.guidance.options.text_columns or source.guidance.task != "tag":
        return False
    cells = first.count(separator) + 1
    is_spaced = first.count(separator + " ") + 1 > 0.7 * cells
    return is_spaced and len(first.split()) > max(_PARAGRAPH_WORDS, 3 * cells)


def _is_prose_with_tabs(best: SeparatorFit, guidance: Guidance) -> bool:
    """Tell whether the tabs only indent paragraphs, or are strays between stretches of prose."""
    if best.names:
        return False
    if not any(any(cells[:-1]) for cells in best.rows):
        return True
    irregular = len(best.rows) < 3 or best.fit < 0.9
    wordy = all(word_count(cell) >= 3 for cells in best.rows for cell in cells if cell)
    return irregular and wordy and len(guidance.hints.text_columns) < 2


def _format(name: str, suffixes: tuple[str, ...], *, needs_tabs: bool) -> Format:
    def matches(has_columns: Callable[[Source], bool], source: Source) -> bool:
        if needs_tabs and not source.best_fit.is_tabbed:
            return False
        return source.is_table or has_columns(source)

    labelled = Format(
        name, suffixes, partial(matches, _has_columns), partial(_detect, _has_columns)
    )
    return labelled.with_unlabelled(
        matches=partial(matches, _has_columns_and_is_no_prose),
        detect=partial(_detect, _has_columns_and_is_no_prose),
    )


CSV = _format("csv", (".csv",), needs_tabs=False)
TSV = _format("tsv", (".tsv", ".tab"), needs_tabs=True)
DECLARED = Format(
    "declared-separator", (), lambda source: bool(_declared_separator(source)), CSV.detect
)

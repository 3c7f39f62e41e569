"""Delimited text is CSV with any common separator, or TSV."""

import re
from itertools import chain, islice

from capstext.formats.guidance import CODE, Guidance
from capstext.formats.parsing.header import table_from_grid
from capstext.formats.parsing.names import count_known_names, word_count
from capstext.formats.parsing.separators import QUOTED, Dialect, split_rows
from capstext.formats.sources.source import Format, Source
from capstext.formats.tables.table import Table

DECLARATION = re.compile(r'"?sep=([^"])"?[,;\t ]*', re.IGNORECASE)
_PARAGRAPH_WORDS = 15


def _declared_separator(source: Source) -> str | None:
    """Return the separator that a first line such as `sep=;` names for Excel."""
    return match[1] if (match := DECLARATION.fullmatch("".join(source.head[:1]))) else None


def _read(source: Source) -> Table:
    name, lines = source.name, source.lines()
    if separator := _declared_separator(source):
        rows = split_rows(chain([""], islice(lines, 1, None)), separator, name)
    elif _has_columns(source):
        rows = split_rows(lines, source.dialect.separator, name)
    elif any(line.startswith('"') and not QUOTED.match(line) for line in source.head):
        rows = split_rows(lines, "\x1f", name)  # One column, whose cells span lines.
    else:  # One column, in which a typed comma is part of the text.
        rows = ((n, ["\t".join(cells)]) for n, cells in split_rows(lines, "\t", name))
    return table_from_grid(name, rows, source.guidance.column_names)


def _has_columns(source: Source) -> bool:
    """Tell whether the separator divides cells, and is not the punctuation of plain sentences."""
    dialect, is_table, guidance = source.dialect, source.is_table, source.guidance
    if guidance.predicting and not is_table and _starts_with_prose(source):
        return False
    if (is_table and dialect.names) or (dialect.names > 1 and dialect.fit > 0.5):
        return True
    if dialect.fit <= 0.5:
        return False
    top = dialect.rows[0]
    if len(top) == 1 and count_known_names(top, guidance.column_names):
        return False  # The header of a single column.
    if dialect.is_tabbed:
        return is_table or not _is_prose_with_tabs(dialect, guidance)
    if dialect.fit < 0.8 and not is_table:
        return False
    if not guidance.predicting or guidance.options.text_columns or guidance.options.label_column:
        return True
    rows = [cells for cells in dialect.rows if len(cells) > 1]
    if len(rows) < 2 or not (dialect.tight or is_table):
        return False
    headed = (dialect.names or is_table) and all(word_count(cell) <= 2 for cell in rows[0])
    if dialect.tight and (headed or (is_table and dialect.fit == 1)):
        return True
    edges = [[cells[edge] for cells in rows] for edge in (0, -1)]
    return any(
        guidance.are_labels(values, CODE) or all(map(str.isdecimal, values)) or not any(values)
        for values in edges
    )


def _starts_with_prose(source: Source) -> bool:
    """Tell whether the first line is a paragraph, in which a space follows each separator."""
    separator, first = source.dialect.separator, "".join(source.filled[:1]) + " "
    if separator == "\t" or source.guidance.options.text_columns or source.guidance.task != "tag":
        return False
    cells = first.count(separator) + 1
    is_spaced = first.count(separator + " ") + 1 > 0.7 * cells
    return is_spaced and len(first.split()) > max(_PARAGRAPH_WORDS, 3 * cells)


def _is_prose_with_tabs(dialect: Dialect, guidance: Guidance) -> bool:
    """Tell whether the tabs only indent paragraphs, or are strays between stretches of prose."""
    options = guidance.options
    if not guidance.predicting or dialect.names or options.text_columns or options.label_column:
        return False
    if not any(any(cells[:-1]) for cells in dialect.rows):
        return True
    irregular = len(dialect.rows) < 3 or dialect.fit < 0.9
    wordy = all(word_count(cell) >= 3 for cells in dialect.rows for cell in cells if cell)
    return irregular and wordy and len(guidance.hints.text_columns) < 2


DECLARED = Format("declared-separator", (), lambda source: bool(_declared_separator(source)), _read)
CSV = Format("csv", (".csv",), lambda source: source.is_table or _has_columns(source), _read)
TSV = Format("tsv", (".tsv", ".tab"), lambda s: s.dialect.is_tabbed and CSV.matches(s), _read)

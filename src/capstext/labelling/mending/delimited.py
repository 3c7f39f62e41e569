"""Put new cells into CSV or TSV."""

import json
import re
from collections.abc import Iterator, Sequence

from capstext.formats.cells.formulas import TEXT_FORMULA
from capstext.formats.readers.delimited import Delimited
from capstext.labelling.mending.changes import Edits, Original
from capstext.labelling.mending.text import LINE_END, Splice, text_of


def rewrite(original: Original, edits: Edits) -> bytes:
    file = text_of(original)
    assert isinstance(original.dialect, Delimited)
    separator = original.dialect.separator or "\t"
    splices: list[Splice] = []
    for row, cells in edits.items():
        fields = list(_fields(file.text, file.start(row), original.rows[row], separator))
        for place, value in cells.items():
            if place < len(fields):
                old = fields[place]
                splices.append(old._replace(text=_spelled(value, old.text, separator)))
        # A row may stop before its last columns.
        missing = (cells.get(place) for place in range(len(fields), max(cells) + 1))
        added = "".join(separator + _spelled(value, "", separator) for value in missing)
        splices.append(Splice(fields[-1].end, fields[-1].end, added))
    return file.with_splices(splices)


def _fields(text: str, start: int, cells: Sequence[str], separator: str) -> Iterator[Splice]:
    """Find a row's fields. The cells that were read show whether a quote is only a character."""
    rest = rf"[^{re.escape(separator)}\r\n]*"
    bare, quoted = re.compile(rest), re.compile(rf' *"(?:[^"]|"")*+"{rest}')
    escaped = re.compile(rf' *"(?:[^"\\]|\\.)*+"{rest}')
    for cell in cells:
        field = bare.match(text, start)
        assert field
        if field[0].lstrip(" ") != cell.lstrip(" "):
            field = quoted.match(text, start) or field
            if '\\"' in field[0] and '"' in cell and '\\"' not in cell:
                field = escaped.match(text, start) or field
        yield Splice(start, field.end(), field[0])
        if not text.startswith(separator, field.end()):
            return
        start = field.end() + len(separator)


def _spelled(value: object, old: str, separator: str) -> str:
    """Write a value as the old field was written, with quotes if it had them or needs them."""
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    text = "" if value is None else str(value)
    if text and TEXT_FORMULA.fullmatch(old) and {'"', "\n", separator}.isdisjoint(text):
        return f'="{text}"'
    if text and old.startswith('"=""'):
        text = '="' + text.replace('"', '""') + '"'
    if line_end := LINE_END.search(old):
        text = text.replace("\n", line_end[0])
    # The reader skips the spaces after a comma, but not those after a tab.
    indent = "" if separator == "\t" else old[: len(old) - len(old.lstrip(" "))]
    quote_is_special = separator != "\t" or text.startswith('"')
    needs_quotes = separator in text or LINE_END.search(text) or ('"' in text and quote_is_special)
    if needs_quotes or old.lstrip(" ").startswith('"'):
        text = '"' + text.replace('"', '""') + '"'
    return indent + text

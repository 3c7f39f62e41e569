"""Weka's ARFF declares its attributes, and then has a row of values on each line."""

import re
from collections.abc import Iterator

from capstext.errors import CapstextError
from capstext.formats.readers.format import Format, one_dialect
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Row, Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*+(?:({_QUOTED})[ ]*+|([^,\t'\"%][^,\t%]*+))(?:,|\t,?|%.*|$)")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}


def _matches(source: Source) -> bool:
    lines = [line.lower() for line in source.filled if not line.startswith("%")]
    return len(lines) > 1 and lines[0].startswith("@relation") and lines[1].startswith("@attribute")


def _read(source: Source) -> Table:
    numbered = ((number, line.strip()) for number, line in enumerate(source.lines(), 1))
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    kinds = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.match(line):
            kinds.append((_unquoted(match[1]), match[2]))
    table = Table(name=source.name, columns=[name for name, _ in kinds] or [""], rows=())
    table.rows = _rows(table, lines)
    nominal = [name for name, kind in kinds if kind.startswith("{")]
    table.questions = tuple(nominal) if len(nominal) == 1 else ()
    return table


def _rows(table: Table, lines: Iterator[tuple[int, str]]) -> Iterator[Row]:
    for number, line in lines:
        cells: list[str | None] = []
        end = 0
        while match := _VALUE.match(line, end):
            end = match.end()
            if match[1]:
                cells.append(_unquoted(match[1]))
            else:
                bare = match[2].strip()
                cells.append(None if bare == "?" else bare)
        if len(cells) == len(table.columns) + 1 and str(cells[-1]).startswith("{"):
            cells.pop()  # The row's weight.
        if line[0] == "{" or end < len(line) or len(cells) != len(table.columns):
            raise CapstextError(
                f"{table.where(number)}: expected {len(table.columns)} values with commas between. "
                "Put quotes around each text, and save it as plain ARFF, not sparse."
            )
        yield number, cells


def _unquoted(value: str) -> str:
    if value[0] not in "'\"":
        return value
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])


ARFF = Format("arff", (".arff",), _matches, one_dialect(_read))

"""Close the wide gaps in a workbook's sheets.

The library that reads a sheet holds every cell up to the farthest one, filled or not, so one stray
cell would cost gigabytes.
"""

import io
import re
import zipfile
from collections.abc import Iterable
from xml.etree import ElementTree

from capstext.errors import CapstextError

_CELL = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["'])([A-Z]{1,3})(\d{1,9})(?=["'])""")
_ROW = re.compile(rb"""(<(?:\w+:)?row\s(?:[^<>]*?\s)?r=["'])(\d{1,9})(?=["'])""")
_MERGE = re.compile(rb"""<(\w+:|)mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']\s*/>""")
_FAR_COLUMN = re.compile(rb"""r=["'][A-Z][A-Z]""")
_EMPTY_ODS_CELLS = re.compile(rb'(<table:table-cell [^<>]*?columns-repeated=")\d{3,}("[^<>]*/>)')
_EMPTY_ODS_ROWS = re.compile(
    rb'(rows-repeated=")\d{3,}("[^<>]*>(?:\s*<table:table-cell[^<>]*/>)*\s*</table:table-row>)'
)
_ALWAYS_ALLOWED = 2_000_000  # cells, filled or not
_MAX_CELLS_PER_FILLED = 50
_BYTES_PER_ROW = 40  # A sheet with more XML than this for each row has no wide gap between rows.
_ROW_GAP = 2  # What is left of a gap.
_COLUMN_GAP = 4

RowNumbers = dict[int, int]  # From a row's new number to its own.


def without_gaps(
    name: str, book: io.BufferedIOBase
) -> tuple[io.BufferedIOBase, dict[str, RowNumbers]]:
    """Return a workbook that is safe to read, and the rows that moved in each of its sheets."""
    changed: dict[str, bytes] = {}
    moved: dict[str, RowNumbers] = {}
    if zipfile.is_zipfile(book):
        archive = zipfile.ZipFile(book)
        for part in archive.namelist():
            if part == "content.xml":
                content = _EMPTY_ODS_CELLS.sub(rb"\g<1>4\2", archive.read(part))
                changed[part] = _EMPTY_ODS_ROWS.sub(rb"\g<1>2\2", content)
            elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
                closed = _closed(name, archive.read(part))
                if closed:
                    changed[part], moved[_sheet_name(archive, part)] = closed
    if changed:
        book = io.BytesIO()
        with zipfile.ZipFile(book, "w") as copy:
            for part in dict.fromkeys(archive.namelist()):
                copy.writestr(part, changed.get(part) or archive.read(part))
    book.seek(0)
    return book, moved


def _closed(name: str, sheet: bytes) -> tuple[bytes, RowNumbers] | None:
    """Move a sparse sheet's cells together, or return None if it is dense enough."""
    from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

    last = [int(row) for _, row in _ROW.findall(sheet, max(sheet.rfind(b"<row "), 0))]
    if 0 < max(last, default=0) * _BYTES_PER_ROW < len(sheet) and not _FAR_COLUMN.search(sheet):
        return None
    count = 0
    letters = set()
    numbers = set()
    for cell in _CELL.finditer(sheet):
        count += 1
        letters.add(cell[2])
        numbers.add(int(cell[3]))
    places = {each: xl_cell_to_rowcol(f"{each.decode()}1")[1] + 1 for each in letters}
    allowed = max(_ALWAYS_ALLOWED, _MAX_CELLS_PER_FILLED * count)
    if max(places.values(), default=0) * max(numbers, default=0) <= allowed:
        return None
    rows, columns = _together(numbers, _ROW_GAP), _together(places.values(), _COLUMN_GAP)
    if max(rows.values()) * max(columns.values()) > 5 * allowed:
        raise CapstextError(
            f"{name} has a sheet with cells scattered over {len(rows):,} rows and "
            f"{len(columns):,} columns. Copy the table to a new workbook, or save it as CSV."
        )
    new = {each: xl_col_to_name(columns[place] - 1).encode() for each, place in places.items()}
    sheet = _CELL.sub(lambda m: b"%s%s%d" % (m[1], new[m[2]], rows[int(m[3])]), sheet)
    sheet = _ROW.sub(lambda m: b"%s%d" % (m[1], rows.get(int(m[2]), 1)), sheet)

    def moved_merge(merge: re.Match[bytes]) -> bytes:
        """Move its first column. Its rows keep their own numbers, by which they are found."""
        prefix, own, top, bottom = merge.groups()
        if own not in new:
            return b""
        return b'<%smergeCell ref="%s%s:%s%s"/>' % (prefix, new[own], top, new[own], bottom)

    sheet = _MERGE.sub(moved_merge, sheet)
    sheet = re.sub(rb"<(\w+:)?dimension [^<>]*/>", b"", sheet)
    # The empty row that is left of a gap takes the number before the row under it.
    numbered = {now - 1: own - 1 for own, now in rows.items()}
    return sheet, numbered | {now: own for own, now in rows.items()}


def _together(numbers: Iterable[int], widest_gap: int) -> dict[int, int]:
    """Renumber rows or columns, so that no two neighbours are further apart than this."""
    moved = {0: 0}
    last = 0
    for number in sorted(numbers):
        moved[number] = moved[last] + min(number - last, widest_gap)
        last = number
    return moved


def _sheet_name(archive: zipfile.ZipFile, part: str) -> str:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    ids = {link.get("Id") for link in links if part.endswith(link.get("Target", "?").lstrip("/"))}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return next((s.get("name", "") for s in sheets if not ids.isdisjoint(s.attrib.values())), "")

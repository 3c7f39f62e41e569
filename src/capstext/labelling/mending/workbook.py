"""Put new cells into a sheet of an Excel workbook, whose other parts are copied as they are.

A library that loads and saves a workbook drops what it does not model, such as charts and the
cached results of formulas. So only the XML of the changed cells is replaced.
"""

import io
import json
import posixpath
import re
import zipfile
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from capstext.formats.tables.table import is_blank
from capstext.labelling.mending.changes import CannotMend, Edits, Original
from capstext.labelling.mending.packing import zip_with
from capstext.labelling.mending.text import Splice, spliced

_WORKBOOK = "xl/workbook.xml"
_ROW = re.compile(
    r"<(?P<prefix>\w+:|)row\b(?P<attributes>[^>]*?)(?:/>|>(?P<body>.*?)</\1row>)", re.S
)
_CELL = re.compile(r"<(\w+:|)c\b(?P<attributes>[^>]*?)(?:/>|>(?P<body>.*?)</\1c>)", re.S)
_FORMULA = re.compile(r"<(\w+:|)f[\s>/]")
_RESULT = re.compile(r"<(\w+:|)v>[^<]")
_REFERENCE = re.compile(r"""\sr=["']([A-Z]*)(\d+)["']""")
_MERGES = re.compile(r"<(\w+:|)mergeCells\b[^>]*(?<!/)>(?P<body>.*?)</\1mergeCells>", re.S)
_MERGE = re.compile(
    r"""<(\w+:|)mergeCell\s+ref=["'](?P<first>\w+):[A-Z]+(?P<last_row>\d+)["']"""
    r"\s*(?:/>|></\1mergeCell>)"
)
_TYPE = re.compile(r"""\st=["'](\w+)["']""")


def rewrite(original: Original, edits: Edits) -> bytes:
    book = _opened(original)
    if book is None:
        raise CannotMend("of workbooks, only .xlsx and .xlsm can be changed in place")
    part = _sheet_part(book, original.table.sheet)
    sheet = book.read(part).decode()
    sheet, edits = _unmerged(sheet, original, edits)
    splices: list[Splice] = []
    number = 0
    for row in _ROW.finditer(sheet):
        reference = _REFERENCE.search(row["attributes"])
        number = int(reference[2]) if reference else number + 1
        if number in edits:
            splices += _row_splices(sheet, row, number, edits[number])
    changed = {part: spliced(sheet, splices).encode()}
    sheets = (name for name in book.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name))
    if any(_FORMULA.search(book.read(name).decode()) for name in sheets):
        changed[_WORKBOOK] = _recalculating(book.read(_WORKBOOK).decode()).encode()
    return zip_with(original.data, changed)


def _unmerged(sheet: str, original: Original, edits: Edits) -> tuple[str, Edits]:
    """Undo each merge of rows in which a cell changes, and give its other rows their value."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    merges = _MERGES.search(sheet)
    if not merges:
        return sheet, edits
    edits = {row: dict(cells) for row, cells in edits.items()}
    last_row = max(original.rows)
    kept = []
    for merge in _MERGE.finditer(merges["body"]):
        above, place = xl_cell_to_rowcol(merge["first"])
        rows = range(above + 1, min(int(merge["last_row"]), last_row) + 1)
        if len(rows) < 2 or not any(place in edits.get(row, ()) for row in rows):
            kept.append(merge[0])
            continue
        for row in rows[1:]:
            if not is_blank(cells := original.rows.get(row, ())):
                edits.setdefault(row, {}).setdefault(place, cells[place])
    tag = f"{merges[1]}mergeCells"
    listed = f'<{tag} count="{len(kept)}">{"".join(kept)}</{tag}>' if kept else ""
    return spliced(sheet, [Splice(*merges.span(), listed)]), edits


def check_results(original: Original) -> None:
    """Refuse to convert a sheet whose formulas have never been worked out."""
    book = _opened(original)
    sheet = book.read(_sheet_part(book, original.table.sheet)).decode() if book else ""
    for cell in _CELL.finditer(sheet):
        body = cell["body"] or ""
        kind = _TYPE.search(cell["attributes"])
        is_text = kind and kind[1] == "str"  # Its result may be empty.
        if _FORMULA.search(body) and not _RESULT.search(body) and not is_text:
            raise CannotMend("it has formulas without results, which only a workbook can hold")


def _opened(original: Original) -> zipfile.ZipFile | None:
    stream = io.BytesIO(original.data)
    book = zipfile.ZipFile(stream) if zipfile.is_zipfile(stream) else None
    return book if book and _WORKBOOK in book.namelist() else None


def _sheet_part(book: zipfile.ZipFile, name: str | None) -> str:
    sheets = ElementTree.fromstring(book.read(_WORKBOOK)).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link_id = next(value for key, value in sheet.attrib.items() if key.endswith("}id"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == link_id)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _row_splices(
    sheet: str, row: re.Match[str], number: int, new: dict[int, object]
) -> list[Splice]:
    from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

    cells: dict[int, re.Match[str]] = {}
    place = -1
    for cell in _CELL.finditer(sheet, *row.span("body")):
        reference = _REFERENCE.search(cell["attributes"])
        place = xl_cell_to_rowcol(reference[1] + reference[2])[1] if reference else place + 1
        cells[place] = cell
    splices = []
    for place, value in sorted(new.items()):
        name = xl_rowcol_to_cell(number - 1, place)
        if place not in cells:  # An empty cell need not be in the file.
            later = (cell.start() for other, cell in cells.items() if other > place)
            start = next(later, row.end("body"))
            splices.append(Splice(start, start, _cell(row["prefix"], f' r="{name}"', value)))
        elif _FORMULA.search(cells[place]["body"] or ""):
            raise CannotMend(f"the label in {name} is the result of a formula")
        else:
            attributes = _TYPE.sub("", cells[place]["attributes"])
            splices.append(Splice(*cells[place].span(), _cell(row["prefix"], attributes, value)))
    return splices


def _cell(prefix: str, attributes: str, value: object) -> str:
    """Write a cell. Its text is never a formula, and needs no entry among the shared strings."""

    def element(name: str, body: str, attributes: str = "") -> str:
        return f"<{prefix}{name}{attributes}>{body}</{prefix}{name}>"

    if value is None or value == "":
        return f"<{prefix}c{attributes}/>"
    if isinstance(value, bool):
        return element("c", element("v", str(int(value))), f'{attributes} t="b"')
    if isinstance(value, int | float):
        return element("c", element("v", str(value)), attributes)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    inline = element("is", element("t", escape(text), ' xml:space="preserve"'))
    return element("c", inline, f'{attributes} t="inlineStr"')


def _recalculating(workbook: str) -> str:
    """Have formulas worked out on opening, since some of their results may count the labels."""
    settings = re.search(r"<(\w+:|)calcPr\b[^>]*", workbook)
    if settings and "fullCalcOnLoad" in settings[0]:
        return re.sub(r"""fullCalcOnLoad=["'](0|false)["']""", 'fullCalcOnLoad="1"', workbook)
    if settings:
        return re.sub(r"(<(\w+:|)calcPr\b)", r'\1 fullCalcOnLoad="1"', workbook)
    # The schema puts the settings after these parts.
    before = r"</?(\w+:|)(sheets|functionGroups|externalReferences|definedNames)\b[^>]*>"
    *_, last = re.finditer(before, workbook)
    added = f'<{last[1]}calcPr fullCalcOnLoad="1"/>'
    return spliced(workbook, [Splice(last.end(), last.end(), added)])

"""Read the data files of a folder or an archive as one table."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from capstext.errors import CapstextError
from capstext.formats.folders.documents import are_documents
from capstext.formats.readers import FORMATS
from capstext.formats.readers.format import Detector, Dialect, FileLayout
from capstext.formats.readers.words import COLUMN_SUFFIXES
from capstext.formats.sources.containers import COMPRESSED_SUFFIXES
from capstext.formats.sources.source import Source
from capstext.formats.tables.conllu import Sentence, Treebank
from capstext.formats.tables.table import Cells, Row, Table, is_blank
from capstext.formats.tools import recognise_tool
from capstext.formats.tools.doccano import DOCCANO
from capstext.formats.tools.label_studio import LABEL_STUDIO
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

_YAML = (".yml", ".yaml")
_DATA_SUFFIXES = {suffix for each in FORMATS for suffix in each.suffixes}
_DATA_SUFFIXES |= {*COLUMN_SUFFIXES, *_YAML, ".zip"}
_NOT_DATA = re.compile(
    r"(read_?me|licen[cs]e|citation|changelog)(\.\w+)?|_.*|.*\.(md|pdf|crc|png|jpe?g|py|ipynb)"
    r"|(state|dataset_infos?|dataset_dict|dataset-metadata|datapackage)\.json",
    re.IGNORECASE,
)
_NOT_TEXT = re.compile(r"(~|\.(bak|pdf|docx?|odt|png|jpe?g|gif|tiff?|mp[34]|wav))$", re.IGNORECASE)
_SPLIT = re.compile(r"(?<![a-z])(train|test|dev|val|eval)(ing|id|idation|[ab])?(?![a-z])")
_OTHER_KEY = re.compile(r"(?<![^/])(?!(split|set|subset)=)[^/=]+=[^/]*/")  # Such as label=test.
_NUMBERING = re.compile(r"[0-9a-f-]{16,}|\d+")


def data_files(source: Source, detect: Detector, *, is_named: bool) -> list[PurePosixPath]:
    """List the files that each hold many examples, or none if each file is one text.

    If the user has named a file format, every file is taken to have it.
    """
    assert source.tree is not None
    files = [path for path in source.tree if not _is_aside(path)]
    if is_named or (source.is_archive and len(files) == 1):
        return files
    # Label Studio's storage names each file by its id alone.
    numbered = [path for path in files if path.name.isdecimal()]
    if (
        2 * len(numbered) > len(files)
        and _tool_of(source, numbered[0], detect) == LABEL_STUDIO.name
    ):
        return [path for path in files if path.name.isdecimal() or _suffix(path) == ".json"]
    data = [path for path in files if _suffix(path) in _DATA_SUFFIXES or _is_part(path)]
    may_be_loose = not source.guidance.needs_labels  # Labelled texts lie in their labels' folders.
    if 2 * len(data) >= len(files):
        return [] if are_documents(source, data, detect, may_be_loose=may_be_loose) else data
    if may_be_loose or any(path.parent.name for path in files):
        return []
    return data or (files if source.is_archive else [])


def text_files(source: Source) -> list[PurePosixPath]:
    """List a folder's raw documents, without any tables, pictures or backups that lie beside."""
    files = list(source.tree or ())
    others = {p for p in files if _suffix(p) in _DATA_SUFFIXES or _NOT_TEXT.search(p.name)}
    if 0 < len(others) < len(files):
        logger.warning(
            "%s: left out %s, which is not raw text.", source.name, some_of(sorted(others))
        )
        return [path for path in files if path not in others]
    return files


def _is_aside(path: PurePosixPath) -> bool:
    in_log = any(part.startswith("_") and "=" not in part for part in path.parent.parts)
    return in_log or bool(_NOT_DATA.fullmatch(path.name))


def _suffix(path: PurePosixPath) -> str:
    is_packed = path.suffix.lower() in COMPRESSED_SUFFIXES
    return (path.with_suffix("") if is_packed else path).suffix.lower()


def _is_part(path: PurePosixPath) -> bool:
    return bool(re.fullmatch(r"part-(\w-)?\d{5}.*", path.name))


@dataclass(frozen=True)
class _OnlyMember(Dialect):
    """A folder or an archive that has one file of data."""

    path: PurePosixPath
    layout: FileLayout

    def read(self, source: Source) -> Table | Treebank:
        return self.layout.read(source.once(_open_member, self.path))

    def describe(self) -> dict[str, str | int]:
        return {"file": str(self.path), **self.layout.dialect.describe()}


def _open_member(source: Source, path: PurePosixPath) -> Source:
    return source.files.enter_context(source.member(path))


@dataclass(frozen=True)
class _Parts(Dialect):
    """Files that make one table or treebank, each in its own layout."""

    layouts: dict[PurePosixPath, FileLayout]
    whole: Table | Treebank  # What they make, without its rows.

    def read(self, source: Source) -> Table | Treebank:
        if isinstance(self.whole, Treebank):
            return replace(self.whole, sentences=self._sentences(source))
        table = replace(self.whole, parts=[])
        table.rows = self._rows(source, table)
        return table

    def describe(self) -> dict[str, str | int]:
        return {"files": len(self.layouts)}

    def _each(self, source: Source) -> Iterator[tuple[PurePosixPath, Table | Treebank]]:
        for path, layout in self.layouts.items():
            with source.member(path, again=True) as member:
                yield path, layout.read(member)

    def _rows(self, source: Source, table: Table) -> Iterator[Row]:
        """Number the rows on from file to file, and note in `table` where each file starts."""
        last = 0
        for path, part in self._each(source):
            assert isinstance(part, Table)
            before = last
            if before and part.from_grid and len(table.columns) > 1:
                yield before, ()  # No sentence goes on in the next file.
            table.parts.append((before, part.name))
            arrange = _arrangement(part.columns, table.columns, _keys(path))
            for number, cells in part.rows:
                last = before + number
                if arrange:
                    cells = () if is_blank(cells) else arrange(cells)
                yield last, cells

    def _sentences(self, source: Source) -> Iterator[Sentence]:
        for _, part in self._each(source):
            assert isinstance(part, Treebank)
            yield from part.sentences


def detect_parts(source: Source, paths: list[PurePosixPath], detect: Detector) -> FileLayout:
    """Join files of the same columns. Folders named `key=value` give one more column each."""
    if any("_delta_log" in path.parts for path in source.tree or ()):
        raise CapstextError(
            f"{source.name} is a Delta table, whose files include deleted rows. "
            "Export it as Parquet."
        )
    if len(paths) == 1 and not _keys(paths[0]):
        layout = detect(source.once(_open_member, paths[0]))
        return replace(layout, dialect=_OnlyMember(paths[0], layout), suffix=source.suffix)
    _check_names(source, paths, detect)
    layouts = {}
    heads = {}
    for path in paths:
        with source.member(path) as member:
            layout = detect(member)
            if head := _without_rows(layout.read(member)):
                layouts[path] = layout
                heads[path] = head
    whole = _joined(source, heads) if heads else Table(name=source.name, columns=["text"], rows=())
    dialect = _Parts(layouts, whole)
    return FileLayout(format=whole.format, dialect=dialect, suffix=source.suffix, encoding=None)


def _check_names(source: Source, paths: list[PurePosixPath], detect: Detector) -> None:
    """Refuse files whose names show them to be different splits, or different data."""
    splits = set()
    for path in paths:
        matches = _SPLIT.finditer(_OTHER_KEY.sub("", str(path).lower()))
        splits.add(tuple(match[1] for match in matches))
    # Rasa's stories and rules lie beside its examples, and give none.
    names = {"" if _suffix(path) in _YAML else _NUMBERING.sub("", path.name) for path in paths}
    # A download may hold anything, but a folder was put together by its user.
    is_mixed = (
        source.is_archive and len(names) > 1 and not _are_doccano_members(source, paths, detect)
    )
    if len(splits) > 1 or is_mixed:
        raise _several(source, paths)


def _joined(source: Source, heads: dict[PurePosixPath, Table | Treebank]) -> Table | Treebank:
    """Return a table or treebank without rows, which has the columns of all the parts."""
    widest = max(heads.values(), key=_width)
    if not all(_fits(head, widest) for head in heads.values()):
        raise _several(source, list(heads))
    logger.info("%s: reading %d files as one (%s).", source.name, len(heads), some_of([*heads], 3))
    if isinstance(widest, Treebank):
        return replace(widest, name=source.name)
    names = [name for head in heads.values() for name in head.columns]
    names += [key for path in heads for key in _keys(path)]
    more = dict.fromkeys(name for name in names if name not in widest.columns)
    return replace(widest, name=source.name, columns=[*widest.columns, *more])


def _are_doccano_members(source: Source, paths: list[PurePosixPath], detect: Detector) -> bool:
    """Tell whether these are doccano's files, each named after a member of the project."""
    return all(_tool_of(source, path, detect) == DOCCANO.name for path in paths)


def _tool_of(source: Source, path: PurePosixPath, detect: Detector) -> str | None:
    """Name the tool that wrote a file."""
    with source.member(path, again=True) as member:
        try:
            data = detect(member).read(member)
            tool = recognise_tool(data, source.guidance) if isinstance(data, Table) else None
        except CapstextError:
            return None
    return tool.name if tool else None


def _without_rows(part: Table | Treebank) -> Table | Treebank | None:
    """Describe a part, or return None if it has no rows."""
    if isinstance(part, Treebank):
        return replace(part, sentences=())
    return None if all(is_blank(cells) for _, cells in part.rows) else replace(part, rows=())


def _width(part: Table | Treebank) -> int:
    return len(part.columns) - (len(part.late) if isinstance(part, Table) else 0)


def _fits(part: Table | Treebank, widest: Table | Treebank) -> bool:
    if isinstance(part, Treebank) or isinstance(widest, Treebank):
        return type(part) is type(widest) and part.columns == widest.columns
    if part.columns == widest.columns:
        return part.fixed == widest.fixed
    names = set(part.columns) - part.late
    is_plain = "" not in names and len(set(widest.columns)) == len(widest.columns)
    # Records leave out the keys that have no value, but a header names every column.
    is_whole = names == set(widest.columns) or not part.from_grid
    return is_plain and is_whole and names <= set(widest.columns)


def _keys(path: PurePosixPath) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in path.parent.parts if "=" in part)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _arrangement(
    own: list[str], columns: list[str], keys: dict[str, str | None]
) -> Callable[[Cells], Cells] | None:
    if own == columns:
        return None
    if own == columns[: len(own)]:
        added = [keys.get(name) for name in columns[len(own) :]]
        return lambda cells: [*cells, *added]
    places = [(own.index(name) if name in own else None, keys.get(name)) for name in columns]
    return lambda cells: [value if place is None else cells[place] for place, value in places]


def _several(source: Source, paths: list[PurePosixPath]) -> CapstextError:
    return CapstextError(
        f"{source.name} holds files that may not belong together: {some_of(paths, 20)}. "
        f"Name the one to read, as in {source.name}/{paths[0]}. train also takes several."
    )

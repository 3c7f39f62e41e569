"""This module reads the data files of a folder or an archive as one table."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from capstext.errors import CapstextError
from capstext.formats.folders.documents import Reader, are_documents
from capstext.formats.readers import FORMATS
from capstext.formats.readers.words import COLUMN_SUFFIXES
from capstext.formats.sources.containers import COMPRESSED_SUFFIXES
from capstext.formats.sources.source import Source, Tool
from capstext.formats.tables.conllu import Sentence, Treebank
from capstext.formats.tables.table import Cells, Row, Table, is_blank
from capstext.formats.tools import TOOLS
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


def data_files(source: Source, read: Reader, *, is_named: bool) -> list[PurePosixPath]:
    """List the files that each hold many examples, or none if each file is one text.

    If the user has named a file format, every file is taken to have it.
    """
    assert source.tree is not None
    files = [path for path in source.tree if not _is_aside(path)]
    if is_named or (source.is_archive and len(files) == 1):
        return files
    # Label Studio's storage names each file by its id alone.
    numbered = [path for path in files if path.name.isdecimal()]
    if 2 * len(numbered) > len(files) and _tool_of(source, numbered[0], read) is LABEL_STUDIO:
        return [path for path in files if path.name.isdecimal() or _suffix(path) == ".json"]
    data = [path for path in files if _suffix(path) in _DATA_SUFFIXES or _is_part(path)]
    if 2 * len(data) >= len(files):
        return [] if are_documents(source, data, read) else data
    has_texts = source.guidance.predicting or any(path.parent.name for path in files)
    return [] if has_texts else data or (files if source.is_archive else [])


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


def read_parts(source: Source, paths: list[PurePosixPath], read: Reader) -> Table | Treebank:
    """Join files of the same columns. Folders named `key=value` give one more column each."""
    if any("_delta_log" in path.parts for path in source.tree or ()):
        raise CapstextError(
            f"{source.name} is a Delta table, whose files include deleted rows. "
            "Export it as Parquet."
        )
    if len(paths) == 1 and not _keys(paths[0]):
        return read(source.files.enter_context(source.member(paths[0])))
    splits = {
        tuple(m[1] for m in _SPLIT.finditer(_OTHER_KEY.sub("", str(path).lower())))
        for path in paths
    }
    # Rasa's stories and rules lie beside its examples, and give none.
    names = {"" if _suffix(path) in _YAML else _NUMBERING.sub("", path.name) for path in paths}
    # A download may hold anything, but a folder was put together by its user.
    is_mixed = source.is_archive and len(names) > 1 and not _are_members(source, paths, read)
    if len(splits) > 1 or is_mixed:
        raise _several(source, paths)
    heads = {path: head for path in paths if (head := _head(source, path, read))}
    if not heads:
        return Table(name=source.name, columns=["text"], rows=())
    widest = max(heads.values(), key=_width)
    if not all(_fits(head, widest) for head in heads.values()):
        raise _several(source, list(heads))
    logger.info("%s: reading %d files as one (%s).", source.name, len(heads), some_of([*heads], 3))
    if isinstance(widest, Treebank):
        return replace(widest, name=source.name, sentences=_sentences(source, list(heads), read))
    more = [name for head in heads.values() for name in head.columns]
    more += [key for path in heads for key in _keys(path)]
    keys = dict.fromkeys(name for name in more if name not in widest.columns)
    table = replace(widest, name=source.name, columns=[*widest.columns, *keys], parts=[])
    table.rows = _rows(table, source, list(heads), read)
    return table


def _are_members(source: Source, paths: list[PurePosixPath], read: Reader) -> bool:
    """Tell whether these are doccano's files, each named after a member of the project."""
    return all(_tool_of(source, path, read) is DOCCANO for path in paths)


def _tool_of(source: Source, path: PurePosixPath, read: Reader) -> Tool | None:
    with source.member(path, again=True) as member:
        try:
            data = read(member)
            if isinstance(data, Treebank) or data.fixed:
                return None
            return next((tool for tool in TOOLS if tool.matches(data, source.guidance)), None)
        except CapstextError:
            return None


def _head(source: Source, path: PurePosixPath, read: Reader) -> Table | Treebank | None:
    """Describe a part, without its rows, or return None if it has none."""
    with source.member(path) as member:
        data = read(member)
        if isinstance(data, Treebank):
            return replace(data, sentences=iter(()))
        return None if all(is_blank(cells) for _, cells in data.rows) else replace(data, rows=())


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


def _rows(table: Table, source: Source, paths: list[PurePosixPath], read: Reader) -> Iterator[Row]:
    last = 0
    for path in paths:
        with source.member(path, again=True) as member:
            part, before = read(member), last
            assert isinstance(part, Table)
            if before and part.from_grid and len(table.columns) > 1:
                yield before, ()  # No sentence goes on in the next file.
            table.parts.append((before, part.name))
            arrange = _arrangement(part.columns, table.columns, _keys(path))
            for number, cells in part.rows:
                last = before + number
                if arrange:
                    cells = () if is_blank(cells) else arrange(cells)
                yield last, cells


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


def _sentences(source: Source, paths: list[PurePosixPath], read: Reader) -> Iterator[Sentence]:
    for path in paths:
        with source.member(path, again=True) as member:
            part = read(member)
            assert isinstance(part, Treebank)
            yield from part.sentences


def _several(source: Source, paths: list[PurePosixPath]) -> CapstextError:
    return CapstextError(
        f"{source.name} holds files that may not belong together: {some_of(paths, 20)}. "
        f"Name the one to read, as in {source.name}/{paths[0]}. train also takes several."
    )

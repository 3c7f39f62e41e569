"""Tell files that are each one text from the parts of a table, by their contents."""

from itertools import islice
from pathlib import PurePosixPath

from capstext.errors import CapstextError
from capstext.formats.columns.column import Column
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import TEXT_NAMES, WORD_NAMES
from capstext.formats.readers.format import Detector
from capstext.formats.sources.source import JSON_SUFFIXES, TABLE_SUFFIXES, Source
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.table import Table, is_blank
from capstext.formats.tools import recognise_tool

_TEXT_SUFFIXES = (*TABLE_SUFFIXES, *JSON_SUFFIXES, ".yml", ".yaml")
_GENERAL_FORMATS = ("csv", "tsv", "json", "lines", "label-first")
_FILES_TRIED = 5
_ROWS_TRIED = 50


def are_documents(
    source: Source, paths: list[PurePosixPath], detect: Detector, *, may_be_loose: bool
) -> bool:
    """Tell whether files named like data are texts, in label folders or waiting for labels.

    `may_be_loose` says whether texts may lie outside the folders of labels.
    """
    if any(p.suffix.lower() not in _TEXT_SUFFIXES or "=" in str(p.parent) for p in paths):
        return False
    is_nested = 2 * sum(bool(path.parent.name) for path in paths) > len(paths)
    if not is_nested and (source.is_archive or not may_be_loose):
        return False
    for path in paths[:: max(1, len(paths) // _FILES_TRIED)]:
        with source.member(path, again=True) as member:
            try:
                if _holds_examples(detect(member).read(member), source.guidance, is_nested):
                    return False
            except CapstextError:
                continue
    return True


def _holds_examples(data: Table | Treebank, guidance: Guidance, is_nested: bool) -> bool:
    if isinstance(data, Treebank) or data.format not in _GENERAL_FORMATS:
        return True
    if data.fixed:
        return False
    data.rows = list(islice(data.rows, _ROWS_TRIED))
    if recognise_tool(data, guidance):
        return True
    rows = [cells for _, cells in data.rows if not is_blank(cells)]
    columns = [Column(index, name, rows) for index, name in enumerate(data.columns)]
    if is_nested and len(rows) == 1 and not data.from_grid:
        # The folder names the label of a lone record, unless the record has its own.
        return any(c.key in ("label", "labels") for c in columns)
    asked = guidance.column_names
    if any(c.named(TEXT_NAMES | WORD_NAMES) or data.columns[c.index] in asked for c in columns):
        return True
    if not data.from_grid:
        return len(rows) > 1 and len(columns) > 1 and any(c.spans or c.repeats for c in columns)
    is_full = len(columns) > 1 and all(len(c.values) > 0.9 * len(rows) for c in columns[:2])
    has_classes = any(c.values and c.repeats for c in columns)
    return is_full and (has_classes or not is_nested) and len(rows) > 3 and _has_prose(columns)


def _has_prose(columns: list[Column]) -> bool:
    return any(c.words >= 2 and not c.repeats for c in columns)

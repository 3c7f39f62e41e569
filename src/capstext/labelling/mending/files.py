"""Mend one file of examples, in its own format."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from capstext.data.read_options import ReadOptions
from capstext.formats.detection import detect_file, find_tool
from capstext.formats.guidance import Guidance
from capstext.formats.sources.source import open_source
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.table import Row, Table
from capstext.labelling.mending import (
    arff,
    arrow,
    delimited,
    docbin,
    json_files,
    lines,
    rasa,
    webanno,
    workbook,
)
from capstext.labelling.mending.changes import CannotMend, Change, Edits, LabelChange, Original
from capstext.labelling.mending.draft import Draft
from capstext.labelling.mending.tools import mender_for

_REWRITERS: dict[str, Callable[[Original, Edits], bytes]] = {
    "arff": arff.rewrite,
    "arrow": arrow.rewrite_arrow,
    "conllu": lines.rewrite_columns,
    "csv": delimited.rewrite,
    "declared-separator": delimited.rewrite,
    "excel": workbook.rewrite,
    "fasttext": lines.rewrite_fasttext,
    "inline-tags": lines.rewrite_inline_tags,
    "json": json_files.rewrite,
    "label-first": lines.rewrite_columns,
    "parquet": arrow.rewrite_parquet,
    "rasa": rasa.rewrite,
    "spacy": docbin.rewrite,
    "tsv": delimited.rewrite,
    "webanno": webanno.rewrite,
    "word-columns": lines.rewrite_columns,
}


def open_original(path: Path, options: ReadOptions) -> Original:
    """Read a file, which may be compressed or in an archive, as bytes and as a table."""
    guidance = Guidance(options=options, hints=ReadOptions())
    with ExitStack() as files:
        data = open_source(path, guidance, files).stream.read()
        source = open_source(path, guidance, files)
        layout = detect_file(source)
        table = layout.read(source)
        if isinstance(table, Treebank):
            table = _word_table(table)
        table.rows = list(table.rows)
        rows = {row: cells for row, cells in table.rows if cells}
        return Original(data=data, source=source, dialect=layout.dialect, table=table, rows=rows)


def edits_for(original: Original, read_options: ReadOptions, changes: Sequence[Change]) -> Edits:
    draft = Draft(original.table, original.rows, read_options)
    tool = find_tool(replace(original.table), original.source.guidance)
    mender = mender_for(tool.name if tool else "", draft)
    for change in changes:
        if isinstance(change, LabelChange):
            mender.relabel(change)
        else:
            mender.retag(change)
    return draft.edits


def rewritten(original: Original, edits: Edits) -> bytes:
    format = original.table.format
    if format not in _REWRITERS:
        raise CannotMend(f"the format {format} cannot be changed in place")
    return _REWRITERS[format](original, edits)


def _word_table(treebank: Treebank) -> Table:
    rows: list[Row] = []
    for sentence in treebank.sentences:
        rows += zip(sentence.line_numbers, sentence.words, strict=True)
    return Table(name=treebank.name, columns=treebank.columns, rows=rows, format="conllu")

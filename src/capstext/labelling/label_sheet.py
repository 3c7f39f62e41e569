"""Lay out the sheet that `suggest` gives a person to label."""

from collections.abc import Sequence

from capstext.data.entry import Entry
from capstext.data.read_options import ReadOptions
from capstext.formats.cells.labels import separator_to_write
from capstext.formats.examples.further_files import (
    TEXT_SHEET_COLUMNS,
    WORD_SHEET_COLUMNS,
    sheet_tag_names,
)
from capstext.formats.tables.table import Cells
from capstext.labelling.listing import sheet_rows
from capstext.outputs.output import Fields


def text_rows(entries: Sequence[Entry], read_options: ReadOptions) -> list[Cells]:
    """Give each text a row, whose label is left empty."""
    columns = list(TEXT_SHEET_COLUMNS)
    if any("file" in entry for entry in entries):
        columns.insert(0, "file")
    return sheet_rows(entries, columns, separator_to_write(read_options))


def word_rows(sentences: Sequence[Fields], read_options: ReadOptions) -> list[Cells]:
    """Give each word a row, with its tags filled in, as most of them will be right."""
    rows: list[Cells] = [[*WORD_SHEET_COLUMNS, *sheet_tag_names(read_options)]]
    for number, fields in enumerate(sentences, 1):
        tags = fields["columns"].values() if read_options.more_tag_columns else [fields["tags"]]
        rows += [[number, *cells] for cells in zip(fields["tokens"], *tags, strict=True)]
    return rows

"""Lay out the sheet that `suggest` gives a person to label."""

from collections.abc import Sequence

from capstext.data.entry import Entry
from capstext.data.read_options import ReadOptions
from capstext.formats.cells.labels import separator_to_write
from capstext.formats.examples.further_files import WORD_SHEET_COLUMNS, sheet_tag_names
from capstext.formats.examples.sheet_columns import (
    FILE,
    LABEL,
    ROW,
    SUGGESTED,
    answer_title,
    cell_titles,
    target_title,
)
from capstext.formats.tables.table import Cells
from capstext.labelling.listing import sheet_rows
from capstext.outputs.output import Fields


def text_rows(entries: Sequence[Entry], hints: ReadOptions) -> list[Cells]:
    """Give each text a row, with its own columns and the model's answers. Labels are left empty."""
    place = [FILE, ROW] if any(FILE in entry for entry in entries) else [ROW]
    header = [*place, *cell_titles(list(entries[0].get("columns", ())))]
    rows = [
        [*map(entry.get, place), *(entry.columns.values() if "columns" in entry else [entry.text])]
        for entry in entries
    ]
    for target in hints.targets or [hints]:
        name = target.label_column if hints.targets else None
        figures = [SUGGESTED, "low", "high"] if target.numbers else [SUGGESTED, "confidence"]
        answers = [entry.targets[name] if name else entry for entry in entries]
        _, *cells = sheet_rows(answers, figures, separator_to_write(target))
        header += [answer_title(figure, name) if name else figure for figure in figures]
        rows = [[*row, *own] for row, own in zip(rows, cells, strict=True)]
    labels = [target_title(target.label_column or "") for target in hints.targets] or [LABEL]
    return [[*header, *labels], *([*row, *[None] * len(labels)] for row in rows)]


def word_rows(sentences: Sequence[Fields], read_options: ReadOptions) -> list[Cells]:
    """Give each word a row, with its tags filled in, as most of them will be right."""
    rows: list[Cells] = [[*WORD_SHEET_COLUMNS, *sheet_tag_names(read_options)]]
    for number, fields in enumerate(sentences, 1):
        tags = fields["columns"].values() if read_options.more_tag_columns else [fields["tags"]]
        rows += [[number, *cells] for cells in zip(fields["tokens"], *tags, strict=True)]
    return rows

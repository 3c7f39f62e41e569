"""The examples of a table whose columns are chosen, with their weights and their files."""

from collections.abc import Sequence
from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.examples.classified import read_texts
from capstext.formats.examples.tagged import read_tagged
from capstext.formats.examples.weights import example_rows, with_column_weights, with_weights
from capstext.formats.guidance import Guidance
from capstext.formats.tables.frames import check_types
from capstext.formats.tables.table import (
    Table,
    part_holding,
)

Weights = Sequence[object] | None  # As the caller gave them, one for each example.


def read_table(
    table: Table, chosen: ChosenColumns, guidance: Guidance, weights: Weights, *, keep_types: bool
) -> Corpus:
    """`keep_types` is for Python's data, in which the label 1 stays a number."""
    table.rows = list(table.rows)
    options = chosen.as_options(table)
    if keep_types:
        check_types(table, chosen.texts, chosen.tags)
    if chosen.row == "text":
        corpus = read_texts(table, chosen, options, guidance, keep_types=keep_types)
    else:
        corpus = read_tagged(table, chosen, options, keep_types=keep_types)
    corpus = replace(
        corpus, format=table.format, label_codes=table.label_codes, unused=chosen.unused
    )
    corpus = _with_files(corpus, table)
    if chosen.weight is not None:
        firsts = example_rows(table, chosen, keep_blank=keep_types)
        return with_column_weights(corpus, table, chosen.weight, firsts)
    if weights is not None:
        firsts = example_rows(table, chosen, keep_blank=keep_types)
        return with_weights(corpus, weights, [number for number, _ in firsts])
    return corpus


def _with_files(corpus: Corpus, table: Table) -> Corpus:
    """Say which file each example is in, if the table was joined from several."""
    parts = table.parts
    if table.unit == "file":
        parts = [(number - 1, str(cells[0])) for number, cells in table.rows]
    if not parts:
        return corpus
    files = []
    for row in [rows[0] for rows in corpus.word_rows] or corpus.source_rows:
        before, name = part_holding(parts, row)
        files.append((name, before))
    sentences = zip(corpus.word_rows, files, strict=False)
    word_rows = [[row - before for row in rows] for rows, (_, before) in sentences]
    return replace(corpus, files=files, word_rows=word_rows)

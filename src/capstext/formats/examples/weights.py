"""Read how much each example counts in training."""

import math
from collections.abc import Sequence
from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.errors import CapstextError
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.examples.rows import word_sentences
from capstext.formats.tables.table import Row, Table, cell_text, is_blank


def example_rows(table: Table, chosen: ChosenColumns, *, keep_blank: bool) -> list[Row]:
    """Return each example's first row, numbered as a corpus numbers its source rows."""
    if chosen.row == "text":
        return [row for row in table.rows if keep_blank or not is_blank(row[1])]
    if chosen.row == "word":
        return list(enumerate((rows[0] for rows in word_sentences(table, chosen)), 1))
    return list(enumerate((cells for _, cells in table.rows if cells), 1))


def with_column_weights(corpus: Corpus, table: Table, column: int, rows: list[Row]) -> Corpus:
    """Weigh each example by the cell that its first row has in this column."""
    for number, cells in table.rows:
        if cells and _weight(cells[column]) is None:
            raise _not_a_weight(table.where(number), cells[column])
    return with_weights(corpus, [cells[column] for _, cells in rows], [n for n, _ in rows])


def with_weights(corpus: Corpus, given: Sequence[object], source_rows: Sequence[int]) -> Corpus:
    """Weigh the examples that were kept. `given` has a value for each of the source rows."""
    if len(given) != len(source_rows):
        raise CapstextError(
            f"There are {len(source_rows)} examples but {len(given)} weights. "
            "Give one weight per example."
        )
    by_row = {}
    for place, (number, value) in enumerate(zip(source_rows, given, strict=True), 1):
        weight = _weight(value)
        if weight is None:
            raise _not_a_weight(f"The weights, item {place}", value)
        by_row[number] = weight
    weights = [by_row[number] for number in corpus.source_rows]
    if not any(weights):
        raise CapstextError("Every example has the weight 0. Give some a weight above 0.")
    return replace(corpus, weights=weights)


def _weight(cell: object) -> float | None:
    """Return the cell's weight, or None if it holds something else."""
    if isinstance(cell, bool):
        return float(cell)
    try:
        weight = float(cell_text(cell).replace(",", ".") or 1)
    except ValueError:
        return None
    return weight if 0 <= weight < math.inf else None


def _not_a_weight(where: str, cell: object) -> CapstextError:
    return CapstextError(
        f"{where}: {cell_text(cell)[:30]!r} is not a weight. Write a number that is 0 or more."
    )

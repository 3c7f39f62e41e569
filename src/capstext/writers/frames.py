"""Put predictions beside the rows of a caller's data frame, in a frame of the same kind."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals
from narwhals.exceptions import DuplicateError

from capstext.data.inputs import Input
from capstext.data.read_options import ReadOptions
from capstext.data.values import are_records, as_list, columns_of, is_table
from capstext.errors import CapstextError
from capstext.formats.inputs import FrameExamples, Inputs
from capstext.outputs.output import Fields
from capstext.writers.grid import Grid

Columns = dict[str, list[Any]]


class UsersFrame:
    """A frame, a column, a data set, a dictionary of columns or a list of records."""

    def __init__(self, given: Any) -> None:
        try:
            wrapped = narwhals.from_native(given, pass_through=True, allow_series=True)
        except DuplicateError:  # the reader says what to do about it
            wrapped = given
        self._lazy_kind = None
        if isinstance(wrapped, narwhals.LazyFrame):  # it is run once, as its order may vary
            self._lazy_kind = wrapped.implementation
            given = wrapped.collect().to_native()
        elif isinstance(wrapped, narwhals.Series):
            given = wrapped.alias(wrapped.name or "text").to_frame().to_native()
        elif isinstance(given, Mapping):
            given = columns_of(given)
        elif not is_table(given):
            given = as_list(given, "the frame")
            if given and not are_records(given):
                raise CapstextError(
                    "annotate_frame takes a data frame or a column of one. For a list of texts, "
                    "call annotate."
                )
        self.table: Any = given  # which can be read again and again

    def with_predictions(
        self,
        found: FrameExamples,
        predictions: Sequence[Fields],
        hints: ReadOptions,
        added_columns: Sequence[str],
    ) -> Any:
        """Return a copy with the columns that `predict` adds to CSV."""
        assert hints.task
        names, length = self._shape()
        inputs = Inputs(records=(), columns=names, row_per_word=found.row_per_word, hints=hints)
        # The frame keeps its own cells and their types, so the grid is given none of them.
        chunk = [
            (Input("", [()] * len(rows)), prediction)
            for rows, prediction in zip(found.rows, predictions, strict=True)
        ]
        header, *predicted = Grid(inputs, hints.task, added_columns).rows(chunk)
        numbers = [number for rows in found.rows for number in rows]
        if len(set(numbers)) < len(numbers):
            raise CapstextError("A row of this frame holds several texts. Call annotate instead.")
        # A row without an example, such as a blank one between sentences, stays empty.
        columns: Columns = {str(name): [None] * length for name in header[len(names) :]}
        for number, cells in zip(numbers, predicted, strict=True):
            for column, cell in zip(columns.values(), cells, strict=True):
                column[number - 1] = cell
        return self._with_columns(columns)

    def _shape(self) -> tuple[list[str], int]:
        """Return the names of the columns, and the number of rows."""
        table = self.table
        if isinstance(table, list):
            return list(dict.fromkeys(str(key) for row in table for key in row)), len(table)
        columns = columns_of(table)
        return list(map(str, columns)), max(map(len, columns.values()), default=0)

    def _with_columns(self, columns: Columns) -> Any:
        table = self.table
        frame = narwhals.from_native(table, pass_through=True)
        if isinstance(frame, narwhals.DataFrame):
            kind: Any = frame.implementation
            series = [narwhals.new_series(*column, backend=kind) for column in columns.items()]
            frame = frame.with_columns(series)  # by position, and with pandas's index kept
            return (frame.lazy(self._lazy_kind) if self._lazy_kind else frame).to_native()
        if isinstance(table, list):
            rows = zip(table, zip(*columns.values(), strict=True), strict=True)
            return [{**own, **dict(zip(columns, new, strict=True))} for own, new in rows]
        if hasattr(table, "add_column"):  # a Hugging Face data set
            for name, cells in columns.items():
                table = table.add_column(name, cells)
            return table
        return {**columns_of(table), **columns}

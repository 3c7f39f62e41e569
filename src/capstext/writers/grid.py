"""Lay each input's own cells out beside its prediction, as rows for CSV or Excel."""

import re
from collections.abc import Iterable, Iterator, Sequence

from capstext.config import Task
from capstext.data.read_options import ReadOptions
from capstext.formats.cells.labels import separator_to_write
from capstext.formats.inputs import Inputs
from capstext.formats.tables.table import Cells
from capstext.outputs.output import Fields
from capstext.writers.rendering import Chunk, Renderer, values_by_word
from capstext.writers.spreadsheet import csv_text

# Numbers that Excel shows as they were written, unlike 007, 1.50 or a 16-digit id.
EXACT_NUMBER = re.compile(r"(?=.{1,15}\Z)(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])")


class Grid:
    """A grid turns chunks of predictions into rows, of which the very first is the header."""

    def __init__(self, inputs: Inputs, task: Task, added_columns: Sequence[str]) -> None:
        self._inputs = inputs
        self._task = task
        self._added_columns = added_columns
        self._has_header = False
        self._sentence_count = 0

    def rows(self, chunk: Chunk, *, numbers: bool = False) -> Iterator[Cells]:
        """Yield a chunk's rows. With `numbers`, input cells that spell a number become one."""
        if not self._has_header:
            self._has_header = True
            yield self._header(chunk[0][1] if chunk else {})
        for record, prediction in chunk:
            for cells, predicted in zip(record.rows, self._predicted_rows(prediction), strict=True):
                own = map(_as_number, cells) if numbers else cells
                yield [*own, *predicted]

    def _header(self, first: Fields) -> list[str]:
        own = self._inputs.columns
        if not any(own):
            own = [f"column_{number}" for number in range(1, len(own) + 1)]
        predicted = self._label_names(first) if self._task == "classify" else self._tag_names()
        predicted += self._added_columns
        taken = {name.casefold() for name in own}
        while taken.intersection(map(str.casefold, predicted)):
            predicted = [f"new_{name}" for name in predicted]
        return [*own, *predicted]

    def _label_names(self, first: Fields) -> list[str]:
        hints = self._inputs.hints
        if not hints.targets:
            return _answer_names(hints, "", first)
        names = []
        for target in hints.targets:
            column = str(target.label_column)
            names += _answer_names(target, column, first.get(column, {}))
        return names

    def _tag_names(self) -> list[str]:
        hints = self._inputs.hints
        if self._inputs.row_per_word:
            first, tag, last = "sentence_number", "tag", "confidence"
        else:
            first, tag, last = "predicted_tokens", "tags", "confidences"
        tags = hints.tag_columns if hints.more_tag_columns else [tag]
        return [first, *(f"predicted_{name}" for name in tags), last]

    def _predicted_rows(self, prediction: Fields) -> list[Cells]:
        """Return the cells that go beside each of one input's rows."""
        if self._task == "classify":
            hints = self._inputs.hints
            cells = [] if hints.targets else _answer_cells(hints, prediction)
            for target in hints.targets:
                cells += _answer_cells(target, prediction[str(target.label_column)])
            cells += map(prediction.get, self._added_columns)
            return [cells]
        confidences = [round(confidence, 6) for confidence in prediction["confidences"]]
        tags = prediction["columns"].values() if "columns" in prediction else [prediction["tags"]]
        if self._inputs.row_per_word:
            self._sentence_count += 1
            added = [values_by_word(prediction, key) for key in self._added_columns]
            words = zip(*tags, confidences, *added, strict=True)
            return [(self._sentence_count, *cells) for cells in words]
        cells = [_spaced(items) for items in (prediction["tokens"], *tags, confidences)]
        for value in map(prediction.get, self._added_columns):
            cells.append(_spaced(value) if isinstance(value, list) else value)
        return [cells]


class CsvText(Renderer):
    def __init__(self, grid: Grid, separator: str) -> None:
        self._grid = grid
        self._separator = separator

    def __call__(self, chunk: Chunk) -> str:
        return csv_text(self._grid.rows(chunk), self._separator)

    def end(self) -> str:
        return self([])  # The header, if no chunk came.


def _answer_names(hints: ReadOptions, target: str, first: Fields) -> list[str]:
    """Name the columns of one answer. `target` is empty unless the model has several."""
    prefix = f"{target}_" if target else ""
    if hints.numbers:
        rating = [f"{prefix}label" if target else "predicted_label"] if hints.has_ratings else []
        return [f"predicted_{target or 'value'}", f"{prefix}low", f"{prefix}high", *rating]
    plural = "s" if hints.label_set else ""
    names = [f"predicted_{target or f'label{plural}'}", f"{prefix}confidence{plural}"]
    for rank in range(1, len(first.get("top", ())) + 1):
        names += [f"{prefix}label_{rank}", f"{prefix}confidence_{rank}"]
    return names


def _answer_cells(hints: ReadOptions, answer: Fields) -> list[object]:
    if hints.numbers:
        return [answer[key] for key in ("value", "low", "high", "label") if key in answer]
    cells: list[object] = []
    for guess in answer, *answer.get("top", ()):
        if "labels" in guess:
            labels = separator_to_write(hints).join(map(str, guess["labels"]))
            cells += [labels, _spaced(guess["confidences"])]
        else:
            cells += [guess["label"], round(guess["confidence"], 6)]
    return cells


def _spaced(items: Iterable[object]) -> str:
    return " ".join("_" if item is None else str(item) for item in items)


def _as_number(cell: object) -> object:
    return float(cell) if isinstance(cell, str) and EXACT_NUMBER.fullmatch(cell) else cell

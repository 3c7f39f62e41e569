"""Turn a request's `texts` into the model's, before they share a batch with another's."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.inference.records import InputColumns, Record
from capstext.scoring.row_scorer import ReadRows
from capstext.server.work import Text

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def texts_for(model: Pipeline, given: Sequence[Text | Record]) -> list[Text]:
    """Make a row of each record, and of each list of cells if the model has several columns."""
    if all(type(item) is str for item in given):
        return list(given)  # type: ignore[arg-type]
    if model.unit.task == "tag":
        return _each(_sentence, given)
    columns = InputColumns.of(model.manifest)
    cells = iter(columns.cells_in([item for item in given if not isinstance(item, str | list)]))

    def text_of(item: Text | Record) -> Text:
        if isinstance(item, str):
            return item
        if isinstance(item, list):
            return columns.row_of(item) if len(columns.names) > 1 else item
        return columns.row_of(next(cells))

    texts = _each(text_of, given)
    if model.manifest.rows and columns.features:
        reading, rows = model.manifest.rows.reading(), [t for t in texts if isinstance(t, str)]
        try:
            ReadRows.features_of(rows, reading)
        except CapstextError:
            _each(lambda row: ReadRows.features_of([row], reading), rows)  # to say which it is
            raise
    return texts


def _sentence(item: Text | Record) -> Text:
    if not isinstance(item, str | list):
        raise CapstextError("A tagger takes a sentence, or a list of its tokens, and no record.")
    return item


def _each(convert: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Convert the items, and name the place of the first that is at fault."""
    results = []
    for place, item in enumerate(items):
        try:
            results.append(convert(item))
        except CapstextError as error:
            raise CapstextError(f"texts.{place}: {error}") from None
    return results

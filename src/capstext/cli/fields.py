"""The one row that `--text` and `--field` give."""

from collections.abc import Mapping

from capstext.errors import CapstextError, nearest_name
from capstext.storage.manifest import Manifest
from capstext.text.printable import some_of


def record_of(text: str | None, cells: Mapping[str, str], manifest: Manifest) -> dict[str, str]:
    """Make one row of a bare `text`, for its main field, and of cells by their columns' names."""
    if not manifest.rows or len(manifest.rows.columns) == 1:
        raise CapstextError("--field is for a model of several columns. Give this one --text.")
    record = dict.fromkeys(manifest.rows.columns, "")
    record[manifest.rows.fields[manifest.rows.main_field]] = text or ""
    by_folded = {column.casefold(): column for column in record}
    for name, cell in cells.items():
        if name.casefold() not in by_folded:
            raise CapstextError(
                f"The model has no column {name!r}.{nearest_name(name, record)} "
                f"It has {some_of(list(record), 30)}."
            )
        record[by_folded[name.casefold()]] = cell
    return record

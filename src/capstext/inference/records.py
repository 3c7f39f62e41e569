"""Records that arrive one by one, as at a server. Unlike in a table, no column is guessed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

from capstext.data.values import SCALARS, plain
from capstext.errors import CapstextError, nearest_name
from capstext.formats.examples.rows import feature_text
from capstext.formats.parsing.names import name_key
from capstext.formats.tables.table import cell_text
from capstext.storage.manifest import Manifest
from capstext.text.fielded import FieldedText
from capstext.text.printable import some_of

Record = Mapping[str, object]

_NAMES_LISTED = 30
_MAX_SPELLINGS = 10  # of a column's name, since each is looked for in every record


class InputColumns(NamedTuple):
    """The names of the columns that a model of whole texts reads."""

    fields: tuple[str, ...]
    features: tuple[str, ...]

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        if rows := manifest.rows:
            return cls(rows.fields, tuple(feature.name for feature in rows.features))
        return cls(manifest.columns.text_columns or ("text",), ())

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.fields, *self.features)

    def row_of(self, cells: Sequence[object]) -> str:
        """Join a cell for each column, in their order."""
        if len(cells) != len(self.names):
            raise CapstextError(
                "A list must have a cell for each of the model's columns, in this order: "
                f"{some_of(self.names, _NAMES_LISTED)}."
            )
        cells = [_checked(cell, name) for cell, name in zip(cells, self.names, strict=True)]
        fields = list(map(cell_text, cells[: len(self.fields)]))
        if len(cells) == 1:
            return fields[0]
        return FieldedText.of(fields, list(map(feature_text, cells[len(self.fields) :])))

    def cells_in(self, records: Sequence[Record]) -> list[list[object]]:
        """Take each record's cells. One may lack a column, but not all of them."""
        flat = [self._flattened(record) for record in records]
        keys = {key: name_key(key) for key in dict.fromkeys(key for each in flat for key in each)}
        spellings = [self._spellings(name, keys) for name in self.names] if records else []
        return [[_first_cell(record, own) for own in spellings] for record in flat]

    def _flattened(self, record: Record) -> Record:
        """Add the cells of nested objects, which the model knows by paths such as `ticket.body`."""
        found = {}
        for name in (name for name in self.names if "." in name and name not in record):
            cell: object = record
            for step in name.split("."):
                if not (isinstance(cell, Mapping) and step in cell):
                    break
                cell = cell[step]
            else:
                found[name] = cell
        return {**record, **found} if found else record

    def _spellings(self, name: str, keys: Mapping[str, str]) -> list[str]:
        """Find the keys that stand for a column. As in a table, letter case does not matter."""
        own = name_key(name)
        others = [key for key in keys if keys[key] == own and key not in self.names]
        if name not in keys and not others:
            raise CapstextError(
                f"The model reads a column {name!r}, which is missing."
                f"{nearest_name(name, list(keys)[:_NAMES_LISTED])} Its columns are "
                f"{some_of(self.names, _NAMES_LISTED)}. To leave one blank, give it as null."
            )
        return [name, *others[:_MAX_SPELLINGS]]


def _first_cell(record: Record, keys: Iterable[str]) -> object:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _checked(given: object, column: str) -> object:
    """A cell is one value, or a list of them."""
    cell = plain(given)
    if not all(isinstance(item, SCALARS) for item in (cell if type(cell) is list else [cell])):
        raise CapstextError(f"The column {column!r} takes a text or a number, not nested values.")
    return cell

"""Take scikit-learn's `X` apart into fields and features. Pickled estimators name this module."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from capstext.data.checks import checked_texts
from capstext.data.user_types import ColumnName
from capstext.data.values import are_records, as_list, columns_of, is_table, plain
from capstext.errors import CapstextError, nearest_name
from capstext.formats.tables.table import cell_text
from capstext.text.fielded import FieldedText
from capstext.text.printable import some_of

Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class ColumnRoles:
    """The columns that an estimator was fitted on."""

    names: tuple[str, ...]
    features: tuple[str, ...]  # the others are fields

    @classmethod
    def of(cls, columns: Columns, features: ColumnName | Sequence[ColumnName] | None) -> Self:
        asked = [] if features is None else plain(features)
        asked = [asked] if isinstance(asked, str | int) else as_list(asked, "feature_columns")
        names = tuple(columns)
        roles = cls(names, tuple(_name_of(plain(each), names) for each in asked))
        if not roles.fields:
            raise CapstextError("X has no column of text. Leave one out of feature_columns.")
        return roles

    @property
    def fields(self) -> list[str]:
        return [name for name in self.names if name not in self.features]

    def rows(self, columns: Columns) -> list[str]:
        """Find the columns by their names, or else by their places."""
        if columns and set(self.features) <= set(columns) <= set(self.names):
            # Records may leave a blank field out.
            blank = [None] * len(next(iter(columns.values())))
            columns = {name: columns.get(name, blank) for name in self.names}
        if len(columns) != len(self.names) or len(columns) == 1:
            if self.features and any(columns.values()):
                raise CapstextError(
                    f"X must have the columns that fit was given: {some_of(self.names, 30)}."
                )
            return joined_texts(columns)
        if set(columns) != set(self.names):
            columns = dict(zip(self.names, columns.values(), strict=True))
        count = len(self.fields)
        fields = (checked_texts(columns[name]) for name in self.fields)
        features = (map(plain, columns[name]) for name in self.features)
        rows = (list(map(cell_text, cells)) for cells in zip(*fields, *features, strict=True))
        return [FieldedText.of(cells[:count], cells[count:]) for cells in rows]

    def training_data(self, columns: Columns, answers: Mapping[str, list[Any]]) -> dict[str, Any]:
        """Return the keywords by which `train` learns the `answers` of each target."""
        table = {name: _field(name, columns[name]) for name in self.fields}
        if len(self.names) == len(answers) == 1:
            return {"data": table[self.names[0]], "labels": next(iter(answers.values()))}
        table |= {name: columns[name] for name in self.features}
        targets = []
        for name, cells in answers.items():
            while name.casefold() in map(str.casefold, table):
                name = f"target_{name}"
            table[name] = cells
            targets.append(name)
        return {
            "data": table,
            "text_column": self.fields,
            "feature_column": self.features,
            "label_column": targets,
        }


def columns_in(X: object) -> Columns:
    """Return the columns by name. Plain texts are one column."""
    is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "fiu"
    if is_numeric or hasattr(X, "toarray"):
        raise CapstextError("This estimator reads raw text. Put no vectoriser before it.")
    if is_table(X):
        return _named(list(columns_of(X).items()))
    if getattr(X, "ndim", 1) > 1:
        return _named(list(enumerate(np.asarray(X, object).T.tolist())))
    items = as_list(X)
    if are_records(items):
        keys = dict.fromkeys(key for record in items for key in record)
        return _named([(key, [record.get(key) for record in items]) for key in keys])
    if items and all(isinstance(item, tuple) for item in items):
        if len(set(map(len, items))) > 1:
            raise CapstextError("The rows of X differ in length. Give each a cell for each column.")
        return _named(list(enumerate(map(list, zip(*items, strict=True)))))
    return {"text": items}


def joined_texts(columns: Columns) -> list[str]:
    """Return a text for each row, with a line for each of its cells."""
    rows = zip(*map(checked_texts, columns.values()), strict=True)
    return ["\n".join(filter(None, cells)) for cells in rows]


def _named(columns: Sequence[tuple[object, list[Any]]]) -> Columns:
    """Keep the names if each column has its own, and else number them all."""
    names = [name.strip() if isinstance(name, str) else "" for name, _ in columns]
    if not all(names) or len(set(names)) < len(names):
        names = [f"column_{number}" for number in range(1, len(names) + 1)]
    return dict(zip(names, (cells for _, cells in columns), strict=True))


def _name_of(feature: object, names: Sequence[str]) -> str:
    if type(feature) is int and -len(names) <= feature < len(names):
        return names[feature]
    if isinstance(feature, str) and feature.strip() in names:
        return feature.strip()
    raise CapstextError(
        f"feature_columns has {feature!r}, but X has no such column.{nearest_name(feature, names)} "
        f"Give places from 0, or some of {some_of(names, 30)}."
    )


def _field(name: str, cells: list[Any]) -> list[str]:
    if any(isinstance(plain(cell), int | float) for cell in cells):
        raise CapstextError(
            f"The column {name!r} holds numbers, and not text. Name it in feature_columns, or "
            "leave it out."
        )
    return checked_texts(cells)

"""Hugging Face stores classes as numbers, and their names in a description of the features."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace

from capstext.formats.parsing.names import LABEL_NAMES, TAG_NAMES, name_words
from capstext.formats.tables.table import Table

_Namer = Callable[[object], object]


def features_in(metadata: Mapping[bytes, bytes] | None) -> object:
    """Return the features that an Arrow schema's metadata describes, if any."""
    try:
        return json.loads((metadata or {})[b"huggingface"])["info"]["features"]
    except (KeyError, TypeError, ValueError, RecursionError):
        return None


def with_label_names(table: Table, features: object) -> Table:
    """Replace the numbers of classes by their names. A negative number means no label."""
    if not isinstance(features, dict):
        return table
    codes: dict[str, int] = {}
    namers = [_namer(features.get(column), codes) for column in table.columns]
    if not codes:
        return table
    rows = (
        (number, [name(cell) if name else cell for name, cell in zip(namers, cells, strict=True)])
        for number, cells in table.rows
    )
    # Where no column has a label's name, those with named classes are the likely ones.
    has_label = any((LABEL_NAMES | TAG_NAMES) & {*name_words(name)} for name in table.columns)
    classes = tuple(name for name, namer in zip(table.columns, namers, strict=True) if namer)
    return replace(table, rows=rows, label_codes=codes, questions=() if has_label else classes)


def _namer(feature: object, codes: dict[str, int]) -> _Namer | None:
    """Return a function that names the classes in a value, and note their numbers in `codes`."""
    if isinstance(feature, list) and feature:
        feature = feature[0]
    if not isinstance(feature, dict):
        return None
    if "_type" in feature and "feature" in feature:  # One of the kinds of list.
        return _namer(feature["feature"], codes)
    is_class = feature.get("_type") == "ClassLabel"
    names = dict(enumerate(map(str, feature.get("names") or ()))) if is_class else {}
    codes.update({name: number for number, name in names.items()})
    namers = {key: _namer(part, codes) for key, part in feature.items()}
    fields = {key: namer for key, namer in namers.items() if namer}

    def named(value: object) -> object:
        if isinstance(value, list):
            return list(map(named, value))
        if isinstance(value, dict):
            return {key: fields[key](v) if key in fields else v for key, v in value.items()}
        return names.get(value, None if value < 0 else value) if type(value) is int else value

    return named if names or fields else None

"""Change a list or an object that a cell spells out, as JSON, Python or NumPy do."""

import json
import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from capstext.formats.cells.literals import cell_value
from capstext.labelling.mending.json_text import with_value
from capstext.labelling.mending.text import Splice, spliced

_SCALAR = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|(?<![\w.])-?\d+\.?\d*(?:e[-+]?\d+)?"""
    r"|\b(?:True|False|None)\b"
)
_WITHOUT_COMMAS = re.compile(r"\[\s*(?:_\s+)+_\s*\]")

Revise = Callable[[Any], Any]  # From a value of the file, which can be anything, to its new one.


def revised(cell: object, revise: Revise) -> object:
    """Return a cell whose value has gone through `revise`, which may change its argument."""
    value = cell_value(cell)
    new = revise(deepcopy(value))
    if not isinstance(cell, str) or value is cell or not isinstance(new, list | tuple | set | dict):
        return new
    return cell if new == value else respelled(cell, new)


def respelled(cell: str, new: object) -> str:
    """Spell a value as the cell spells its own."""
    try:
        json.loads(cell)
    except ValueError:
        return _in_python(cell, new)
    return with_value(cell, new)


def _in_python(cell: str, new: object) -> str:
    tokens = list(_SCALAR.finditer(cell))
    before, after = _scalars(cell_value(cell)), _scalars(new)
    if len(tokens) == len(before) == len(after):
        triples = zip(tokens, before, after, strict=True)
        text = spliced(cell, (Splice(*at.span(), repr(b)) for at, a, b in triples if a != b))
        if cell_value(text) == new:
            return text
    if isinstance(new, list) and _WITHOUT_COMMAS.fullmatch(_SCALAR.sub("_", cell)):
        return f"[{' '.join(map(repr, new))}]"
    return repr(new) if new else "[]"


def _scalars(value: object) -> list[object]:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set):
        return [scalar for item in value for scalar in _scalars(item)]
    return [value]

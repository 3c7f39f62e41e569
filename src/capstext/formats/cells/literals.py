"""Read the lists and objects that saving as CSV has spelled out in a cell."""

import ast
import json
import re
import warnings

from capstext.data.values import is_too_deep, plain

_STARTS = ("[", "{", "('", '("', "array([")
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(rf"{_STRING}|-?\d++\.?\d*+(?:e[-+]\d++)?|True|False|None")
# NumPy prints no commas, and Python would read its adjacent strings as one.
_NUMPY_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})(?:\s++|(?=\])))++\]")
_NUMPY_CALL = re.compile(rf"({_STRING})|\barray(?=\()|\bnp\.\w+(?=\()|,\s*dtype=[^)]+")


def cell_value(cell: object) -> object:
    """Return the list or object that a cell spells, as JSON, Python or NumPy do, or the cell."""
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if not text.startswith(_STARTS) or text[-1] not in "]})":
        return cell
    try:
        value = _parsed(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return cell
    return value if isinstance(value, list | tuple | set | dict) else cell


def _parsed(text: str) -> object:
    if _NUMPY_LIST.fullmatch(text):
        text = f"[{','.join(_ITEM.findall(text))}]"
    try:
        value = json.loads(text)
    except ValueError:
        if "array(" in text or "np." in text:
            text = _NUMPY_CALL.sub(lambda match: match[1] or "", text)
        with warnings.catch_warnings(action="ignore"):  # Such as of an unknown escape.
            value = ast.literal_eval(text)
    return None if isinstance(value, list | tuple | dict) and is_too_deep(value) else value


def cell_list(cell: object) -> list[object] | None:
    """Return the cell as a list, or None if it is something else."""
    cell = cell if type(cell) is list else cell_value(cell)
    if isinstance(cell, set | frozenset):
        cell = sorted(cell, key=str)
    if not isinstance(cell, list | tuple):
        return None
    return [item if type(item) is str else plain(item) for item in cell]

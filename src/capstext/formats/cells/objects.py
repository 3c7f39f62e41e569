"""This module recognises the objects that tools write for a label: scores, choices and spans."""

import re
from typing import Any, NamedTuple

from capstext.data.values import plain
from capstext.formats.cells.literals import cell_value

NAME_KEYS = ("choices", "label", "labels", "name", "value", "class", "category", "rating")
SCORE_KEYS = ("score", "confidence", "probability", "prob")
# An object with any of the first keys, or with only the second, describes one label.
_NEVER_LABELS = frozenset({"label", "labels", "id", *SCORE_KEYS})
_RARELY_LABELS = frozenset({*NAME_KEYS, "target", "y", "sentiment"})
_OFFSET_KEYS = (
    ("start", "end"),
    ("startoffset", "endoffset"),
    ("startchar", "endchar"),
    ("charstart", "charend"),
    ("begin", "end"),
    ("beginoffset", "endoffset"),
    ("startindex", "endindex"),
    ("startidx", "endidx"),
    ("startpos", "endpos"),
    ("startposition", "endposition"),
)
_PLACE_KEY = re.compile("span|offset|range|pos|loc|index|indices|idx|char|bound|startend")
TYPE_KEYS = (
    *("label", "labels", "entitygroup", "entitytype", "type", "entity", "tag", "category"),
    "class",
)


TAXONOMY_JOINT = " > "  # Between the steps of a path, in a label.


class Mark(NamedTuple):
    """A mark is a labelled span as a file gives it."""

    start: int
    end: int
    label: str
    text: str | None = None  # What the file says stands there.


def scores_in(value: Any) -> dict[Any, float] | None:
    """Return each label's score, from `{"a": 1, "b": 0}` or `[{"label": "a", "score": 1}]`."""
    if isinstance(value, list) and len(value) > 1 and all(isinstance(v, dict) for v in value):
        key = next((key for key in SCORE_KEYS if key in value[0]), None)
        value = {str(v.get("label", v.get("name", "label"))): v.get(key) for v in value if key}
    if not isinstance(value, dict) or _NEVER_LABELS & {*value} or {*value} <= _RARELY_LABELS:
        return None
    # Parquet gives every row all the keys, with nothing under those that it lacked.
    scores = {
        label: score for label, given in value.items() if (score := _number(given)) is not None
    }
    are_scores = all(isinstance(s, int | float) and 0 <= s <= 1 for s in scores.values())
    return scores if are_scores else None


def labels_in(value: Any) -> list[Any] | None:
    """Return the labels that a list or an object holds, or None if it holds something else."""
    if type(value) is list and {str, int}.issuperset(map(type, value)):
        return value
    if (scores := scores_in(value)) is not None:
        best = max(scores.values(), default=0)
        if 0 < best < 1 < len(scores) and abs(sum(scores.values()) - 1) < 0.02:
            return [max(scores, key=scores.__getitem__)]  # The probabilities of one label.
        return [label for label, score in scores.items() if score >= 0.5]
    if isinstance(value, dict):
        if isinstance(paths := value.get("taxonomy"), list):
            return [TAXONOMY_JOINT.join(map(str, p)) if isinstance(p, list) else p for p in paths]
        key = next((key for key in NAME_KEYS if key in value), None)
        return None if key is None or "start" in value or _mark(value) else labels_in(value[key])
    if not isinstance(value, list | tuple | set | frozenset):
        return [plain(value)]
    labels = []
    for item in map(plain, value if isinstance(value, list | tuple) else sorted(value, key=str)):
        if isinstance(item, list | tuple) or (found := labels_in(item)) is None:
            return None
        labels += found
    return labels


def are_zeros_and_ones(lists: list[Any]) -> bool:
    return all(
        str(item) in ("0", "1", "0.0", "1.0", "True", "False") for items in lists for item in items
    )


def marks_in(cell: Any) -> list[Mark] | None:
    """Return the labelled spans that a cell holds, or None if it holds something else."""
    value = cell_value(cell)
    if isinstance(value, dict) and "entities" in value and "cats" not in value:
        value = plain(value["entities"])
    if isinstance(value, dict):  # One span, or a list for each key of them all.
        parts = list(map(plain, value.values()))
        are_lists = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
        rows = zip(*parts, strict=True) if are_lists else [parts]
        value = [dict(zip(value, row, strict=True)) for row in rows]
    if not isinstance(value, list | tuple):
        return None
    marks = [mark for item in value if (mark := _mark(plain(item)))]
    return marks if len(marks) == len(value) else None


def _number(value: Any) -> Any:
    """Read a number that was saved as a string, as one must be in an Arrow list beside a label."""
    is_spelled = isinstance(value, str) and re.fullmatch(r"\d{1,15}(\.\d+)?", value)
    return plain(float(value) if is_spelled else value)


def _offsets(value: Any) -> tuple[Any, Any] | None:
    """Return the start and end in `[0, 5]`, `[[0, 5]]` or `{"start": 0, "end": 5}`."""
    if isinstance(value, dict):
        keys = next((keys for keys in _OFFSET_KEYS if value.keys() >= {*keys}), None)
        return (value[keys[0]], value[keys[1]]) if keys else None
    if not isinstance(value, list | tuple):
        return None
    if len(value) == 1:
        return _offsets(plain(value[0]))
    return (value[0], value[1]) if len(value) == 2 else None


def _offsets_under(fields: dict[str, Any]) -> tuple[Any, Any] | None:
    """Return the offsets that a span gives together under one key, characters before words."""
    keys = sorted(filter(_PLACE_KEY.search, fields), key=lambda key: "char" not in key)
    return next(filter(None, (_offsets(fields[key]) for key in keys)), None)


def _mark(item: Any) -> Mark | None:
    text = None
    if isinstance(item, dict):
        fields = {str(key).replace("_", "").lower(): plain(value) for key, value in item.items()}
        keys = next((keys for keys in _OFFSET_KEYS if fields.keys() >= {*keys}), None)
        label = next((fields[k] for k in TYPE_KEYS if fields.get(k) not in (None, [], "")), None)
        offsets = (fields[keys[0]], fields[keys[1]]) if keys else _offsets_under(fields)
        if offsets is None:
            return None
        (start, end), text = offsets, fields.get("text")
        label = label[0] if isinstance(label, list) else label
    elif isinstance(item, list | tuple) and len(item) == 2:  # [[0, 5], "PER"], in either order.
        label, place = map(plain, item if isinstance(item[0], str) else item[::-1])
        if not isinstance(label, str) or (offsets := _offsets(place)) is None:
            return None
        start, end = offsets
    elif isinstance(item, list | tuple) and (len(item) == 3 or str in map(type, item[2:4])):
        start, end, label = map(plain, item[:3])
        if isinstance(start, str) and type(label) is int:
            label, start, end = start, end, label
    else:
        return None
    start, end = _number(start), _number(end)
    if type(start) is not int or type(end) is not int or not isinstance(label, str | int):
        return None
    return Mark(start, end, " ".join(str(label).split()), text if isinstance(text, str) else None)

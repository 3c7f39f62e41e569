"""Recognise the objects that tools write for a label: scores, choices and spans."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from capstext.data.values import plain
from capstext.formats.cells.literals import cell_value

NAME_KEYS = ("choices", "label", "labels", "name", "value", "class", "category", "rating")
SCORE_KEYS = ("score", "confidence", "probability", "prob")
# An object with any of the first keys, or with only the second, describes one label.
_NEVER_LABELS = frozenset({"label", "labels", "id", *SCORE_KEYS})
_RARELY_LABELS = frozenset({*NAME_KEYS, "number", "target", "y", "sentiment"})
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


def scores_in(value: object) -> dict[object, float] | None:
    """Return each label's score, from `{"a": 1, "b": 0}` or `[{"label": "a", "score": 1}]`."""
    if isinstance(value, list) and len(value) > 1 and all(isinstance(v, dict) for v in value):
        key = next((key for key in SCORE_KEYS if key in value[0]), None)
        value = {str(v.get("label", v.get("name", "label"))): v.get(key) for v in value if key}
    if not isinstance(value, dict) or _NEVER_LABELS & {*value} or {*value} <= _RARELY_LABELS:
        return None
    # Parquet gives every row all the keys, with nothing under those that it lacked.
    scores: dict[object, float] = {}
    for label, given in value.items():
        score = _number(given)
        if score is None:
            continue
        if not isinstance(score, int | float) or not 0 <= score <= 1:
            return None
        scores[label] = score
    return scores


def labels_in(value: object) -> list[object] | None:
    """Return the labels that a list or an object holds, or None if it holds something else."""
    if type(value) is list and {str, int}.issuperset(map(type, value)):
        return value
    scores = scores_in(value)
    if scores is not None:
        best = max(scores.values(), default=0)
        if len(scores) > 1 and 0 < best < 1 and abs(sum(scores.values()) - 1) < 0.02:
            return [max(scores, key=scores.__getitem__)]  # The probabilities of one label.
        return [label for label, score in scores.items() if score >= 0.5]
    if isinstance(value, dict):
        paths = value.get("taxonomy")
        if isinstance(paths, list):
            return [TAXONOMY_JOINT.join(map(str, p)) if isinstance(p, list) else p for p in paths]
        key = answer_key_in(value)
        return None if key is None or "start" in value or _mark(value) else labels_in(value[key])
    if not isinstance(value, list | tuple | set | frozenset):
        return [plain(value)]
    labels = []
    for item in map(plain, value if isinstance(value, list | tuple) else sorted(value, key=str)):
        found = None if isinstance(item, list | tuple) else labels_in(item)
        if found is None:
            return None
        labels += found
    return labels


def answer_key_in(value: dict[str, object]) -> str | None:
    """Return the key under which an object has its label, if it has one."""
    if value.keys() == {"number"}:  # Label Studio's. Beside other keys, it is more often an id.
        return "number"
    return next((key for key in NAME_KEYS if key in value), None)


def are_zeros_and_ones(lists: Iterable[Iterable[object]]) -> bool:
    return all(
        str(item) in ("0", "1", "0.0", "1.0", "True", "False") for items in lists for item in items
    )


def marks_in(cell: object) -> list[Mark] | None:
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
    marks = list(filter(None, (_mark(plain(item)) for item in value)))
    return marks if len(marks) == len(value) else None


def _number(value: object) -> object:
    """Read a number that was saved as a string, as one must be in an Arrow list beside a label."""
    if isinstance(value, str) and re.fullmatch(r"\d{1,15}(\.\d+)?", value):
        return plain(float(value))
    return plain(value)


def _offsets(value: object) -> tuple[object, object] | None:
    """Return the start and end in `[0, 5]`, `[[0, 5]]` or `{"start": 0, "end": 5}`."""
    if isinstance(value, dict):
        keys = next((keys for keys in _OFFSET_KEYS if value.keys() >= {*keys}), None)
        return (value[keys[0]], value[keys[1]]) if keys else None
    if not isinstance(value, list | tuple):
        return None
    if len(value) == 1:
        return _offsets(plain(value[0]))
    return (value[0], value[1]) if len(value) == 2 else None


def _offsets_under(fields: dict[str, object]) -> tuple[object, object] | None:
    """Return the offsets that a span gives together under one key, characters before words."""
    keys = sorted(filter(_PLACE_KEY.search, fields), key=lambda key: "char" not in key)
    return next(filter(None, (_offsets(fields[key]) for key in keys)), None)


def _mark(item: object) -> Mark | None:
    """Read one span, in any of the shapes that tools give it."""
    if isinstance(item, dict):
        fields = {str(key).replace("_", "").lower(): plain(value) for key, value in item.items()}
        label = next((fields[k] for k in TYPE_KEYS if fields.get(k) not in (None, [], "")), None)
        label = label[0] if isinstance(label, list) else label
        return _checked_mark(_offsets(fields) or _offsets_under(fields), label, fields.get("text"))
    if not isinstance(item, list | tuple):
        return None
    if len(item) == 2:  # [[0, 5], "PER"], in either order.
        label, place = map(plain, item if isinstance(item[0], str) else item[::-1])
        return _checked_mark(_offsets(place), label) if isinstance(label, str) else None
    if len(item) == 3 or str in map(type, item[2:4]):  # [0, 5, "PER"] or ["PER", 0, 5].
        first, second, third = map(plain, item[:3])
        if isinstance(first, str) and type(third) is int:
            return _checked_mark((second, third), first)
        return _checked_mark((first, second), third)
    return None


def _checked_mark(
    offsets: tuple[object, object] | None, label: object, text: object = None
) -> Mark | None:
    if offsets is None:
        return None
    start, end = map(_number, offsets)
    if type(start) is not int or type(end) is not int or not isinstance(label, str | int):
        return None
    return Mark(start, end, " ".join(str(label).split()), text if isinstance(text, str) else None)

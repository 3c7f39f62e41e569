"""Put a text's new labels in the value that holds the old: a word, a list, choices or scores."""

import re
from collections.abc import Sequence
from typing import Any

from capstext.data.labels import label_key, members
from capstext.data.values import plain
from capstext.formats.cells.labels import CONTAINERS, as_set, read_answer
from capstext.formats.cells.objects import (
    SCORE_KEYS,
    TAXONOMY_JOINT,
    answer_key_in,
    labels_in,
    scores_in,
)
from capstext.formats.tables.records import Record
from capstext.labelling.mending.changes import CannotMend, LabelChange, spelled
from capstext.text.cell_numbers import number_in

_NUMBER = re.compile(r"[-+−]?[.,]?\d([\d.,'’\s]*\d)?([eE][-+]?\d+)?")
_BARE_LIST = re.compile(r"""(\s*[\[{])([^\[\]{}"':]*)([\]}]\s*)""")


def new_labels(change: LabelChange) -> list[str]:
    return spelled(change.new)


def holds_old_answer(value: object, change: LabelChange, separator: str | None = None) -> bool:
    found = as_set(read_answer(value, keep_types=False) or (), separator)
    if isinstance(change.old, float):
        return [number_in(str(each)) for each in found] == [change.old]
    return set(map(label_key, found)) == set(map(label_key, members(change.old)))


def with_labels(value: object, labels: list[str], separator: str | None = None) -> Any:
    """Return a value of the same shape. Labels that stay keep their places and spellings."""
    if not isinstance(value, CONTAINERS):
        return _in_scalar(value, labels, separator)
    if scores_in(value) is not None:
        return _in_scores(value, labels)
    if isinstance(value, dict):
        return _in_object(value, labels)
    items = list(value)
    names = [" ".join(map(str, labels_in(item) or ())) for item in items]
    shape = items[0] if items else ""
    kept = [
        _item(items[place] if place is not None else shape, label, names, place)
        for place, label in placed(names, labels)
    ]
    return type(value)(kept)


def with_number(cell: str, number: float, *, decimal_comma: bool) -> str:
    """Keep what stands around a cell's number, such as a currency's sign."""
    (digits,) = spelled(number)
    if decimal_comma:
        digits = digits.replace(".", ",")
        if number_in(digits) != number:  # 1,234 would be read as a thousand, but not 1,2340
            digits += "0"
    kept = _NUMBER.sub(digits, cell, 1)
    return kept if number_in(kept.strip(), decimal_comma=decimal_comma) == number else digits


def placed(old: Sequence[str], new: Sequence[str]) -> list[tuple[int | None, str]]:
    """Give each new label the place of an old one: its own, one that is freed, or none."""
    old_keys, new_keys = set(map(label_key, old)), set(map(label_key, new))
    added = [label for label in new if label_key(label) not in old_keys]
    places: list[tuple[int | None, str]] = []
    for place, label in enumerate(old):
        if label_key(label) in new_keys:
            places.append((place, label))
        elif added:
            places.append((place, added.pop(0)))
    return places + [(None, label) for label in added]


def typed_like(old: object, label: str) -> object:
    """Keep a number, or true and false, as that."""
    if isinstance(old, bool):
        return {"true": True, "false": False}.get(label.casefold(), label)
    if isinstance(old, int | float) and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", label):
        return float(label) if "." in label or isinstance(old, float) else int(label)
    return label


def _item(item: object, label: str, names: list[str], place: int | None) -> object:
    if place is not None and names[place] == label:
        return item
    return with_labels(item, [label])


def _in_scalar(value: object, labels: list[str], separator: str | None) -> object:
    if not isinstance(value, str):
        if len(labels) > 1:
            return separator.join(labels) if separator else labels
        return typed_like(value, labels[0]) if labels else None
    bare = _BARE_LIST.fullmatch(value)  # As Spark and PostgreSQL print lists.
    if bare and not any(map(_BARE_LIST.fullmatch, labels)):
        joint = ", " if bare[1].endswith("[") else ","
        return bare[1] + _joined(bare[2], labels, joint) + bare[3]
    if not labels:
        return ""
    if len(labels) > 1 and not separator:
        return labels
    new = _joined(value.strip(), labels, separator) if separator else labels[0]
    return value.replace(value.strip(), new, 1) if value.strip() else new


def _joined(cell: str, labels: list[str], separator: str) -> str:
    own = re.search(rf"\s*{re.escape(separator.strip() or separator)}\s*", cell)
    old = [str(label) for label in as_set(cell, separator)]
    return (own[0] if own else separator).join(label for _, label in placed(old, labels))


def _in_object(value: dict[str, object], labels: list[str]) -> dict[str, object]:
    paths = value.get("taxonomy")
    if isinstance(paths, list):
        old = [str(label) for label in labels_in({"taxonomy": paths}) or ()]
        return value | {"taxonomy": [x.split(TAXONOMY_JOINT) for _, x in placed(old, labels)]}
    key = answer_key_in(value)
    if key is None:
        raise CannotMend("a label is in an object of an unknown shape")
    return value | {key: with_labels(value[key], labels)}


def _in_scores(value: Any, labels: list[str]) -> object:
    """Score the new labels 1 and the dropped ones 0. Probabilities of one label change places."""
    scores = scores_in(value) or {}
    old = {label_key(label) for label in labels_in(value) or ()}
    names = {label_key(label): label for label in (*labels, *scores)}
    new = set(map(label_key, labels))
    changed: dict[object, float] = {names[key]: 1 for key in names if key in new - old}
    changed |= {names[key]: 0 for key in old - new}
    if len(old) == len(new) == 1 and old != new:
        dropped, chosen = names[min(old)], names[min(new)]
        changed = {chosen: scores[dropped], dropped: scores.get(chosen, 0)}
        if changed[chosen] == changed[dropped]:
            changed = {chosen: 1, dropped: 0}
    if isinstance(value, dict):
        usual = next((score for score in value.values() if score is not None), 0)
        return value | {label: _score_like(usual, score) for label, score in changed.items()}
    score_key = next(key for key in SCORE_KEYS if key in value[0])
    name_key = "label" if "label" in value[0] else "name"
    items: dict[object, Record] = {str(item[name_key]): item for item in value}
    for label, score in changed.items():
        item = items.get(label, value[0] | {name_key: label})
        items[label] = item | {score_key: _score_like(item[score_key], score)}
    return list(items.values())


def _score_like(usual: object, score: float) -> object:
    if isinstance(usual, bool | str | float):
        return type(usual)(score)
    return plain(score)

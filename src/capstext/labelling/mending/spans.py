"""Put a sentence's new entities in a list of spans, counted in characters or in words."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import uuid4

from capstext.formats.cells.objects import TYPE_KEYS, Mark, marks_in
from capstext.formats.examples.span_offsets import Counting
from capstext.formats.tables.records import Record
from capstext.labelling.mending.changes import CannotMend, TagChange
from capstext.labelling.mending.labels import typed_like
from capstext.text.offsets import token_starts
from capstext.text.spans import Span, spans_of

_QUOTE_KEYS = ("text", "word", "value", "surface", "mention")
_STARTS = ("start", "startoffset", "startchar", "charstart", "begin", "beginoffset")
_ENDS = ("end", "endoffset", "endchar", "charend")
_ENDINGS = ("index", "idx", "pos", "position")

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Placed:
    """An entity, with its place as the file counts it."""

    span: Span
    start: int
    end: int
    text: str | None


@dataclass(frozen=True)
class SpanChange:
    removed: list[Placed]
    added: list[Placed]
    end_is_inside: bool = False  # The file gives a span's last word, and not the one after it.


def in_characters(change: TagChange, text: str, counting: Counting) -> SpanChange:
    """Place the entities that differ in a text."""
    starts = token_starts(text, change.words)
    ends = [start + len(word) for start, word in zip(starts, change.words, strict=True)]
    counts = counting.offsets(text)

    def place(span: Span) -> Placed:
        start, end = starts[span.start], ends[span.end - 1]
        return Placed(span, counts[start], counts[end], text[start:end])

    return _difference(change, place)


def in_words(change: TagChange, end_is_inside: bool) -> SpanChange:
    def place(span: Span) -> Placed:
        end = span.end - 1 if end_is_inside else span.end
        return Placed(span, span.start, end, " ".join(change.words[span.start : span.end]))

    difference = _difference(change, place)
    return SpanChange(difference.removed, difference.added, end_is_inside)


def _difference(change: TagChange, place: Callable[[Span], Placed]) -> SpanChange:
    if any(change.new[word] is None for word in change.changed_words()):
        raise CannotMend("spans cannot leave a word without a tag; type O for no entity")
    old, new = (set(spans_of(list(map(str, tags)))) for tags in (change.old, change.new))
    removed, added = (
        sorted(spans, key=lambda span: span.start) for spans in (old - new, new - old)
    )
    return SpanChange(list(map(place, removed)), list(map(place, added)))


def mark_of(item: object) -> Mark | None:
    """Read one span. Label Studio keeps it under `value`."""
    marks = marks_in([_inner(item)])
    return marks[0] if marks else None


def commonest(answers: Sequence[Sequence[object]]) -> list[int]:
    """Of several people's lists of spans, find those that were read: the first of the commonest."""
    keys = [frozenset(mark[:3] for mark in map(mark_of, items) if mark) for items in answers]
    winners = [key for key, _ in Counter(keys).most_common(1)]
    return [place for place, key in enumerate(keys) if key in winners]


def with_spans(value: object, change: SpanChange, new_item: Callable[[], object]) -> object:
    """Return a value of the same shape. `new_item` gives a span to pattern an added one on."""
    if isinstance(value, dict) and "entities" in value:
        return value | {"entities": with_spans(value["entities"], change, new_item)}
    if isinstance(value, dict) and not mark_of(value):  # A list for each key.
        items = changed_spans(span_items(value), change, new_item)
        return {key: [item[key] for item in items] for key in value}
    return changed_spans(span_items(value), change, new_item)


def changed_spans(
    before: Sequence[object], change: SpanChange, new_item: Callable[[], object]
) -> list[Any]:
    """Make the change in a list of spans, each of which keeps the shape that the file gave it."""
    added = list(change.added)
    kept = dict(enumerate(before))
    for old in change.removed:
        own = [place for place, item in enumerate(before) if _marks(item, old, change)]
        for place in own:
            kept.pop(place, None)
        successor = next((new for new in added if _overlap(new.span, old.span)), None)
        if successor and own:
            added.remove(successor)
            kept[own[0]] = _moved(before[own[0]], old, successor)
    items = [kept[place] for place in sorted(kept)]
    for new in added:
        starts = [mark.start if mark else new.start for mark in map(mark_of, items)]
        items.insert(bisect_left(starts, new.start), _moved(new_item(), None, new))
    return items


def span_items(value: Any) -> list[object]:
    if isinstance(value, dict) and "entities" in value:
        return span_items(value["entities"])
    if not isinstance(value, dict):
        return list(value or ())
    if mark_of(value):
        return [value]
    return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]


class NewSpans:
    """Makes spans like those that a file has, each with an id of its own if they have ids."""

    def __init__(self, items: Iterable[object]) -> None:
        self._items = [item for item in items if mark_of(item)]
        ids = (item.get("id") for item in self._items if isinstance(item, dict))
        self._last_id = max((each for each in ids if isinstance(each, int)), default=0)

    def __call__(self) -> object:
        item = deepcopy(self._items[0])
        if not isinstance(item, dict):
            return item
        # What else was said of that span is not true of this one.
        for fields in (item, _inner(item)):
            for key in [key for key in fields if not _describes_any_span(key)]:
                value = fields.pop(key)
                if not mark_of(item):
                    fields[key] = value
        if isinstance(item.get("id"), int):
            self._last_id += 1
            item["id"] = self._last_id
        elif "id" in item:
            item["id"] = uuid4().hex[:10]
        return item


def _describes_any_span(key: str) -> bool:
    name = _plain_key(key)
    is_place = _is_start(name) or _is_end(name) or name in ("tokenstart", "tokenend")
    is_link = name in ("id", "fromname", "toname", "origin")
    return is_place or is_link or name in (*TYPE_KEYS, *_QUOTE_KEYS)


def _inner(item: _Item) -> _Item | Record:
    """Unwrap a span that Label Studio keeps under `value`."""
    value = item.get("value") if isinstance(item, dict) else None
    return value if isinstance(value, dict) else item


def _marks(item: object, entity: Placed, change: SpanChange) -> bool:
    """Tell whether an item gave this entity. The reader may have widened it to whole words."""
    mark = mark_of(item)
    if mark is None or mark.label != entity.span.label:
        return False
    if change.end_is_inside:
        return mark.start <= entity.end and entity.start <= mark.end
    return mark.start < entity.end and entity.start < mark.end


def _overlap(first: Span, second: Span) -> bool:
    return first.start < second.end and second.start < first.end


def _moved(item: Any, old: Placed | None, new: Placed) -> object:
    """Give an item the new label and, only if its words differ, the new place."""
    has_moved = old is None or (old.start, old.end) != (new.start, new.end)
    mark = mark_of(item)
    assert mark
    if _inner(item) is not item:
        return item | {"value": _moved(item["value"], old, new)}
    if isinstance(item, dict):
        return _moved_object(item, mark, new, has_moved)
    cells = list(item)
    if len(cells) == 2:  # The label, and both offsets together.
        place = new if has_moved else mark
        parts = (
            new.span.label if isinstance(x, str) else _moved_pair(x, mark, place) for x in item
        )
        return type(item)(parts)
    is_label_first = isinstance(cells[0], str) and isinstance(cells[2], int)
    start, end, label = (1, 2, 0) if is_label_first else (0, 1, 2)
    cells[label] = typed_like(cells[label], new.span.label)
    if has_moved:
        cells[start], cells[end] = type(cells[start])(new.start), type(cells[end])(new.end)
    return type(item)(cells)


def _moved_object(item: Record, mark: Mark, new: Placed, has_moved: bool) -> dict[str, object]:
    keys = {_plain_key(key): key for key in item}
    named = (keys[name] for name in TYPE_KEYS if name in keys)
    key = next(key for key in named if item[key] not in (None, [], ""))
    old = item[key]
    label = new.span.label
    item = item | {key: [label, *old[1:]] if isinstance(old, list) else typed_like(old, label)}
    if not has_moved:
        return item
    for name, key in keys.items():
        if _is_start(name) and str(item[key]) == str(mark.start):
            item[key] = type(item[key])(new.start)
        elif _is_end(name) and str(item[key]) == str(mark.end):
            item[key] = type(item[key])(new.end)
        elif name in _QUOTE_KEYS and isinstance(item[key], str):
            item[key] = new.text
        else:
            item[key] = _moved_pair(item[key], mark, new)
    return item


def _moved_pair(value: object, old: Mark, new: Placed | Mark) -> object:
    """Move `[0, 5]`, `[[0, 5]]` or an object of the two offsets. Any other value stays."""
    offsets = {old.start: new.start, old.end: new.end}
    if isinstance(value, dict) and sorted(value.values(), key=str) == sorted(offsets, key=str):
        return {key: offsets[offset] for key, offset in value.items()}
    if not isinstance(value, list | tuple):
        return value
    if list(value) == [old.start, old.end]:
        return type(value)((new.start, new.end))
    return [_moved_pair(value[0], old, new)] if len(value) == 1 else value


def with_token_numbers(items: list[object], tokens: list[object]) -> list[object]:
    """Keep Prodigy's numbers of a span's first and last token in step with its characters."""
    words = [token for token in tokens if isinstance(token, dict) and "start" in token]
    for item in items:
        if isinstance(item, dict) and "token_start" in item:
            inside = [
                token.get("id", place)
                for place, token in enumerate(words)
                if token["start"] < item["end"] and item["start"] < token["end"]
            ]
            if inside:
                item["token_start"], item["token_end"] = inside[0], inside[-1]
    return items


def _plain_key(key: object) -> str:
    return str(key).replace("_", "").lower()


def _is_start(name: str) -> bool:
    return name in _STARTS or name in [f"start{ending}" for ending in _ENDINGS]


def _is_end(name: str) -> bool:
    return name in _ENDS or name in [f"end{ending}" for ending in _ENDINGS]

"""Work out the new cells of a table whose answers stand in its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from capstext.data.columns import closed_columns
from capstext.data.labels import Label, label_key
from capstext.errors import CapstextError
from capstext.formats.cells.labels import CONTAINERS, NO_SEPARATOR
from capstext.formats.cells.literals import cell_list, cell_value
from capstext.formats.cells.objects import Mark, marks_in
from capstext.formats.columns.indicators import TRUE
from capstext.formats.examples.span_offsets import Counting, is_ambiguous
from capstext.formats.tables.table import cell_text
from capstext.labelling.mending.changes import CannotMend, LabelChange, TagChange
from capstext.labelling.mending.counting import likeliest
from capstext.labelling.mending.draft import Draft
from capstext.labelling.mending.labels import (
    new_labels,
    placed,
    typed_like,
    with_labels,
    with_number,
)
from capstext.labelling.mending.literals import respelled
from capstext.labelling.mending.spans import (
    NewSpans,
    SpanChange,
    commonest,
    in_characters,
    in_words,
    mark_of,
    span_items,
    with_spans,
    with_token_numbers,
)
from capstext.labelling.mending.text import Splice, spliced
from capstext.text.cell_numbers import has_decimal_commas

_NO_TAG = "_"
_SPAN_TAG = re.compile(r"\S.*?(?=\s+(?:O(?:\s|$)|[BIESLUM]-)|\s*$)")  # As in B-Product Name.


class CellMender:
    """A tool that keeps its answers elsewhere, or in several rows, has a subclass."""

    usual_counting = Counting()  # Of offsets, where the file's own spans do not show it.

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.read_options = draft.read_options
        last_column = str(len(draft.table.columns))
        self.field = self.read_options.label_column or self.read_options.tag_column or last_column
        separator = self.read_options.label_separator
        self.separator = None if separator == NO_SEPARATOR else separator

    def relabel(self, change: LabelChange) -> None:
        if self._indicators:
            self._relabel_indicators(change)
        elif len(self._repeats) > 1:
            self._relabel_repeats(change)
        else:
            self.relabel_row(change.row, change)

    def retag(self, change: TagChange) -> None:
        self.retag_row(change.row, change)

    def retag_commonest(self, rows: list[int], change: TagChange) -> None:
        """Correct those of several people's rows that have the spans that were read."""
        for place in commonest(list(map(self.span_items, rows))):
            self.retag_row(rows[place], change)

    def relabel_row(self, row: int, change: LabelChange) -> None:
        labels = new_labels(change)
        draft = self.draft
        place = draft.place(self.field)
        is_scalar = not isinstance(draft.get(row, self.field), CONTAINERS)
        needs_list = change.new == () or (len(labels) > 1 and not self.separator)
        if place is not None and is_scalar and needs_list and self._list_row is not None:
            # Label Studio and fastText give a lone label bare, and several in another shape.
            draft.put(row, place, draft.rows[self._list_row][place])
        draft.revise(row, self.field, lambda value: self.relabelled(value, change))

    def relabelled(self, value: object, change: LabelChange) -> object:
        if isinstance(change.new, float) and isinstance(value, str):
            return with_number(value, change.new, decimal_comma=self._has_decimal_commas)
        if change.new is None and isinstance(change.old, tuple) and not isinstance(value, str):
            return None  # An empty list would say that no label applies.
        new = with_labels(value, new_labels(change), self.separator)
        return None if new == "" and not self.draft.table.from_grid else new

    def retag_row(self, row: int, change: TagChange) -> None:
        if self._has_spans:
            self._retag_spans(row, change)
            return
        names = self.read_options.tag_columns or (self.field,)
        fields = closed_columns(names)
        for word in change.changed_words():
            for field, tag in zip(fields, _parts(change.new[word], len(fields)), strict=True):
                self._retag_word(row, field, change, word, tag)

    def span_change(self, row: int, change: TagChange, items: Sequence[object]) -> SpanChange:
        text = self.text(row)
        if not isinstance(text, str):
            return in_words(change, self._gives_last_word)
        if not is_ambiguous(text):
            return in_characters(change, text, Counting())
        return in_characters(change, text, likeliest([(text, _marks(items))], self._counting))

    def span_items(self, row: int) -> list[object]:
        return span_items(self.draft.get(row, self.field))

    def text(self, row: int) -> object:
        return self.draft.get(row, self.read_options.text_columns[0])

    def _retag_word(self, row: int, field: str, change: TagChange, word: int, tag: str) -> None:
        is_one_row = self.read_options.text_columns and len(set(change.rows)) == 1
        tokens = cell_list(self.text(row)) if is_one_row else None
        if tokens is None and len(set(change.rows)) == len(change.rows):
            self.draft.revise(change.rows[word], field, lambda cell: _with_tag(cell, 0, tag, 1))
            return
        # The reader leaves out blank words.
        words: Sequence[object] = tokens or change.words
        place = [n for n, token in enumerate(words) if cell_text(token)][word]
        self.draft.revise(row, field, lambda cell: _with_tag(cell, place, tag, len(words)))

    def _retag_spans(self, row: int, change: TagChange) -> None:
        draft = self.draft
        tokens = cell_list(draft.get(row, "tokens")) if draft.has("tokens") else None

        def retagged(value: object) -> object:
            items = span_items(value)
            new = with_spans(value, self.span_change(row, change, items), self._new_spans)
            check_relations(items, span_items(new), draft.rows[row])
            with_token_numbers([x for x in span_items(new) if x not in items], tokens or [])
            return respelled("[]", new) if value == "" else new

        draft.revise(row, self.field, retagged)

    def _relabel_repeats(self, change: LabelChange) -> None:
        """Fill the columns that share one name, as Jira's do."""
        draft = self.draft
        row = change.row
        old = [cell_text(draft.cell(row, place)) for place in self._repeats]
        filled = [place for place, label in zip(self._repeats, old, strict=True) if label]
        free = [place for place in self._repeats if place not in filled]
        cells = dict.fromkeys(filled, "")
        for place, label in placed(list(filter(None, old)), new_labels(change)):
            if place is None and not free:
                raise CannotMend(f"row {row} has too few columns named {self.field} for its labels")
            cells[free.pop(0) if place is None else filled[place]] = label
        for place, label in cells.items():
            if label != cell_text(draft.cell(row, place)):
                draft.put(row, place, label)

    def _relabel_indicators(self, change: LabelChange) -> None:
        draft = self.draft
        row = change.row
        columns = draft.table.columns
        if change.new is None:
            raise CannotMend("where each label has a column, no mark leaves a text out of training")
        chosen = set(map(label_key, new_labels(change)))
        if missing := chosen - {label_key(columns[place]) for place in self._indicators}:
            raise CannotMend(f"each label has a column, but there is none for {min(missing)!r}")
        before = [_is_yes(draft.cell(row, place)) for place in self._indicators]
        after = [label_key(columns[place]) in chosen for place in self._indicators]
        for place, was, is_now in zip(self._indicators, before, after, strict=True):
            if was != is_now:
                draft.put(row, place, self._indicator_marks[is_now])
        for place in range(len(columns)):  # A list of zeros and ones may repeat the columns.
            if cell_list(draft.cell(row, place)) == before:
                draft.revise(row, str(place + 1), lambda old: list(map(type(old[0]), after)))

    @cached_property
    def _indicators(self) -> list[int]:
        """List the columns, if each label has its own."""
        columns = self.draft.table.columns
        if self.draft.has(self.field) or "," not in self.field:
            return []
        return [n for n, name in enumerate(columns) if name and f",{name}," in f",{self.field},"]

    @cached_property
    def _indicator_marks(self) -> dict[bool, object]:
        """Find how the file says that a label applies, and that it does not."""
        rows = self.draft.rows.values()
        marks = Counter(cells[place] for cells in rows for place in self._indicators)
        return {_is_yes(mark): mark for mark, _ in reversed(marks.most_common())}

    @cached_property
    def _repeats(self) -> list[int]:
        if self.field.isdecimal():
            return []
        pattern = re.compile(rf"{re.escape(self.field)}(\.\d+)?")
        return [n for n, name in enumerate(self.draft.table.columns) if pattern.fullmatch(name)]

    @cached_property
    def _list_row(self) -> int | None:
        draft = self.draft
        place = draft.place(self.field) or 0
        values = ((row, cell_value(cells[place])) for row, cells in draft.rows.items())
        return next((row for row, value in values if value and isinstance(value, CONTAINERS)), None)

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return has_decimal_commas(map(cell_text, self.draft.values(self.field)))

    @cached_property
    def _has_spans(self) -> bool:
        return any(map(marks_in, self.draft.values(self.field)))

    @cached_property
    def _all_spans(self) -> list[object]:
        return [item for value in self.draft.values(self.field) for item in span_items(value)]

    @cached_property
    def _new_spans(self) -> NewSpans:
        return NewSpans(self._all_spans)

    @cached_property
    def _counting(self) -> Counting:
        texts = {row: self.text(row) for row in self.draft.rows}
        telling = (row for row, text in texts.items() if is_ambiguous(str(text)))
        examples = [(str(texts[row]), _marks(self.span_items(row))) for row in telling]
        return likeliest(examples, self.usual_counting)

    @cached_property
    def _gives_last_word(self) -> bool:
        return any(mark.start == mark.end for mark in _marks(self._all_spans))


def check_relations(before: Sequence[object], after: Sequence[object], record: object) -> None:
    """Refuse to delete a span that a relation starts or ends at."""

    def ids(spans: Sequence[object]) -> set[object]:
        return {span["id"] for span in spans if isinstance(span, dict) and "id" in span}

    for gone in ids(before) - ids(after):
        if re.search(rf"""(from|to)_id\W+{re.escape(str(gone))}\b""", str(record)):
            raise CannotMend("an entity that is to be deleted is part of a relation")


def _marks(items: Sequence[object]) -> list[Mark]:
    return list(filter(None, map(mark_of, items)))


def _is_yes(mark: object) -> bool:
    return cell_text(mark).casefold() in TRUE


def _parts(tag: Label | None, count: int) -> list[str]:
    """Split a joint tag into a value for each column."""
    if tag is None:
        return [_NO_TAG] * count
    parts = str(tag).split(" ") if count > 1 else [str(tag)]
    if len(parts) != count:
        raise CapstextError(f"The tag {tag!r} needs {count} parts, one for each column.")
    return parts


def _with_tag(cell: Any, place: int, tag: str, count: int) -> object:
    """Change one of a cell's `count` tags, which are a list or have spaces between them."""
    if isinstance(cell, list | tuple):
        tags = list(cell)
        tags[place] = _with_tag(tags[place], 0, tag, 1)
        return type(cell)(tags)
    if count == 1:
        if (cell_text(cell) or _NO_TAG) == tag:
            return cell
        return with_labels(cell, [tag]) if isinstance(cell, str) else typed_like(cell, tag)
    tags = list(re.finditer(r"\S+", cell))
    if len(tags) > count:
        tags = list(_SPAN_TAG.finditer(cell))
    return spliced(cell, [Splice(tags[place].start(), tags[place].end(), tag)])

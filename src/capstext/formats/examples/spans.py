"""Turn spans, counted in characters or in words, into a tag for each word."""

import logging
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from capstext.errors import CapstextError
from capstext.formats.cells.literals import cell_list
from capstext.formats.cells.objects import Mark, marks_in
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.examples.rows import listed_tokens, row_text
from capstext.formats.examples.span_edges import doubtful_spans
from capstext.formats.examples.span_offsets import fits, in_characters
from capstext.formats.tables.table import Cells, Table, cell_text
from capstext.text.marked_words import (
    MarkedText,
    bounds_of,
    divided,
    learn_divider,
    rule_words,
    words_within,
)
from capstext.text.offsets import Bounds, RawSentence
from capstext.text.spans import OUTSIDE

logger = logging.getLogger(__name__)

_MISFIT = "do not fit their text, and are left out"
_OVERLAP = "overlap a longer or earlier one, and are left out"
_DOUBTFUL = "cut a word as no other span does, and are kept so: check their offsets"
_FEW_SPANS = 10


class TaggedRow(NamedTuple):
    number: int
    tokens: list[str]
    tags: Sequence[str | None]  # IOB2, or all None if the row is not annotated
    written: RawSentence | None = None  # if the spans were counted in characters


class _Annotated(NamedTuple):
    number: int
    cells: Cells
    text: str
    marks: list[Mark]


def rows_with_span_tags(table: Table, chosen: ChosenColumns) -> list[TaggedRow]:
    """Return each row's words and tags, and report the spans that gave trouble."""
    assert chosen.label is not None
    rows: list[TaggedRow] = []
    annotated: list[_Annotated] = []
    for number, cells in table.rows:
        if not cells:
            continue
        text = row_text(table, chosen, number, cells)
        cell = cells[chosen.label]
        marks = marks_in(cell)
        if marks is not None:
            raw = cells[chosen.texts[0]]  # The offsets count its outer spaces too.
            annotated.append(
                _Annotated(number, cells, raw if isinstance(raw, str) else text, marks)
            )
        elif cell_text(cell):
            raise CapstextError(
                f"{table.where(number)}: {cell_text(cell)[:60]!r} is not a list of spans. "
                'Give each a start, an end and a label, as in [[0, 5, "PER"]].'
            )
        else:
            rows.append(TaggedRow(number, text.split(), [None] * len(text.split())))
    troubles = _Troubles()
    if chosen.has_token_lists:
        rows += _counted_in_words(annotated, chosen, troubles)
    else:
        rows += _counted_in_characters(annotated, table, troubles)
    troubles.report(table, sum(len(row.marks) for row in annotated))
    rows = [_with_spans_only(row) if row.number in table.partly_marked else row for row in rows]
    return sorted(rows, key=lambda row: row.number)


def _with_spans_only(row: TaggedRow) -> TaggedRow:
    return row._replace(tags=[None if tag == OUTSIDE else tag for tag in row.tags])


class _Troubles:
    """Counts the spans that have each kind of trouble."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first_rows: dict[str, int] = {}

    def note(self, trouble: str, row: int) -> None:
        self._counts[trouble] += 1
        self._first_rows.setdefault(trouble, row)

    def report(self, table: Table, spans: int) -> None:
        wrong = self._counts[_MISFIT] + self._counts[_DOUBTFUL]
        if wrong * 2 > spans >= _FEW_SPANS:
            first = min(row for trouble, row in self._first_rows.items() if trouble != _OVERLAP)
            raise CapstextError(
                f"{table.where(first)}: a span cuts a word or does not fit its text, as "
                f"{wrong} of the {spans} do. Offsets count from 0, and the end is one past "
                "the span. Check them, and that --text-column names the text that they count in."
            )
        for trouble, count in self._counts.items():
            first_place = table.place(self._first_rows[trouble])
            message = "%s: %d of the %d spans %s (first: %s)."
            logger.warning(message, table.name, count, spans, trouble, first_place)


def _counted_in_words(
    rows: list[_Annotated], chosen: ChosenColumns, troubles: _Troubles
) -> Iterator[TaggedRow]:
    # Some tools give the last word, and some the one after it.
    gives_last_word = any(mark.start == mark.end for row in rows for mark in row.marks)
    for number, cells, _, marks in rows:
        tokens = listed_tokens(chosen, cells) or []
        fitting = []
        for mark in marks:
            end = mark.end + 1 if gives_last_word else mark.end
            if 0 <= mark.start < end <= len(tokens):
                fitting.append(mark._replace(end=end))
            else:
                troubles.note(_MISFIT, number)
        kept = _without_overlaps(fitting, number, troubles)
        ranges = [(range(mark.start, mark.end), mark.label) for mark in kept]
        yield TaggedRow(number, tokens, _tags(len(tokens), ranges))


def _counted_in_characters(
    rows: list[_Annotated], table: Table, troubles: _Troubles
) -> Iterator[TaggedRow]:
    recounted = in_characters([(row.text, row.marks) for row in rows])
    kept = [_usable(row, marks, troubles) for row, marks in zip(rows, recounted, strict=True)]
    own_words = [_own_words(table, row) for row in rows]
    texts = [
        MarkedText(row.text, words or rule_words(row.text), [mark[:2] for mark in marks])
        for row, words, marks in zip(rows, own_words, kept, strict=True)
    ]
    for place, span in sorted(doubtful_spans(texts)):
        if kept[place][span].text is None:  # A span that quotes its text is known to be right.
            troubles.note(_DOUBTFUL, rows[place].number)
    divider = None if any(own_words) else learn_divider(texts)
    for row, with_spans, marks in zip(rows, texts, kept, strict=True):
        words = divided(with_spans, divider)
        tags = _tags(len(words), [(words_within(words, mark[:2]), mark.label) for mark in marks])
        written = RawSentence(row.text, words, True, True, is_given=True, is_sentence=False)
        yield TaggedRow(row.number, [row.text[start:end] for start, end in words], tags, written)


def _usable(row: _Annotated, marks: list[Mark], troubles: _Troubles) -> list[Mark]:
    """Keep the marks that fit the text and each other, without any spaces at their ends."""
    fitting = []
    for mark in marks:
        if fits(row.text, mark):
            inside = row.text[mark.start : mark.end]
            start = mark.end - len(inside.lstrip())
            fitting.append(mark._replace(start=start, end=start + len(inside.strip())))
        else:
            troubles.note(_MISFIT, row.number)
    return _without_overlaps(fitting, row.number, troubles)


def _without_overlaps(marks: list[Mark], row: int, troubles: _Troubles) -> list[Mark]:
    """Prefer the longer of two marks, and then the earlier. Return them in the text's order."""
    distinct = {mark[:3]: mark for mark in marks}.values()
    kept: list[Mark] = []
    for mark in sorted(distinct, key=lambda mark: (mark.start - mark.end, mark.start)):
        before = bisect_left(kept, mark.end, key=lambda other: other.start)
        if before and kept[before - 1].end > mark.start:
            troubles.note(_OVERLAP, row)
        else:
            insort(kept, mark, key=lambda other: other.start)
    return kept


def _own_words(table: Table, row: _Annotated) -> list[Bounds] | None:
    """Locate the file's own words, if it has some that spell the text."""
    if "tokens" not in table.columns:
        return None
    given = cell_list(row.cells[table.columns.index("tokens")]) or []
    tokens = [cell_text(word.get("text") if isinstance(word, dict) else word) for word in given]
    if "".join("".join(tokens).split()) == "".join(row.text.split()):
        with suppress(ValueError):
            return bounds_of(row.text, list(filter(None, tokens)))
    return None


def _tags(length: int, spans: list[tuple[range, str]]) -> list[str]:
    tags = [OUTSIDE] * length
    for words, label in spans:
        tags[words.start : words.stop] = [f"B-{label}", *[f"I-{label}"] * (len(words) - 1)]
    return tags

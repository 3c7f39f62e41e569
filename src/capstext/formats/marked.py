"""This module turns spans, counted in characters or in words, into a tag for each word."""

import logging
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from capstext.errors import CapstextError
from capstext.formats.columns.choice import Choice
from capstext.formats.encoded import Mark, marks_in
from capstext.formats.parsing.literals import cell_list
from capstext.formats.rows import listed_tokens, row_text
from capstext.formats.table import Cells, Table, cell_text
from capstext.text.offsets import token_starts
from capstext.text.sentences import UNSPACED_START, split_tokens
from capstext.text.spans import OUTSIDE

logger = logging.getLogger(__name__)

_MISFIT = "do not fit their text, and are left out"
_OVERLAP = "overlap a longer or earlier one, and are left out"
_WIDENED = "cut a word, and are widened to the whole word"
_DIVIDED = "cut a word at its punctuation, where the word is divided"
_FEW_SPANS = 10

_Bounds = tuple[int, int]


def marked_sentences(table: Table, choice: Choice) -> Iterator[tuple[list[str], list[list[Any]]]]:
    """Yield each row's words and their IOB2 tags, and then report the spans that gave trouble."""
    tagger = _Tagger(table, choice)
    for number, cells in table.rows:
        if cells:
            tokens, tags = tagger.tag(number, cells)
            yield tokens, [tags]
    tagger.report()


class _Tagger:
    def __init__(self, table: Table, choice: Choice) -> None:
        assert choice.label is not None
        self.table, self.choice, self.column = table, choice, choice.label
        self.words = table.columns.index("tokens") if "tokens" in table.columns else None
        self.number = self.spans = 0
        self.troubles: Counter[str] = Counter()
        self.firsts: dict[str, int] = {}
        # Of spans counted in words, some tools give the last word and some the one after it.
        self.gives_last_word = choice.has_token_lists and any(
            mark.start == mark.end
            for _, cells in table.rows
            for mark in (cells and marks_in(cells[self.column])) or ()
        )

    def tag(self, number: int, cells: Cells) -> tuple[list[str], list[Any]]:
        self.number, cell = number, cells[self.column]
        text, marks = row_text(self.table, self.choice, number, cells), marks_in(cell)
        if marks is None:
            if cell_text(cell):
                raise CapstextError(
                    f"{self.table.where(number)}: {cell_text(cell)[:60]!r} is not a list of spans. "
                    'Give each a start, an end and a label, as in [[0, 5, "PER"]].'
                )
            return text.split(), [None] * len(text.split())
        self.spans += len(marks)
        if self.choice.has_token_lists:
            tokens = listed_tokens(self.choice, cells) or []
            ranges = [(m.start, m.end + self.gives_last_word, m.label) for m in marks]
            return tokens, self._tags(len(tokens), ranges)
        if isinstance(raw := cells[self.choice.texts[0]], str):
            text = raw  # The offsets count its outer spaces too.
        marks = _in_characters(text, marks)
        fitting = [mark for mark in marks if _fits(text, mark)]
        self._note(_MISFIT, len(marks) - len(fitting))
        bounds = self._divided(text, self._bounds(text, cells), fitting)
        starts, ends = [start for start, _ in bounds], [end for _, end in bounds]
        ranges = [
            (bisect_right(ends, m.start), bisect_left(starts, m.end), m.label) for m in fitting
        ]
        return [text[start:end] for start, end in bounds], self._tags(len(bounds), ranges)

    def _bounds(self, text: str, cells: Cells) -> list[_Bounds]:
        """Return where each word starts and ends, keeping the file's own words if it has them."""
        given = [] if self.words is None else cell_list(cells[self.words]) or []
        tokens = [cell_text(word.get("text") if isinstance(word, dict) else word) for word in given]
        if "".join("".join(tokens).split()) == "".join(text.split()):
            with suppress(ValueError):
                return _located(text, list(filter(None, tokens)))
        return _located(text, split_tokens(text))

    def _divided(self, text: str, bounds: list[_Bounds], marks: list[Mark]) -> list[_Bounds]:
        """Divide the words that a span cuts at punctuation, as one cuts `Berlin-based`."""
        starts = [start for start, _ in bounds]
        cuts: dict[int, set[int]] = {}
        for mark in marks:
            words = {edge: bisect_left(starts, edge) - 1 for edge in (mark.start, mark.end)}
            inner = [edge for edge, word in words.items() if word >= 0 and edge < bounds[word][1]]
            clean = [edge for edge in inner if not _is_within_letters(text, edge)]
            self._note(_DIVIDED if clean == inner else _WIDENED, bool(inner))
            for edge in clean:
                cuts.setdefault(words[edge], set()).add(edge)
        edges = ([start, *sorted(cuts.get(n, ())), end] for n, (start, end) in enumerate(bounds))
        return [piece for word in edges for piece in pairwise(word)]

    def _tags(self, length: int, ranges: list[tuple[int, int, str]]) -> list[str]:
        tags = [OUTSIDE] * length
        for start, end, label in sorted(dict.fromkeys(ranges), key=lambda r: (r[0] - r[1], r[0])):
            if not 0 <= start < end <= length:
                self._note(_MISFIT)
            elif set(tags[start:end]) != {OUTSIDE}:
                self._note(_OVERLAP)
            else:
                tags[start:end] = [f"B-{label}", *[f"I-{label}"] * (end - start - 1)]
        return tags

    def _note(self, trouble: str, count: int = 1) -> None:
        if count:
            self.troubles[trouble] += count
            self.firsts.setdefault(trouble, self.number)

    def report(self) -> None:
        wrong = self.troubles[_MISFIT] + self.troubles[_WIDENED]
        if wrong * 2 > self.spans >= _FEW_SPANS:
            first = min(self.firsts[t] for t in (_MISFIT, _WIDENED) if t in self.firsts)
            raise CapstextError(
                f"{self.table.where(first)}: a span cuts a word or does not fit its text, as "
                f"{wrong} of the {self.spans} do. Offsets count from 0, and the end is one past "
                "the span. Check them, and that --text-column names the text that they count in."
            )
        for trouble, count in self.troubles.items():
            first_place = self.table.place(self.firsts[trouble])
            message = "%s: %d of the %d spans %s (first: %s)."
            logger.warning(message, self.table.name, count, self.spans, trouble, first_place)


def _located(text: str, tokens: list[str]) -> list[_Bounds]:
    pairs = zip(token_starts(text, tokens), tokens, strict=True)
    return [(start, start + len(token)) for start, token in pairs]


def _is_within_letters(text: str, edge: int) -> bool:
    pair = text[max(edge - 1, 0) : edge + 1]
    return len(pair) == 2 and pair.isalnum() and not UNSPACED_START.search(pair)


def _fits(text: str, mark: Mark) -> bool:
    found = text[mark.start : mark.end].split()
    # Label Studio writes a line break in a span's text as a backslash and an n.
    as_quoted = mark.text is None or found in (
        mark.text.split(),
        mark.text.replace("\\n", " ").split(),
    )
    return 0 <= mark.start < mark.end <= len(text) and bool(found) and as_quoted


def _in_characters(text: str, marks: list[Mark]) -> list[Mark]:
    """Recount offsets that fit better as UTF-16 units, as browsers and Java count an emoji."""

    def faults(reading: list[Mark]) -> int:
        edges = (edge for mark in reading for edge in mark[:2])
        loose = sum(text[m.start : m.end] != text[m.start : m.end].strip() for m in reading)
        misfits = sum(not _fits(text, mark) for mark in reading)
        return 3 * misfits + loose + sum(_is_within_letters(text, edge) for edge in edges)

    if not marks or text.isascii() or max(text) <= "\uffff":
        return marks
    units = [0, *accumulate(1 + (character > "\uffff") for character in text)]
    recounted = [
        mark._replace(start=bisect_left(units, mark.start), end=bisect_left(units, mark.end))
        for mark in marks
    ]
    return min(marks, recounted, key=faults)

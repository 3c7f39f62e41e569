"""Put new tags and spans into WebAnno TSV 3."""

import re
from collections.abc import Iterator
from itertools import accumulate, count

from capstext.labelling.mending.changes import CannotMend, Edits, Original
from capstext.labelling.mending.text import TextFile, text_of

_NO_NOTE, _NO_VALUE = "_", "*"
_WORD_LINE = re.compile(r"(\d+)-\d+(\.\d+)?\t")
_NUMBER = re.compile(r"\[(\d+)\]$")  # Words that share it are one span.
_STACKED = re.compile(r"(?<!\\)\|")
_SPECIAL = re.compile(r"[\\\[\]|_;*]|->")
# A line has a number, offsets and a word before its features. The table has a text and its tokens.
_SHIFT = 1

Line = list[str]
# Each span's label, by its first word and the one after its last.
Spans = dict[tuple[int, int], str]


def rewrite(original: Original, edits: Edits) -> bytes:
    file = text_of(original)
    columns = original.table.columns
    last_number = max(map(int, re.findall(r"\[(\d+)\][\t|]", file.text)), default=0)
    span_numbers = count(last_number + 1)
    has_links = "#T_RL=" in file.text or "|ROLE_" in file.text
    changed: dict[int, str] = {}
    for row, cells in edits.items():
        lines = _sentence(file, row)
        words = list(lines.values())
        for place, new in cells.items():
            old = original.rows[row][place]
            if not all(isinstance(each, list) for each in (*old, *new)):
                _change_tags(words, place + _SHIFT, old, new)
                continue
            tokens = original.rows[row][columns.index("tokens")]
            before, after = _by_words(old, tokens), _by_words(new, tokens)
            if has_links and before.keys() - after.keys():
                raise CannotMend("it has relations, so only the types of its spans can be changed")
            _redraw_spans(words, _layer_of(columns, place), before, after, span_numbers)
            _relabel_spans(words, place + _SHIFT, before, after)
        changed |= {number: "\t".join(line) for number, line in lines.items()}
    return file.with_lines(changed)


def _change_tags(words: list[Line], feature: int, old: list[str], new: list[str]) -> None:
    for word, old_tag, tag in zip(words, old, new, strict=True):
        if tag != old_tag:
            _put_value(word, feature, tag)


def _layer_of(columns: list[str], place: int) -> list[int]:
    """List the places in a line of all the features of this column's layer."""
    layers = [name.partition(".")[0] for name in columns]
    return [other + _SHIFT for other, layer in enumerate(layers) if layer == layers[place]]


def _redraw_spans(
    words: list[Line], features: list[int], before: Spans, after: Spans, numbers: Iterator[int]
) -> None:
    """Clear the spans that are gone, and mark the new ones, as yet without their values."""
    for start, end in before.keys() - after.keys():
        _put_notes(words[start:end], features, _NO_NOTE)
    for start, end in after:
        if (start, end) not in before:
            number = f"[{next(numbers)}]" if end - start > 1 else ""
            _put_notes(words[start:end], features, _NO_VALUE + number)


def _relabel_spans(words: list[Line], feature: int, before: Spans, after: Spans) -> None:
    for (start, end), label in after.items():
        if label != before.get((start, end)):
            for word in words[start:end]:
                _put_value(word, feature, label)


def _sentence(file: TextFile, first: int) -> dict[int, Line]:
    lines = {}
    for number in range(first, file.line_count + 1):
        word = _WORD_LINE.match(file.line(number))
        if not word or not file.line(first).startswith(f"{word[1]}-"):
            break
        if word[2]:
            raise CannotMend("a sentence that is to change has notes on parts of words")
        lines[number] = file.line(number).split("\t")
    return lines


def _by_words(spans: list[tuple[int, int, str]], tokens: list[str]) -> Spans:
    """Count in words the spans that the reader counts in the words joined by spaces."""
    starts = [0, *accumulate(len(token) + 1 for token in tokens)]
    return {(starts.index(start), starts.index(end + 1)): label for start, end, label in spans}


def _put_notes(words: list[Line], features: list[int], note: str) -> None:
    for word in words:
        for feature in features:
            _check_single(word, feature)
            word[feature] = note


def _put_value(word: Line, feature: int, value: str) -> None:
    _check_single(word, feature)
    number = _NUMBER.search(word[feature])
    text = _NO_VALUE if value == "_" else _SPECIAL.sub(lambda sign: f"\\{sign[0]}", value)
    word[feature] = text + (number[0] if number else "")


def _check_single(word: Line, feature: int) -> None:
    if _STACKED.search(word[feature]):
        raise CannotMend(f"the word {word[2]!r} is in several spans of one layer")

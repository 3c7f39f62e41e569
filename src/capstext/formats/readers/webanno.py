"""WebAnno TSV 3, which INCEpTION exports, has a word per line and a column per feature."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from capstext.errors import CapstextError
from capstext.formats.readers.format import Format, one_dialect
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Table

_WORD_ID = re.compile(r"(\d+)-\d+(\.\d+)?")
_STACKED = re.compile(r"(?:[^|\\]|\\.)+")
_NUMBER = re.compile(r"\[\d+\]$")  # Words that share it are one span.
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
# These layers give each word a tag. Any other marks spans.
_WORD_LAYERS = ("POS", "Lemma", "MorphologicalFeatures", "Stem")
_NOT_ANSWERS = ("NamedEntity.identifier", "POS.coarseValue", "Lemma.", "Stem.", "Morphological")
_OFFSETS = re.compile(r"(\d{1,15})-\d+")


class _Note(NamedTuple):
    """An annotation on a word, or on a part of it."""

    text: str
    start: int  # in the word's characters
    end: int


class _Word(NamedTuple):
    token: str
    offset: int  # in the document, in UTF-16 units
    notes: list[list[_Note]]  # for each column


class _Feature(NamedTuple):
    layer: str
    name: str

    def __str__(self) -> str:
        return f"{self.layer}.{self.name}".rstrip(".")


def _matches(source: Source) -> bool:
    return "".join(source.filled[:1]).startswith("#FORMAT=WebAnno TSV 3")


def _read(source: Source) -> Table:
    layers = [line[6:].split("|") for line in source.filled if line.startswith("#T_SP=")]
    features = [
        _Feature(t.rpartition(".")[2], name) for t, *names in layers for name in names or [""]
    ]
    names = list(map(str, features))
    # A link takes two columns: its roles, and then its targets, under the name of their type.
    is_link = [f.name.startswith("ROLE_") or "." in f.name for f in features]
    asked = [n for n, link in zip(names, is_link, strict=True) if not link]
    rows = (
        (number, _cells(words, features))
        for number, words in _sentences(source.lines(), len(features), source.name)
    )
    return Table(
        name=source.name,
        columns=["text", "tokens", *names],
        rows=rows,
        questions=tuple(name for name in asked if not name.startswith(_NOT_ANSWERS)),
        unused=frozenset(names),
    )


def _sentences(lines: Iterable[str], width: int, name: str) -> Iterator[tuple[int, list[_Word]]]:
    words: list[_Word] = []
    first = 0  # the line of the sentence's first word
    sentence = ""  # its number
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith("#"):
            continue
        cells = line.split("\t")
        match = _WORD_ID.fullmatch(cells[0])
        offsets = _OFFSETS.fullmatch(cells[1]) if len(cells) >= 3 + width else None
        if not match or not offsets:
            raise CapstextError(
                f"{name}, line {number}: a WebAnno line has a word's number, its offsets, the "
                f"word and {width} more columns, with tabs between. Export the file again."
            )
        notes = [[] if cell == "_" else _STACKED.findall(cell) for cell in cells[3 : 3 + width]]
        token = _unescaped(cells[2])
        if match[2] and words:
            _note_on_part(words[-1], token, int(offsets[1]), notes)
            continue
        if match[1] != sentence:
            if words:
                yield first, words
            first = number
            sentence = match[1]
            words = []
        on_whole_word = [[_Note(note, 0, len(token)) for note in column] for column in notes]
        words.append(_Word(token, int(offsets[1]), on_whole_word))
    if words:
        yield first, words


def _note_on_part(word: _Word, part: str, offset: int, notes: list[list[str]]) -> None:
    """Add the annotations of a line such as 1-2.1, which stands for a part of the word above."""
    if not part:
        return
    units_before = word.token.encode("utf-16-le", "surrogatepass")[: 2 * (offset - word.offset)]
    start = len(units_before.decode("utf-16-le", "surrogatepass"))
    for own, more in zip(word.notes, notes, strict=True):
        for text in more:
            # The word's own line may repeat a span of several words that ends in this part.
            repeated = _Note(text, 0, len(word.token))
            if _NUMBER.search(text) and repeated in own:
                own.remove(repeated)
            own.append(_Note(text, start, start + len(part)))


def _cells(words: list[_Word], features: list[_Feature]) -> list[object]:
    tokens = [word.token for word in words]
    cells: list[object] = [" ".join(tokens), tokens]
    for column, feature in enumerate(features):
        labelled = list(_labelled_notes(words, column, feature))
        if feature.layer in _WORD_LAYERS:
            labels = {place: label for place, _, label in labelled}
            cells.append([labels.get(place) for place in range(len(words))])
        else:
            cells.append(_spans(tokens, labelled))
    return cells


def _labelled_notes(
    words: list[_Word], column: int, feature: _Feature
) -> Iterator[tuple[int, _Note, str]]:
    """Yield each annotation that has a value for this feature, with its word's place and label."""
    for place, word in enumerate(words):
        for note in word.notes[column]:
            value = _NUMBER.sub("", note.text)
            if not feature.name:
                yield place, note, feature.layer
            elif value != "*":
                yield place, note, _unescaped(value)


def _spans(tokens: list[str], labelled: list[tuple[int, _Note, str]]) -> list[object]:
    """Join the notes of each span, and count it in the words joined by spaces."""
    starts = [0, *accumulate(len(token) + 1 for token in tokens)]
    joined: dict[object, tuple[int, int, str]] = {}
    for place, note, label in labelled:
        start, end = starts[place] + note.start, starts[place] + note.end
        number = _NUMBER.search(note.text)
        key = number[0] if number else (start, end, label)
        first_start = joined[key][0] if key in joined else start
        joined[key] = first_start, end, label

    text = " ".join(tokens)
    edges = set(starts)
    spans: list[object] = []
    for start, end, label in joined.values():
        if start in edges and end + 1 in edges:
            spans.append([start, end, label])
        else:  # A span that cuts a word is trusted if it quotes its text.
            spans.append({"start": start, "end": end, "label": label, "text": text[start:end]})
    return spans


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


WEBANNO = Format("webanno", (), _matches, one_dialect(_read))

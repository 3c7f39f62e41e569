"""WebAnno TSV 3, which INCEpTION exports, has a word per line and a column per feature."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from capstext.errors import CapstextError
from capstext.formats.readers.format import Format, one_dialect
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Table

logger = logging.getLogger(__name__)

_WORD_ID = re.compile(r"(\d+)-\d+(\.\d+)?")
_STACKED = re.compile(r"(?:[^|\\]|\\.)+")
_NUMBER = re.compile(r"\[\d+\]$")  # Words that share it are one span.
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
# These layers give each word a tag. object other marks spans.
_WORD_LAYERS = ("POS", "Lemma", "MorphologicalFeatures", "Stem")
_NOT_ANSWERS = ("NamedEntity.identifier", "POS.coarseValue", "Lemma.", "Stem.", "Morphological")

_Word = tuple[str, list[list[str]]]  # With the annotations that it has in each column.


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
    cut = 0  # how many spans cut a word
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith("#"):
            continue
        cells = line.split("\t")
        match = _WORD_ID.fullmatch(cells[0])
        if not match or len(cells) < 3 + width:
            raise CapstextError(
                f"{name}, line {number}: a WebAnno line has a word's number, its offsets, the "
                f"word and {width} more columns, with tabs between. Export the file again."
            )
        notes = [[] if cell == "_" else _STACKED.findall(cell) for cell in cells[3 : 3 + width]]
        if match[2] and words:  # Part of the word above.
            if any(notes):
                cut += 1
            for own, more in zip(words[-1][1], notes, strict=True):
                own.extend(note for note in more if note not in own)
            continue
        if match[1] != sentence:
            if words:
                yield first, words
            first = number
            sentence = match[1]
            words = []
        words.append((_unescaped(cells[2]), notes))
    if words:
        yield first, words
    if cut:
        logger.warning("%s: %d spans cut a word, and are widened to the whole word.", name, cut)


def _cells(words: list[_Word], features: list[_Feature]) -> list[object]:
    tokens = [token for token, _ in words]
    starts = [0, *accumulate(len(token) + 1 for token in tokens)]
    cells: list[object] = [" ".join(tokens), tokens]
    for column, feature in enumerate(features):
        spans: dict[object, list[object]] = {}
        tags: list[str | None] = [None] * len(words)
        for place, (_, notes) in enumerate(words):
            for note in notes[column]:
                value = _NUMBER.sub("", note)
                identifier = note[len(value) :]
                if value == "*" and feature.name:
                    continue  # The annotation has no value for this feature.
                tags[place] = label = _unescaped(value) if feature.name else feature.layer
                span = spans.setdefault(identifier or (place, label), [starts[place], 0, label])
                span[1] = starts[place + 1] - 1
        cells.append(tags if feature.layer in _WORD_LAYERS else list(spans.values()))
    return cells


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


WEBANNO = Format("webanno", (), _matches, one_dialect(_read))

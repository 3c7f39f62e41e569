"""Each line is a sentence, with a tag joined to each word: `The/DET`, `The_DT` or `Ann|B-PER`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Cells, Table

_UPPER_CASE = re.compile(r"(\S+)[/_]([A-Z][A-Z\d$+-]*|[^\w\s/]+)")
_ANY_CASE = [
    re.compile(r"(\S+)/([^\s/]+)"),
    re.compile(r"(\S[^\s|]*)\|([^\s|]+)"),
    re.compile(r"(\S[^\s|]*)\|([^\s|]+)\|([^\s|]+)"),  # The part of speech, then the entity.
    re.compile(r"(\S+?)_(O|[BIESLUM]-\S+)"),
]


@dataclass(frozen=True)
class _InlineTags(Dialect):
    pattern: re.Pattern[str]  # Of a word with its tags.
    column: int | None  # That of the sentences, if tabs divide them from other columns.

    def read(self, source: Source) -> Table:
        columns = ["tokens", "tags"] if self.pattern.groups == 2 else ["tokens", "pos", "tags"]
        rows = enumerate(map(self._split, _sentences(source.lines(), self.column)), 1)
        return Table(
            name=source.name, columns=columns, rows=rows, questions=("tags",), from_grid=True
        )

    def _split(self, line: str) -> Cells:
        """Return a list of the words, and a list for each kind of tag."""
        no_tags = [None] * (self.pattern.groups - 1)
        words = []
        for word in line.split():
            match = self.pattern.fullmatch(word)
            words.append(match.groups() if match else (word, *no_tags))
        return [list(part) for part in zip(*words, strict=True)]


class _Tagging(NamedTuple):
    pattern: re.Pattern[str]
    tags: list[str]  # The last one of each word that has the pattern.


def _sentences(lines: Iterable[str], column: int | None) -> Iterable[str]:
    if column is None:
        return lines
    return (line.split("\t")[column] if line.count("\t") >= column else line for line in lines)


def _sentence_column(source: Source) -> int | None:
    """Find the sentences beside columns that cannot be labels: they never or always differ."""
    rows = [line.split("\t") for line in source.head if line.strip()]
    if len(rows) < 3 or len({len(cells) for cells in rows[1:]}) > 1:
        return None
    columns = list(zip(*rows[1:], strict=True))
    sizes = [len(" ".join(column).split()) for column in columns]
    place = sizes.index(max(sizes))
    others = [column for n, column in enumerate(columns) if n != place and sizes[n]]
    if not others or any(_has_sign(cell) for column in others for cell in column):
        return None
    are_idle = all(len(set(c)) == 1 or len(set(c)) == len(c) > 5 for c in others)
    return place if are_idle or source.guidance.task == "tag" else None


def _best_tagging(words: list[str], patterns: list[re.Pattern[str]]) -> _Tagging:
    taggings = []
    for pattern in patterns:
        matches = filter(None, map(pattern.fullmatch, words))
        taggings.append(_Tagging(pattern, [match[pattern.groups] for match in matches]))
    return max(taggings, key=lambda tagging: len(tagging.tags))


def _usual_tagging(source: Source, column: int | None) -> _Tagging | None:
    """Return the pattern that most of the words have, if they are tagged."""
    lines = [line for line in _sentences(source.head, column) if line.strip()]
    words = " ".join(lines).split()
    patterns = [_UPPER_CASE]
    # Paths, fractions and tables have such signs too, but not in nearly every word of a line.
    if len(words) >= 2 * len(lines) and sum(map(_has_sign, words)) > 0.95 * len(words):
        patterns += _ANY_CASE
    best = _best_tagging(words, patterns)
    recur = best.pattern is _UPPER_CASE or len(set(best.tags)) < len(best.tags)
    if len(best.tags) <= 0.8 * len(words) or not recur or all(map(str.isdecimal, best.tags)):
        return None
    return best


def _tags(source: Source) -> list[str]:
    """List the tags of the first lines, or none if the file is not of this format."""
    if source.guidance.task == "classify":
        return []
    column = _sentence_column(source)
    if source.is_table and column is None:
        return []  # Its other columns may be labels.
    tagging = _usual_tagging(source, column)
    return tagging.tags if tagging else []


def _has_known_tags(source: Source) -> bool:
    tags = _tags(source)
    return sum(tag in source.guidance.known_labels for tag in tags) > 0.7 * len(tags)


def _detect(source: Source) -> _InlineTags:
    column = _sentence_column(source)
    words = " ".join(_sentences(source.head, column)).split()
    tagging = _usual_tagging(source, column) or _best_tagging(words, [_UPPER_CASE, *_ANY_CASE])
    return _InlineTags(tagging.pattern, column)


def _has_sign(word: str) -> bool:
    return "/" in word or "|" in word or "_" in word


INLINE_TAGS = Format(
    "inline-tags", (), lambda source: bool(_tags(source)), _detect
).with_unlabelled(matches=_has_known_tags)

"""Each line is a sentence, with a tag joined to each word: `The/DET`, `The_DT` or `Ann|B-PER`."""

import re
from collections.abc import Iterable

from capstext.formats.sources.source import Format, Source
from capstext.formats.tables.table import Cells, Table

_UPPER_CASE = re.compile(r"(\S+)[/_]([A-Z][A-Z\d$+-]*|[^\w\s/]+)")
_ANY_CASE = [
    re.compile(r"(\S+)/([^\s/]+)"),
    re.compile(r"(\S[^\s|]*)\|([^\s|]+)"),
    re.compile(r"(\S[^\s|]*)\|([^\s|]+)\|([^\s|]+)"),  # The part of speech, then the entity.
    re.compile(r"(\S+?)_(O|[BIESLUM]-\S+)"),
]


def _pattern(source: Source) -> re.Pattern[str] | None:
    """Return the pattern that most of the words have, if they are tagged."""
    lines = [line for line in _sentences(source, source.head) if line.strip()]
    words = " ".join(lines).split()
    patterns = [_UPPER_CASE]
    # Paths, fractions and tables have such signs too, but not in nearly every word of a line.
    if len(words) >= 2 * len(lines) and sum(map(_has_sign, words)) > 0.95 * len(words):
        patterns += _ANY_CASE
    tags = {p: [m[p.groups] for word in words if (m := p.fullmatch(word))] for p in patterns}
    best = max(patterns, key=lambda pattern: len(tags[pattern]))
    found = tags[best]
    recur = best is _UPPER_CASE or len(set(found)) < len(found)
    if len(found) <= 0.8 * len(words) or not recur or all(map(str.isdecimal, found)):
        return None
    known = source.guidance.known_labels
    is_known = sum(tag in known for tag in found) > 0.7 * len(found)
    return best if is_known or not source.guidance.predicting else None


def _sentences(source: Source, lines: Iterable[str]) -> Iterable[str]:
    """Leave out other columns, after tabs, that cannot be labels: they never or always differ."""
    rows = [line.split("\t") for line in source.head if line.strip()]
    if len(rows) < 3 or len({len(cells) for cells in rows[1:]}) > 1:
        return lines
    columns = list(zip(*rows[1:], strict=True))
    sizes = [len(" ".join(column).split()) for column in columns]
    place = sizes.index(max(sizes))
    others = [column for n, column in enumerate(columns) if n != place and sizes[n]]
    if not others or any(_has_sign(cell) for column in others for cell in column):
        return lines
    are_idle = all(len(set(c)) == 1 or len(set(c)) == len(c) > 5 for c in others)
    if not are_idle and source.guidance.task != "tag":
        return lines
    return (line.split("\t")[place] if line.count("\t") >= place else line for line in lines)


def _has_sign(word: str) -> bool:
    return "/" in word or "|" in word or "_" in word


def _matches(source: Source) -> bool:
    if source.guidance.task == "classify":
        return False
    may_have_labels = source.is_table and list(_sentences(source, source.head)) == source.head
    return not may_have_labels and bool(_pattern(source))


def _read(source: Source) -> Table:
    words = " ".join(_sentences(source, source.head)).split()
    patterns = [_UPPER_CASE, *_ANY_CASE]
    pattern = _pattern(source) or max(
        patterns, key=lambda p: sum(map(bool, map(p.fullmatch, words)))
    )
    columns = ["tokens", "tags"] if pattern.groups == 2 else ["tokens", "pos", "tags"]

    def split(line: str) -> Cells:
        untagged = [None] * (pattern.groups - 1)
        parts = [
            m.groups() if (m := pattern.fullmatch(w)) else (w, *untagged) for w in line.split()
        ]
        return [list(part) for part in zip(*parts, strict=True)]

    rows = enumerate(map(split, _sentences(source, source.lines())), 1)
    return Table(name=source.name, columns=columns, rows=rows, questions=("tags",), from_grid=True)


INLINE_TAGS = Format("inline-tags", (), _matches, _read)

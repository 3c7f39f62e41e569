"""A column file has a word on each line, with its tags after tabs or spaces."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Self

from capstext.formats.guidance import CODE
from capstext.formats.parsing.header import Header, find_header_of_words
from capstext.formats.parsing.names import word_count
from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Row, Table
from capstext.text.spans import are_span_tags

TAG = re.compile(r"[A-Z][A-Z\d$]*([-_+:.]\S+)?|[^\w\s]+|_")
NOT_ONE_WORD = re.compile(r"\w[,;|，、]\w|\w[.!?。！？]$")
SPAN_START = re.compile(r"[BIESLUM]-\w")
COLUMN_SUFFIXES = (".conll", ".bio", ".iob", ".iob2", ".bmes", ".bioes")


@dataclass(frozen=True, kw_only=True)
class _WordLines:
    """How the lines of a column file divide into cells."""

    is_tabbed: bool
    has_comments: bool  # Nearly every sentence starts with one, of whatever shape.
    width: int  # The usual number of cells, where spaces divide them.
    tidy_tags: frozenset[str] | None  # The tags of a tabbed file that has only two columns.

    @classmethod
    def of(cls, head: list[str]) -> Self:
        widths = Counter(len(line.split()) for line in head if line.strip())
        tidy_tags = None
        if is_tabbed := _is_tabbed(head):
            rows = [re.split("\t+", line.rstrip()) for line in head]
            if all(len(cells) <= 2 for cells in rows):
                tidy_tags = frozenset(cells[1] for cells in rows if len(cells) == 2)
        return cls(
            is_tabbed=is_tabbed,
            has_comments=_has_comments(head),
            width=max(widths, key=widths.__getitem__, default=0),
            tidy_tags=tidy_tags,
        )

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        # `#` and `#tag` are words; a comment has a space after the sign, and more than a tag.
        comment = re.compile(
            r"# [^\t]*$" if self.is_tabbed else r"# (\S+ =|newdoc|newpar|id \S{8,})"
        )
        if self.tidy_tags is not None:
            lines = _with_single_tabs(lines, self.tidy_tags)
        at_start = True
        for number, line in enumerate(lines, 1):
            if line[:1] == "#":
                # The first comment may stand under a header.
                is_due = self.has_comments and (at_start or number < 4)
                if comment.match(line) or (is_due and _is_comment(line)):
                    continue
            at_start = not line.strip() or line.startswith("-DOCSTART-")
            if at_start:
                yield number, ()
            elif self.is_tabbed:
                yield number, line.rstrip().split("\t")
            else:
                cells = re.split(r"[ \t]+", line.strip(" \t"))
                last = self.width - 1
                if len(cells) > self.width > 1 and SPAN_START.match(cells[last]):
                    cells[last:] = [" ".join(cells[last:])]  # Such as B-Product Name.
                yield number, cells


def _with_single_tabs(lines: Iterable[str], tags: frozenset[str]) -> Iterator[str]:
    """Tidy words and tags typed by hand, which may have extra tabs or a space for the tab."""
    for line in lines:
        word, _, last = line.rstrip().rpartition(" ")
        spaced = "\t" not in line and word and last in tags and not word.startswith("# ")
        yield f"{word}\t{last}" if spaced else re.sub("\t+", "\t", line)


@dataclass(frozen=True)
class _WordColumns(Dialect):
    lines: _WordLines
    header: Header

    def read(self, source: Source) -> Table:
        rows = self.lines.rows(source.lines())
        return self.header.table(source.name, rows, "line", may_overflow=False)

    def describe(self) -> dict[str, str | int]:
        return {"separator": "\t" if self.lines.is_tabbed else " ", **self.header.describe()}


def _detect_word_columns(source: Source) -> _WordColumns:
    lines = _WordLines.of(source.head)
    rows = lines.rows(source.lines_ahead())
    return _WordColumns(lines, find_header_of_words(rows, source.guidance.column_names))


class _Sample:
    """The first lines of a file, as they would be read if it were a column file."""

    def __init__(self, source: Source) -> None:
        self.guidance = source.guidance
        grid = [list(map(str, cells)) for _, cells in _WordLines.of(source.head).rows(source.head)]
        self.rows = [cells for cells in grid if cells]
        widths = [len(cells) for cells in self.rows]
        self.width = max(set(widths), key=widths.count, default=0)
        self.full = [cells for cells in self.rows if len(cells) == self.width]
        breaks = sum(bool(above and not below) for above, below in pairwise(grid[:-1]))
        self.in_sentences = 0 < breaks < 0.7 * len(self.rows)

    def is_regular(self) -> bool:
        count = len(self.rows)
        start_with_words = sum(word_count(cells[0]) < 2 for cells in self.rows) >= 0.9 * count
        return count >= 2 and len(self.full) >= 0.8 * count and start_with_words

    def has_spans(self) -> bool:
        """Tell whether the last cells mark entities, as `B-PER` and `O` do."""
        tags = [cells[-1] for cells in self.full]
        is_whole = self.in_sentences or len(self.full) == len(self.rows)
        return any(map(SPAN_START.match, tags)) and are_span_tags(tags) and is_whole

    def has_only_words(self) -> bool:
        return all(
            sum(word_count(cell) < 2 for cell in column) > 0.9 * len(column)
            for column in zip(*self.full, strict=True)
        )

    def has_tags(self) -> bool:
        _, *others = zip(*self.full, strict=True)
        if not any(self.guidance.are_labels(list(column), TAG) for column in others):
            return False
        # Short sentences that end in " ." have no tags in them.
        return self.width > 3 or any(cells[-1][0].isalnum() for cells in self.full)


def _has_word_columns(decide: Callable[[_Sample], bool], source: Source) -> bool:
    """Tell whether each line is a word. `decide` judges lone words, and columns between spaces."""
    guidance = source.guidance
    is_named = source.suffix in COLUMN_SUFFIXES
    is_table = source.is_table and not (_is_tabbed(source.head) and _has_comments(source.head))
    if is_table or guidance.task == "classify" or (guidance.pretokenized and not is_named):
        return False
    sample = _Sample(source)
    if is_named and sample.rows:
        return True
    if not sample.is_regular():
        return False
    if sample.width > 1 and sample.has_spans():
        return True
    if sample.width > 1 and _is_tabbed(source.head):
        return sample.in_sentences and sample.has_only_words()
    return decide(sample)


def _may_be_tagged_words(sample: _Sample) -> bool:
    if sample.width == 1:
        return False
    firsts = [cells[0] for cells in sample.rows]
    are_numbered = sample.in_sentences and firsts[:2] == ["1", "2"]
    if are_numbered or sample.guidance.task == "tag":
        return True
    has_labels = all(map(CODE.fullmatch, firsts)) or "," in "".join(sample.rows[0][:-1])[1:]
    return (sample.in_sentences or sample.has_tags()) and not has_labels


def _are_surely_words(sample: _Sample) -> bool:
    if sample.width > 1:
        return sample.has_tags() and any(cells[-1] not in ".!?" for cells in sample.full)
    sentences = sum(bool(NOT_ONE_WORD.search(cells[0])) for cells in sample.rows)
    return sample.in_sentences and sentences < 0.3 * len(sample.rows)


def _is_comment(line: str) -> bool:
    return bool(re.match(r"#\s+(\S+\s+\S|\S{12})", line)) and not TAG.fullmatch(line.split()[-1])


def _has_comments(head: list[str]) -> bool:
    """Tell whether nearly every sentence starts with a comment, of whatever shape."""
    firsts = [line for above, line in pairwise(["", *head]) if line.strip() and not above.strip()]
    return sum(map(_is_comment, firsts)) > max(1, 0.8 * len(firsts))


def _is_tabbed(head: list[str]) -> bool:
    return sum("\t" in line.strip() for line in head) * 2 > sum(bool(s.strip()) for s in head)


# A classifier reads a .conll file as lines, so the suffix alone does not decide.
WORD_COLUMNS = Format(
    "word-columns", (), partial(_has_word_columns, _may_be_tagged_words), _detect_word_columns
).with_unlabelled(matches=partial(_has_word_columns, _are_surely_words))

"""Telling which format a text file is in, from its name and first lines."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from capstext.config import Task
from capstext.data.corpus import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.conllu import (
    Treebank,
    looks_like_conllu,
    model_columns,
    read_sentences,
    tag_columns,
)
from capstext.formats.delimited import QUOTED, Dialect, best_dialect, split_rows
from capstext.formats.header import count_known_names, table_from_grid, word_count
from capstext.formats.structured import is_json, read_json
from capstext.formats.table import Cells, Row, Table, peek

logger = logging.getLogger(__name__)

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)")
# What starts no ordinary sentence line after line: 0, -1, POS, DESC:manner, card_lost.
CODE = re.compile(r"[-+]?\d+(\.\d+)?|[A-Z][A-Z\d-]+|[\w-]+[:_][\w:-]+")
# Sentences that start as a code does, with a quantity or in capitals throughout.
NOT_CODED = re.compile(
    r"\d+ ((?i:stars?|out of|times?|(minute|hour|day|week|month|year)s?)\b|/)|[A-Z]+ [A-Z\W]+$"
)
TAG = re.compile(r"[A-Z][A-Z\d$]*([-_+:.]\S+)?|[^\w\s]+|_")
NOT_ONE_WORD = re.compile(r"\w[,;|，、]\w|\w[.!?。！？]$")
INLINE_TAG = re.compile(r"(\S+)[/_]([A-Z][A-Z\d$+-]*|[^\w\s/]+)")
LABEL_FIX = "pass --label-column 1."
COLUMN_SUFFIXES = (".conll", ".bio", ".iob", ".iob2")


@dataclass(frozen=True, kw_only=True)
class Request:
    """Everything that is known about a file before it is opened."""

    options: ReadOptions
    hints: ReadOptions
    predicting: bool = False
    pretokenized: bool = False
    known_labels: frozenset[str] = frozenset()  # These are the model's.

    @property
    def task(self) -> Task | None:
        return self.hints.task or self.options.task or ("tag" if self.options.tag_column else None)

    @property
    def more_tag_columns(self) -> tuple[str, ...]:
        if not (self.options.tag_column or self.options.label_column):
            return self.hints.more_tag_columns
        asked, trained = self.options.more_tag_columns, self.hints.more_tag_columns
        if self.hints.task and len(asked) != len(trained):
            raise CapstextError(
                f"The model's tags come from {len(trained) + 1} column(s), not {len(asked) + 1}. "
                "Give --tag-column as many, or leave it out."
            )
        return asked

    @property
    def column_names(self) -> list[str]:
        return [
            name
            for source in (self.options, self.hints)
            for name in (*source.text_columns, source.label_column, source.tag_column)
            if name
        ]

    def conllu_columns(self, name: str) -> list[int]:
        if asked := self.options.tag_column or self.options.label_column:
            return tag_columns(name, [asked, *self.more_tag_columns])
        return model_columns(self.hints)

    def are_labels(self, values: list[str], pattern: re.Pattern[str]) -> bool:
        """Whether most values are the model's labels or, with none known, look like labels."""
        if known := {label.casefold() for label in self.known_labels}:
            folded = [value.strip().casefold() for value in values]
            hits = sum(not known.isdisjoint((v, v.split(":")[0])) for v in folded)
        else:
            hits = sum(bool(pattern.fullmatch(value.strip())) for value in values)
        return hits > 0.7 * len(values)


def read_text(lines: Iterable[str], name: str, suffix: str, request: Request) -> Table | Treebank:
    head, lines = peek(lines)
    filled = [line.strip() for line in head if line.strip()]
    asked = request.column_names
    if suffix == ".conllu" or looks_like_conllu(head):
        return Treebank(name, read_sentences(lines, name))
    if suffix in (".json", ".jsonl", ".ndjson") or _looks_like_json(filled):
        return read_json(lines, name)
    if head and (declared := re.fullmatch(r'"?sep=([^"])"?[,;\t ]*', head[0], re.IGNORECASE)):
        rows = split_rows(chain([""], islice(lines, 1, None)), declared[1], name)
        return table_from_grid(name, rows, asked)

    # With no file name to go by, only an option tells a one-column table from plain lines.
    names = {column.casefold() for column in request.options.text_columns}
    is_table = suffix in (".csv", ".tsv", ".tab") or any(s.casefold() in names for s in filled[:1])
    dialect = best_dialect(head, asked, "," if suffix == ".csv" else "\t", is_table)
    surely_columns = dialect.names > 0 or (is_table and dialect.share >= 0.9)
    marked = sum(bool(re.search(r"^__label__|\s__label__\S+$", line)) for line in filled)
    if marked > (len(filled) / 2 if is_table else 0) and not surely_columns:
        return _labelled_lines(name, map(_split_fasttext, lines))
    if not (is_table or request.predicting or request.task == "classify") and _has_inline_tags(
        filled
    ):
        return Table(
            name=name, columns=["tokens", "tags"], rows=enumerate(map(_split_inline, lines), 1)
        )
    if not is_table and (separator := _word_separator(head, suffix, request)) != "":
        lines = _with_single_tabs(lines, head) if separator else lines
        return table_from_grid(name, _word_rows(lines, separator), asked, words=True)
    if not surely_columns and not _is_tabbed(dialect) and _starts_with_labels(filled, request):
        logger.info("%s: each line's first word is its label.", name)
        return _labelled_lines(name, (_split_label(line, request) for line in lines))
    if _has_columns(dialect, is_table, request):
        return table_from_grid(name, split_rows(lines, dialect.separator, name), asked)
    if is_table:
        return table_from_grid(name, _single_cells(lines, name), asked)
    if filled and not request.predicting:
        raise CapstextError(
            f"{name}, line {[line.strip() for line in head].index(filled[0]) + 1}: found no label. "
            "Start each line with __label__NAME, or use a table with text and label columns. "
            f"If each line's first word is its label, {LABEL_FIX}"
        )
    if request.known_labels and request.are_labels([s.split()[0] for s in filled], CODE):
        logger.info("%s: lines stay whole. If each starts with its label, %s", name, LABEL_FIX)
    return Table(name=name, columns=["text"], rows=enumerate(zip(lines), 1), fixed=True)


def _looks_like_json(filled: list[str]) -> bool:
    start = "".join(line[:40] for line in filled[:3])
    if re.match(r'\[\s*\{\s*"', start):
        return True
    return bool(re.match(r'\{\s*"', start)) and (filled[0] == "{" or is_json(filled[0]))


def _labelled_lines(name: str, rows: Iterable[Cells]) -> Table:
    return Table(name=name, columns=["label", "text"], rows=enumerate(rows, 1), fixed=True)


def _split_fasttext(line: str) -> Cells:
    labels = list(dict.fromkeys(FASTTEXT_LABEL.findall(line)))
    return labels if len(labels) > 1 else "".join(labels), FASTTEXT_LABEL.sub("", line).strip()


def _has_inline_tags(filled: list[str]) -> bool:
    """Whether the lines are sentences such as `The/DET dog/NOUN` or `The_DT dog_NN`."""
    words = [word for line in filled for word in line.split()]
    return sum(bool(INLINE_TAG.fullmatch(word)) for word in words) > 0.8 * len(words)


def _split_inline(line: str) -> Cells:
    words = [m.groups() if (m := INLINE_TAG.fullmatch(w)) else (w, None) for w in line.split()]
    return [list(part) for part in zip(*words, strict=True)]


def _with_single_tabs(lines: Iterable[str], head: list[str]) -> Iterator[str]:
    """Words and tags typed by hand may be lined up with more tabs, or have a stray space."""
    rows = [re.split("\t+", line.rstrip()) for line in head]
    tags = {cells[1] for cells in rows if len(cells) == 2}
    if any(len(cells) > 2 for cells in rows):
        yield from lines
        return
    for line in lines:
        word, _, last = line.rstrip().rpartition(" ")
        spaced = "\t" not in line and word and last in tags and not word.startswith("# ")
        yield f"{word}\t{last}" if spaced else re.sub("\t+", "\t", line)


def _single_cells(lines: Iterable[str], name: str) -> Iterator[Row]:
    """A table of one column, in which a typed comma is part of the text."""
    head, lines = peek(lines)
    if any(line.startswith('"') and not QUOTED.match(line) for line in head):
        return split_rows(lines, "\x1f", name)  # Cells span lines; the separator never occurs.
    return ((n, ["\t".join(cells)]) for n, cells in split_rows(lines, "\t", name))


def _is_tabbed(dialect: Dialect) -> bool:
    return dialect.separator == "\t" and dialect.share > 0.5


def _is_prose_with_tabs(dialect: Dialect, request: Request) -> bool:
    """Tell whether the tabs only indent paragraphs, or are strays between stretches of prose."""
    options = request.options
    if not request.predicting or dialect.names or options.text_columns or options.label_column:
        return False
    if not any(any(cells[:-1]) for cells in dialect.rows):
        return True
    irregular = len(dialect.rows) < 3 or dialect.share < 0.9
    wordy = all(word_count(cell) >= 3 for cells in dialect.rows for cell in cells if cell)
    return irregular and wordy and len(request.hints.text_columns) < 2


def _has_columns(dialect: Dialect, is_table: bool, request: Request) -> bool:
    """Whether the separator divides cells, and is not the punctuation of plain sentences."""
    if (is_table and dialect.names) or (dialect.names > 1 and dialect.share > 0.5):
        return True
    if dialect.share <= 0.5:
        return False
    top = dialect.rows[0]
    if len(top) == 1 and count_known_names(top, request.column_names):
        return False  # The header of a single column.
    if _is_tabbed(dialect):
        return is_table or not _is_prose_with_tabs(dialect, request)
    if is_table and not request.predicting:
        return True
    if dialect.share < 0.8 and not is_table:
        return False
    if not request.predicting or request.options.text_columns or request.options.label_column:
        return True
    rows = [cells for cells in dialect.rows if len(cells) > 1]
    if len(rows) < 2 or not (dialect.tight or is_table):
        return False
    headed = (dialect.names or is_table) and all(word_count(cell) <= 2 for cell in rows[0])
    if dialect.tight and (headed or (is_table and dialect.share == 1)):
        return True
    edges = [[cells[edge] for cells in rows] for edge in (0, -1)]
    return any(
        request.are_labels(values, CODE) or all(map(str.isdecimal, values)) or not any(values)
        for values in edges
    )


def _starts_with_labels(filled: list[str], request: Request) -> bool:
    """Whether the lines are `LABEL text`."""
    firsts = [line.split(None, 1)[0] for line in filled]
    if request.task == "tag" or sum(len(line.split(None, 1)) > 1 for line in filled) * 2 <= len(
        filled
    ):
        return False
    codes = sum(bool(CODE.fullmatch(first)) for first in firsts) > 0.9 * len(firsts)
    few = len(set(firsts)) * 2 <= len(firsts)
    if request.options.label_column in ("1", "label"):
        return not any(re.search("[,;|]", first) for first in firsts)
    if request.known_labels:
        # Sentences start with words such as "refund" too, so some of the labels must be codes.
        starts = [line.split(None, 1)[0] for line in filled if not NOT_CODED.match(line)]
        labels = [first for first in starts if _is_known(first, request)]
        enough = len(labels) > 0.7 * len(firsts) and len(firsts) >= (2 if codes else 4)
        return enough and any(map(CODE.fullmatch, labels))
    if request.predicting:
        return codes and (few or all(":" in first for first in firsts))
    # A file that goes with a trained model is known to hold labels somewhere.
    return codes or (few and request.hints.task is not None and all(map(str.isalpha, firsts)))


def _is_known(word: str, request: Request) -> bool:
    return not request.known_labels.isdisjoint((word, word.split(":")[0]))


def _split_label(line: str, request: Request) -> Cells:
    first, text = [*line.split(None, 1), "", ""][:2]
    guessed = request.known_labels and not request.options.label_column
    if guessed and not (_is_known(first, request) or CODE.fullmatch(first)):
        return ["", line]
    return [first, text]


def _word_separator(head: list[str], suffix: str, request: Request) -> str | None:
    """What divides the columns of a file with a word per line: a tab, or None for any spaces.

    Other files give an empty string.
    """
    if request.task == "classify" or (request.pretokenized and suffix not in COLUMN_SUFFIXES):
        return ""
    tabbed = sum("\t" in line.strip() for line in head) * 2 > sum(bool(s.strip()) for s in head)
    separator = "\t" if tabbed else None
    tidy = _with_single_tabs(head, head) if tabbed else head
    grid = [cells for _, cells in _word_rows(tidy, separator)]
    rows = [cells for cells in grid if cells]
    widths = [len(cells) for cells in rows]
    width = max(set(widths), key=widths.count, default=0)
    if suffix in COLUMN_SUFFIXES and rows:
        return separator
    if len(rows) < 2 or widths.count(width) < 0.8 * len(rows):
        return ""
    breaks = sum(bool(a and not b) for a, b in pairwise(grid[:-1]))
    in_sentences = 0 < breaks < 0.7 * len(rows)
    if sum(word_count(cells[0]) < 2 for cells in rows) < 0.9 * len(rows):
        return ""
    if width == 1:
        bare = sum(bool(NOT_ONE_WORD.search(cells[0])) for cells in rows) < 0.3 * len(rows)
        return separator if request.predicting and in_sentences and bare else ""
    full = [cells for cells in rows if len(cells) == width]
    if tabbed:
        words = all(sum(word_count(c[i]) < 2 for c in full) > 0.9 * len(full) for i in range(width))
        return separator if words and in_sentences else ""
    tagged = any(request.are_labels([c[i] for c in full], TAG) for i in range(1, width))
    # Short sentences that end in " ." have no tags in them.
    tagged &= any(cells[-1][0].isalnum() for cells in full) or width > 3
    if request.predicting:
        return separator if tagged and any(c[-1] not in ".!?" for c in full) else ""
    if in_sentences and [cells[0] for cells in rows[:2]] == ["1", "2"]:
        return separator  # The words are numbered.
    coded = all(CODE.fullmatch(cells[0]) for cells in rows) or "," in "".join(rows[0][:-1])[1:]
    fits = request.task == "tag" or ((in_sentences or tagged) and not coded)
    return separator if fits else ""


def _word_rows(lines: Iterable[str], separator: str | None) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        # `#` and `#tag` are words; a comment has a space after the sign, and more than a tag.
        if re.match(r"# [^\t]*$" if separator else r"# (\S+ =|newdoc|newpar)", line):
            continue
        if not line.strip() or line.startswith("-DOCSTART-"):
            yield number, ()
        elif separator:
            yield number, line.rstrip().split(separator)
        else:
            yield number, re.split(r"[ \t]+", line.strip(" \t"))

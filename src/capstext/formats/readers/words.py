"""These formats tag each word: CoNLL-U, `word/TAG` lines, and a word per line in columns."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from capstext.formats.conllu import COLUMNS, HEAD, NODE_ID, Treebank, read_sentences
from capstext.formats.parsing.header import table_from_grid, word_count
from capstext.formats.request import CODE
from capstext.formats.source import Format, Source
from capstext.formats.table import Cells, Row, Table

TAG = re.compile(r"[A-Z][A-Z\d$]*([-_+:.]\S+)?|[^\w\s]+|_")
NOT_ONE_WORD = re.compile(r"\w[,;|，、]\w|\w[.!?。！？]$")
INLINE_TAG = re.compile(r"(\S+)[/_]([A-Z][A-Z\d$+-]*|[^\w\s/]+)")
COLUMN_SUFFIXES = (".conll", ".bio", ".iob", ".iob2")


def _is_conllu(source: Source) -> bool:
    rows = [line.split("\t") for line in source.head if line.strip() and not line.startswith("#")]
    return bool(rows) and all(
        len(row) == len(COLUMNS) and NODE_ID.fullmatch(row[0]) and re.fullmatch(r"\d+|_", row[HEAD])
        for row in rows[:3]
    )


def _read_conllu(source: Source) -> Treebank:
    return Treebank(source.name, read_sentences(source.lines(), source.name))


def _has_inline_tags(source: Source) -> bool:
    """Tell whether the lines are sentences such as `The/DET dog/NOUN` or `The_DT dog_NN`."""
    if source.is_table or source.request.predicting or source.request.task == "classify":
        return False
    words = [word for line in source.filled for word in line.split()]
    return sum(bool(INLINE_TAG.fullmatch(word)) for word in words) > 0.8 * len(words)


def _read_inline_tags(source: Source) -> Table:
    rows = enumerate(map(_split_inline, source.lines()), 1)
    return Table(name=source.name, columns=["tokens", "tags"], rows=rows)


def _split_inline(line: str) -> Cells:
    words = [m.groups() if (m := INLINE_TAG.fullmatch(w)) else (w, None) for w in line.split()]
    return [list(part) for part in zip(*words, strict=True)]


def _has_word_columns(source: Source) -> bool:
    request, is_named = source.request, source.suffix in COLUMN_SUFFIXES
    if source.is_table or request.task == "classify" or (request.pretokenized and not is_named):
        return False
    grid = [cells for _, cells in _word_rows(source.head, source.head)]
    rows = [cells for cells in grid if cells]
    widths = [len(cells) for cells in rows]
    width = max(set(widths), key=widths.count, default=0)
    if is_named and rows:
        return True
    start_with_words = sum(word_count(cells[0]) < 2 for cells in rows) >= 0.9 * len(rows)
    if len(rows) < 2 or widths.count(width) < 0.8 * len(rows) or not start_with_words:
        return False
    breaks = sum(bool(a and not b) for a, b in pairwise(grid[:-1]))
    in_sentences = 0 < breaks < 0.7 * len(rows)
    if width == 1:
        bare = sum(bool(NOT_ONE_WORD.search(cells[0])) for cells in rows) < 0.3 * len(rows)
        return request.predicting and in_sentences and bare
    full = [cells for cells in rows if len(cells) == width]
    if _is_tabbed(source.head):
        words = all(sum(word_count(c[i]) < 2 for c in full) > 0.9 * len(full) for i in range(width))
        return words and in_sentences
    tagged = any(request.are_labels([c[i] for c in full], TAG) for i in range(1, width))
    # Short sentences that end in " ." have no tags in them.
    tagged &= any(cells[-1][0].isalnum() for cells in full) or width > 3
    if request.predicting:
        return tagged and any(c[-1] not in ".!?" for c in full)
    if in_sentences and [cells[0] for cells in rows[:2]] == ["1", "2"]:
        return True  # The words are numbered.
    coded = all(CODE.fullmatch(cells[0]) for cells in rows) or "," in "".join(rows[0][:-1])[1:]
    return request.task == "tag" or ((in_sentences or tagged) and not coded)


def _read_word_columns(source: Source) -> Table:
    rows = _word_rows(source.lines(), source.head)
    return table_from_grid(source.name, rows, source.request.column_names, words=True)


def _word_rows(lines: Iterable[str], head: list[str]) -> Iterator[Row]:
    tabbed = _is_tabbed(head)
    for number, line in enumerate(_with_single_tabs(lines, head) if tabbed else lines, 1):
        # `#` and `#tag` are words; a comment has a space after the sign, and more than a tag.
        if re.match(r"# [^\t]*$" if tabbed else r"# (\S+ =|newdoc|newpar)", line):
            continue
        if not line.strip() or line.startswith("-DOCSTART-"):
            yield number, ()
        elif tabbed:
            yield number, line.rstrip().split("\t")
        else:
            yield number, re.split(r"[ \t]+", line.strip(" \t"))


def _is_tabbed(head: list[str]) -> bool:
    return sum("\t" in line.strip() for line in head) * 2 > sum(bool(s.strip()) for s in head)


def _with_single_tabs(lines: Iterable[str], head: list[str]) -> Iterator[str]:
    """Tidy words and tags typed by hand, which may have extra tabs or a space for the tab."""
    rows = [re.split("\t+", line.rstrip()) for line in head]
    tags = {cells[1] for cells in rows if len(cells) == 2}
    if any(len(cells) > 2 for cells in rows):
        yield from lines
        return
    for line in lines:
        word, _, last = line.rstrip().rpartition(" ")
        spaced = "\t" not in line and word and last in tags and not word.startswith("# ")
        yield f"{word}\t{last}" if spaced else re.sub("\t+", "\t", line)


CONLLU = Format("conllu", (".conllu",), _is_conllu, _read_conllu)
INLINE_TAGS = Format("inline-tags", (), _has_inline_tags, _read_inline_tags)
# A classifier reads a .conll file as lines, so the suffix alone does not decide.
WORD_COLUMNS = Format("word-columns", (), _has_word_columns, _read_word_columns)

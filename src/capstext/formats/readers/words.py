"""These formats tag each word: CoNLL-U, and a word per line in columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from capstext.formats.guidance import CODE
from capstext.formats.parsing.header import table_from_grid
from capstext.formats.parsing.names import word_count
from capstext.formats.sources.source import Format, Source
from capstext.formats.tables.conllu import COLUMNS, HEAD, NODE_ID, UPOS, Treebank, read_sentences
from capstext.formats.tables.table import Cells, Row, Table
from capstext.text.spans import are_span_tags

TAG = re.compile(r"[A-Z][A-Z\d$]*([-_+:.]\S+)?|[^\w\s]+|_")
NOT_ONE_WORD = re.compile(r"\w[,;|，、]\w|\w[.!?。！？]$")
SPAN_START = re.compile(r"[BIESLUM]-\w")
UNIVERSAL_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X _".split()  # noqa: SIM905
)
COLUMN_SUFFIXES = (".conll", ".bio", ".iob", ".iob2", ".bmes", ".bioes")


def _declared_columns(source: Source) -> list[str] | None:
    """Return the columns that the first line of a CoNLL-U Plus file names."""
    match = re.fullmatch(r"#\s*global\.columns\s*=(.+)", "".join(source.filled[:1]))
    return match[1].lower().split() if match else None


def _node_rows(source: Source) -> list[list[str]]:
    return [line.split("\t") for line in source.filled if not line.startswith("#")]


def _is_conllu(source: Source) -> bool:
    rows = _node_rows(source)[:3]
    return bool(_declared_columns(source)) or (bool(rows) and all(map(_is_node, rows)))


def _is_node(row: list[str]) -> bool:
    if len(row) < len(COLUMNS) or not NODE_ID.fullmatch(row[0]):
        return False
    # The files of other shared tasks are as wide, but have no universal tag in that place.
    is_universal = len(row) == len(COLUMNS) or row[UPOS] in UNIVERSAL_TAGS
    return is_universal and bool(re.fullmatch(r"\d+|_", row[HEAD]))


def _read_conllu(source: Source) -> Treebank:
    width = min(map(len, _node_rows(source)[:3]), default=0)
    columns = _declared_columns(source) or [*COLUMNS, *map(str, range(len(COLUMNS) + 1, width + 1))]
    return Treebank(source.name, read_sentences(source.lines(), source.name, columns), columns)


def _has_word_columns(source: Source) -> bool:
    guidance, is_named = source.guidance, source.suffix in COLUMN_SUFFIXES
    is_table = source.is_table and not (_is_tabbed(source.head) and _has_comments(source.head))
    if is_table or guidance.task == "classify" or (guidance.pretokenized and not is_named):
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
        return guidance.predicting and in_sentences and bare
    full = [cells for cells in rows if len(cells) == width]
    if _has_spans(full) and (in_sentences or len(full) == len(rows)):
        return True
    if _is_tabbed(source.head):
        words = all(sum(word_count(c[i]) < 2 for c in full) > 0.9 * len(full) for i in range(width))
        return words and in_sentences
    tagged = any(guidance.are_labels([c[i] for c in full], TAG) for i in range(1, width))
    # Short sentences that end in " ." have no tags in them.
    tagged &= any(cells[-1][0].isalnum() for cells in full) or width > 3
    if guidance.predicting:
        return tagged and any(c[-1] not in ".!?" for c in full)
    if in_sentences and [cells[0] for cells in rows[:2]] == ["1", "2"]:
        return True  # The words are numbered.
    coded = all(CODE.fullmatch(cells[0]) for cells in rows) or "," in "".join(rows[0][:-1])[1:]
    return guidance.task == "tag" or ((in_sentences or tagged) and not coded)


def _read_word_columns(source: Source) -> Table:
    rows = _word_rows(source.lines(), source.head)
    return table_from_grid(source.name, rows, source.guidance.column_names, words=True)


def _word_rows(lines: Iterable[str], head: list[str]) -> Iterator[Row]:
    tabbed, commented = _is_tabbed(head), _has_comments(head)
    comment = re.compile(r"# [^\t]*$" if tabbed else r"# (\S+ =|newdoc|newpar|id \S{8,})")
    widths = Counter(len(line.split()) for line in head if line.strip())
    width, at_start = max(widths, key=widths.__getitem__, default=0), True
    for number, line in enumerate(_with_single_tabs(lines, head) if tabbed else lines, 1):
        # `#` and `#tag` are words; a comment has a space after the sign, and more than a tag.
        # The first one may stand under a header.
        if line[:1] == "#" and (
            comment.match(line) or (commented and (at_start or number < 4) and _is_comment(line))
        ):
            continue
        if at_start := not line.strip() or line.startswith("-DOCSTART-"):
            yield number, ()
        elif tabbed:
            yield number, line.rstrip().split("\t")
        else:
            cells = re.split(r"[ \t]+", line.strip(" \t"))
            if len(cells) > width > 1 and SPAN_START.match(cells[width - 1]):
                cells[width - 1 :] = [" ".join(cells[width - 1 :])]  # Such as B-Product Name.
            yield number, cells


def _is_comment(line: str) -> bool:
    return bool(re.match(r"#\s+(\S+\s+\S|\S{12})", line)) and not TAG.fullmatch(line.split()[-1])


def _has_comments(head: list[str]) -> bool:
    """Tell whether nearly every sentence starts with a comment, of whatever shape."""
    firsts = [line for above, line in pairwise(["", *head]) if line.strip() and not above.strip()]
    return sum(map(_is_comment, firsts)) > max(1, 0.8 * len(firsts))


def _has_spans(rows: list[Cells]) -> bool:
    """Tell whether the last cells mark entities, as `B-PER` and `O` do."""
    tags = [cells[-1] for cells in rows]
    return any(map(SPAN_START.match, tags)) and are_span_tags(tags)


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


CONLLU = Format("conllu", (".conllu", ".conllup"), _is_conllu, _read_conllu)
# A classifier reads a .conll file as lines, so the suffix alone does not decide.
WORD_COLUMNS = Format("word-columns", (), _has_word_columns, _read_word_columns)

"""These formats have a text on each line: fastText, `LABEL text`, and plain lines."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from capstext.errors import NoLabelsError
from capstext.formats.cells.labels import NO_SEPARATOR
from capstext.formats.guidance import CODE
from capstext.formats.parsing.separators import QUOTED
from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Cells, Table

logger = logging.getLogger(__name__)

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)")
_DOCCANO_COMMENTS = re.compile(r"(?<!\S)__comment__.*", re.DOTALL)
LABEL_CELLS = re.compile(r'(?:"?__label__[^\s,;"]+(?: ?")?[,;] ?)++')
JOINED_LABELS = re.compile(
    r'__label__(?P<label>(?P<first>[^\s,;"]+)(?P<sign>[,;])(?!__label__)(?P<second>[^\s,;"]+)'
    r'(?:[,;][^\s,;"]+)*)\s+(?P<next>\S)'
)
OPENERS = frozenset({"the", "this", "it", "i", "my", "we", "you", "what", "how", "please", "hi"})
# Sentences that start as a code does, with a quantity or in capitals throughout.
NOT_CODED = re.compile(
    r"\d+ ((?i:stars?|out of|times?|(minute|hour|day|week|month|year)s?)\b|/)|[A-Z]+ [A-Z\W]+$"
)
# A rare label, such as `other` or `X`, starts a line in another way than a title does.
_TITLE_START = re.compile(r"#+ |(?![a-z])[^\W\d_]{2,}[,:]? ")
LABEL_FIX = "pass --label-column 1."


def _has_fasttext_labels(source: Source) -> bool:
    labelled = sum(bool(re.search(r'^"?__label__|\s__label__\S+$', line)) for line in source.filled)
    needed = len(source.filled) / 2 if source.is_table else 0
    return labelled > needed and not source.best_fit.is_sure


@dataclass(frozen=True)
class _FastText(Dialect):
    has_cells: bool  # A spreadsheet has put a comma or a semicolon after the labels.

    def read(self, source: Source) -> Table:
        lines = _unquoted(enumerate(source.lines(), 1))
        if self.has_cells:
            lines = ((number, _undivided(line)) for number, line in lines)
        rows = ((number, _split_fasttext(line)) for number, line in lines)
        return Table(name=source.name, columns=["label", "text"], rows=rows, fixed=True)


def _detect_fasttext(source: Source) -> _FastText:
    divided = sum(bool(LABEL_CELLS.match(line)) for line in source.filled)
    has_cells = divided > 0.9 * len(source.filled) and not _has_commas_in_labels(source)
    if has_cells:
        logger.info("%s: a comma or semicolon ends each line's label.", source.name)
    return _FastText(has_cells)


def _has_commas_in_labels(source: Source) -> bool:
    """Tell `__label__a,b Some text` from `__label__a,Some text`, by what follows the comma."""
    found = list(filter(None, map(JOINED_LABELS.match, source.filled)))
    if len(found) <= 0.8 * len(source.filled):
        return False
    guidance = source.guidance
    half = len(found) / 2
    asked = guidance.options.label_separator
    if asked == NO_SEPARATOR or found[0]["sign"] in (asked, guidance.hints.label_separator):
        return True
    labels = {match["first"] for match in found} | guidance.known_labels
    if sum(m["second"] in labels or m["label"] in labels for m in found) > half:
        return True
    if sum(m["next"].isupper() and not m["second"][0].isupper() for m in found) > half:
        return True  # The sentences start after the space.
    starts = sum(m["second"][0].isupper() and not m["first"][0].isupper() for m in found)
    if starts > half or sum(m["second"].lower() in OPENERS for m in found) > 0.2 * len(found):
        return False
    # Labels recur, but many of the words that start texts come only once.
    counts = Counter(match["second"] for match in found)
    return list(counts.values()).count(1) < 0.1 * len(found) or all(map(str.isdecimal, counts))


def _undivided(line: str) -> str:
    """Put spaces after the labels of a line that was saved as cells: `__label__a,"Some text"`."""
    match = LABEL_CELLS.match(line)
    if not match:
        return line
    return re.sub('[,;"]', " ", match[0]) + _without_quotes(line[match.end() :])


def _without_quotes(text: str) -> str:
    is_quoted = text.startswith('"') and QUOTED.fullmatch(text.rstrip())
    return text.rstrip()[1:-1].replace('""', '"') if is_quoted else text


def _unquoted(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Undo the quotes that a CSV writer puts around a line with a comma or a line break in it."""
    for number, line in lines:
        if line.startswith('"__label__'):
            while line.count('"') % 2:
                following = next(lines, None)
                if following is None:
                    break
                line += f"\n{following[1]}"
        yield number, _without_quotes(line) if line[:1] == '"' else line


def _split_fasttext(line: str) -> Cells:
    if "__comment__" in line:
        line = _DOCCANO_COMMENTS.sub("", line)
    if line.startswith("__label__") and line.count("__label__") == 1:  # The usual line, quickly.
        label, *text = line.split(None, 1)
        return label.removeprefix("__label__"), "".join(text).strip()
    labels = list(dict.fromkeys(FASTTEXT_LABEL.findall(line)))
    return labels if len(labels) > 1 else "".join(labels), FASTTEXT_LABEL.sub("", line).strip()


class _FirstWords(NamedTuple):
    words: list[str]
    are_codes: bool
    recur: bool


def _starts_with_labels(are_labels: Callable[[Source, _FirstWords], bool], source: Source) -> bool:
    """Tell whether this is `LABEL text`. `are_labels` decides if no option has."""
    filled = source.filled
    if source.guidance.task == "tag" or source.best_fit.is_sure or source.best_fit.is_tabbed:
        return False
    if sum(len(line.split(None, 1)) > 1 for line in filled) * 2 <= len(filled):
        return False
    words = [line.split(None, 1)[0] for line in filled]
    if source.guidance.options.label_column in ("1", "label"):
        return not any(re.search("[,;|]", word) for word in words)
    are_codes = sum(bool(CODE.fullmatch(word)) for word in words) > 0.9 * len(words)
    return are_labels(
        source, _FirstWords(words, are_codes, recur=len(set(words)) * 2 <= len(words))
    )


def _may_be_labels(source: Source, first: _FirstWords) -> bool:
    # A file that goes with a trained model is known to hold labels somewhere.
    has_model = source.guidance.hints.task is not None
    return first.are_codes or (first.recur and has_model and all(map(str.isalpha, first.words)))


def _are_surely_labels(source: Source, first: _FirstWords) -> bool:
    known = source.guidance.known_labels
    if not known:
        return first.are_codes and (first.recur or all(":" in word for word in first.words))
    # Sentences start with words such as "refund" too, so some of the labels must be codes.
    starts = [line.split(None, 1)[0] for line in source.filled if not NOT_CODED.match(line)]
    labels = [word for word in starts if word in known or word.split(":")[0] in known]
    fewest_lines = 2 if first.are_codes else 4
    enough = len(labels) > 0.7 * len(first.words) and len(first.words) >= fewest_lines
    return enough and any(map(CODE.fullmatch, labels))


@dataclass(frozen=True)
class _LabelFirst(Dialect):
    # If any are known, a first word that is neither one of them nor a code stays in its text.
    known_labels: frozenset[str]
    title: str | None = None  # A first line that starts with a word, above lines of codes.

    def read(self, source: Source) -> Table:
        return _table(source, ["label", "text"], map(self._split, source.lines()))

    def _split(self, line: str) -> Cells:
        cells = line.split(None, 1)
        if len(cells) < 2:
            cells = [line.strip(), ""]
        known = self.known_labels
        is_label = not known or cells[0] in known or CODE.fullmatch(cells[0])
        return cells if is_label and line.strip() != self.title else ["", line.strip()]


def _detect_label_first(source: Source) -> _LabelFirst:
    logger.info("%s: each line's first word is its label.", source.name)
    guidance = source.guidance
    if guidance.options.label_column:
        return _LabelFirst(frozenset())
    worded = [line for line in source.filled if not CODE.fullmatch(line.split()[0])]
    is_alone = worded and worded == source.filled[:1] and not guidance.known_labels
    title = worded[0] if is_alone and _TITLE_START.match(worded[0]) else None
    return _LabelFirst(guidance.known_labels, title)


@dataclass(frozen=True)
class _PlainLines(Dialect):
    def read(self, source: Source) -> Table:
        return _table(source, ["text"], zip(source.lines()))


def _refuse_plain_lines(source: Source) -> _PlainLines:
    for number, line in enumerate(source.head, 1):
        if line.strip():
            raise NoLabelsError(
                f"{source.name}, line {number}: found no label. "
                "Start each line with __label__NAME, or use a table with text and label columns. "
                f"If each line's first word is its label, {LABEL_FIX}"
            )
    return _PlainLines()  # An empty file has its own message.


def _detect_plain_lines(source: Source) -> _PlainLines:
    first_words = [line.split()[0] for line in source.filled]
    if source.guidance.known_labels and source.guidance.are_labels(first_words, CODE):
        message = "%s: lines stay whole. If each starts with its label, %s"
        logger.info(message, source.name, LABEL_FIX)
    return _PlainLines()


def _table(source: Source, columns: list[str], rows: Iterable[Cells]) -> Table:
    return Table(name=source.name, columns=columns, rows=enumerate(rows, 1), fixed=True)


FASTTEXT = Format("fasttext", (), _has_fasttext_labels, _detect_fasttext)
LABEL_FIRST = Format(
    "label-first", (), partial(_starts_with_labels, _may_be_labels), _detect_label_first
).with_unlabelled(matches=partial(_starts_with_labels, _are_surely_labels))
PLAIN = Format("lines", (), lambda _: True, _refuse_plain_lines).with_unlabelled(
    detect=_detect_plain_lines
)

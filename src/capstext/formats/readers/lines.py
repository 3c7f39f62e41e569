"""These formats have a text on each line: fastText, `LABEL text`, and plain lines."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from capstext.errors import CapstextError
from capstext.formats.cells.labels import NO_SEPARATOR
from capstext.formats.guidance import CODE, Guidance
from capstext.formats.parsing.separators import QUOTED
from capstext.formats.sources.source import Format, Source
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
LABEL_FIX = "pass --label-column 1."


def _has_fasttext_labels(source: Source) -> bool:
    marked = sum(bool(re.search(r'^"?__label__|\s__label__\S+$', line)) for line in source.filled)
    needed = len(source.filled) / 2 if source.is_table else 0
    return marked > needed and not source.dialect.is_sure


def _read_fasttext(source: Source) -> Table:
    lines = _unquoted(enumerate(source.lines(), 1))
    divided = sum(bool(LABEL_CELLS.match(line)) for line in source.filled)
    if divided > 0.9 * len(source.filled) and not _has_commas_in_labels(source):
        logger.info("%s: a comma or semicolon ends each line's label.", source.name)
        lines = ((number, _undivided(line)) for number, line in lines)
    rows = ((number, _split_fasttext(line)) for number, line in lines)
    return Table(name=source.name, columns=["label", "text"], rows=rows, fixed=True)


def _has_commas_in_labels(source: Source) -> bool:
    """Tell `__label__a,b Some text` from `__label__a,Some text`, by what follows the comma."""
    found = [match for line in source.filled if (match := JOINED_LABELS.match(line))]
    if len(found) <= 0.8 * len(source.filled):
        return False
    guidance, half = source.guidance, len(found) / 2
    separators = guidance.options.label_separator, guidance.hints.label_separator
    if found[0]["sign"] in separators or separators[0] == NO_SEPARATOR:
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
    if not (match := LABEL_CELLS.match(line)):
        return line
    return re.sub('[,;"]', " ", match[0]) + _without_quotes(line[match.end() :])


def _without_quotes(text: str) -> str:
    is_quoted = text.startswith('"') and QUOTED.fullmatch(text.rstrip())
    return text.rstrip()[1:-1].replace('""', '"') if is_quoted else text


def _unquoted(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Undo the quotes that a CSV writer puts around a line with a comma or a line break in it."""
    for number, line in lines:
        if line.startswith('"__label__'):
            while line.count('"') % 2 and (following := next(lines, None)):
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


def _starts_with_labels(source: Source) -> bool:
    filled, guidance = source.filled, source.guidance
    if guidance.task == "tag" or source.dialect.is_sure or source.dialect.is_tabbed:
        return False
    firsts = [line.split(None, 1)[0] for line in filled]
    if sum(len(line.split(None, 1)) > 1 for line in filled) * 2 <= len(filled):
        return False
    codes = sum(bool(CODE.fullmatch(first)) for first in firsts) > 0.9 * len(firsts)
    few = len(set(firsts)) * 2 <= len(firsts)
    if guidance.options.label_column in ("1", "label"):
        return not any(re.search("[,;|]", first) for first in firsts)
    if guidance.known_labels:
        # Sentences start with words such as "refund" too, so some of the labels must be codes.
        starts = [line.split(None, 1)[0] for line in filled if not NOT_CODED.match(line)]
        labels = [word for word in starts if guidance.known_labels & {word, word.split(":")[0]}]
        enough = len(labels) > 0.7 * len(firsts) and len(firsts) >= (2 if codes else 4)
        return enough and any(map(CODE.fullmatch, labels))
    if guidance.predicting:
        return codes and (few or all(":" in first for first in firsts))
    # A file that goes with a trained model is known to hold labels somewhere.
    return codes or (few and guidance.hints.task is not None and all(map(str.isalpha, firsts)))


def _read_label_first(source: Source) -> Table:
    logger.info("%s: each line's first word is its label.", source.name)
    return _table(source, ["label", "text"], _split_labels(source.lines(), source.guidance))


def _split_labels(lines: Iterable[str], guidance: Guidance) -> Iterator[Cells]:
    """Split off each first word. Unless the user asked for that, ordinary words stay in place."""
    known = () if guidance.options.label_column else guidance.known_labels
    for line in lines:
        cells = line.split(None, 1)
        if len(cells) < 2:
            cells = [line.strip(), ""]
        is_label = not known or cells[0] in known or CODE.fullmatch(cells[0])
        yield cells if is_label else ["", line.strip()]


def _read_plain(source: Source) -> Table:
    name, filled, guidance = source.name, source.filled, source.guidance
    if filled and not guidance.predicting:
        raise CapstextError(
            f"{name}, line {[*map(str.strip, source.head)].index(filled[0]) + 1}: found no label. "
            "Start each line with __label__NAME, or use a table with text and label columns. "
            f"If each line's first word is its label, {LABEL_FIX}"
        )
    if guidance.known_labels and guidance.are_labels([s.split()[0] for s in filled], CODE):
        logger.info("%s: lines stay whole. If each starts with its label, %s", name, LABEL_FIX)
    return _table(source, ["text"], zip(source.lines()))


def _table(source: Source, columns: list[str], rows: Iterable[Cells]) -> Table:
    return Table(name=source.name, columns=columns, rows=enumerate(rows, 1), fixed=True)


FASTTEXT = Format("fasttext", (), _has_fasttext_labels, _read_fasttext)
LABEL_FIRST = Format("label-first", (), _starts_with_labels, _read_label_first)
PLAIN = Format("lines", (), lambda _: True, _read_plain)

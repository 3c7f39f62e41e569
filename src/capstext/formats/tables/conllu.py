"""Read the sentences of CoNLL-U."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from capstext.data.columns import BLANK
from capstext.errors import CapstextError
from capstext.text.offsets import RawSentence, token_starts

logger = logging.getLogger(__name__)

COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
MORPHOLOGY_COLUMNS = ("upos", "xpos", "feats", "lemma")  # Those that --tag-column all learns.
SPACED_COLUMNS = ("form", "lemma", "misc")  # Those whose cells may hold spaces.
UNIVERSAL_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X _".split()  # noqa: SIM905
)
UPOS = COLUMNS.index("upos")
HEAD = COLUMNS.index("head")
NODE_ID = re.compile(r"\d+([-.]\d+)?")
_TEXT = re.compile(r"#\s*text\s*=(.*)", re.DOTALL)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_NEW_PARAGRAPH = re.compile(r"#\s*new(par|doc)")


class _Token(NamedTuple):
    """A token as the text spells it, which may stand for several words."""

    form: str
    word_count: int
    is_spaced: bool  # Whether a space follows it.


@dataclass
class Sentence:
    # Every line, split at tabs. `words` are the same lists, less comments, ranges and empty nodes.
    lines: list[list[str]] = field(default_factory=list)
    words: list[list[str]] = field(default_factory=list)
    columns: Sequence[str] = tuple(COLUMNS)
    line_numbers: list[int] = field(default_factory=list)  # Of the words, in their file.

    @property
    def tokens(self) -> list[str]:
        form = self.columns.index("form")
        return [word[form].strip(" ") or word[form] for word in self.words]

    def written(self) -> RawSentence | None:
        """Place the words in the sentence's `# text`, or in what `SpaceAfter` makes of them."""
        tokens = list(self._surface())
        forms = [token.form for token in tokens]
        if not all(map(str.strip, [*self.tokens, *forms])):
            return None
        comments = [line[0] for line in self.lines if line[0][:1] == "#"]
        given = filter(None, (_TEXT.fullmatch(line.strip()) for line in comments))
        text = one_line(next((match[1] for match in given), ""))
        is_given = _spells(text, forms)
        if not is_given:
            spaced = (form + " " if is_spaced else form for form, _, is_spaced in tokens)
            text = "".join(spaced).rstrip()
        offsets: list[tuple[int, int]] = []
        for start, (form, word_count, _) in zip(token_starts(text, forms), tokens, strict=True):
            offsets += [(start, start + len(form))] * word_count
        if len(offsets) != len(self.words):
            return None
        starts_paragraph = any(map(_NEW_PARAGRAPH.match, comments))
        return RawSentence(text, offsets, starts_paragraph, tokens[-1].is_spaced, is_given)

    def _surface(self) -> Iterator[_Token]:
        covered = 0  # How many of the next words belong to the last token.
        for line in self.lines:
            cells = dict(zip(self.columns, line, strict=False))
            first, dash, last = cells.get("id", "").partition("-")
            if line[0].lstrip().startswith("#") or "." in first:
                continue
            if covered and not dash:
                covered -= 1
                continue
            covered = max(int(last) - int(first) + 1, 0) if dash else 0
            is_spaced = "SpaceAfter=No" not in cells.get("misc", "").split("|")
            yield _Token(one_line(cells["form"]), covered or 1, is_spaced)


@dataclass
class Treebank:
    name: str
    sentences: Iterable[Sentence]
    columns: list[str]  # CoNLL-U Plus names its own.
    format: str = ""


def read_sentences(
    lines: Iterable[str], name: str, columns: Sequence[str] = COLUMNS
) -> Iterator[Sentence]:
    if "form" not in columns:
        raise CapstextError(f"{name} has no FORM among its global.columns. Add the words.")
    place = columns.index("id") if "id" in columns else None
    sentence = Sentence(columns=columns)
    has_warned = False
    for number, line in enumerate(lines, 1):
        if not line.strip():
            if sentence.words:
                yield sentence
                sentence = Sentence(columns=columns)
        elif is_comment(line):
            sentence.lines.append([_unquoted(line.rstrip("\t"))])
        else:
            cells = _cells(line, len(columns))
            node = "1" if place is None or len(cells) != len(columns) else cells[place]
            if len(cells) != len(columns) or not NODE_ID.fullmatch(node):
                if line.casefold().split() == list(columns):  # A header, from a spreadsheet.
                    continue
                raise CapstextError(
                    f"{name}, line {number}: a CoNLL-U line has a word number and "
                    f"{len(columns) - 1} more columns; this one starts with {cells[0][:20]!r} and "
                    f"has {len(cells)} in all. Separate the columns with tabs, write _ in empty "
                    "ones, and start a title or a note with #."
                )
            if node == "1" and place is not None and _has_ended(sentence, place):
                above = _take_last_lines(sentence, place)
                yield sentence
                sentence = Sentence(above, columns=columns)
            if node.isdecimal() and node.lstrip("0") not in ("", "1") and not sentence.words:
                if not has_warned:
                    message = "%s, line %d: a sentence starts at word %s. Is a blank line astray?"
                    logger.warning(message, name, number, node[:20])
                has_warned = True
            sentence.lines.append(cells)
            if node.isdecimal():
                sentence.words.append(cells)
                sentence.line_numbers.append(number)
    if sentence.words:
        yield sentence


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", '"#'))


def _cells(line: str, width: int) -> list[str]:
    """Split a word's line, which an editor or a spreadsheet may have padded or quoted."""
    cells = line.lstrip().rstrip(" \t").split("\t")  # MISC may end in a no-break space.
    if len(cells) < width <= line.lstrip().count("\t") + 1:
        cells += [BLANK] * (width - len(cells))
    elif len(cells) != width:
        cells = line.strip().split("\t") if "\t" in line else line.split()
    return list(map(_unquoted, cells)) if '"' in line else cells


def _unquoted(cell: str) -> str:
    """Undo the quotes that a spreadsheet puts around a cell with a quote or a comma in it."""
    match = _QUOTED.fullmatch(cell)
    is_needed = match and re.search('^#|[",;]', match[1])
    return cell[1:-1].replace('""', '"') if is_needed else cell


def _has_ended(sentence: Sentence, place: int) -> bool:
    """Tell whether a word 1 would begin another sentence, though no blank line has come."""
    if not sentence.words:
        return False
    return sentence.words[-1][place] not in ("0", "1") or is_comment(sentence.lines[-1][0])


def _take_last_lines(sentence: Sentence, place: int) -> list[list[str]]:
    """Take the comments and the range that stand above the next sentence's first word."""
    taken: list[list[str]] = []
    while is_comment((last := sentence.lines[-1])[0]) or last[place].startswith(("1-", "0.")):
        taken.insert(0, sentence.lines.pop())
    return taken


def one_line(text: str) -> str:
    return " ".join(text.split())


def _spells(text: str, forms: list[str]) -> bool:
    """Tell whether the text is these forms, with at most a space between them."""
    end = 0
    for form in forms:
        if text.startswith(" ", end):
            end += 1
        if not text.startswith(form, end):
            return False
        end += len(form)
    return end == len(text)

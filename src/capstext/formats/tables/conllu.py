"""Read the sentences of CoNLL-U."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from capstext.errors import CapstextError
from capstext.text.offsets import RawSentence, token_starts

COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
MORPHOLOGY_COLUMNS = ("upos", "xpos", "feats", "lemma")  # Those that --tag-column all learns.
SPACED_COLUMNS = ("form", "lemma", "misc")  # Those whose cells may hold spaces.
UPOS = COLUMNS.index("upos")
HEAD = COLUMNS.index("head")
NODE_ID = re.compile(r"\d+([-.]\d+)?")
_TEXT = re.compile(r"#\s*text\s*=(.*)", re.DOTALL)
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
        return [word[form] for word in self.words]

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
    for number, line in enumerate(lines, 1):
        if not line.strip():
            if sentence.words:
                yield sentence
                sentence = Sentence(columns=columns)
        elif line.lstrip().startswith("#"):
            sentence.lines.append([line])
        else:
            cells = line.lstrip().rstrip(" \t").split("\t")  # MISC may end in a no-break space.
            if len(cells) != len(columns):
                cells = line.strip().split("\t") if "\t" in line else line.split()
            node = "1" if place is None or len(cells) != len(columns) else cells[place]
            if len(cells) != len(columns) or not NODE_ID.fullmatch(node):
                raise CapstextError(
                    f"{name}, line {number}: a CoNLL-U line has a word number and "
                    f"{len(columns) - 1} more columns; this one starts with {cells[0][:20]!r} and "
                    f"has {len(cells)} in all. "
                    "Separate the columns with tabs, and write _ in empty ones."
                )
            sentence.lines.append(cells)
            if node.isdecimal():
                sentence.words.append(cells)
                sentence.line_numbers.append(number)
    if sentence.words:
        yield sentence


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

"""This module reads CoNLL-U sentences, and finds the columns of their tags."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.text.offsets import RawSentence, token_starts

COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
UPOS, HEAD = 3, 6
NODE_ID = re.compile(r"\d+([-.]\d+)?")
_TEXT = re.compile(r"#\s*text\s*=(.*)", re.DOTALL)
_NEW_PARAGRAPH = re.compile(r"#\s*new(par|doc)")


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
        tokens, comments = list(self._surface()), [x[0] for x in self.lines if x[0][:1] == "#"]
        if not all(map(str.strip, [*self.tokens, *(form for form, _, _ in tokens)])):
            return None
        given = (match[1] for line in comments if (match := _TEXT.fullmatch(line.strip())))
        text = one_line(next(given, ""))
        if not (is_given := _spells(text, [form for form, _, _ in tokens])):
            text = "".join(form + " " * is_spaced for form, _, is_spaced in tokens).rstrip()
        starts = token_starts(text, [form for form, _, _ in tokens])
        pairs = zip(starts, tokens, strict=True)
        offsets = [(at, at + len(form)) for at, (form, count, _) in pairs for _ in range(count)]
        if len(offsets) != len(self.words):
            return None
        starts_paragraph = any(map(_NEW_PARAGRAPH.match, comments))
        return RawSentence(text, offsets, starts_paragraph, tokens[-1][2], is_given)

    def _surface(self) -> Iterator[tuple[str, int, bool]]:
        """Yield each token's form, its number of words, and whether a space follows it."""
        covered = 0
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
            yield one_line(cells["form"]), covered or 1, is_spaced


@dataclass
class Treebank:
    name: str
    sentences: Iterator[Sentence]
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


def model_columns(hints: ReadOptions, columns: Sequence[str] = COLUMNS) -> list[int]:
    """Return the columns for a model's tags. A lone name from another format means UPOS."""
    names = [name.casefold() for name in (hints.tag_column or "", *hints.more_tag_columns)]
    if set(names) <= {name for name in columns if not name.isdecimal()} - {"id", "form"}:
        return list(map(columns.index, names))
    if hints.more_tag_columns:
        raise CapstextError(
            f"The model's columns ({', '.join(names)}) are not CoNLL-U's. For CoNLL-U data, name "
            "one for each with --tag-column; otherwise write csv or jsonl."
        )
    others = [name for name in columns if name not in ("id", "form")]
    if "upos" not in columns and len(others) != 1:
        raise CapstextError(
            f"There is no UPOS column. Give --tag-column one of: {', '.join(others)}."
        )
    return [columns.index("upos" if "upos" in columns else others[0])]


def tag_columns(name: str, asked: Sequence[str], columns: Sequence[str]) -> list[int]:
    numbers = {key: n for n, column in enumerate(columns) for key in (column, str(n + 1))}
    if unknown := [key for key in asked if key.strip().casefold() not in numbers]:
        raise CapstextError(
            f"{name} has no column {unknown[0]!r}. "
            f"Give --tag-column one of: {', '.join(columns[2:])}."
        )
    return [numbers[key.strip().casefold()] for key in asked]


def one_line(text: str) -> str:
    return " ".join(text.split())


def _spells(text: str, forms: list[str]) -> bool:
    """Tell whether the text is these forms, with at most a space between them."""
    end = 0
    for form in forms:
        end += text.startswith(" ", end)
        if not text.startswith(form, end):
            return False
        end += len(form)
    return end == len(text)

"""This module reads CoNLL-U sentences, and writes them back with their tags changed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError

COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
UPOS, HEAD = 3, 6
NODE_ID = re.compile(r"\d+([-.]\d+)?")
_MAY_HOLD_SPACES = ("form", "lemma", "misc")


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

    def render(self, columns: Sequence[int], tags: Sequence[object]) -> str:
        """Return the text with the tags in `columns`. A joint tag is split, and None is `_`."""
        for word, tag in zip(self.words, tags, strict=True):
            text = one_line(str(tag))
            values = ["_"] * len(columns) if tag is None else text.split(" ", len(columns) - 1)
            for column, value in zip(columns, values, strict=True):
                if " " in value and self.columns[column] not in _MAY_HOLD_SPACES:
                    raise CapstextError(
                        f"The tag {value!r} holds a space, which CoNLL-U does not allow in "
                        f"{self.columns[column].upper()}. Write csv or jsonl with --format."
                    )
                word[column] = value
        return "".join("\t".join(line) + "\n" for line in self.lines) + "\n"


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


def new_sentence(number: int, tokens: Sequence[str], text: str) -> Sentence:
    """Make a sentence with a flat tree, since the official scorer refuses `_` as a head."""
    tokens = [unicodedata.normalize("NFC", token) for token in tokens]  # As the format requires.
    text = one_line(unicodedata.normalize("NFC", text) or " ".join(tokens))
    sentence = Sentence([[f"# sent_id = {number}"], [f"# text = {text}"]])
    end = 0
    for position, token in enumerate(map(one_line, tokens), 1):
        end = text.find(token, end) + len(token)
        misc = "SpaceAfter=No" if text[end : end + 1].strip() else "_"
        head, relation = ("0", "root") if position == 1 else ("1", "dep")
        sentence.words.append([str(position), token or "_", *"____", head, relation, "_", misc])
    sentence.lines += sentence.words
    return sentence


def one_line(text: str) -> str:
    return " ".join(text.split())

"""This module reads CoNLL-U sentences, and writes them back with their tags changed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError

COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
FORM, UPOS, HEAD = 1, 3, 6
NODE_ID = re.compile(r"\d+([-.]\d+)?")


@dataclass
class Sentence:
    # Every line, split at tabs. `words` are the same lists, less comments, ranges and empty nodes.
    lines: list[list[str]] = field(default_factory=list)
    words: list[list[str]] = field(default_factory=list)

    @property
    def tokens(self) -> list[str]:
        return [word[FORM] for word in self.words]

    def render(self, columns: Sequence[int], tags: Sequence[object]) -> str:
        """Return the text with the tags in `columns`. A joint tag is split, and None is `_`."""
        for word, tag in zip(self.words, tags, strict=True):
            text = one_line(str(tag))
            values = ["_"] * len(columns) if tag is None else text.split(" ", len(columns) - 1)
            for column, value in zip(columns, values, strict=True):
                word[column] = value
        return "".join("\t".join(line) + "\n" for line in self.lines) + "\n"


@dataclass
class Treebank:
    name: str
    sentences: Iterator[Sentence]


def read_sentences(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    sentence = Sentence()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            if sentence.words:
                yield sentence
                sentence = Sentence()
        elif line.lstrip().startswith("#"):
            sentence.lines.append([line])
        else:
            cells = line.strip().split("\t") if "\t" in line else line.split()
            if len(cells) != len(COLUMNS) or not NODE_ID.fullmatch(cells[0]):
                raise CapstextError(
                    f"{name}, line {number}: a CoNLL-U line has a word number and 9 more columns; "
                    f"this one starts with {cells[0][:20]!r} and has {len(cells)} in all. "
                    "Separate the columns with tabs, and write _ in empty ones."
                )
            sentence.lines.append(cells)
            if cells[0].isdecimal():
                sentence.words.append(cells)
    if sentence.words:
        yield sentence


def model_columns(hints: ReadOptions) -> list[int]:
    """Return the columns for a model's tags. A lone name from another format means UPOS."""
    names = [name.casefold() for name in (hints.tag_column or "", *hints.more_tag_columns)]
    if set(names) <= set(COLUMNS[FORM + 1 :]):
        return list(map(COLUMNS.index, names))
    if hints.more_tag_columns:
        raise CapstextError(
            f"The model's columns ({', '.join(names)}) are not CoNLL-U's. For CoNLL-U data, name "
            "one for each with --tag-column; otherwise write csv or jsonl."
        )
    return [UPOS]


def tag_columns(name: str, asked: Sequence[str]) -> list[int]:
    numbers = {key: n for n, column in enumerate(COLUMNS) for key in (column, str(n + 1))}
    if unknown := [key for key in asked if key.strip().casefold() not in numbers]:
        raise CapstextError(
            f"{name} has no column {unknown[0]!r}. "
            f"Give --tag-column one of: {', '.join(COLUMNS[2:])}."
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

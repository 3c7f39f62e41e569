"""CoNLL-U: reading sentences, and writing them back with one column changed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from capstext.data.corpus import ReadOptions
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

    def render(self, column: int, tags: Sequence[object]) -> str:
        for word, tag in zip(self.words, tags, strict=True):
            word[column] = one_line(str(tag))
        return "".join("\t".join(line) + "\n" for line in self.lines) + "\n"


@dataclass
class Treebank:
    name: str
    sentences: Iterator[Sentence]


def looks_like_conllu(head: list[str]) -> bool:
    rows = [line.split("\t") for line in head if line.strip() and not line.startswith("#")]
    return bool(rows) and all(
        len(row) == len(COLUMNS) and NODE_ID.fullmatch(row[0]) and re.fullmatch(r"\d+|_", row[HEAD])
        for row in rows[:3]
    )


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


def model_column(hints: ReadOptions) -> int:
    """The column that a model's tags belong in. Other formats' names and numbers mean UPOS."""
    hinted = (hints.tag_column or "").casefold()
    return COLUMNS.index(hinted) if hinted in COLUMNS[FORM + 1 :] else UPOS


def tag_column(name: str, options: ReadOptions, hints: ReadOptions) -> int:
    asked = options.tag_column or options.label_column
    if asked is None:
        return model_column(hints)
    for column, column_name in enumerate(COLUMNS):
        if asked.strip().casefold() in (column_name, str(column + 1)):
            return column
    raise CapstextError(
        f"{name} has no column {asked!r}. Give --tag-column one of: {', '.join(COLUMNS[2:])}."
    )


def new_sentence(number: int, tokens: Sequence[str], text: str) -> Sentence:
    """A sentence with a flat placeholder tree, since the official scorer refuses `_` as a head."""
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

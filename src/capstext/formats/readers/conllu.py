"""CoNLL-U and CoNLL-U Plus have a numbered word on each line, and comments above each sentence."""

import re
from dataclasses import dataclass

from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.source import Source
from capstext.formats.tables.conllu import (
    COLUMNS,
    HEAD,
    NODE_ID,
    UNIVERSAL_TAGS,
    UPOS,
    Treebank,
    is_comment,
    read_sentences,
)


def _declared_columns(source: Source) -> list[str] | None:
    """Return the columns that the first line of a CoNLL-U Plus file names."""
    match = re.fullmatch(r"#\s*global\.columns\s*=(.+)", "".join(source.filled[:1]))
    return match[1].lower().split() if match else None


def _node_rows(source: Source) -> list[list[str]]:
    lines = (line for line in source.filled if not is_comment(line))
    return [line.split("\t" if "\t" in line else None) for line in lines]


def _is_conllu(source: Source) -> bool:
    rows = _node_rows(source)[:3]
    is_spaced = not any("\t" in line for line in source.filled)
    if is_spaced and not all(len(row) > UPOS and row[UPOS] in UNIVERSAL_TAGS for row in rows):
        rows = []  # Sentences may start with a number too.
    return bool(_declared_columns(source)) or (bool(rows) and all(map(_is_node, rows)))


def _is_node(row: list[str]) -> bool:
    if len(row) < len(COLUMNS) or not NODE_ID.fullmatch(row[0]):
        return False
    # The files of other shared tasks are as wide, but have no universal tag in that place.
    is_universal = len(row) == len(COLUMNS) or row[UPOS] in UNIVERSAL_TAGS
    return is_universal and bool(re.fullmatch(r"\d+|_", row[HEAD]))


@dataclass(frozen=True)
class _Conllu(Dialect):
    columns: list[str]

    def read(self, source: Source) -> Treebank:
        sentences = read_sentences(source.lines(), source.name, self.columns)
        return Treebank(source.name, sentences, self.columns)


def _detect_conllu(source: Source) -> _Conllu:
    width = min(map(len, _node_rows(source)[:3]), default=0)
    extra = map(str, range(len(COLUMNS) + 1, width + 1))
    return _Conllu(_declared_columns(source) or [*COLUMNS, *extra])


CONLLU = Format("conllu", (".conllu", ".conllup"), _is_conllu, _detect_conllu)

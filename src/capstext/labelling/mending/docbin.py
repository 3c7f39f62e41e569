"""Put new categories, entities and tags into spaCy's DocBin, and keep its other attributes."""

import zlib
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import msgpack
import numpy as np

from capstext.formats.tables.records import Record
from capstext.labelling.mending.changes import CannotMend, Edits, Original
from capstext.text.spans import OUTSIDE

if TYPE_CHECKING:
    from spacy.tokens import Token

_MISSING, _INSIDE, _OUTSIDE, _BEGINS = range(4)  # spaCy's values of ENT_IOB


def rewrite(original: Original, edits: Edits) -> bytes:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    # Saving the documents again would reorder and drop parts, so the message itself is changed.
    message = msgpack.unpackb(zlib.decompress(original.data), strict_map_key=False)
    docs = list(DocBin().from_bytes(original.data).get_docs(Vocab()))
    starts = np.cumsum([0, *map(len, docs)])
    attributes = _Attributes(message)
    for row, cells in edits.items():
        words = [token for token in docs[row - 1] if token.text.strip()]
        places = [int(starts[row - 1]) + word.i for word in words]
        for column, value in cells.items():
            name = original.table.columns[column]
            old = original.rows[row][column]
            if name == "cats":
                message["cats"][row - 1] = value or {}
            elif name in ("pos", "tag"):
                attributes.change_tags(places, name.upper(), old, value)
            elif name == "ents":
                before, after = _entity_tags(old, words), _entity_tags(value, words)
                attributes.change_entities(places, before, after)
            else:
                raise CannotMend(f"a DocBin's span group, such as {name!r}, cannot be changed")
    attributes.save()
    return zlib.compress(msgpack.packb(message))


def _entity_tags(cell: list[Any], words: list["Token"]) -> list[str | None]:
    """Return a tag for each word, from a cell of tags or of spans."""
    if cell and not isinstance(cell[0], list):
        return [None if tag == "_" else tag for tag in cell]
    tags: list[str | None] = [OUTSIDE] * len(words)
    for start, end, label in cell:
        inside = [place for place, word in enumerate(words) if start <= word.idx < end]
        for place in inside:
            tags[place] = f"B-{label}" if place == inside[0] else f"I-{label}"
    return tags


class _Attributes:
    """The attributes of all the documents' tokens, [tokens, attributes]."""

    def __init__(self, message: Record) -> None:
        from spacy.attrs import IDS

        self._message = message
        columns = {number: column for column, number in enumerate(message["attrs"])}
        self._columns = {name: columns[number] for name, number in IDS.items() if number in columns}
        self._values = np.frombuffer(message["tokens"], "uint64").reshape(-1, len(columns)).copy()

    def change_tags(self, words: list[int], name: str, old: list[str], new: list[str]) -> None:
        for word, before, tag in zip(words, old, new, strict=True):
            if tag != before:
                self._put_tag(word, name, tag)

    def change_entities(
        self, words: list[int], old: list[str | None], new: list[str | None]
    ) -> None:
        for word, before, tag in zip(words, old, new, strict=True):
            if tag != before:
                self._put_entity_tag(word, tag)
        self._close_gaps(words)

    def save(self) -> None:
        self._message["tokens"] = self._values.tobytes()

    def _put_tag(self, token: int, name: str, tag: str) -> None:
        from spacy.parts_of_speech import IDS

        if name == "POS" and tag != "_" and tag not in IDS:
            raise CannotMend(f"spaCy allows only universal parts of speech, and not {tag!r}")
        self._put_string(token, name, "" if tag == "_" else tag)

    def _put_entity_tag(self, token: int, tag: str | None) -> None:
        role, _, label = (tag or "").partition("-")
        roles = {"": _MISSING, "B": _BEGINS, "I": _INSIDE, OUTSIDE: _OUTSIDE}
        self._values[token, self._columns["ENT_IOB"]] = roles[role]
        self._put_string(token, "ENT_TYPE", label)
        for link in ("ENT_KB_ID", "ENT_ID"):
            if not label and link in self._columns:
                self._put_string(token, link, "")

    def _close_gaps(self, words: list[int]) -> None:
        """Put each token of white space in the entity that goes on after it, or else in none."""
        role, label = self._columns["ENT_IOB"], self._columns["ENT_TYPE"]
        for before, after in pairwise(words):
            spaces = self._values[before + 1 : after]
            if self._values[after, role] == _INSIDE:
                spaces[:, role], spaces[:, label] = _INSIDE, self._values[after, label]
            else:
                spaces[spaces[:, role] == _INSIDE, role] = _OUTSIDE
                spaces[spaces[:, role] == _OUTSIDE, label] = 0

    def _put_string(self, token: int, name: str, text: str) -> None:
        from spacy.strings import get_string_id

        self._values[token, self._columns[name]] = get_string_id(text)
        if text not in self._message["strings"]:
            self._message["strings"].append(text)

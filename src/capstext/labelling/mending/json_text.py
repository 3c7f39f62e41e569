"""Give JSON text a new value, and keep the spelling and spacing of all that stays the same."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from capstext.labelling.mending.text import Splice, spliced

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,:\ufeff]*")
_SPACED = re.compile(r'[,:]\s+["\d\[{]')


@dataclass
class Node:
    """A value, and where it stands in a text."""

    text: str
    start: int
    end: int
    value: Any

    @classmethod
    def at(cls, text: str, position: int) -> "Node":
        """Parse the next value, after any spaces and punctuation."""
        gap = _BETWEEN_VALUES.match(text, position)
        assert gap
        value, end = _DECODER.raw_decode(text, gap.end())
        return cls(text, gap.end(), end, value)

    @property
    def spelling(self) -> str:
        return self.text[self.start : self.end]

    @cached_property
    def items(self) -> list["Node"]:
        """List an array's values, or an object's keys and values in turn."""
        items: list[Node] = []
        position = self.start + 1
        while isinstance(self.value, list | dict) and self.value:
            gap = _BETWEEN_VALUES.match(self.text, position)
            if gap and gap.end() == self.end - 1:
                break
            items.append(Node.at(self.text, position))
            position = items[-1].end
        return items

    @cached_property
    def members(self) -> dict[str, "Node"]:
        if not isinstance(self.value, dict):
            return {}
        pairs = zip(self.items[::2], self.items[1::2], strict=True)
        return {key.value: value for key, value in pairs}


class JsonStyle:
    """New values are spaced and escaped as those of a document are."""

    def __init__(self, document: str) -> None:
        self._is_escaped = document.isascii() and "\\u" in document
        is_tight = '":' in document and not re.search(r'": ', document)
        if '":' not in document:
            is_tight = "," in document and not _SPACED.search(document)
        self._comma, self._colon = (",", ":") if is_tight else (", ", ": ")

    def splices(self, node: Node, new: object) -> list[Splice]:
        """Return the least that must change for a node to have a new value."""
        old = node.value
        if _are_equal(old, new):
            return []
        if isinstance(old, dict) and isinstance(new, dict) and old.keys() <= new.keys():
            kept = node.members.items()
            added = {key: value for key, value in new.items() if key not in old}
            inner = [splice for key, each in kept for splice in self.splices(each, new[key])]
            return inner + self.additions(node, added)
        if isinstance(old, list) and isinstance(new, list) and old and new:
            if len(old) != len(new):
                inside = self._resized(node, new)
                return [Splice(node.items[0].start, node.items[-1].end, inside)]
            pairs = zip(node.items, new, strict=True)
            return [splice for item, value in pairs for splice in self.splices(item, value)]
        if type(old) is float and type(new) is int:
            new = float(new)
        return [Splice(node.start, node.end, self._spelled(new))]

    def additions(self, node: Node, members: dict[str, object]) -> list[Splice]:
        """Add members at the end of an object."""
        if not members:
            return []
        text = self._spelled(members)[1:-1]
        if not node.items:
            return [Splice(node.start + 1, node.start + 1, text)]
        return [Splice(node.items[-1].end, node.items[-1].end, self._separator(node) + text)]

    def _resized(self, node: Node, new: list[object]) -> str:
        unused = list(node.items)
        spellings = []
        for value in new:
            same = next((item for item in unused if _are_equal(item.value, value)), None)
            unused = [item for item in unused if item is not same]
            spellings.append(same.spelling if same else self._spelled(value))
        return self._separator(node).join(spellings)

    def _separator(self, node: Node) -> str:
        indent = node.text[node.start + 1 : node.items[0].start]
        return f",{indent}" if "\n" in indent else self._comma

    def _spelled(self, value: object) -> str:
        separators = self._comma, self._colon
        return json.dumps(value, ensure_ascii=self._is_escaped, separators=separators)


def _are_equal(old: object, new: object) -> bool:
    return bool(old == new) or repr(old) == repr(new)  # NaN is not equal to itself.


def with_value(text: str, new: object) -> str:
    """Return a JSON document with another value."""
    return spliced(text, JsonStyle(text).splices(Node.at(text, 0), new))

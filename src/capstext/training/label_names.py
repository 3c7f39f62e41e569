"""Labels' names as evidence of what they mean."""

from typing import Self

import regex

from capstext.data.labels import Label

# A plural acronym, a word with or without a capital, an acronym, a run without case, or a number.
_WORD = regex.compile(
    r"\p{Lu}{2,}s\b|\p{Lu}?\p{Ll}[\p{Ll}\p{M}']*|\p{Lu}+(?!\p{Ll})|\p{Lo}[\p{Lo}\p{Lm}\p{M}]*|\d+"
)
_LONGEST_NAME = 200
_PLACEHOLDERS = {"label", "class", "category", "cat", "cluster", "topic", "intent", "group", "type"}


class NamedNumber(int):
    """A label that goes in as its number, but still has a name. Pickles name this module."""

    name: Label = ""

    @classmethod
    def of(cls, number: int, name: Label) -> Self:
        label = cls(number)
        label.name = name
        return label


def name_of(label: Label) -> str:
    """Spell `card_lost` or `CardLost` as words. A code, such as `3`, `B` or `LABEL_0`, has none."""
    name = getattr(label, "name", label)
    if not isinstance(name, str):
        return ""
    words = _WORD.findall(name[:_LONGEST_NAME])
    lettered = [word.lower() for word in words if not word.isdecimal()]
    has_number = len(lettered) < len(words)
    if has_number and _PLACEHOLDERS.issuperset(lettered):
        return ""
    if all(len(word) == 1 and word.isascii() for word in lettered):
        return ""
    return " ".join(words).lower()

"""Divide words where an entity may end inside them, as in Korean `서울|에서` or in `12x|240cm`.

An exported model carries a copy of this file, so it needs only Python's own library. Saved models
list their contexts by name, so those names are part of the model format.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

LONGEST_DIVIDED = 100
_LONGEST_PART = 20
_SHORTEST_STEM = 2
_INNER_SIGNS = "'’-"


class Divider:
    """Divides a word at each gap that has one of the `contexts`, unless it is to stay `whole`."""

    def __init__(self, contexts: Iterable[str], whole: Iterable[str]) -> None:
        self.contexts = frozenset(contexts)
        self.whole = frozenset(whole)

    def gaps(self, word: str) -> list[int]:
        """List the offsets at which the word is divided."""
        if len(word) > LONGEST_DIVIDED or composed(word) in self.whole:
            return []
        inner = range(1, len(word))
        return [gap for gap in inner if not self.contexts.isdisjoint(contexts_of(word, gap))]

    def pieces(self, word: str) -> list[str]:
        """Return the parts of the word, or the word alone."""
        return [word[start:end] for start, end in pairwise([0, *self.gaps(word), len(word)])]


def contexts_of(word: str, gap: int) -> Iterator[str]:
    """Name what stands around a gap. No name holds a digit of the word, or part of an address."""
    before, after = composed(word[:gap]), composed(word[gap:])
    last_kind, next_kind = _kind(before[-1]), _kind(after[0])
    is_address = "@" in word
    if last_kind != next_kind:
        yield f"{'address' if is_address else 'kinds'}\t{last_kind}\t{next_kind}"
    if is_address:
        return
    if next_kind == "digit" and before[-1].isalpha():
        yield f"before digit\t{before[-1]}"
    if last_kind == "digit" and after[0].isalpha():
        yield f"after digit\t{after[0]}"
    is_start_spelled = is_spelled(before)
    is_end_spelled = is_spelled(after)
    if is_start_spelled and is_end_spelled:
        yield f"word\t{before}\t{after}"
    if is_start_spelled and len(after) >= _SHORTEST_STEM:
        yield f"start\t{before}\t{next_kind}"
    if is_end_spelled and len(before) >= _SHORTEST_STEM:
        # The endings of names say nothing about words in lower case.
        case = "lower" if word[0].islower() else "other"
        yield f"end\t{case}\t{after}"
        if len(after) > 1:  # Particles are stacked, in more ways than training shows.
            yield f"end starts\t{case}\t{after[:2]}"
        if is_start_spelled:
            yield f"end after\t{case}\t{before[-1]}\t{after}"


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def is_spelled(part: str) -> bool:
    """Tell whether this is short and made of letters, so that it can be no number or address."""
    if len(part) > _LONGEST_PART:
        return False
    return part.isalpha() or all(is_letter(each) or each in _INNER_SIGNS for each in part)


def is_letter(character: str) -> bool:
    """Count marks too, since many scripts write their vowels so."""
    return unicodedata.category(character)[0] in "LM"


@lru_cache(4096)
def _kind(character: str) -> str:
    """Name a letter's script and case. Any sign is a kind of its own."""
    if character.isnumeric() and not character.isalpha():
        return "digit"
    if not is_letter(character):
        return character
    script = unicodedata.name(character, "").partition(" ")[0]
    return f"{script} capital" if character.isupper() else script

"""Tell spans that rightly end inside a word from offsets that are wrong.

Many languages join particles, prefixes or case endings to a name. Those parts recur beside
different names, and a name recurs beside different parts. What wrong offsets cut off does neither.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from capstext.text.divisions import is_letter
from capstext.text.marked_words import MarkedText, words_within
from capstext.text.sentences import UNSPACED_START
from capstext.text.words import LONGEST_WORD

_COMMON_AFFIX = 0.02  # the share of the cut names that stand beside it
_NEARLY_ALL = 0.75
_MOST_ONE_LETTER_AFFIXES = 8


class _Edge(NamedTuple):
    """One end of a span."""

    place: tuple[int, int]  # the numbers of its text, and of the span in that
    name: str  # what the span holds
    inner: str  # the span's character at this end
    outer: str  # the letter or digit beyond it, if it cuts a word
    affix: str  # all of the word that lies beyond it
    is_shared: bool  # whether another span meets it there


def is_within_letters(text: str, edge: int) -> bool:
    """Tell whether an offset lies between letters or digits, in a script that has spaces."""
    pair = text[max(edge - 1, 0) : edge + 1]
    if len(pair) < 2 or UNSPACED_START.search(pair):
        return False
    if pair[0].islower() and pair[1].isupper():  # a prefix, as in Zulu eGoli or Irish nGaillimh
        return False
    return all(character.isdigit() or is_letter(character) for character in pair)


def doubtful_spans(texts: Sequence[MarkedText]) -> set[tuple[int, int]]:
    """Find the spans that cut a word for no reason that the file shows, by text and place in it."""
    doubtful = set()
    starts, ends = list(_edges(texts, "start")), list(_edges(texts, "end"))
    # Few names have an affix on both sides, but most spans that are out of place cut two words.
    cut_twice = {
        start.place for start, end in zip(starts, ends, strict=True) if start.outer and end.outer
    }
    for edges in starts, ends:
        cuts = [edge for edge in edges if edge.outer]
        free_names = _names_beside_several_letters(edges)
        affixes = set() if _are_off_by_one(cuts, len(edges)) else _common_affixes(cuts)
        for edge in cuts:
            has_affix = edge.affix in affixes and edge.place not in cut_twice
            if not (edge.is_shared or has_affix or edge.name in free_names):
                doubtful.add(edge.place)
    return doubtful


def _edges(texts: Sequence[MarkedText], side: Literal["start", "end"]) -> Iterator[_Edge]:
    for number, (text, words, spans) in enumerate(texts):
        shared = {start for start, _ in spans} & {end for _, end in spans}
        for index, (start, end) in enumerate(spans):
            touched = words_within(words, (start, end))
            if side == "start":
                edge = start
                inner = text[start]
                affix = text[max(words[touched[0]][0], start - LONGEST_WORD) : start]
                outer = affix[-1:]
            else:
                edge = end
                inner = text[end - 1]
                affix = text[end : min(words[touched[-1]][1], end + LONGEST_WORD)]
                outer = affix[:1]
            outer = outer if is_within_letters(text, edge) else ""
            yield _Edge((number, index), text[start:end], inner, outer, affix, edge in shared)


def _names_beside_several_letters(edges: Sequence[_Edge]) -> set[str]:
    """Find the names whose word goes on in several ways, of which ending there is one."""
    neighbours = defaultdict[str, set[str]](set)
    for edge in edges:
        neighbours[edge.name].add(edge.outer)
    return {name for name, letters in neighbours.items() if len(letters) > 1}


def _common_affixes(cuts: Sequence[_Edge]) -> set[str]:
    """Find what is cut off from many names, which do not all have the same letter beside it."""
    beside = defaultdict[str, list[_Edge]](list)
    for edge in cuts:
        if not edge.outer.isdigit():
            beside[edge.affix].append(edge)
    fewest_names = _COMMON_AFFIX * len({edge.name for edge in cuts})
    return {
        affix
        for affix, edges in beside.items()
        if len({edge.name for edge in edges}) >= fewest_names
        and len({edge.inner for edge in edges}) > 1
    }


def _are_off_by_one(cuts: Sequence[_Edge], spans: int) -> bool:
    """Tell whether nearly all spans cut a word, most by a letter, as when ends are inclusive.

    Korean and Hebrew have affixes of one letter, but only a few. A unit may follow any number.
    """
    letters = [edge.affix for edge in cuts if len(edge.affix) == 1 and not edge.inner.isdigit()]
    if len(cuts) < _NEARLY_ALL * spans or 2 * len(letters) < len(cuts):
        return False
    has_case = any(letter.islower() or letter.isupper() for letter in letters)
    return has_case or len(set(letters)) > _MOST_ONE_LETTER_AFFIXES

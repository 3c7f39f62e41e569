"""From raw text to sentences of words: by what a treebank taught, or else by the rules."""

from collections.abc import Container, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from capstext.text.bags import Integers
from capstext.text.divisions import Divider
from capstext.text.expansions import Expansions
from capstext.text.gaps import GLUED, LINE_END, Atoms, GapModel, Lexicon
from capstext.text.memo import memoised
from capstext.text.offsets import Segment, located, token_starts
from capstext.text.sentences import BREAK, split_sentences, split_tokens
from capstext.text.words import UNSPACED, invisible_places

_BLOCK_CHARACTERS = 100_000
_REMEMBERED_WORDS = 100_000
# Python takes four control characters for spaces, which Unicode does not.
_ODD_SPACES = regex.compile(r"[\x1c-\x1f]")
_BREAKS = regex.compile(BREAK)
_LINE_BREAKS = regex.compile(r"[\n\x85\u2028]")
_WIDE = rf"[{UNSPACED}\u3001-\u303f\uff01-\uff65]"
# In these scripts a space divides phrases, so one at the end of a line is meant.
_PADDING = r"(?:(?<!\p{Thai}|\p{Lao}|\p{Khmer}|\p{Myanmar})[\t\p{Zs}]*+)?"
_UNSPACED_WRAP = regex.compile(
    rf"(?<={_WIDE}){_PADDING}\n[\t\p{{Zs}}]*+(?={_WIDE})", regex.VERSION1
)


@dataclass(frozen=True)
class Learned:
    """The models of gaps. Where one is None, the rules decide."""

    lexicon: Lexicon
    tokens: GapModel | None
    sentences: GapModel | None
    is_fine: bool  # whether every letter is an atom
    joins_spaces: bool  # whether a token may hold a space


class Segmenter:
    """Splits texts in linear time. Each line's result is the same whatever else is in the call."""

    def __init__(
        self,
        known: Container[str] = (),
        learned: Learned | None = None,
        expansions: Expansions | None = None,
        characters: int = 0,
        *,
        inner_stops: Set[str] = frozenset(),
        divider: Divider | None = None,
    ) -> None:
        """Take a model's lower-cased training words, and what so many `characters` taught it.

        Entities teach the rules the `inner_stops`, which end no sentence, and a `divider` of words.
        """
        self.inner_stops, self.divider = inner_stops, divider
        self._pieces = memoised(divider.pieces, _REMEMBERED_WORDS) if divider else None
        self.characters = characters
        self.known, self.learned, self.expansions = known, learned, expansions

    def sentences(self, texts: Sequence[str], *, wrapped: bool = False) -> list[list[Segment]]:
        """Split each text. A line break ends a sentence, unless the lines are `wrapped`."""
        return self._split(texts, _LINE_BREAKS if wrapped else None)

    def whole(self, texts: Sequence[str]) -> list[Segment]:
        """Split into words some texts that are one sentence each."""
        parts = (self._split(block, _BREAKS) for block in _blocks(texts))
        return [own[0] if own else Segment([], []) for part in parts for own in part]

    def _split(self, texts: Sequence[str], soft: regex.Pattern[str] | None) -> list[list[Segment]]:
        """Split the texts as the lines of one, with `soft` breaks as spaces."""
        written, firsts = "\n".join(texts), [0, *accumulate(len(text) + 1 for text in texts)]
        spaced = "\n".join(soft.sub(" ", text) for text in texts) if soft else written
        unseen, wraps = invisible_places(written), list[int]()
        if soft is _LINE_BREAKS:  # where words have no spaces, a wrapped line's end is not one
            found = ((first, _UNSPACED_WRAP.finditer(t)) for first, t in zip(firsts, texts))  # noqa: B905
            wraps = [first + at for first, own in found for m in own for at in range(*m.span())]
        visible = Visible(_ODD_SPACES.sub(" ", spaced), unseen + wraps)
        starts, ends, is_first = self.bounds(visible.text, is_whole=soft is _BREAKS)
        plain = words = _slices(visible.text, starts, ends)
        starts, ends = visible.restored(starts, ends)
        if unseen:
            starts, ends = _with_neighbours(starts, ends, unseen)
            unwrapped = Visible(spaced, wraps)
            words = _slices(unwrapped.text, unwrapped.offsets(starts), unwrapped.offsets(ends))
        if self.learned and self.learned.joins_spaces:
            words = [" ".join(word.split()) for word in words]
        owners = np.searchsorted(firsts, starts, "right") - 1
        bases, (heads,) = np.take(firsts, owners), is_first.nonzero()
        shifts = bases if soft is _BREAKS else starts[heads][is_first.cumsum() - 1]
        offsets = list(zip((starts - shifts).tolist(), (ends - shifts).tolist(), strict=True))
        expanded = list(map(self.expansions.of, plain)) if self.expansions else []
        results: list[list[Segment]] = [[] for _ in texts]
        places, origins = pairwise([*heads.tolist(), len(words)]), (shifts - bases)[heads].tolist()
        for owner, (a, b), origin in zip(owners[heads].tolist(), places, origins, strict=True):
            segment = Segment(words[a:b], offsets[a:b], origin)
            results[owner].append(_expand(segment, own) if any(own := expanded[a:b]) else segment)
        return results

    def bounds(self, text: str, *, is_whole: bool) -> tuple[Integers, Integers, NDArray[np.bool_]]:
        """Return where tokens start and end, and which start sentences, or if `is_whole` lines."""
        learned = self.learned
        is_taught = learned and learned.sentences and not is_whole
        if is_whole or is_taught:
            parts = text.split("\n")
        else:
            parts = split_sentences(text, self.known, self.inner_stops)
        if learned:
            atoms = Atoms(text, fine=learned.is_fine)
            atoms.columns |= learned.lexicon.columns(atoms)
        if learned and learned.tokens:
            is_cut = np.ones(len(atoms.places), bool)
            is_open = open_gaps(atoms, joins_spaces=learned.joins_spaces)
            is_cut[is_open] = learned.tokens.decide(atoms.columns, atoms.places[is_open])
            starts, ends = atoms.starts[np.roll(is_cut, 1)], atoms.ends[is_cut]
        else:
            tokens = [token for part in parts for token in split_tokens(part, self.known)]
            if self._pieces:
                tokens = [piece for token in tokens for piece in self._pieces(token)]
            starts, ends = _located(text, tokens)
        if learned and learned.sentences and is_taught:
            atoms.mark("j", is_cut := np.isin(atoms.ends, ends, kind="table"))
            is_end = atoms.gaps == LINE_END
            is_end[is_cut] |= learned.sentences.decide(atoms.columns, atoms.places[is_cut])
            sentence_ends = atoms.ends[is_end]
        else:
            sentence_ends = _located(text, parts)[1]
        # No sentence ends inside a token.
        before = np.append(0, ends)[:-1]
        is_first = sentence_ends.searchsorted(starts, "right") > sentence_ends.searchsorted(before)
        is_first[:1] = True
        return starts, ends, is_first


def at_spaces(texts: Sequence[str]) -> list[Segment]:
    """Split sentences whose words are divided by spaces already."""
    return [Segment(words := text.split(), located(text, words)[1]) for text in texts]


def open_gaps(atoms: Atoms, *, joins_spaces: bool) -> NDArray[np.bool_]:
    """Mark the gaps that may lie inside a token."""
    is_open: NDArray[np.bool_] = atoms.gaps != LINE_END if joins_spaces else atoms.gaps == GLUED
    return is_open


class Visible:
    """A text without some of its characters, and the way between its offsets and the original's."""

    def __init__(self, text: str, dropped: list[int]) -> None:
        self._dropped = np.array(sorted(dropped), np.intp)
        parts = pairwise([-1, *self._dropped.tolist(), len(text)])
        self.text = "".join(text[a + 1 : b] for a, b in parts)

    def offsets(self, original: Integers) -> Integers:
        return original - self._dropped.searchsorted(original)

    def restored(self, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
        """Return the original bounds of tokens, without what was dropped at their edges."""
        places = self._dropped - np.arange(len(self._dropped))
        return starts + places.searchsorted(starts, "right"), ends + places.searchsorted(ends)


def _blocks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    first = size = 0
    for after, text in enumerate(texts, 1):
        size += len(text)
        if size > _BLOCK_CHARACTERS or after == len(texts):
            yield texts[first:after]
            first, size = after, 0


def _with_neighbours(starts: Integers, ends: Integers, unseen: list[int]) -> tuple[Any, Any]:
    """Give each run of invisible characters to the token that it follows, or else precedes."""
    places, lasts, firsts = set(unseen), ends.tolist(), starts.tolist()
    for bounds, step, look in (lasts, 1, 0), (firsts, -1, -1):
        for token in np.flatnonzero(np.isin(np.add(bounds, look), unseen)).tolist():
            while bounds[token] + look in places:
                places.remove(bounds[token] + look)
                bounds[token] += step
    return np.array(firsts, np.intp), np.array(lasts, np.intp)


def _slices(text: str, starts: Integers, ends: Integers) -> list[str]:
    return [text[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]


def _located(text: str, parts: list[str]) -> tuple[Integers, Integers]:
    starts = np.array(token_starts(text, parts), np.intp)
    return starts, starts + np.fromiter(map(len, parts), np.intp, len(parts))


def _expand(tokens: Segment, expansions: Sequence[tuple[list[str], bool] | None]) -> Segment:
    result = Segment([], [], tokens.start)
    for token, (start, end), found in zip(tokens.words, tokens.offsets, expansions, strict=True):
        words, is_multiword = found or ([token], True)
        if not is_multiword and sum(map(len, words)) != end - start:
            words, is_multiword = [token], True
        result.words.extend(words)
        cuts = accumulate(map(len, words), initial=start)
        result.offsets.extend([(start, end)] * len(words) if is_multiword else pairwise(cuts))
    return result

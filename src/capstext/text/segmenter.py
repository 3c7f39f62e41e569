"""From raw text to sentences of words: by what a treebank taught, or else by the rules."""

from collections.abc import Container, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from capstext.text.bags import Integers
from capstext.text.divisions import Divider
from capstext.text.expander import Expander
from capstext.text.expansions import Expansion, Expansions
from capstext.text.gaps import GLUED, LINE_END, Atoms, GapModel, Lexicon
from capstext.text.memo import memoised
from capstext.text.offsets import Bounds, Segment, located, token_starts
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
        expansions: Expander | Expansions | None = None,
        characters: int = 0,
        *,
        inner_stops: Set[str] = frozenset(),
        divider: Divider | None = None,
    ) -> None:
        """Take a model's lower-cased training words, and what so many `characters` taught it.

        Entities teach the rules the `inner_stops`, which end no sentence, and a `divider` of words.
        """
        self.known = known
        self.learned = learned
        self.expansions = expansions
        self.characters = characters
        self.inner_stops = inner_stops
        self.divider = divider
        self._pieces = memoised(divider.pieces, _REMEMBERED_WORDS) if divider else None

    def sentences(self, texts: Sequence[str], *, wrapped: bool = False) -> list[list[Segment]]:
        """Split each text. A line break ends a sentence, unless the lines are `wrapped`."""
        if not wrapped:
            return self._split(texts, texts)
        unbroken = [_LINE_BREAKS.sub(" ", text) for text in texts]
        return self._split(texts, unbroken, wraps=_unspaced_wraps(texts))

    def whole(self, texts: Sequence[str]) -> list[Segment]:
        """Split into words some texts that are one sentence each."""
        segments = []
        for block in _blocks(texts):
            unbroken = [_BREAKS.sub(" ", text) for text in block]
            for sentences in self._split(block, unbroken, is_whole=True):
                segments.append(sentences[0] if sentences else Segment([], []))
        return segments

    def _split(
        self,
        texts: Sequence[str],
        unbroken: Sequence[str],
        *,
        wraps: Sequence[int] = (),
        is_whole: bool = False,
    ) -> list[list[Segment]]:
        """Split the texts together, as the lines of one. Offsets count in that one until the end.

        unbroken: the same texts, with a space for each line break that ends no sentence.
        wraps: the offsets of the line breaks and padding that do not even end a word.
        is_whole: whether each text is one sentence.
        """
        joined = "\n".join(unbroken)
        invisible = invisible_places("\n".join(texts))
        visible = Visible(_ODD_SPACES.sub(" ", joined), [*invisible, *wraps])
        starts, ends, is_first = self.bounds(visible.text, is_whole=is_whole)
        visible_tokens = _slices(visible.text, starts, ends)

        # The tokens that are given back keep their invisible characters.
        starts, ends = visible.restored(starts, ends)
        tokens = visible_tokens
        if invisible:
            starts, ends = _with_neighbours(starts, ends, invisible)
            unwrapped = Visible(joined, list(wraps))
            tokens = _slices(unwrapped.text, unwrapped.offsets(starts), unwrapped.offsets(ends))
        if self.learned and self.learned.joins_spaces:
            tokens = [" ".join(token.split()) for token in tokens]
        expansions = []
        if self.expansions:
            expansions = self.expansions.expand(visible_tokens, is_first.tolist())

        # A sentence's offsets count from its origin: its first token, or a whole text's start.
        text_starts = np.array(_text_starts(texts))
        (first_tokens,) = is_first.nonzero()  # [sentences]
        owners = text_starts.searchsorted(starts[first_tokens], "right") - 1
        origins = text_starts[owners] if is_whole else starts[first_tokens]
        shifts = origins[is_first.cumsum() - 1]  # [tokens]
        offsets = list(zip((starts - shifts).tolist(), (ends - shifts).tolist(), strict=True))

        results: list[list[Segment]] = [[] for _ in texts]
        token_ranges = pairwise([*first_tokens.tolist(), len(tokens)])
        origins_in_texts = (origins - text_starts[owners]).tolist()
        sentences = zip(owners.tolist(), token_ranges, origins_in_texts, strict=True)
        for owner, (first, after), origin in sentences:
            segment = Segment(tokens[first:after], offsets[first:after], origin)
            if any(expansions[first:after]):
                segment = _expand(segment, expansions[first:after])
            results[owner].append(segment)
        return results

    def bounds(self, text: str, *, is_whole: bool) -> tuple[Integers, Integers, NDArray[np.bool_]]:
        """Return where tokens start and end, and which start sentences, or if `is_whole` lines."""
        learned = self.learned
        sentence_model = learned.sentences if learned and not is_whole else None
        if is_whole or sentence_model:
            parts = text.split("\n")
        else:
            parts = split_sentences(text, self.known, self.inner_stops)
        if learned:
            atoms = Atoms(text, fine=learned.is_fine)
            atoms.columns |= learned.lexicon.columns(atoms)

        if learned and learned.tokens:
            starts, ends = _learned_tokens(atoms, learned.tokens, learned.joins_spaces)
        else:
            starts, ends = _located(text, self._tokens_by_rules(parts))
        if sentence_model:
            sentence_ends = _learned_sentence_ends(atoms, sentence_model, ends)
        else:
            _, sentence_ends = _located(text, parts)

        # A token is first if a sentence ends in the gap before it. None ends inside a token.
        gap_starts = np.append(0, ends)[:-1]
        ended_before_gap = sentence_ends.searchsorted(gap_starts)
        is_first = sentence_ends.searchsorted(starts, "right") > ended_before_gap
        is_first[:1] = True
        return starts, ends, is_first

    def _tokens_by_rules(self, parts: list[str]) -> list[str]:
        tokens = [token for part in parts for token in split_tokens(part, self.known)]
        if not self._pieces:
            return tokens
        return [piece for token in tokens for piece in self._pieces(token)]


def _learned_tokens(atoms: Atoms, model: GapModel, joins_spaces: bool) -> tuple[Integers, Integers]:
    """Return where tokens start and end."""
    ends_token = np.ones(len(atoms.places), bool)
    is_open = open_gaps(atoms, joins_spaces=joins_spaces)
    ends_token[is_open] = model.decide(atoms.columns, atoms.places[is_open])
    return atoms.starts[np.roll(ends_token, 1)], atoms.ends[ends_token]


def _learned_sentence_ends(atoms: Atoms, model: GapModel, token_ends: Integers) -> Integers:
    ends_token = np.isin(atoms.ends, token_ends, kind="table")
    atoms.mark_tokens(ends_token)
    ends_sentence = atoms.gaps == LINE_END
    ends_sentence[ends_token] |= model.decide(atoms.columns, atoms.places[ends_token])
    return np.asarray(atoms.ends[ends_sentence])


def at_spaces(texts: Sequence[str]) -> list[Segment]:
    """Split sentences whose words are divided by spaces already."""
    segments = []
    for text in texts:
        words = text.split()
        _, offsets = located(text, words)
        segments.append(Segment(words, offsets))
    return segments


def open_gaps(atoms: Atoms, *, joins_spaces: bool) -> NDArray[np.bool_]:
    """Mark the gaps that may lie inside a token."""
    is_open: NDArray[np.bool_] = atoms.gaps != LINE_END if joins_spaces else atoms.gaps == GLUED
    return is_open


class Visible:
    """A text without some of its characters, and the way between its offsets and the original's."""

    def __init__(self, text: str, dropped: list[int]) -> None:
        self._dropped = np.array(sorted(dropped), np.intp)
        parts = pairwise([-1, *self._dropped.tolist(), len(text)])
        self.text = "".join(text[before + 1 : after] for before, after in parts)

    def offsets(self, original: Integers) -> Integers:
        """Turn the original's offsets into this text's."""
        return original - self._dropped.searchsorted(original)

    def restored(self, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
        """Return the original bounds of tokens, without what was dropped at their edges."""
        # Where each dropped character would stand in this text.
        places = self._dropped - np.arange(len(self._dropped))
        return starts + places.searchsorted(starts, "right"), ends + places.searchsorted(ends)


def _blocks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Group texts, so that the arrays for one group stay small."""
    first = size = 0
    for after, text in enumerate(texts, 1):
        size += len(text)
        if size > _BLOCK_CHARACTERS or after == len(texts):
            yield texts[first:after]
            first = after
            size = 0


def _text_starts(texts: Sequence[str]) -> list[int]:
    """Locate each text, when they are joined by line breaks."""
    return [0, *accumulate(len(text) + 1 for text in texts[:-1])]


def _unspaced_wraps(texts: Sequence[str]) -> list[int]:
    """Locate, in the joined texts, the line ends that wrapping put into text without spaces."""
    places: list[int] = []
    for start, text in zip(_text_starts(texts), texts, strict=False):
        for wrap in _UNSPACED_WRAP.finditer(text):
            places += range(start + wrap.start(), start + wrap.end())
    return places


def _with_neighbours(
    starts: Integers, ends: Integers, invisible: list[int]
) -> tuple[Integers, Integers]:
    """Give each run of invisible characters to the token that it follows, or else precedes."""
    unowned = set(invisible)
    new_starts, new_ends = starts.tolist(), ends.tolist()
    for token in np.flatnonzero(np.isin(ends, invisible)).tolist():
        while new_ends[token] in unowned:
            unowned.remove(new_ends[token])
            new_ends[token] += 1
    for token in np.flatnonzero(np.isin(starts - 1, invisible)).tolist():
        while new_starts[token] - 1 in unowned:
            new_starts[token] -= 1
            unowned.remove(new_starts[token])
    return np.array(new_starts, np.intp), np.array(new_ends, np.intp)


def _slices(text: str, starts: Integers, ends: Integers) -> list[str]:
    return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _located(text: str, parts: list[str]) -> tuple[Integers, Integers]:
    starts = np.array(token_starts(text, parts), np.intp)
    return starts, starts + np.fromiter(map(len, parts), np.intp, len(parts))


def _expand(tokens: Segment, expansions: Sequence[Expansion | None]) -> Segment:
    """Put its words in the place of each token that has an expansion."""
    words: list[str] = []
    offsets: list[Bounds] = []
    for token, bounds, expansion in zip(tokens.words, tokens.offsets, expansions, strict=True):
        start, end = bounds
        if expansion and expansion.is_multiword:
            words += expansion.words
            offsets += [bounds] * len(expansion.words)
        elif expansion and sum(map(len, expansion.words)) == end - start:
            words += expansion.words
            offsets += pairwise(accumulate(map(len, expansion.words), initial=start))
        else:  # a plain token, or one that cannot be cut because it holds invisible characters
            words.append(token)
            offsets.append(bounds)
    return Segment(words, offsets, tokens.start)

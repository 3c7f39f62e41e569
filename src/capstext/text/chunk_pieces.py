"""Share out among a chunk's words the pieces that a tokeniser gives it within a whole text.

A chunk is what stands between spaces. Tokenisers cut at spaces first, so its pieces depend on
nothing else but whether it opens the text.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

# Stands in for the text before a chunk. A space alone would not do, as some tokenisers add one.
_EARLIER_TEXT = "a "


class Encoding(Protocol):
    """What is used here of the `tokenizers` library's class of this name."""

    @property
    def ids(self) -> list[int]: ...
    @property
    def offsets(self) -> list[tuple[int, int]]: ...
    @property
    def special_tokens_mask(self) -> list[int]: ...


class Tokenizer(Protocol):
    def encode(self, sequence: str, *, add_special_tokens: bool) -> Encoding: ...


class _Piece(NamedTuple):
    id: int
    start: int  # in the chunk


def words_with_pieces(
    tokenizer: Tokenizer, parts: Sequence[str], *, opens_text: bool
) -> list[tuple[str, list[int]]]:
    """Return the words of a chunk that is cut into `parts`, each with the ids of its pieces.

    Parts that share a piece are one word, as `ca` and `n't` are if the pieces are `can`, `'` and
    `t`. The words are the same wherever the chunk stands. One without any piece has none.
    """
    chunk = "".join(parts)
    opening = _pieces(tokenizer, "", chunk)
    later = _pieces(tokenizer, _EARLIER_TEXT, chunk)
    if not opening or not later:
        return []
    # A word starts where a part does, if a piece starts there in both places.
    cuts = set(accumulate(map(len, parts[:-1])))
    for pieces in opening, later:
        cuts &= {piece.start for piece in pieces if piece.start > pieces[0].start}
    starts = [0, *sorted(cuts)]
    ids: list[list[int]] = [[] for _ in starts]
    for piece in opening if opens_text else later:
        ids[bisect_right(starts, piece.start) - 1].append(piece.id)
    words = [chunk[start:end] for start, end in pairwise([*starts, len(chunk)])]
    return list(zip(words, ids, strict=True))


def _pieces(tokenizer: Tokenizer, before: str, chunk: str) -> list[_Piece]:
    encoding = tokenizer.encode(before + chunk, add_special_tokens=False)
    earlier_end = len(before.rstrip())
    return [
        _Piece(number, max(start - len(before), 0))
        for number, (start, _) in zip(encoding.ids, encoding.offsets, strict=True)
        if start >= earlier_end
    ]

"""How words are laid out as word pieces for a transformer, in training and in prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .bags import Bags, Integers, spans, starts_of
from .chunk_pieces import Tokenizer
from .splitting import GLUED, PiecedWord
from .windows import cut_windows, padded

MAX_PIECES = 16  # of one word; a longer one keeps its two ends
_OVERLAP_PARTS = 8  # a window reads one of this many parts past each of its ends
# No tokeniser joins this sign to what follows, which therefore gets pieces that continue a word.
# Only classifiers of formats 1 and 2 read their words so.
_ANCHOR = "§"


class PieceWindows(NamedTuple):
    rows: Integers  # [windows, length], of the table; 0 is padding
    sizes: Integers  # [windows]
    words: Bags  # for each word, the places of its pieces in the flattened `rows`


def piece_ids(tokenizer: Tokenizer, word: str) -> list[int]:
    """Return the ids of a word's pieces, of which there may be none."""
    if isinstance(word, PiecedWord):
        return list(word.ids)
    if not word.startswith(GLUED):
        # The space gets byte-level tokenisers to use the pieces that start a word.
        return tokenizer.encode(" " + word, add_special_tokens=False).ids
    encoding = tokenizer.encode(_ANCHOR + word.removeprefix(GLUED), add_special_tokens=False)
    pairs = zip(encoding.ids, encoding.offsets, strict=True)
    return [piece for piece, (_, end) in pairs if end > len(_ANCHOR)]


class PieceLayout:
    """Turns words into windows of rows of a transformer's input table."""

    def __init__(self, tokenizer: Tokenizer, piece_rows: Integers, longest: int) -> None:
        """Take each piece's row in the table, and the most pieces that are read at once."""
        self._tokenizer = tokenizer
        self._piece_rows = piece_rows
        self.longest = longest
        # The special pieces that frame any input, such as [CLS] and [SEP].
        framed = tokenizer.encode("a", add_special_tokens=True)
        (ordinary,) = np.logical_not(framed.special_tokens_mask).nonzero()
        rows = piece_rows[framed.ids]
        self._opening = rows[: ordinary[0]]
        self._closing = rows[ordinary[-1] + 1 :]

    def of_words(self, words: Sequence[str]) -> Integers:
        """Return each word's rows, followed by zeros: [words, pieces]."""
        rows = np.zeros((len(words), MAX_PIECES), np.int32)
        half = MAX_PIECES // 2
        for row, word in zip(rows, words, strict=True):
            ids = piece_ids(self._tokenizer, word)
            if len(ids) > MAX_PIECES:
                ids = ids[:half] + ids[-half:]
            row[: len(ids)] = self._piece_rows[ids]
        return rows

    def windows(self, pieces: Integers, sizes: Integers) -> PieceWindows:
        """Cut windows from `of_words` of inputs laid end to end, each of at least one word."""
        is_piece = pieces > 0
        is_piece[:, 0] = True  # a word that the tokeniser drops keeps a place, with a zero vector
        pieces_per_word = is_piece.sum(1)
        inputs = Bags.of(pieces[is_piece], np.add.reduceat(pieces_per_word, starts_of(sizes)))

        # Each piece is in the middle of one window, which also reads some context on each side.
        overlap = self.longest // _OVERLAP_PARTS
        opening, closing = len(self._opening), len(self._closing)
        middles = cut_windows(inputs, self.longest - 2 * overlap - opening - closing)
        input_starts = inputs.starts[middles.owners]
        input_ends = input_starts + inputs.sizes[middles.owners]
        before = np.minimum(middles.starts - input_starts, overlap)
        after = np.minimum(input_ends - middles.starts - middles.sizes, overlap)
        lengths = before + middles.sizes + after

        rows = padded(inputs.ids, middles.starts - before, lengths)
        rows = np.pad(rows, ((0, 0), (opening, closing)))
        rows[:, :opening] = self._opening
        closing_places = (opening + lengths)[:, None] + np.arange(closing)
        np.put_along_axis(rows, closing_places, self._closing, 1)

        window_starts = np.arange(len(rows)) * rows.shape[1]
        places = spans(window_starts + opening + before, middles.sizes)
        return PieceWindows(rows, opening + lengths + closing, Bags.of(places, pieces_per_word))

"""How words are laid out as word pieces for a transformer, in training and in prediction."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from capstext.text.bags import Bags, Floats, Integers, spans, starts_of
from capstext.text.chunk_pieces import words_with_pieces
from capstext.text.pretrained import PieceLookup, Pretrained
from capstext.text.windows import cut_windows, padded
from capstext.text.words import WORD, characters, is_unspaced, normalise

# It starts a word that had no space before it. A classifier's words never hold white space.
GLUED = "\n"
LONGEST_WINDOW = 256  # in pieces; attention's cost grows with its square
_MAX_PIECES = 16  # of one word; a longer one keeps its two ends
# No tokeniser joins this sign to what follows, which therefore gets pieces that continue a word.
# Only classifiers of formats 1 and 2 read their words so.
_ANCHOR = "§"
_OVERLAP_PARTS = 8  # a window reads one of this many parts past each of its ends


class PiecedWord(str):
    """A classifier's word, with the ids of the pieces that it has in its place in the text."""

    ids: tuple[int, ...]

    @classmethod
    def of(cls, spelling: str, ids: Sequence[int]) -> Self:
        word = cls(spelling)
        word.ids = tuple(ids)
        return word


class PieceWindows(NamedTuple):
    rows: Integers  # [windows, length], of the table; 0 is padding
    sizes: Integers  # [windows]
    words: Bags  # for each word, the places of its pieces in the flattened `rows`


class EncoderPieces(Pretrained):
    """A transformer's tokeniser and input table. Each int8 row has its own scale."""

    lookup: PieceLookup

    def __init__(
        self,
        lookup: PieceLookup,
        table: NDArray[np.int8],
        scales: Floats,
        longest: int,
        widths: Sequence[int] = (),
    ) -> None:
        """Take the most pieces that are read at once, and the widths of the states' parts."""
        super().__init__(lookup, table)
        self.scales, self.longest, self.widths = scales, longest, tuple(widths) or self.widths
        framed = lookup.tokenizer.encode("a")
        (inner,) = np.logical_not(framed.special_tokens_mask).nonzero()
        rows = lookup.rows[framed.ids]
        self._before, self._after = rows[: inner[0]], rows[inner[-1] + 1 :]

    def inputs(self, rows: Integers) -> Floats:
        """Look up the embeddings of these rows, [..., dimensions]."""
        return self.table[rows] * self.scales[rows][..., None]

    def cut(self, chunk: str, *, opens_text: bool = False) -> list[tuple[str, list[int]]]:
        """Cut what stands between a text's spaces into words, each with its pieces' ids."""
        parts: list[str] = []
        for word in WORD.findall(normalise(chunk)):
            parts += characters(word) if is_unspaced(word) else [word]
        return words_with_pieces(self.lookup.tokenizer, parts, opens_text=opens_text)

    def of_words(self, words: Sequence[str]) -> Integers:
        """Return each word's rows, followed by zeros: [words, pieces]."""
        rows = np.zeros((len(words), _MAX_PIECES), np.int32)
        for row, word in zip(rows, words, strict=True):
            ids, half = self._ids(word), _MAX_PIECES // 2
            ids = ids if len(ids) <= _MAX_PIECES else ids[:half] + ids[-half:]
            row[: len(ids)] = self.lookup.rows[ids]
        return rows

    def blank(self) -> Integers:
        """Return a hidden word, [1, pieces], as the transformer met them in its own training."""
        rows = np.zeros((1, _MAX_PIECES), np.int32)
        for mask in map(self.lookup.tokenizer.token_to_id, ("[MASK]", "<mask>")):
            if mask is not None:
                rows[0, 0] = self.lookup.rows[mask]
        return rows

    def windows(self, pieces: Integers, sizes: Integers) -> PieceWindows:
        """Cut windows from `of_words` of inputs laid end to end, each of at least one word."""
        is_piece = pieces > 0
        is_piece[:, 0] = True  # a word that the tokeniser drops keeps a place, with a zero vector
        counts = is_piece.sum(1)
        inputs = Bags.of(pieces[is_piece], np.add.reduceat(counts, starts_of(sizes)))
        overlap, lead = self.longest // _OVERLAP_PARTS, len(self._before)
        frame = lead + len(self._after)
        owners, starts, own = cut_windows(inputs, self.longest - 2 * overlap - frame)
        before = np.minimum(starts - inputs.starts[owners], overlap)
        after = np.minimum((inputs.starts + inputs.sizes)[owners] - starts - own, overlap)
        read = before + own + after
        rows = np.pad(padded(inputs.ids, starts - before, read), ((0, 0), (lead, frame - lead)))
        rows[:, :lead] = self._before
        ends = (lead + read)[:, None] + np.arange(len(self._after))
        np.put_along_axis(rows, ends, self._after, 1)
        places = spans(np.arange(len(rows)) * rows.shape[1] + lead + before, own)
        return PieceWindows(rows, read + frame, Bags.of(places, counts))

    def _ids(self, word: str) -> list[int]:
        if isinstance(word, PiecedWord):
            return list(word.ids)
        # A tagger's token is read after a space, as transformers reads words that come split.
        lead = _ANCHOR if word.startswith(GLUED) else " "
        text = lead + word.removeprefix(GLUED)
        encoded = self.lookup.tokenizer.encode(text, add_special_tokens=False)
        pairs = zip(encoded.ids, encoded.offsets, strict=True)
        return [piece for piece, (_, end) in pairs if lead == " " or end > len(lead)]

"""A transformer's tokeniser and input table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from capstext.text.bags import Floats, Integers
from capstext.text.piece_windows import MAX_PIECES, PieceLayout
from capstext.text.pretrained import PieceLookup, Pretrained

LONGEST_WINDOW = 256  # in pieces; attention's cost grows with its square


class EncoderPieces(Pretrained, PieceLayout):
    """The table of pieces, in which each int8 row has its own scale, and their layout."""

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
        Pretrained.__init__(self, lookup, table)
        PieceLayout.__init__(self, lookup, lookup.rows, longest)
        self.scales = scales
        if widths:
            self.widths = tuple(widths)

    def inputs(self, rows: Integers) -> Floats:
        """Look up the embeddings of these rows, [..., dimensions]."""
        return self.table[rows] * self.scales[rows][..., None]

    def blank(self) -> Integers:
        """Return a hidden word, [1, pieces], as the transformer met them in its own training."""
        rows = np.zeros((1, MAX_PIECES), np.int32)
        for mask in map(self.lookup.tokenizer.token_to_id, ("[MASK]", "<mask>")):
            if mask is not None:
                rows[0, 0] = self.lookup.rows[mask]
        return rows

"""Run the `accurate` preset's transformer: a vector for each word in its context."""

from collections.abc import Callable

import numpy as np

from capstext.inference.sessions import Session
from capstext.storage.bundle import Bundle
from capstext.text.bags import Floats, Integers
from capstext.text.pieces import EncoderPieces

# Few enough that the windows read together are of nearly one length, so little is padding.
_PIECES_AT_ONCE = 384


class EncoderSession:
    def __init__(self, bundle: Bundle, pieces: EncoderPieces, threads: int) -> None:
        assert bundle.encoder_graph
        self.pieces = pieces
        session = Session(bundle.encoder_graph, threads, bundle.encoder_weights)
        # From vectors and mask to states. Distillation may put a faster one in its place.
        self.states: Callable[[Floats, Integers], Floats] = lambda vectors, mask: session(
            {"vectors": vectors, "mask": mask}
        )[0]

    def __call__(self, pieces: Integers, sizes: Integers) -> Floats:
        """Return the mean of each word's pieces, [words, dimensions]."""
        rows, lengths, words = self.pieces.windows(pieces, sizes)
        mask = (np.arange(rows.shape[1]) < lengths[:, None]).astype(np.int64)
        states = np.zeros((*rows.shape, self.pieces.table.shape[1]), np.float32)
        waiting = (-lengths).argsort(kind="stable")
        while len(waiting):
            longest = lengths[waiting[0]]
            batch, waiting = np.split(waiting, [max(1, _PIECES_AT_ONCE // longest)])
            part = batch, slice(longest)
            states[part] = self.states(self.pieces.inputs(rows[part]), mask[part])
        vectors = words.sum(states.reshape(rows.size, -1))
        vectors /= words.sizes[:, None]
        return vectors

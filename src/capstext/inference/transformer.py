"""Run the `accurate` preset's transformer: a vector for each word in its context."""

from collections.abc import Callable

import numpy as np

from capstext.inference.sessions import Session
from capstext.storage.bundle import Bundle
from capstext.text.bags import Floats, Integers
from capstext.text.pieces import EncoderPieces

_WINDOWS_AT_ONCE_PIECES = 2048


class TransformerSession:
    def __init__(self, bundle: Bundle, pieces: EncoderPieces, threads: int) -> None:
        assert bundle.encoder_graph
        self.pieces = pieces
        session = Session(bundle.encoder_graph, threads, bundle.encoder_weights)
        # From vectors and mask to states. Distillation may put a faster one in its place.
        self.states: Callable[[Floats, Integers], Floats] = lambda vectors, mask: session(
            {"vectors": vectors, "mask": mask}
        )[0]

    def __call__(self, pieces: Integers, sizes: Integers) -> Floats:
        """[words, dimensions]: the mean of each word's pieces."""
        rows, lengths, words = self.pieces.windows(pieces, sizes)
        mask = (np.arange(rows.shape[1]) < lengths[:, None]).astype(np.int64)
        step = max(1, _WINDOWS_AT_ONCE_PIECES // rows.shape[1])
        parts = (slice(first, first + step) for first in range(0, len(rows), step))
        states = np.concatenate([self.states(self.pieces.inputs(rows[p]), mask[p]) for p in parts])
        vectors = words.sum(states.reshape(rows.size, -1))
        vectors /= words.sizes[:, None]
        return vectors

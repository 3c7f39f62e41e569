"""Run a pretrained transformer: a vector for each word in its context."""

from collections.abc import Callable, Mapping
from functools import partial
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from capstext.runtime.threads import fork_watchers
from capstext.scoring.sessions import Session
from capstext.storage.arrays import Array
from capstext.text.bags import Floats, Integers
from capstext.text.pieces import EncoderPieces
from capstext.text.sums import sum_rows

# Few enough that the windows read together are of nearly one length, so little is padding.
_PIECES_AT_ONCE = 384

# From words' pieces, [words, pieces], and the texts' sizes to each word's state, [words, width].
WordEncoder = Callable[[Integers, Integers], NDArray[np.floating]]


class EncoderSession:
    def __init__(
        self, graph: bytes, weights: Mapping[str, Array], pieces: EncoderPieces, threads: int
    ) -> None:
        self.pieces = pieces
        self._new_session = partial(Session, graph, threads, weights)
        self._session: Session | None = None
        self._lock = Lock()
        fork_watchers.add(self)
        # Padding moves the last bits of a sum, which rounding to int8 would magnify.
        self._may_pad = all(weight.dtype != np.int8 for weight in weights.values())

    def after_fork(self) -> None:
        self._lock = Lock()

    def load(self) -> Session:
        """Start the session on first use, since that takes seconds and much memory."""
        with self._lock:
            self._session = self._session or self._new_session()
            return self._session

    def states(self, vectors: Floats, mask: Integers) -> Floats:
        """Return each piece's state, [windows, length, dimensions]."""
        return self.load()({"vectors": vectors, "mask": mask})[0]

    def __call__(self, pieces: Integers, sizes: Integers) -> Floats:
        """Return the mean of each word's pieces, [words, dimensions]."""
        rows, lengths, words = self.pieces.windows(pieces, sizes)
        mask = (np.arange(rows.shape[1]) < lengths[:, None]).astype(np.int64)
        states = np.zeros((*rows.shape, sum(self.pieces.widths)), np.float32)
        waiting = (-lengths).argsort(kind="stable")  # the windows, the longest first
        while len(waiting):
            longest = lengths[waiting[0]]
            batch = waiting[: max(1, _PIECES_AT_ONCE // longest)]
            if not self._may_pad:
                batch = batch[lengths[batch] == longest]
            waiting = waiting[len(batch) :]
            inputs = self.pieces.inputs(rows[batch, :longest])
            states[batch, :longest] = self.states(inputs, mask[batch, :longest])
        vectors = sum_rows(words, states.reshape(rows.size, -1))
        vectors /= words.sizes[:, None]
        return vectors


class RememberingEncoder:
    """Reads each text once, for all that want its states. It serves one small block of texts."""

    def __init__(self, encoder: WordEncoder) -> None:
        self._encoder = encoder
        self._states: dict[bytes, NDArray[np.floating]] = {}

    def __call__(self, pieces: Integers, sizes: Integers) -> NDArray[np.floating]:
        texts = np.split(pieces, sizes.cumsum()[:-1])
        new = [text for text in texts if text.tobytes() not in self._states]
        if new:
            new_sizes = np.array([len(text) for text in new])
            states = self._encoder(np.concatenate(new), new_sizes)
            by_text = np.split(states, new_sizes.cumsum()[:-1])
            for text, text_states in zip(new, by_text, strict=True):
                self._states[text.tobytes()] = text_states
        return np.concatenate([self._states[text.tobytes()] for text in texts])

    def forget(self) -> None:
        """Make room for the next block."""
        self._states = {}


# By the identity of an encoder, what remembers its states for all the scorers that share it.
Memories = dict[int, RememberingEncoder]

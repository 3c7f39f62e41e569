"""Run a frozen encoder once for each text, however many fits and scorings read it."""

import ctypes
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.families.sources import Sources
from capstext.scoring.encoder_session import EncoderSession
from capstext.text.bags import Integers
from capstext.text.pieces import EncoderPieces
from capstext.training.progress import Progress

_WORDS_AT_ONCE = 300
_MAX_SILENT_BATCHES = 10  # more get a progress bar

_Number = TypeVar("_Number", bound=np.generic)


class StateCache(EncoderSession):
    """Keeps word states in half precision. Each core encodes its own batches."""

    def __init__(self, sources: Sources) -> None:
        assert sources.encoder and isinstance(sources.pretrained, EncoderPieces)
        super().__init__(sources.encoder.graph, sources.encoder.weights, sources.pretrained, 1)
        self._states: dict[bytes, NDArray[np.float16]] = {}  # by a text's pieces
        self._workers = torch.get_num_threads()
        self._seconds = 0.0
        self._words = 0

    @property
    def seconds_per_word(self) -> float:
        """Say how long one core has taken."""
        return self._seconds / max(self._words, 1)

    def __call__(self, pieces: Integers, sizes: Integers) -> NDArray[np.floating]:
        return np.concatenate(self.of_each(pieces, sizes))

    def of_each(self, pieces: Integers, sizes: Integers) -> list[NDArray[np.floating]]:
        """Return each text's states as they are kept, [words, dimensions]. Do not change them."""
        with self.reading_ahead(pieces, sizes):
            pass
        return [self._states[text.tobytes()] for text in _texts(pieces, sizes)]

    @contextmanager
    def reading_ahead(self, pieces: Integers, sizes: Integers) -> Iterator[None]:
        """Encode the new texts in other threads, while the caller does something else."""
        batches = self._batches_of_new(_texts(pieces, sizes))
        if batches:
            self.load()
        pool = ThreadPoolExecutor(self._workers)
        try:
            results = pool.map(self._encode, batches)
            yield
            progress = None
            if len(batches) > _MAX_SILENT_BATCHES:
                progress = Progress("Encoding", len(batches), "batch")
            for done, (seconds, words) in enumerate(results, 1):
                self._seconds += seconds
                self._words += words
                if progress:
                    progress.report("", done)
        finally:
            pool.shutdown(cancel_futures=True)

    def release(self) -> None:
        """Free the encoder and the states. They are made again if they are needed."""
        self._session = None
        self._states = {}
        if sys.platform == "linux":
            # glibc would keep the freed weights, in pieces too small for saving to reuse.
            trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
            if trim:
                trim(0)

    def _batches_of_new(self, texts: list[Integers]) -> list[list[Integers]]:
        """Group the texts that have no states yet, the longest first."""
        distinct = {text.tobytes(): text for text in texts}
        new = [text for key, text in distinct.items() if key not in self._states]
        new.sort(key=np.count_nonzero, reverse=True)
        batches: dict[int, list[Integers]] = {}
        words = 0
        for text in new:
            words += len(text)
            batches.setdefault(words // _WORDS_AT_ONCE, []).append(text)
        return list(batches.values())

    def _encode(self, texts: list[Integers]) -> tuple[float, int]:
        """Keep these texts' states. Return the seconds that this took, and the words."""
        started = time.thread_time()
        sizes = np.array([len(text) for text in texts])
        states = super().__call__(np.concatenate(texts), sizes).astype(np.float16)
        for text, text_states in zip(texts, _texts(states, sizes), strict=True):
            self._states[text.tobytes()] = text_states
        return time.thread_time() - started, len(states)


def _texts(rows: NDArray[_Number], sizes: Integers) -> list[NDArray[_Number]]:
    """Split an array with a row for each word into one for each text."""
    return np.split(rows, sizes.cumsum()[:-1])

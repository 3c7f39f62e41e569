"""Run a frozen encoder once for each text, however many fits and scorings read it."""

import ctypes
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.families.sources import Sources
from capstext.scoring.encoder_session import EncoderSession
from capstext.text.bags import Integers
from capstext.text.pieces import EncoderPieces
from capstext.training.progress import Progress

_WORDS_AT_ONCE = 300


class StateCache(EncoderSession):
    """Keeps word states in half precision. Each core encodes its own batches."""

    def __init__(self, sources: Sources) -> None:
        assert sources.encoder and isinstance(sources.pretrained, EncoderPieces)
        super().__init__(sources.encoder.graph, sources.encoder.weights, sources.pretrained, 1)
        self._states: dict[bytes, NDArray[np.float16]] = {}
        self._cores = torch.get_num_threads()
        self._seconds, self._words = 0.0, 0

    @property
    def seconds_per_word(self) -> float:
        """Say how long one core has taken."""
        return self._seconds / max(self._words, 1)

    def __call__(self, pieces: Integers, sizes: Integers) -> Any:
        with self.reading_ahead(pieces, sizes):
            pass
        return np.concatenate([self._states[text.tobytes()] for text in _texts(pieces, sizes)])

    @contextmanager
    def reading_ahead(self, pieces: Integers, sizes: Integers) -> Iterator[None]:
        """Encode the new texts in other threads, while the caller does something else."""
        texts = {text.tobytes(): text for text in _texts(pieces, sizes)}
        new = [text for key, text in texts.items() if key not in self._states]
        new.sort(key=np.count_nonzero, reverse=True)
        turns = np.cumsum(list(map(len, new))) // _WORDS_AT_ONCE
        batches = np.split(np.arange(len(new)), np.flatnonzero(np.diff(turns)) + 1) if new else []
        if batches:
            self.load()
        pool = ThreadPoolExecutor(self._cores)
        try:
            results = pool.map(self._encode, ([new[n] for n in batch] for batch in batches))
            yield
            progress = Progress("Encoding", len(batches), "batch") if len(batches) > 10 else None
            for done, (seconds, words) in enumerate(results, 1):
                self._seconds, self._words = self._seconds + seconds, self._words + words
                if progress:
                    progress.report("", done)
        finally:
            pool.shutdown(cancel_futures=True)

    def release(self) -> None:
        """Free the encoder and the states. They are made again if they are needed."""
        self._session, self._states = None, {}
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)  # glibc would keep the freed weights, in pieces too small for saving to reuse

    def _encode(self, texts: list[Integers]) -> tuple[float, int]:
        started, sizes = time.thread_time(), np.array(list(map(len, texts)))
        states = super().__call__(np.concatenate(texts), sizes).astype(np.float16)
        self._states.update(zip((t.tobytes() for t in texts), _texts(states, sizes), strict=True))
        return time.thread_time() - started, len(states)


def _texts(rows: NDArray[Any], sizes: Integers) -> list[Any]:
    return np.split(rows, sizes.cumsum()[:-1])

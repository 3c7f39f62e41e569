"""Let scoring, novelty and `suggest` read the same texts with one run of the encoder."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext.scoring.scorer import Scorer
from capstext.text.bags import Integers


def sharing_states(scorer: Scorer) -> Scorer:
    """Return a scorer for one small block of texts, whose encoder remembers all that it reads."""
    if not scorer.transformer:
        return scorer
    sharing = copy(scorer)
    sharing.transformer = _Remembering(scorer.transformer)  # type: ignore[assignment]
    return sharing


class _Remembering:
    def __init__(self, encoder: Any) -> None:
        self._encoder, self.pieces = encoder, encoder.pieces
        self._states: dict[bytes, NDArray[Any]] = {}

    def __call__(self, pieces: Integers, sizes: Integers) -> NDArray[Any]:
        texts = np.split(pieces, sizes.cumsum()[:-1])
        new = [text for text in texts if text.tobytes() not in self._states]
        if new:
            new_sizes = np.array([len(text) for text in new])
            states = self._encoder(np.concatenate(new), new_sizes)
            for text, own in zip(new, np.split(states, new_sizes.cumsum()[:-1]), strict=True):
                self._states[text.tobytes()] = own
        return np.concatenate([self._states[text.tobytes()] for text in texts])

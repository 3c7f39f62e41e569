"""What a source of pretrained vectors yields."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class WordTable:
    """Vectors of whole words, the most frequent first."""

    words: list[str]
    vectors: NDArray[np.float32]  # [words, dims]
    source: str  # a file's or folder's name; the model records it, so it is never a path


@dataclass(frozen=True)
class PieceTable:
    """Vectors of word pieces, with the tokeniser that cuts text into them."""

    tokenizer_json: str
    vectors: NDArray[np.float32]  # [pieces, dims]; the row is the piece's id
    source: str  # hf:OWNER/NAME@COMMIT

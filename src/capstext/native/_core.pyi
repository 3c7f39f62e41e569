from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[np.generic]  # contiguous, and float32 unless it says otherwise
_BagArrays = tuple[_Array, ...]  # int32 ids, and int64 sizes and starts
_BagBytes = tuple[bytearray, bytearray, bytearray]  # the same
# Width, dilations, I, K, J, D, routing iterations, whether it tags, and the scores' scale.
_Shape = tuple[int, bytes, int, int, int, int, int, bool, float]
# The positions, the columns, I, K, J, D, routing iterations, and the attention's gain.
_HeadShape = tuple[int, int, int, int, int, int, int, float]

_Chunks = Callable[[str], bytes]  # the int32 numbers for what the native code leaves to Python
_Word = TypeVar("_Word", bound=tuple[object, ...])

class Lexicon:
    """Numbers strings, from 1."""

    def __new__(cls, names: list[str], /) -> Lexicon: ...
    def add(self, word: str, /) -> int: ...
    def add_keys(self, keys: _Array, /) -> None: ...
    def pairs(self, texts: _BagArrays, forms: _Array, numbers: _Array, /) -> None: ...
    def texts(self, texts: Iterable[str], words: list[str], fallback: _Chunks, /) -> _BagBytes: ...
    def tokens(
        self, sentences: Iterable[Sequence[str]], words: list[str], fallback: _Chunks, /
    ) -> _BagBytes: ...
    def ngrams(self, words: Iterable[str], /) -> _BagBytes: ...
    def spellings(self, words: Iterable[str], /) -> _BagBytes: ...
    def pieces(self, words: Iterable[str], fallback: _Chunks, /) -> _BagBytes: ...

def sum_rows(
    bags: _BagArrays, table: _Array, width: int, is_int8: bool, sums: _Array, /
) -> None: ...
def normalise(rows: _Array, shape: tuple[int, ...], normed: _Array, /) -> None: ...
def dense(
    rows: _Array, shape: tuple[int, ...], weights: _Array, outputs: int, out: _Array, /
) -> None: ...
def score(
    ids: _Array,
    sizes: _Array,
    starts: _Array,
    table: _Array,
    shape: _Shape,
    weights: _Array,
    scores: _Array,
    /,
    *,
    states: _Array = ...,
    terms: _Array = ...,
    biases: _Array = ...,
) -> None: ...
def softmax(logits: _Array, shape: tuple[int, ...], /) -> None: ...
def add_product(
    left: _Array, is_transposed: bool, right: _Array, shape: tuple[int, int, int], out: _Array, /
) -> None: ...
def transpose_each(matrices: _Array, shape: tuple[int, ...], out: _Array, /) -> None: ...

# The shape is the positions, the width and the dilation. See `Residual` in c/network.h.
def forward_residual(
    shape: tuple[int, int, int],
    sizes: _Array,
    weights: _Array,
    normed: _Array,
    gains: _Array,
    slopes: _Array,
    bias: _Array,
    inputs: _Array,
    dropout: _Array,
    outputs: _Array,
    /,
) -> None: ...
def backward_residual(
    shape: tuple[int, int, int],
    sizes: _Array,
    reversed_weights: _Array,
    normed: _Array,
    gains: _Array,
    slopes: _Array,
    of_outputs: _Array,
    of_sums: _Array,
    of_inputs: _Array,
    of_weights: _Array,
    of_bias: _Array,
    /,
) -> None: ...

# The forward pass returns what the backward one needs. See `Head` in c/network.h.
def forward_head(
    shape: _HeadShape,
    sizes: _Array,
    rows: _Array,
    weights: _Array,
    bias: _Array,
    lengths: _Array,
    /,
) -> bytearray: ...
def backward_head(
    shape: _HeadShape,
    sizes: _Array,
    rows: _Array,
    kept: bytearray,
    of_lengths: _Array,
    of_rows: _Array,
    of_weights: _Array,
    of_bias: _Array,
    /,
) -> None: ...
def may_hold_identifiers(texts: list[str], /) -> list[int]: ...
def word_bounds(texts: Iterable[str], fallback: _Chunks, /) -> _BagBytes: ...
def make_words(
    kind: type[_Word], texts: tuple[str, ...], counts: _Array, bounds: _Array, figures: _Array, /
) -> list[list[_Word]]: ...
def instructions(wanted: str = "", /) -> str: ...

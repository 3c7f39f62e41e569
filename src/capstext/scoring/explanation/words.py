"""One word of an explanation."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext import native
from capstext.data.units import by_sentence
from capstext.text.bags import Integers


class Word(NamedTuple):
    text: str
    start: int
    end: int
    contribution: float  # to the explanation's `score`
    contrast: float  # to its `margin`


class FieldWord(NamedTuple):
    """A word of a row of several columns, or the cell of a feature."""

    text: str
    start: int
    end: int
    contribution: float
    contrast: float
    field: str  # its column's name


AnyWord = Word | FieldWord


def make_words(*columns: Iterable[str | float]) -> list[Word]:
    """Build words from a column per field, at twice the speed of calling `Word`."""
    return list(map(tuple.__new__, repeat(Word), zip(*columns, strict=True)))


def words_of_texts(
    texts: Sequence[str],
    counts: Integers,
    bounds: Integers,
    figures: NDArray[np.floating],
    forms: Sequence[str] = (),
) -> list[list[Word]]:
    """Build so many words for each text, from their bounds in it and their figures, [words, 2].

    `forms` are for words that the texts do not spell, as in a multiword token.
    """
    if native.is_on and not forms:
        return native.core.make_words(
            Word,
            tuple(texts),
            np.ascontiguousarray(counts, np.int64),
            np.ascontiguousarray(bounds, np.int64),
            np.ascontiguousarray(figures, np.float64),
        )
    starts, ends = bounds.T.tolist()
    if not forms:
        owners = np.arange(len(texts)).repeat(counts).tolist()
        places = zip(owners, starts, ends, strict=True)
        forms = [texts[owner][start:end] for owner, start, end in places]
    return by_sentence(make_words(forms, starts, ends, *figures.T.tolist()), counts)

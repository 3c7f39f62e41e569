"""Choose which words of a large table to keep, one entry at a time."""

import logging
import unicodedata
from collections.abc import Set
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from capstext.errors import CapstextError
from capstext.vectors.table import WordTable

logger = logging.getLogger(__name__)


class WordSelection:
    """Collects the wanted words and the first `extra` others.

    Readers ask `accept` before they parse a vector, because most rows are not kept.
    """

    def __init__(self, wanted: Set[str], extra: int) -> None:
        self._wanted = wanted
        self._extra_left = extra
        self._rows: dict[str, NDArray[np.float32]] = {}
        self._bad_words = 0
        self._bad_vectors = 0

    def accept(self, spelling: bytes) -> str | None:
        """Return the word to pass to `add`, or None if this entry is not to be kept."""
        try:
            word = unicodedata.normalize("NFC", spelling.decode())
        except UnicodeDecodeError:
            self._bad_words += 1
            return None
        has_room = self._extra_left > 0 or self._is_wanted(word)
        return word if has_room and word and word not in self._rows else None

    def add(self, word: str, vector: NDArray[np.float32]) -> None:
        if not np.isfinite(vector).all():
            self._bad_vectors += 1
            return
        self._rows[word] = vector
        if not self._is_wanted(word):
            self._extra_left -= 1

    def to_table(self, path: Path) -> WordTable:
        if self._bad_words:
            logger.warning(
                "%s: skipped %d word(s) that are cut inside a character or are not UTF-8.",
                path,
                self._bad_words,
            )
        if self._bad_vectors:
            logger.warning("%s: skipped %d vector(s) that are not finite.", path, self._bad_vectors)
        if not self._rows:
            raise CapstextError(
                f"{path} has no usable vector for any training word. "
                "Choose vectors of the same language, or pass --vectors none."
            )
        # absolute() gives "." a name.
        return WordTable(list(self._rows), np.stack([*self._rows.values()]), path.absolute().name)

    def _is_wanted(self, word: str) -> bool:
        return word in self._wanted or word.lower() in self._wanted

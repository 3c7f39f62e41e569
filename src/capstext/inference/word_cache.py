"""Whatever depends on a word alone is computed once, and kept within a bound."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext.text.bags import Bags
from capstext.text.featuriser import WordNumbers

CACHED_WORDS = 50_000
_WORDS_PER_CALL = 512

Tables = dict[str, NDArray[Any]]  # each [words, ...]


class WordCache:
    """Numbers words, and keeps a row for each in every table. Row 0 is padding.

    Rows are only ever added, and a full cache is replaced rather than cleared, so one thread can
    go on reading the tables it was given while another adds words.
    """

    def __init__(
        self,
        new_numbers: Callable[[], WordNumbers],
        describe: Callable[[Sequence[str]], Tables],
        capacity: int = CACHED_WORDS,
    ) -> None:
        self._new_numbers = new_numbers
        self._describe = describe
        self._capacity = capacity
        self._lock = threading.Lock()
        self._padding = {name: np.zeros_like(rows) for name, rows in describe(["a"]).items()}
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._numbers = self._new_numbers()
        self._tables = self._padding
        self._filled = self._room = 1

    def look_up(self, inputs: Iterable[Sequence[str]]) -> tuple[Bags, Tables]:
        """Number the words of lists of chunks, and return the tables that the numbers index."""
        return self._numbered(lambda: self._numbers.number(inputs))

    def look_up_texts(self, texts: Iterable[str]) -> tuple[Bags, Tables]:
        """Do the same for texts, whose chunks stand between spaces."""
        return self._numbered(lambda: self._numbers.number_texts(texts))

    def _numbered(self, number: Callable[[], Bags]) -> tuple[Bags, Tables]:
        with self._lock:
            try:
                numbered = number()
                self._describe_new_words()
            except BaseException:
                self._start_afresh()  # some words may have a number but no row
                raise
            tables = self._tables
            if max(self._filled, len(self._numbers) // 2) > self._capacity:
                self._start_afresh()
            return numbered, tables

    def _describe_new_words(self) -> None:
        words = self._numbers.words
        if len(words) > self._room:
            # The system commits this memory only as it is written.
            self._room = len(words) + self._capacity
            self._tables = {name: self._enlarged(table) for name, table in self._tables.items()}
        for first in range(self._filled, len(words), _WORDS_PER_CALL):
            for name, rows in self._describe(words[first : first + _WORDS_PER_CALL]).items():
                self._tables[name][first : first + len(rows)] = rows
        self._filled = len(words)

    def _enlarged(self, table: NDArray[Any]) -> NDArray[Any]:
        larger = np.empty((self._room, *table.shape[1:]), table.dtype)
        larger[: self._filled] = table[: self._filled]
        return larger

"""Whatever depends on a word alone is computed once, and kept within a bound."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from capstext.native.alignment import aligned_empty
from capstext.runtime.threads import fork_watchers
from capstext.storage.arrays import Array
from capstext.text.bags import Bags
from capstext.text.word_numbers import WordNumbers

CACHED_WORDS = 50_000
_WORDS_PER_CALL = 512

Tables = dict[str, Array]  # each [words, ...]
# One huge input may have more words than there is room for. Then only the words are given.
Rows = Tables | list[str]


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
        fork_watchers.add(self)

    def after_fork(self) -> None:
        if self._lock.locked():
            self._lock = threading.Lock()
            self._start_afresh()

    def _start_afresh(self) -> None:
        self._numbers = self._new_numbers()
        self._tables = self._padding
        self._filled = 1  # how many rows of the tables hold a word's, with the padding
        self._room = 1  # and how many they have

    def look_up(self, inputs: Iterable[Sequence[str]]) -> tuple[Bags, Rows]:
        """Number the words of lists of chunks, and return the tables that the numbers index."""
        return self._numbered(lambda: self._numbers.number(inputs))

    def look_up_texts(self, texts: Iterable[str]) -> tuple[Bags, Rows]:
        """Do the same for texts, whose chunks stand between spaces."""
        return self._numbered(lambda: self._numbers.number_texts(texts))

    def in_parts(self, windows: Bags, rows: Rows) -> Iterator[tuple[Bags, Tables]]:
        """Give runs of the windows, in order, each with tables that hold its words."""
        if isinstance(rows, dict):
            yield windows, rows
            return
        runs = windows.sizes.cumsum() // self._capacity
        for run in np.split(np.arange(len(windows)), np.flatnonzero(np.diff(runs)) + 1):
            part = windows.take(run)
            used, ids = np.unique(part.ids, return_inverse=True)
            words = ["", *(rows[number] for number in used.tolist())]  # the first is padding
            yield Bags.of(ids + 1, part.sizes), self.whole(words)

    def whole(self, rows: Rows) -> Tables:
        """Return the tables, however large."""
        if isinstance(rows, dict):
            return rows
        return self._with_words(_enlarged(self._padding, 1, len(rows)), 1, rows)

    def _numbered(self, number: Callable[[], Bags]) -> tuple[Bags, Rows]:
        with self._lock:
            try:
                numbered = number()
                words = self._numbers.words
                if len(words) - self._filled > self._capacity:
                    self._start_afresh()
                    return numbered, words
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
            self._tables = _enlarged(self._tables, self._filled, self._room)
        self._with_words(self._tables, self._filled, words)
        self._filled = len(words)

    def _with_words(self, tables: Tables, filled: int, words: list[str]) -> Tables:
        """Write the rows of the words after the first `filled` into the tables."""
        for first in range(filled, len(words), _WORDS_PER_CALL):
            for name, rows in self._describe(words[first : first + _WORDS_PER_CALL]).items():
                tables[name][first : first + len(rows)] = rows
        return tables


def _enlarged(tables: Tables, filled: int, room: int) -> Tables:
    larger = {}
    for name, rows in tables.items():
        larger[name] = aligned_empty((room, *rows.shape[1:]), rows.dtype)
        larger[name][:filled] = rows[:filled]
    return larger

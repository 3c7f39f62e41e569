"""A source is an opened file, folder or standard input, and a format is a way to read one."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from capstext.errors import CapstextError
from capstext.formats.conllu import (
    Treebank,
)
from capstext.formats.parsing.decoding import read_lines
from capstext.formats.parsing.dialect import Dialect, best_dialect
from capstext.formats.request import Request
from capstext.formats.table import SAMPLE_SIZE, Table

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")


@dataclass
class Source:
    """A source holds an opened input, and the evidence by which formats recognise it."""

    name: str
    request: Request
    stream: io.BufferedReader  # A folder's is empty.
    suffix: str = ""  # It is in lower case.
    folder: Path | None = None

    def __post_init__(self) -> None:
        self.signature = self.stream.peek()  # These are the first bytes, which stay in the stream.
        # A JSON array is often one long line of many texts.
        encoding, long_lines = self.request.options.encoding, self.suffix == ".json"
        self._unread = read_lines(self.stream, self.name, encoding, long_lines=long_lines)

    def seekable(self) -> io.BufferedIOBase:
        """Return the bytes as a stream that can seek, which a pipe cannot."""
        return self.stream if self.stream.seekable() else io.BytesIO(self.stream.read())

    def lines(self) -> Iterator[str]:
        """Stream every line, from the first. This can be done once."""
        return chain(self.head, self._unread)

    @cached_property
    def head(self) -> list[str]:
        """Return the first lines, which decide a text file's format."""
        return list(islice(self._unread, SAMPLE_SIZE))

    @cached_property
    def filled(self) -> list[str]:
        """Return those of the first lines that are not blank, stripped."""
        return [line.strip() for line in self.head if line.strip()]

    @cached_property
    def is_table(self) -> bool:
        """Tell whether the file's name, or an option that names its header, says it is a table."""
        names = {column.casefold() for column in self.request.options.text_columns}
        return self.suffix in TABLE_SUFFIXES or any(s.casefold() in names for s in self.filled[:1])

    @cached_property
    def dialect(self) -> Dialect:
        """Return the separator that best divides the first lines into cells."""
        usual = "," if self.suffix == ".csv" else "\t"
        return best_dialect(self.head, self.request.column_names, usual, self.is_table)


@dataclass(frozen=True)
class Format:
    """A format reads the files that have one of its `suffixes`, or that `matches` accepts.

    `matches` may look at the source's `signature`, `head` and `filled`, but must not read from its
    stream. `read` must not rely on `matches` having been called. Its rows may be lazy.
    """

    name: str
    suffixes: tuple[str, ...]
    matches: Callable[[Source], bool]
    read: Callable[[Source], Table | Treebank]


def open_source(path: Path | None, request: Request, files: ExitStack) -> Source:
    """Open `path`, or standard input for None. It can be read until `files` closes."""
    asked, trained = request.options.task, request.hints.task
    if asked and trained and asked != trained:
        raise CapstextError(f"The model's task is {trained}, not {asked}. Leave out --task.")
    if path is None:
        stream = sys.stdin.buffer
        if not isinstance(stream, io.BufferedReader):  # A stand-in cannot peek.
            stream = io.BufferedReader(io.BytesIO(stream.read()))
        return Source("standard input", request, stream)
    try:
        if path.is_dir():
            return Source(str(path), request, io.BufferedReader(io.BytesIO()), folder=path)
        return Source(str(path), request, files.enter_context(path.open("rb")), path.suffix.lower())
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> CapstextError:
    cause = error.strerror or error
    return CapstextError(f"Cannot read {path}: {cause}. Check the path and its permissions.")

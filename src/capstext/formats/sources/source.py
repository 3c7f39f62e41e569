"""A source is an opened file, folder, archive or standard input."""

import io
import os
import re
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any

from capstext.errors import CapstextError
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.separators import SeparatorFit, best_separator_fit, separator_fit
from capstext.formats.sources import containers
from capstext.formats.sources.containers import Allowance, Tree
from capstext.formats.sources.decoding import Decoder, without_fence, without_seams
from capstext.formats.tables.table import SAMPLE_SIZE, Item
from capstext.text.printable import some_of

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


@dataclass
class Source:
    """A source holds an opened input, and the evidence by which formats recognise it."""

    name: str
    guidance: Guidance
    files: ExitStack  # It can be read until this closes.
    stream: io.BufferedReader = field(default_factory=lambda: io.BufferedReader(io.BytesIO()))
    suffix: str = ""  # It is in lower case.
    tree: Tree | None = None  # The files of a folder or an archive, whose stream is empty.
    allowance: Allowance | None = None  # That of the packed file that this came out of.
    layers: int = 0  # How many times it was packed.

    def __post_init__(self) -> None:
        self.signature = self.stream.peek()  # These are the first bytes, which stay in the stream.
        self.decoder = Decoder(self.name, self.guidance.options.encoding)
        self._seen: list[str] = []  # The lines that detection has looked at.
        self._done: dict[Hashable, Any] = {}

    def once(self, work: Callable[..., Item], *arguments: Hashable) -> Item:
        """Return `work(self, *arguments)`, which detection and reading then share."""
        key = work, arguments
        if key not in self._done:
            self._done[key] = work(self, *arguments)
        result: Item = self._done[key]
        return result

    @property
    def is_archive(self) -> bool:
        return self.tree is not None and self.layers > 0

    @contextmanager
    def member(self, path: PurePosixPath, *, again: bool = False) -> Iterator["Source"]:
        """Open one of the tree's files. It counts against the allowance only the first time."""
        allowance = replace(self.allowance, used=0) if again and self.allowance else self.allowance
        with ExitStack() as files:
            inner = Source(
                f"{self.name}/{path}",
                self.guidance,
                files,
                stream=files.enter_context(self._open(path)),
                suffix=path.suffix.lower(),
                allowance=allowance,
                layers=self.layers,
            )
            yield _unpacked(inner)

    def member_lines(self, path: PurePosixPath) -> list[str]:
        with self._open(path) as stream:
            return list(
                Decoder(f"{self.name}/{path}", self.guidance.options.encoding).lines(stream)
            )

    def _open(self, path: PurePosixPath) -> io.BufferedReader:
        assert self.tree is not None
        try:
            return _buffered(self.tree[path]())
        except OSError as error:
            raise unreadable(f"{self.name}/{path}", error) from None

    @cached_property
    def _unread(self) -> Iterator[str]:
        # A JSON array is often one long line of many texts.
        lines = self.decoder.lines(self.stream, long_lines=self.suffix == ".json")
        # Plain lines to predict each give an output, whatever they hold.
        is_data = self.guidance.needs_labels or self.suffix in (*TABLE_SUFFIXES, *JSON_SUFFIXES)
        if is_data:
            return without_fence(without_seams(lines))
        # Offsets into raw text count every character.
        is_raw = self.guidance.takes_raw_text and not self.suffix.startswith(".conll")
        return lines if is_raw else without_seams(lines)

    def seekable(self) -> io.BufferedIOBase:
        """Return the bytes as a stream that can seek, as a pipe cannot and a packed file hardly."""
        is_quick = self.stream.seekable() and not self.layers
        return self.stream if is_quick else io.BytesIO(self.stream.read())

    def share_read(self) -> float | None:
        """Say how much of a plain file of lines has been read, unless that is all of it."""
        if self.layers or not self._seen or self.stream.closed or not self.stream.seekable():
            return None
        try:
            place, size = self.stream.tell(), os.fstat(self.stream.fileno()).st_size
        except OSError:  # a stand-in for standard input has no file
            return None
        return place / size if 0 < place < size else None

    def lines(self) -> Iterator[str]:
        """Stream every line, from the first. This can be done once."""
        return chain(self.head, islice(self._seen, len(self.head), None), self._unread)

    def lines_ahead(self) -> Iterator[str]:
        """Look at lines from the first. They are kept for `lines`, as a pipe gives each once."""
        yield from self._seen
        for line in self._unread:
            self._seen.append(line)
            yield line

    @cached_property
    def head(self) -> list[str]:
        """Return the first lines, which decide a text file's format."""
        return list(islice(self.lines_ahead(), SAMPLE_SIZE))

    @cached_property
    def filled(self) -> list[str]:
        """Return those of the first lines that are not blank, stripped."""
        return [line.strip() for line in self.head if line.strip()]

    @cached_property
    def is_table(self) -> bool:
        """Tell whether the file's name, or an option that names its header, says it is a table."""
        names = {column.casefold() for column in self.guidance.options.text_columns}
        return self.suffix in TABLE_SUFFIXES or any(s.casefold() in names for s in self.filled[:1])

    @cached_property
    def best_fit(self) -> SeparatorFit:
        """Return the separator that best divides the first lines into cells."""
        usual = "," if self.suffix == ".csv" else "\t"
        if self.guidance.options.input_format in ("tsv", "tab"):
            return separator_fit(self.head, usual, self.guidance.column_names, is_table=True)
        return best_separator_fit(self.head, self.guidance.column_names, usual, self.is_table)


def open_source(path: Path | None, guidance: Guidance, files: ExitStack) -> Source:
    """Open `path`, or standard input for None. It can be read until `files` closes.

    A path may lead into an archive, as in `download.zip/train.csv`.
    """
    asked = guidance.options.task
    trained = guidance.hints.task
    if asked and trained and asked != trained:
        raise CapstextError(f"The model's task is {trained}, not {asked}. Leave out --task.")
    if path is None:
        stream = sys.stdin.buffer
        if not isinstance(stream, io.BufferedReader):  # A stand-in cannot peek.
            stream = io.BufferedReader(io.BytesIO(stream.read()))
        return _unpacked(Source("standard input", guidance, files, stream))
    if archive := archive_holding(path):
        return _within(open_source(archive, guidance, files), path.relative_to(archive))
    try:
        if path.is_dir():
            return Source(str(path), guidance, files, tree=containers.folder_tree(path))
        stream = files.enter_context(path.open("rb"))
        return _unpacked(Source(str(path), guidance, files, stream, path.suffix.lower()))
    except OSError as error:
        raise unreadable(error.filename or path, error) from None


def open_several(paths: Sequence[Path], guidance: Guidance, files: ExitStack) -> Source:
    """Open files and folders as one folder: the nearest that holds them all."""
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    root = Path(os.path.commonpath([path.parent for path in whole]))
    tree: Tree = {}
    for path, given in zip(whole, paths, strict=True):
        try:
            path.stat()
            own = {PurePosixPath(): containers.opener_of(path)}
            inside = containers.folder_tree(path) if path.is_dir() else own
        except OSError as error:
            raise unreadable(given, error) from None
        for inner, opener in inside.items():
            tree[PurePosixPath(*path.relative_to(root).parts, inner)] = opener
    suffixes = {path.suffix.lower() for path in tree} - {"", ".md", ".text"}
    if len(suffixes) > 1:
        raise CapstextError(
            f"The files are of several kinds ({some_of(sorted(suffixes))}). Give one at a time."
        )
    return Source(str(root), guidance, files, tree=tree)


def archive_holding(path: Path) -> Path | None:
    """Return the file that stands where the path has a folder, if there is one."""
    return next(filter(os.path.isfile, path.parents), None)


def _within(archive: Source, inner: Path) -> Source:
    tree = archive.tree or {}
    # The tree leaves out a folder that holds everything, which the path may still name.
    for start in range(len(inner.parts)):
        path = PurePosixPath(*inner.parts[start:])
        if path in tree:
            return archive.files.enter_context(archive.member(path))
        below = {p.relative_to(path): opener for p, opener in tree.items() if path in p.parents}
        if below:
            return replace(archive, name=f"{archive.name}/{inner}", tree=below)
    held = f"It holds {some_of(list(tree), 20)}." if tree else "Check the path."
    raise CapstextError(f"Cannot read {archive.name}/{inner}: there is no such file. {held}")


def _unpacked(source: Source) -> Source:
    """Return what a compressed file or an archive holds, or any other source as it is."""
    compression = containers.compression_of(source.signature)
    if not compression and not containers.is_archive(source.signature):
        return source
    if source.layers == containers.MAX_LAYERS:
        raise CapstextError(f"{source.name} is packed too many times over. Unpack it yourself.")
    packed = source.seekable()
    allowance = source.allowance or Allowance.of(source.name, packed)
    inner = Source(source.name, source.guidance, source.files, allowance=allowance)
    inner.layers = source.layers + 1
    if compression:
        stream = _buffered(containers.decompressed(packed, compression, allowance))
        stem = re.sub(r"(\.(gz|gzip|bz2|xz|zst))+$", "", source.name.lower())
        return _unpacked(replace(inner, stream=stream, suffix=PurePosixPath(stem).suffix))
    is_workbook = source.suffix in containers.WORKBOOK_SUFFIXES
    tree = containers.archive_tree(packed, allowance, is_workbook=is_workbook)
    if tree is not None:
        return replace(inner, tree=tree)
    packed.seek(0)
    return replace(source, stream=source.files.enter_context(_buffered(packed)))


def _buffered(stream: Any) -> io.BufferedReader:
    """Wrap a binary stream of any library, so that it can peek."""
    return stream if type(stream) is io.BufferedReader else io.BufferedReader(stream)


def unreadable(path: object, error: OSError) -> CapstextError:
    cause = error.strerror or error
    return CapstextError(f"Cannot read {path}: {cause}. Check the path and its permissions.")

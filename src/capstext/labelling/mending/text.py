"""Replace stretches of a text file, and leave every other byte as it is."""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

from capstext.formats.sources.decoding import file_encoding
from capstext.labelling.mending.changes import CannotMend, Original

BOM = "\ufeff"
LINE_END = re.compile(r"\r\n|\r|\n")
# These codecs keep the mark as a character, and so write it back in its own byte order.
_CODECS_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces = []
    done = 0
    for start, end, new in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


class TextFile:
    """A decoded file, with its own line ends. Lines count from 1, as the readers count them."""

    def __init__(self, data: bytes, name: str, encoding: str | None) -> None:
        by_mark = (codec for mark, codec in _CODECS_BY_MARK.items() if data.startswith(mark))
        self._codec = next(by_mark, None) or file_encoding(data, name, encoding)
        if codecs.lookup(self._codec).name in ("ascii", "utf-8-sig"):
            self._codec = "utf-8"
        # Bytes that the encoding does not allow go through as they are.
        self.text = data.decode(self._codec, "surrogateescape")
        if self.text.encode(self._codec, "surrogateescape") != data:
            raise CannotMend(f"some of its characters have two spellings in {self._codec}")
        ends = list(LINE_END.finditer(self.text))
        self.newline = ends[0][0] if ends else "\n"
        starts = [0, *(end.end() for end in ends)]
        self._starts = [start + self.text.startswith(BOM, start) for start in starts]
        self._ends = [*(end.start() for end in ends), len(self.text)]

    @property
    def line_count(self) -> int:
        return len(self._starts)

    def start(self, line: int) -> int:
        """Return where a line starts. One past the last starts at the end of the text."""
        return self._starts[line - 1] if line <= self.line_count else len(self.text)

    def end(self, line: int) -> int:
        return self._ends[line - 1]

    def line(self, line: int) -> str:
        return self.text[self.start(line) : self.end(line)]

    def with_splices(self, splices: Iterable[Splice]) -> bytes:
        try:
            return spliced(self.text, splices).encode(self._codec, "surrogateescape")
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            raise CannotMend(f"its encoding, {self._codec}, has no {letters!r}") from None

    def with_lines(self, lines: dict[int, str]) -> bytes:
        return self.with_splices(
            Splice(self.start(number), self.end(number), line) for number, line in lines.items()
        )


def text_of(original: Original) -> TextFile:
    source = original.source
    return TextFile(original.data, source.name, source.guidance.options.encoding)

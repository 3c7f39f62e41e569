"""Decode a stream of bytes into lines of text."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice

from capstext.errors import CapstextError
from capstext.text.limits import check_size

logger = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 16
ENCODING_FIX = "Save it as UTF-8, or name its encoding with --encoding."
_LONGEST_READ = 1 << 22
# Real text in a legacy encoding scores several times this, even with one accent in a line or two.
_LEAST_CONFIDENCE = 0.01
# A file with more undecodable characters than this share is in another encoding, or is not text.
_MOST_BROKEN = 0.05
# What editors and spreadsheets save. Rarer encodings win by chance when a text has few accents,
# as ISO-8859-15 does for English with a "½" in it.
_DETECTED_ENCODINGS = [
    *["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-32-be", "utf-32-le"],
    # Windows
    *["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"],
    *["cp874", "cp932", "cp949", "big5hkscs", "gb18030"],
    # Older Unix
    *["iso8859-1", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "tis-620"],
    *["euc_jis_2004", "euc_kr", "shift_jis_2004"],
    # Excel's CSV for Macintosh and for MS-DOS
    *["mac-roman", "mac-cyrillic", "cp850", "cp852", "cp866"],
]


class Unended(str):
    """A last line, after which the file has no line break."""


class Decoder:
    """A decoder reads one file. Its `encoding` stays None while the file has shown only ASCII."""

    def __init__(self, name: str, encoding: str | None) -> None:
        self.name = name
        self.encoding = encoding
        self._codec: codecs.IncrementalDecoder | None = None
        self._lines = self._characters = self._broken = 0
        self._has_fitted = False  # Whether any character beyond ASCII has been decoded.

    def lines(self, stream: io.BufferedIOBase, *, long_lines: bool = False) -> Iterator[str]:
        """Yield lines without their ends, which are LF, CRLF and CR. U+0085 and U+2028 are text."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        # A pipe's lines are passed on as they arrive.
        read = stream.read if stream.seekable() else stream.read1
        unfinished = ""
        at_end = False
        while not at_end:
            block = read(BLOCK_BYTES) + stream.readline(_LONGEST_READ)
            at_end = not block
            text = self._decode(block, at_end)
            if not self._lines and not unfinished:
                text = text.removeprefix("\ufeff")
                if text.count("\0") * 20 > len(text):
                    raise _not_text(self.name)
            *lines, unfinished = (unfinished + newlines.decode(text, at_end)).split("\n")
            yield from lines
            self._lines += len(lines)
            if not long_lines:
                check_size(unfinished, f"{self.name}, line {self._lines + 1}")
        if unfinished:
            yield Unended(unfinished)

    def _decode(self, block: bytes, at_end: bool) -> str:
        if self.encoding is None:
            # ASCII says nothing about the encoding, so the question waits for the first other byte.
            if block.isascii():
                self._characters += len(block)
                return block.decode("ascii")
            self.encoding = _detect(block, self.name)
        if self._codec is None:
            self._codec = _codec(self.encoding)
        state = self._codec.getstate()
        try:
            text = self._codec.decode(block, at_end)
        except UnicodeDecodeError as error:
            self._codec.setstate(state)
            line = self._lines + block.count(b"\n", 0, error.start) + 1
            text = self._decode_broken(self._codec, block, at_end, line)
        except UnicodeError:  # Such as UTF-16 without the mark that gives its byte order.
            raise self._undecodable(self._lines + 1) from None
        self._characters += len(text)
        self._has_fitted = self._has_fitted or not text.isascii()
        return text

    def _decode_broken(
        self, codec: codecs.IncrementalDecoder, block: bytes, at_end: bool, line: int
    ) -> str:
        """Replace undecodable bytes, if they are few and the encoding fits the rest."""
        codec.errors = "replace"
        try:
            text = codec.decode(block, at_end)
        except UnicodeError:
            raise self._undecodable(line) from None
        codec.errors = "strict"
        is_first = not self._broken
        self._broken += text.count("\ufffd")
        fits = self._has_fitted or not text.replace("\ufffd", "").isascii()
        if not fits or self._broken > _MOST_BROKEN * (self._characters + len(text)):
            raise self._undecodable(line)
        if is_first:
            logger.warning(
                "%s: a few bytes are not valid %s, and are read as U+FFFD (first: line %d).",
                self.name,
                self.encoding,
                line,
            )
        return text

    def _undecodable(self, line: int) -> CapstextError:
        return CapstextError(
            f"{self.name}, line {line}: cannot decode the text as {self.encoding}. {ENCODING_FIX}"
        )


def file_encoding(content: bytes, name: str, asked: str | None) -> str:
    """Return the codec in which a file of these bytes is read."""
    decoder = Decoder(name, asked)
    for _ in decoder.lines(io.BytesIO(content), long_lines=True):
        if decoder.encoding:
            break
    return decoder.encoding or "utf-8"


def _detect(block: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(
        block,
        max_bytes=len(block),
        include_encodings=_DETECTED_ENCODINGS,
        prefer_superset=True,
        compat_names=False,
    )
    if found["encoding"] is None:
        raise _not_text(name)
    encoding = found["encoding"] if found["confidence"] >= _LEAST_CONFIDENCE else "utf-8"
    if not encoding.startswith("utf-8"):
        logger.info("%s: read as %s; --encoding names another encoding.", name, encoding)
    return encoding


def _not_text(name: str) -> CapstextError:
    return CapstextError(f"{name} is not text in a known encoding. {ENCODING_FIX}")


def _codec(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Refuses codecs such as hex, which do not give text.
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise CapstextError(
            f"Unknown encoding {encoding!r}. Use a name such as utf-8, cp1251 or shift_jis."
        ) from None


def without_seams(lines: Iterator[str]) -> Iterator[str]:
    """Drop what joining files leaves: each one's byte-order mark, and the Ctrl-Z of `copy`."""
    for line in lines:
        if type(line) is Unended:
            if last := line.removeprefix("\ufeff").removesuffix("\x1a"):
                yield Unended(last)
        else:
            yield line.removeprefix("\ufeff")


def without_fence(lines: Iterator[str]) -> Iterator[str]:
    """Blank the Markdown fence around data that was copied from a page, keeping line numbers."""
    first = list(islice(lines, 1))
    if not re.fullmatch(r"```[\w-]*\s*", "".join(first)):
        return chain(first, lines)
    inside = list(lines)
    while inside and not inside[-1].strip():
        inside.pop()
    return iter(["", *inside[:-1]] if inside and inside[-1].strip() == "```" else first + inside)

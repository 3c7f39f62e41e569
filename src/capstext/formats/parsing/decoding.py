"""This module decodes a stream of bytes into lines of text."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice

from capstext.errors import CapstextError
from capstext.text.limits import check_size

logger = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 18
ENCODING_FIX = "Save it as UTF-8, or name its encoding with --encoding."


class Unended(str):
    """A last line, after which the file has no line break."""


def read_lines(
    stream: io.BufferedIOBase, name: str, encoding: str | None, *, long_lines: bool = False
) -> Iterator[str]:
    """Yield lines without their ends, which are LF, CRLF and CR. U+0085 and U+2028 are text."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    decoder = _decoder(encoding) if encoding else None
    count, unfinished, at_end = 0, "", False
    while not at_end:
        block = stream.read1(BLOCK_BYTES) + stream.readline(16 * BLOCK_BYTES)
        at_end = not block
        # ASCII says nothing about the encoding, so the question waits for the first other byte.
        if decoder is None and not block.isascii():
            decoder = _decoder(_detect(block, name))
        try:
            text = decoder.decode(block, at_end) if decoder else block.decode("ascii")
        except UnicodeError as error:
            line = count + block.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise CapstextError(
                f"{name}, line {line}: cannot decode the text ({error}). {ENCODING_FIX}"
            ) from None
        if not count and not unfinished:
            text = text.removeprefix("\ufeff")
            if text.count("\0") * 20 > len(text):
                raise CapstextError(f"{name} is not text in a known encoding. {ENCODING_FIX}")
        *lines, unfinished = (unfinished + newlines.decode(text, at_end)).split("\n")
        yield from lines
        count += len(lines)
        if not long_lines:
            check_size(unfinished, f"{name}, line {count + 1}")
    if unfinished:
        yield Unended(unfinished)


def _detect(block: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # A block of UTF-16 may end inside a character, and its byte-order mark is evidence enough.
    sample = block[:2] if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else block
    # The sizes and threshold switch off the test for "messy" text, which tweets and markup fail.
    match = from_bytes(
        sample,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise CapstextError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text. {ENCODING_FIX}")
    if match.encoding != "utf_8":
        shown = "UTF-16" if match.encoding == "utf_16" else "Windows-1252"
        logger.info("%s: read as %s; --encoding names another encoding.", name, shown)
    return match.encoding


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Refuses codecs such as hex, which do not give text.
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise CapstextError(
            f"Unknown encoding {encoding!r}. Use a name such as utf-8, cp1251 or shift_jis."
        ) from None


def without_fence(lines: Iterator[str]) -> Iterator[str]:
    """Blank the Markdown fence around data that was copied from a page, keeping line numbers."""
    first = list(islice(lines, 1))
    if not re.fullmatch(r"```[\w-]*\s*", "".join(first)):
        return chain(first, lines)
    inside = list(lines)
    while inside and not inside[-1].strip():
        inside.pop()
    return iter(["", *inside[:-1]] if inside and inside[-1].strip() == "```" else first + inside)

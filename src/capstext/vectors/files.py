"""Stream word2vec, GloVe and fastText vector files, told apart by their content."""

import codecs
import gzip
import io
import re
import statistics
import zlib
from itertools import takewhile
from pathlib import Path

import numpy as np

from capstext.errors import CapstextError
from capstext.vectors.selection import WordSelection

_CHUNK_BYTES = 1 << 20
_MAX_WORD_BYTES = 10_000
_SAMPLE_LINES = 20

_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+([1-9]\d{0,8})[ \t\r]*(?:\n|\Z)")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
_NOT_PLAIN_ASCII = re.compile(rb"[^\t\r\n -~]")

_DOWNLOAD_AGAIN = "Download or export the file again."
_OTHER_FORMATS = {
    rb"\xba\x16\x4f\x2f": "a fastText .bin model. Use the .vec file that comes with it.",
    rb"\x80[\x02-\x05]": (
        "a pickle, such as a saved gensim model, and opening one could run code. If you trust it, "
        "export it with gensim's save_word2vec_format and use that file."
    ),
    rb"\x93NUMPY": (
        "a NumPy array, which holds no words. Use the folder of its spaCy pipeline, "
        "or a file written by gensim's save_word2vec_format."
    ),
    rb"PK\x03\x04": "a zip archive. Unpack it and use the vector file inside.",
    rb"(?s:.{257})ustar[\0 ]|BZh\d1AY|\xfd7zXZ": (
        "a tar, bzip2 or xz archive. Unpack it and use the vector file or spaCy folder inside."
    ),
    rb"\xff\xfe|\xfe\xff": "UTF-16 text. Save it as UTF-8.",
    rb"[^\r\n]*\d ?\r[^\r\n]": "text whose lines end in a lone CR. Save it with LF line endings.",
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` to fetch the real file.",
}


def read_vector_file(path: Path, selection: WordSelection) -> None:
    """Offer every entry of the file, which may be gzipped, to `selection`."""
    with path.open("rb") as file:
        is_gzipped = file.peek(2).startswith(b"\x1f\x8b")
        try:
            _read_stream(gzip.GzipFile(fileobj=file) if is_gzipped else file, path, selection)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise CapstextError(
                f"{path} is a truncated or damaged gzip file ({error}). {_DOWNLOAD_AGAIN}"
            ) from error


def _read_stream(stream: io.BufferedIOBase, path: Path, selection: WordSelection) -> None:
    head = stream.read(_CHUNK_BYTES)
    for signature, description in _OTHER_FORMATS.items():
        if re.match(signature, head):
            raise CapstextError(f"{path} is {description}")

    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    if header := _HEADER.match(head, start):
        start = header.end()
    first_line = head.count(b"\n", 0, start) + 1
    body = head[start:]
    width = _usual_width(body)
    stream.seek(start)

    if header is None:
        if width == 0:
            raise CapstextError(
                f"{path}, line 1: expected a word and then numbers such as 0.25, separated by "
                "spaces. Use a word2vec, GloVe or fastText .vec file."
            )
        _read_text(stream, path, selection, width, first_line)
        return

    count, dims = map(int, header.groups())
    if width != dims and _starts_with_raw_floats(body, dims):
        found = _read_binary(stream, path, selection, dims)
    elif width > dims:
        raise CapstextError(
            f"{path}, line {first_line - 1}: the header says {dims} dimensions, "
            f"but the rows have {width} numbers. Correct the header."
        )
    else:
        found = _read_text(stream, path, selection, dims, first_line)
    if found < count:
        raise CapstextError(
            f"{path} is truncated: its header promises {count:,} vectors, and it holds {found:,}. "
            f"{_DOWNLOAD_AGAIN} If you shortened it on purpose, correct the header."
        )


def _usual_width(body: bytes) -> int:
    """Count the numbers that end most of the first lines; a word such as "route 66" adds one."""
    rows = [line.split() for line in body.split(b"\n")[:_SAMPLE_LINES]]
    widths = [_numbers_at_end(fields[1:]) for fields in rows if fields]
    return statistics.mode(widths) if widths else 0


def _numbers_at_end(fields: list[bytes]) -> int:
    return len(list(takewhile(_NUMBER.fullmatch, reversed(fields))))


def _starts_with_raw_floats(body: bytes, dims: int) -> bool:
    """Tell a binary file from a text file with a fault, which deserves a line number."""
    if _usual_width(body.lstrip().partition(b"\n")[0]) >= min(dims, 2):
        return False
    first_vector = body.partition(b" ")[2][: 4 * dims]
    return _NOT_PLAIN_ASCII.search(first_vector) is not None


def _read_text(
    stream: io.BufferedIOBase, path: Path, selection: WordSelection, dims: int, first_line: int
) -> int:
    found = 0
    for line_number, raw_line in enumerate(stream, first_line):
        line = raw_line.rstrip().replace(b"\t", b" ")
        if not line:
            continue
        found += 1
        if line.count(b" ") == dims:  # the usual row, without the cost of splitting it
            spelling, _, numbers = line.partition(b" ")
        else:
            spelling, *fields = line.rsplit(None, dims)
            if len(fields) < dims:
                raise CapstextError(
                    f"{path}, line {line_number}: expected a word and {dims} numbers, found "
                    f"{len(fields)}. The file is truncated or damaged. {_DOWNLOAD_AGAIN}"
                )
            numbers = b" ".join(fields)
        if word := selection.accept(spelling.strip()):
            try:
                with np.errstate(over="ignore"):  # too large a number is reported as not finite
                    vector = np.array(numbers.split(b" "), dtype=np.float32)
            except ValueError as error:
                raise CapstextError(
                    f"{path}, line {line_number}: expected {dims} numbers such as 0.25 after "
                    f"{word!r} ({error}). Correct the line."
                ) from error
            selection.add(word, vector)
    return found


def _read_binary(stream: io.BufferedIOBase, path: Path, selection: WordSelection, dims: int) -> int:
    vector_bytes = 4 * dims
    found = 0
    buffer = b""
    while chunk := stream.read(_CHUNK_BYTES):
        buffer += chunk
        start = 0
        while True:
            space = buffer.find(b" ", start)
            end = space + 1 + vector_bytes
            if space < 0 or end > len(buffer):
                break  # the entry goes on in the next chunk
            # The original tool ends each vector with a newline; gensim does not.
            if word := selection.accept(buffer[start:space].lstrip(b"\n")):
                selection.add(word, np.frombuffer(buffer, "<f4", dims, space + 1).copy())
            start = end
            found += 1
        buffer = buffer[start:]
        if len(buffer) > _MAX_WORD_BYTES + vector_bytes:
            break
    if buffer.strip():
        raise CapstextError(
            f"{path} is truncated or damaged at vector {found + 1:,}. {_DOWNLOAD_AGAIN}"
        )
    return found

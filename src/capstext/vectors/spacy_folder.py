"""Read the vectors of a saved spaCy pipeline without importing spaCy."""

import json
from pathlib import Path
from tokenize import TokenError

import msgpack
import numpy as np
from numpy.typing import NDArray

from capstext.errors import CapstextError
from capstext.vectors.selection import WordSelection

# What the parsers of JSON, msgpack and arrays raise for a damaged file, or the code that uses it.
_DAMAGE = (
    ValueError,
    EOFError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
)

# spaCy keys its own symbols by number, not by hash. These ones are also ordinary words.
SYMBOL_WORDS = {
    "ID": 64,
    "X": 101,
    "agent": 401,
    "aux": 405,
    "cc": 407,
    "cop": 411,
    "dep": 414,
    "det": 415,
    "mark": 423,
    "meta": 424,
    "neg": 425,
    "num": 431,
    "number": 432,
    "possessive": 441,
    "prep": 443,
    "root": 449,
}


def read_spacy_folder(folder: Path, selection: WordSelection) -> None:
    """Offer every word that has a vector to `selection`, the most frequent first."""
    vocab = _find_vocab(folder)
    try:
        config = vocab / "vectors.cfg"
        if config.exists() and json.loads(config.read_bytes()).get("mode") == "floret":
            raise CapstextError(
                f"{folder} holds floret vectors, which have no list of words. Use the .vec file "
                "that floret writes, or fastText's vectors for the language."
            )
        row_of_key = msgpack.unpackb((vocab / "key2row").read_bytes(), strict_map_key=False)
        if not row_of_key:
            raise CapstextError(
                f"{folder} is a spaCy pipeline without word vectors. "
                "Use one whose name ends in _md or _lg."
            )
        table = _mapped(vocab / "vectors")
        strings = json.loads((vocab / "strings.json").read_bytes())
        spellings = (string.encode(errors="surrogatepass") for string in strings)
        spelling_of_key = {_murmur_hash(spelling): spelling for spelling in spellings}
        spelling_of_key |= {key: word.encode() for word, key in SYMBOL_WORDS.items()}
        for key in _by_frequency(row_of_key):
            if word := selection.accept(spelling_of_key.get(key, b"")):
                vector = table[int(row_of_key[key])].reshape(table.shape[1])
                selection.add(word, np.array(vector, dtype=np.float32))
    except _DAMAGE as error:
        raise CapstextError(
            f"{vocab} holds a truncated or damaged file. Install or save the pipeline again."
        ) from error


def _mapped(file: Path) -> NDArray[np.generic]:
    """Map the table, [rows, dimensions], into memory, since only some rows are read."""
    try:
        table: NDArray[np.generic] = np.load(file, mmap_mode="r", allow_pickle=False)
    except (MemoryError, SyntaxError, TokenError) as error:
        # NumPy sets aside the length that a header claims, and parses the header as Python.
        raise ValueError("the header is damaged") from error
    return table


def _find_vocab(folder: Path) -> Path:
    # An installed package holds the pipeline one level down, and an unpacked archive two.
    for levels in range(3):
        found = sorted(path.parent for path in folder.glob("*/" * levels + "vocab/strings.json"))
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(str(vocab.parent) for vocab in found)
            raise CapstextError(f"{folder} holds several spaCy pipelines. Name one of: {names}.")
    raise CapstextError(
        f"{folder} is a folder but not a spaCy pipeline: it has no vocab/strings.json. "
        "Name a pipeline's folder, a vector file, or hf:OWNER/NAME."
    )


def _by_frequency(row_of_key: dict[int, int]) -> list[int]:
    """Order words by frequency, as rows are; in a pruned table, rarer words share those rows."""
    owner_of_row: dict[int, int] = {}
    for key, row in row_of_key.items():
        owner_of_row.setdefault(row, key)
    owners = [owner_of_row[row] for row in sorted(owner_of_row)]
    return owners + [key for key, row in row_of_key.items() if owner_of_row[row] != key]


def _murmur_hash(data: bytes) -> int:
    """Compute MurmurHash64A with seed 1, which is spaCy's key for a string."""
    multiplier = 0xC6A4A7935BD1E995
    mask = 2**64 - 1
    state = 1 ^ (len(data) * multiplier & mask)
    for start in range(0, len(data), 8):
        block = int.from_bytes(data[start : start + 8], "little")
        if start + 8 <= len(data):
            block = block * multiplier & mask
            block = (block ^ block >> 47) * multiplier & mask
        state = (state ^ block) * multiplier & mask
    state = (state ^ state >> 47) * multiplier & mask
    return state ^ state >> 47

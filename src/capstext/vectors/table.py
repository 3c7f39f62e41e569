"""What a source of pretrained vectors yields."""

from typing import NamedTuple

from capstext.text.bags import Floats


class WordTable(NamedTuple):
    """Vectors of whole words, the most frequent first."""

    words: list[str]
    vectors: Floats  # [words, dims]
    source: str  # a file's or folder's name; the model records it, so it is never a path


class PieceTable(NamedTuple):
    """Vectors of word pieces, with the tokeniser that cuts text into them."""

    tokenizer_json: str
    vectors: Floats  # [pieces, dims]; the row is the piece's id
    source: str  # hf:OWNER/NAME@COMMIT

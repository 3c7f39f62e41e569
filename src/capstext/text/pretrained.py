"""From words to rows of a frozen, pretrained table."""

from array import array
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from capstext import native
from capstext.runtime.lazy import lazy
from capstext.text.bags import Bags, Floats, Integers
from capstext.text.words import LONGEST_WORD

# The table is stored as int8, with this many steps to a dimension's standard deviation.
STEPS_PER_DEVIATION = 24


class WordLookup:
    """A row per word: as written, or else in any other case."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        numbered = list(enumerate(words, 1))
        self._rows = {word.lower(): row for row, word in reversed(numbered)}
        self._rows.update((word, row) for row, word in numbered)

    def bags(self, words: Sequence[str]) -> Bags:
        find = self._rows.get
        rows = np.array([find(word) or find(word.lower(), 0) for word in words], np.int32)
        return Bags.of(rows, np.ones(len(words), np.intp))


class PieceLookup:
    """A row for each of a word's pieces."""

    def __init__(self, tokenizer_json: str, rows: Integers | None = None) -> None:
        """Wrap a table. `rows` [pieces] gives each piece's row, or 0; by default, id plus one."""
        self.tokenizer_json, alike = tokenizer_json, _lookups.get(tokenizer_json)
        self.tokenizer: Any = alike.tokenizer if alike else _parsed(tokenizer_json)
        _lookups[tokenizer_json] = self
        steps = self.tokenizer.normalizer, self.tokenizer.pre_tokenizer
        names = [type(step).__name__ for step in steps]
        self._is_bert = names == ["BertNormalizer", "BertPreTokenizer"]
        self._tokenize = self.tokenizer.model.tokenize
        self.rows = np.arange(1, self.tokenizer.get_vocab_size() + 1) if rows is None else rows

    def __reduce__(self) -> tuple[object, ...]:
        return PieceLookup, (self.tokenizer_json, self.rows)

    def bags(self, words: Sequence[str]) -> Bags:
        if self._lexicon:
            pieces = Bags.from_native(self._lexicon.pieces(words, self._packed_pieces))
        else:
            lists = list(map(self._pieces_of, words))
            ids = np.fromiter(chain.from_iterable(lists), np.intp)
            pieces = Bags.of(ids, np.fromiter(map(len, lists), np.intp))
        rows, sizes = self.rows[pieces.ids], pieces.sizes
        if sizes.all():
            return Bags(rows, sizes, pieces.starts)
        # The tokeniser drops some characters altogether.
        return Bags.of(np.insert(rows, pieces.starts[sizes == 0], 0), np.maximum(sizes, 1))

    @lazy
    def _lexicon(self) -> "native.core.Lexicon | None":
        """Index the pieces in their order, if the tokeniser is BERT's with its usual settings."""
        model = self.tokenizer.model
        is_usual = getattr(model, "continuing_subword_prefix", "") == "##" and (
            getattr(model, "max_input_chars_per_word", 0) >= LONGEST_WORD
        )
        if not (native.is_on and self._is_bert and is_usual):
            return None
        names = list(map(model.id_to_token, range(self.tokenizer.get_vocab_size(False))))
        return None if None in names else native.core.Lexicon(names)

    def _packed_pieces(self, word: str) -> bytes:
        return array("i", self._pieces_of(word)).tobytes()

    def _pieces_of(self, word: str) -> list[int]:
        # BERT's preparation leaves such a word as it is, and takes most of the time.
        if self._is_bert and word.isascii() and word.isalnum() and word == word.lower():
            return [piece.id for piece in self._tokenize(word)]
        # The space gets byte-level tokenisers to use the pieces that start a word.
        ids: list[int] = self.tokenizer.encode(" " + word, add_special_tokens=False).ids
        return ids

    def cut(self, run: str) -> list[str]:
        """Cut text written without spaces where its pieces begin."""
        offsets = self.tokenizer.encode(run, add_special_tokens=False).offsets
        cuts = sorted({0, len(run), *(start for start, _ in offsets)})
        return [run[start:end] for start, end in pairwise(cuts)]


# Parsing stops every other thread, so a model that replaces another takes over its tokeniser.
_lookups: WeakValueDictionary[str, PieceLookup] = WeakValueDictionary()


def _parsed(tokenizer_json: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class Pretrained:
    """A lookup with its table, [rows, dimensions], whose row 0 is zero."""

    def __init__(self, lookup: WordLookup | PieceLookup, table: NDArray[np.int8]) -> None:
        self.lookup = lookup
        self.table = table
        self.widths: tuple[int, ...] = (table.shape[1],)  # of the parts of a word's vector

    def vectors(self, words: Sequence[str], *, mean: bool = False) -> Floats:
        """Average each word's pieces, or scale their sum to unit size: [words, dimensions]."""
        bags = self.lookup.bags(words)
        vectors = bags.sum(self.table)
        pieces = bags.sizes.astype(np.float32)[:, None]
        vectors /= STEPS_PER_DEVIATION * (pieces if mean else np.sqrt(pieces))
        return vectors

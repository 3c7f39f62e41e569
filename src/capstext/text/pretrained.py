"""From words to rows of a frozen, pretrained table."""

from array import array
from collections.abc import Sequence
from itertools import chain
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from capstext import native
from capstext.runtime.lazy import lazy
from capstext.text.bags import Bags, Floats, Integers
from capstext.text.chunk_pieces import Encoding
from capstext.text.piece_windows import piece_ids
from capstext.text.sums import sum_rows
from capstext.text.word_lookup import WordLookup
from capstext.text.words import LONGEST_WORD

# The table is stored as int8, with this many steps to a dimension's standard deviation.
STEPS_PER_DEVIATION = 24


class PieceLookup:
    """A row for each of a word's pieces."""

    def __init__(self, tokenizer_json: str, rows: Integers | None = None) -> None:
        """Wrap a table. `rows` [pieces] gives each piece's row, or 0; by default, id plus one."""
        self.tokenizer_json = tokenizer_json
        self._parsed = _in_use.get(tokenizer_json) or _Parsed(tokenizer_json)
        _in_use[tokenizer_json] = self._parsed
        self.tokenizer = self._parsed.tokenizer
        steps = self.tokenizer.normalizer, self.tokenizer.pre_tokenizer
        step_names = [type(step).__name__ for step in steps]
        self._is_bert = step_names == ["BertNormalizer", "BertPreTokenizer"]
        self.cut_chunks: dict[str, list[str]] = {}  # which its splitters fill
        self._tokenize = self.tokenizer.model.tokenize
        self.rows = np.arange(1, self.tokenizer.get_vocab_size() + 1) if rows is None else rows

    def __reduce__(self) -> tuple[object, ...]:
        return PieceLookup, (self.tokenizer_json, self.rows)

    def encode(self, sequence: str, *, add_special_tokens: bool) -> Encoding:
        """Stand in for the tokeniser, so that what holds it is pickled without a second copy."""
        return self.tokenizer.encode(sequence, add_special_tokens=add_special_tokens)

    def bags(self, words: Sequence[str]) -> Bags:
        if self._lexicon:
            pieces = Bags.from_native(self._lexicon.pieces(words, self._packed_pieces))
        else:
            lists = list(map(self._pieces_of, words))
            ids = np.fromiter(chain.from_iterable(lists), np.intp)
            pieces = Bags.of(ids, np.fromiter(map(len, lists), np.intp))
        rows = self.rows[pieces.ids]
        sizes = pieces.sizes
        if sizes.all():
            return Bags(rows, sizes, pieces.starts)
        # The tokeniser drops some characters altogether. A word of those gets the zero row.
        return Bags.of(np.insert(rows, pieces.starts[sizes == 0], 0), np.maximum(sizes, 1))

    @lazy
    def _lexicon(self) -> "native.core.Lexicon | None":
        """Index the pieces in their order, if the tokeniser is BERT's with its usual settings."""
        model = self.tokenizer.model
        has_usual_prefix = getattr(model, "continuing_subword_prefix", "") == "##"
        reads_any_word = getattr(model, "max_input_chars_per_word", 0) >= LONGEST_WORD
        if not (native.is_on and self._is_bert and has_usual_prefix and reads_any_word):
            return None
        names = list(map(model.id_to_token, range(self.tokenizer.get_vocab_size(False))))
        return None if None in names else native.core.Lexicon(names)

    def _packed_pieces(self, word: str) -> bytes:
        return array("i", self._pieces_of(word)).tobytes()

    def _pieces_of(self, word: str) -> list[int]:
        # BERT's preparation leaves such a word as it is, and takes most of the time.
        if self._is_bert and word.isascii() and word.isalnum() and word == word.lower():
            return [piece.id for piece in self._tokenize(word)]
        return piece_ids(self.tokenizer, word)


class _Parsed:
    """A tokeniser, in a form that can be weakly referred to."""

    def __init__(self, tokenizer_json: str) -> None:
        from tokenizers import Tokenizer

        self.tokenizer: Tokenizer = Tokenizer.from_str(tokenizer_json)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()


# Parsing is slow and stops every other thread, so all that are alive share their tokeniser.
_in_use: WeakValueDictionary[str, _Parsed] = WeakValueDictionary()


class Pretrained:
    """A lookup with its table, [rows, dimensions], whose row 0 is zero."""

    def __init__(self, lookup: WordLookup | PieceLookup, table: NDArray[np.int8]) -> None:
        self.lookup = lookup
        self.table = table
        self.widths: tuple[int, ...] = (table.shape[1],)  # of the parts of a word's vector

    def vectors(self, words: Sequence[str], *, mean: bool = False) -> Floats:
        """Average each word's pieces, or scale their sum to unit size: [words, dimensions]."""
        bags = self.lookup.bags(words)
        vectors = sum_rows(bags, self.table)
        pieces = bags.sizes.astype(np.float32)[:, None]
        vectors /= STEPS_PER_DEVIATION * (pieces if mean else np.sqrt(pieces))
        return vectors

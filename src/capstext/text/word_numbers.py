"""Turn inputs into numbers, so that each distinct word is worked on only once."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from capstext import native
from capstext.text.bags import Bags
from capstext.text.masking import masked_inputs, masked_texts
from capstext.text.splitting import PiecedWord, with_opening_marked

# Ordinary chunks repeat and are worth remembering. A sentence of Chinese is neither.
_LONGEST_REMEMBERED_CHUNK = 48
_PADDING = ""


class WordNumbers(dict[str, bytes]):
    """Gives each distinct word a number, from 1, splitting each distinct chunk only once.

    As a dictionary, it maps a chunk to its words' numbers, packed as int32. Joining those bytes
    turns a text into numbers with no Python code run per word.
    """

    def __init__(self, words_of: Callable[[str], list[str]], *, masks: bool = False) -> None:
        self.words = [_PADDING]
        self._masks = masks  # whether identifiers are numbered as their shapes
        self._words_of = words_of
        self._packed: dict[str, bytes] = {}

    def __missing__(self, chunk: str) -> bytes:
        packed = b"".join(map(self._pack, self._words_of(chunk)))
        if len(chunk) <= _LONGEST_REMEMBERED_CHUNK:
            self[chunk] = packed
        return packed

    def _pack(self, word: str) -> bytes:
        packed = self._packed.get(word)
        if packed is None:
            packed = self._packed[word] = len(self.words).to_bytes(4, "little")
            self.words.append(word)
        return packed

    def number(self, inputs: Iterable[Sequence[str]]) -> Bags:
        """Return one bag of word numbers per input, each input being a list of chunks."""
        if self._masks:
            inputs = masked_inputs(inputs)
        numbers_of = self.__getitem__
        packed = [b"".join(map(numbers_of, chunks)) for chunks in inputs]
        sizes = np.fromiter(map(len, packed), np.intp, len(packed)) // 4
        return Bags.of(np.frombuffer(b"".join(packed), "<i4"), sizes)

    def number_texts(self, texts: Iterable[str]) -> Bags:
        return self.number(map(str.split, texts))


class PiecedWordNumbers(WordNumbers):
    """Numbers a word anew wherever its pieces differ, as RoBERTa's do at the start of a text."""

    def __init__(self, words_of: Callable[[str], list[str]]) -> None:
        super().__init__(words_of)
        self._packed_by_pieces: dict[tuple[str, tuple[int, ...]], bytes] = {}

    def _pack(self, word: str) -> bytes:
        assert isinstance(word, PiecedWord)
        key = word, word.ids
        if key not in self._packed_by_pieces:
            self._packed_by_pieces[key] = len(self.words).to_bytes(4, "little")
            self.words.append(word)
        return self._packed_by_pieces[key]

    def number(self, inputs: Iterable[Sequence[str]]) -> Bags:
        return super().number(map(with_opening_marked, inputs))


class _NumbersInLexicon(WordNumbers):
    """Keeps the words where native code can find and add to them."""

    def __init__(self, words_of: Callable[[str], list[str]], *, masks: bool = False) -> None:
        super().__init__(words_of, masks=masks)
        self._lexicon = native.core.Lexicon([])

    def _pack(self, word: str) -> bytes:
        number = self._lexicon.add(word)
        if number == len(self.words):
            self.words.append(word)
        return number.to_bytes(4, "little")


class NativeTokenNumbers(_NumbersInLexicon):
    """Numbers a tagger's ASCII tokens in native code, and the others in Python."""

    def number(self, inputs: Iterable[Sequence[str]]) -> Bags:
        if self._masks:
            inputs = masked_inputs(inputs)
        return Bags.from_native(self._lexicon.tokens(inputs, self.words, self.__getitem__))


class NativeWordNumbers(_NumbersInLexicon):
    """Cuts and numbers a classifier's ASCII chunks in native code, and the others in Python."""

    def number(self, inputs: Iterable[Sequence[str]]) -> Bags:
        return self.number_texts(map(" ".join, inputs))

    def number_texts(self, texts: Iterable[str]) -> Bags:
        if self._masks:
            texts = masked_texts(texts)
        return Bags.from_native(self._lexicon.texts(texts, self.words, self.__getitem__))

"""The one path from a user's input to words, shared by training and prediction."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, dropwhile, pairwise
from typing import Literal

import numpy as np

from capstext import native
from capstext.text.bags import Bags, Floats
from capstext.text.features import Extractor, FeatureIndex, character_ngrams, plain_ngrams
from capstext.text.masking import masked_inputs, masked_texts
from capstext.text.pieces import GLUED, EncoderPieces, PiecedWord
from capstext.text.pretrained import PieceLookup, Pretrained
from capstext.text.words import characters, clip, is_unspaced, normalise, simplify, split_chunk

# Ordinary chunks repeat and are worth remembering. A sentence of Chinese is neither.
_LONGEST_REMEMBERED_CHUNK = 48
_PADDING = ""
_OPENS_TEXT = "\r"  # marks a text's first chunk; no chunk holds white space

# A text is cut into words. A tagger's tokens stay whole, or get lower case and zeros for digits.
WordStyle = Literal["words", "tokens", "simplified tokens"]


@dataclass(frozen=True)
class Featuriser:
    """A model's word inputs. A part that the model does not use is None."""

    word_style: WordStyle
    pretrained: Pretrained | None = None
    spellings: FeatureIndex | None = None  # rows of the learned embedding
    ngrams: FeatureIndex | None = None  # rows of the n-gram votes
    forms: FeatureIndex | None = None  # rows of a learned table of whole words
    averages_pieces: bool = False  # rather than scaling their sum to unit size
    max_length: int | None = None  # a text's later words are not read
    masks_identifiers: bool = False
    tokenises_whole_text: bool = False  # for an encoder, rather than each word apart

    def vectors(self, words: Sequence[str]) -> Floats:
        assert self.pretrained
        return self.pretrained.vectors(words, mean=self.averages_pieces)

    @property
    def pieces(self) -> EncoderPieces | None:
        return self.pretrained if isinstance(self.pretrained, EncoderPieces) else None

    @property
    def ngrams_of(self) -> Extractor:
        return plain_ngrams if self.pieces else character_ngrams

    def numbers(self) -> "WordNumbers":
        """Start a new numbering of words."""
        if self.tokenises_whole_text:
            return _PiecedWordNumbers(self.words_of)
        is_native = native.is_on and self.word_style == "words" and not self.pieces
        # An encoder reads the text as it is. Only the features beside it are learned from shapes.
        masks = self.masks_identifiers and not self.pieces
        return (_NativeWordNumbers if is_native else WordNumbers)(self.words_of, masks=masks)

    def words_in(self, text: str) -> list[str]:
        return [word.removeprefix(GLUED) for chunk in text.split() for word in self.words_of(chunk)]

    def words_read(self, text: str) -> list[str]:
        return self.words_in(text)[: self.max_length]

    def words_of(self, chunk: str) -> list[str]:
        """Return the words of a tagger's token, or of what stands between spaces in a text."""
        if self.word_style != "words":
            word = clip(normalise(chunk)) or " "
            return [word if self.word_style == "tokens" else simplify(word)]
        if isinstance(self.pretrained, EncoderPieces):
            if self.tokenises_whole_text:
                return _pieced_words(chunk, self.pretrained)
            return _as_written(chunk, self.unclipped_words(chunk))
        if chunk.isalnum() and chunk.isascii():  # by far the commonest kind
            return [clip(chunk.lower())]
        return list(map(clip, self.unclipped_words(chunk)))

    def unclipped_words(self, chunk: str) -> list[str]:
        """Return a classifier's words at full length. Together they spell the normalised chunk."""
        if self.tokenises_whole_text and self.pieces:
            return [word.lower() for word, _ in self.pieces.cut(chunk)]
        words = split_chunk(chunk)
        if chunk.isascii():
            return words
        return [part for word in words for part in self._cut_if_unspaced(word)]

    def _cut_if_unspaced(self, word: str) -> list[str]:
        if not is_unspaced(word):
            return [word]
        if self.pretrained and isinstance(self.pretrained.lookup, PieceLookup):
            return self.pretrained.lookup.cut(word)
        return characters(word)


def _pieced_words(chunk: str, pieces: EncoderPieces) -> list[str]:
    cut = pieces.cut(chunk.removeprefix(_OPENS_TEXT), opens_text=chunk.startswith(_OPENS_TEXT))
    return [
        PiecedWord.of(GLUED + clip(word) if place else clip(word), ids)
        for place, (word, ids) in enumerate(cut)
    ]


def _as_written(chunk: str, words: list[str]) -> list[str]:
    """Restore the letter case, and mark words with no space before, as a transformer reads both."""
    cased, ends = normalise(chunk), list(accumulate(map(len, words), initial=0))
    if len(cased) == ends[-1]:  # a few letters, such as İ, are longer in lower case
        words = [cased[start:end] for start, end in pairwise(ends)]
    return [GLUED * (place > 0) + clip(word) for place, word in enumerate(words)]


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
        find, join = self.__getitem__, b"".join
        packed = [join(map(find, chunks)) for chunks in inputs]
        sizes = np.fromiter(map(len, packed), np.intp, len(packed)) // 4
        return Bags.of(np.frombuffer(join(packed), "<i4"), sizes)

    def number_texts(self, texts: Iterable[str]) -> Bags:
        return self.number(map(str.split, texts))


class _PiecedWordNumbers(WordNumbers):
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
        return super().number(map(_with_opening_marked, inputs))


def _with_opening_marked(chunks: Sequence[str]) -> list[str]:
    marked = list(dropwhile(lambda chunk: not normalise(chunk), chunks))
    if marked:
        marked[0] = _OPENS_TEXT + marked[0]
    return marked


class _NativeWordNumbers(WordNumbers):
    """Cuts and numbers a classifier's ASCII chunks in native code, and the others in Python."""

    def __init__(self, words_of: Callable[[str], list[str]], *, masks: bool = False) -> None:
        super().__init__(words_of, masks=masks)
        self._lexicon = native.core.Lexicon([])

    def _pack(self, word: str) -> bytes:
        number = self._lexicon.add(word)
        if number == len(self.words):
            self.words.append(word)
        return number.to_bytes(4, "little")

    def number_texts(self, texts: Iterable[str]) -> Bags:
        if self._masks:
            texts = masked_texts(texts)
        return Bags.from_native(self._lexicon.texts(texts, self.words, self.__getitem__))

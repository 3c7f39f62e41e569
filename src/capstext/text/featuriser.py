"""The one path from a user's input to words, shared by training and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

from capstext import native
from capstext.runtime.lazy import lazy
from capstext.text.bags import Floats
from capstext.text.feature_names import Extractor, character_ngrams, plain_ngrams
from capstext.text.features import FeatureIndex
from capstext.text.offsets import NativeWordOffsets, WordOffsets
from capstext.text.pieces import EncoderPieces
from capstext.text.pretrained import PieceLookup, Pretrained
from capstext.text.splitting import GLUED, Splitter, WordStyle
from capstext.text.word_numbers import (
    NativeTokenNumbers,
    NativeWordNumbers,
    PiecedWordNumbers,
    WordNumbers,
)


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

    def numbers(self) -> WordNumbers:
        """Start a new numbering of words."""
        words_of = self._splitter.words_of
        if self.tokenises_whole_text:
            return PiecedWordNumbers(words_of)
        if self.pieces:
            # An encoder reads the text as it is. Only the features beside it learn from shapes.
            return WordNumbers(words_of)
        if native.is_on and self.word_style == "words":
            return NativeWordNumbers(words_of, masks=self.masks_identifiers)
        if native.is_on and self.word_style == "tokens":
            return NativeTokenNumbers(words_of, masks=self.masks_identifiers)
        return WordNumbers(words_of, masks=self.masks_identifiers)

    def words_in(self, text: str) -> list[str]:
        """List all of a text's words, without the mark of glued ones."""
        words_of = self._splitter.words_of
        return [word.removeprefix(GLUED) for chunk in text.split() for word in words_of(chunk)]

    def words_read(self, text: str) -> list[str]:
        return self.words_in(text)[: self.max_length]

    def words_of(self, chunk: str) -> list[str]:
        """Return the words of a tagger's token, or of what stands between spaces in a text."""
        return self._splitter.words_of(chunk)

    def unclipped_words(self, chunk: str) -> list[str]:
        """Return a classifier's words at full length. Together they spell the normalised chunk."""
        return self._splitter.unclipped_words(chunk)

    def offsets(self) -> WordOffsets:
        """Start a new record of where a classifier's words stand in their chunks."""
        is_native = native.is_on and not self.tokenises_whole_text
        return (NativeWordOffsets if is_native else WordOffsets)(self.unclipped_words)

    @lazy
    def _splitter(self) -> Splitter:
        lookup = self.pretrained.lookup if self.pretrained else None
        has_encoder = self.pieces is not None
        return Splitter(
            self.word_style,
            tokenizer=lookup if isinstance(lookup, PieceLookup) else None,
            feeds_transformer=has_encoder,
            tokenises_whole_text=has_encoder and self.tokenises_whole_text,
            remembered=lookup.cut_chunks if isinstance(lookup, PieceLookup) else {},
        )

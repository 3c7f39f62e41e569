"""From a tagger's token, or what stands between a text's spaces, to the words that a model reads.

What stands between two spaces is a chunk.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, dropwhile, pairwise
from typing import Literal, Self

from .chunk_pieces import Tokenizer, words_with_pieces
from .words import (
    LONGEST_WORD,
    WORD,
    characters,
    clip,
    is_unspaced,
    normalise,
    simplify,
    split_chunk,
)

# A text is cut into words. A tagger's tokens stay whole, or get lower case and zeros for digits.
WordStyle = Literal["words", "tokens", "simplified tokens"]

# A chunk holds no white space, so these can be marks.
GLUED = "\n"  # starts a word that had no space before it
_OPENS_TEXT = "\r"  # starts a text's first chunk

_MAX_REMEMBERED = 30_000  # chunks, which take about 20 MB


class PiecedWord(str):
    """A classifier's word, with the ids of the pieces that it has in its place in the text."""

    ids: tuple[int, ...]

    @classmethod
    def of(cls, spelling: str, ids: Sequence[int]) -> Self:
        word = cls(spelling)
        word.ids = tuple(ids)
        return word


@dataclass(frozen=True)
class Splitter:
    word_style: WordStyle
    tokenizer: Tokenizer | None = None  # if the model uses word pieces
    feeds_transformer: bool = False  # which reads letter case, and where the spaces were
    tokenises_whole_text: bool = False  # for a transformer, rather than each word apart
    # The words of chunks that any splitter with this tokeniser has cut, if they share a store.
    remembered: dict[str, list[str]] = field(default_factory=dict, compare=False)

    def words_of(self, chunk: str) -> list[str]:
        """Return the words of a chunk or a token.

        If the whole text is tokenised, its chunks first go through `with_opening_marked`.
        """
        if self.word_style != "words":
            word = clip(normalise(chunk)) or " "
            return [word if self.word_style == "tokens" else simplify(word)]
        if self.tokenises_whole_text:
            return self._pieced_words(chunk)
        if self.feeds_transformer:
            return self._cased_words(chunk)
        if chunk.isalnum() and chunk.isascii():  # by far the commonest kind
            return [clip(chunk.lower())]
        return list(map(clip, self.unclipped_words(chunk)))

    def unclipped_words(self, chunk: str) -> list[str]:
        """Return a classifier's words at full length. Together they spell the normalised chunk."""
        if self.tokenises_whole_text:
            return [word.lower() for word, _ in self._words_with_pieces(chunk, opens_text=False)]
        words = split_chunk(chunk)
        if chunk.isascii():
            return words
        return [part for word in words for part in self._cut_if_unspaced(word)]

    def _cut_if_unspaced(self, word: str) -> list[str]:
        """Cut text written without spaces where its pieces begin, or else into characters."""
        if not is_unspaced(word):
            return [word]
        if self.tokenizer is None:
            return characters(word)
        offsets = self.tokenizer.encode(word, add_special_tokens=False).offsets
        cuts = sorted({0, len(word), *(start for start, _ in offsets)})
        return [word[start:end] for start, end in pairwise(cuts)]

    def _cased_words(self, chunk: str) -> list[str]:
        """Return the words with their letter case restored."""
        words = self.unclipped_words(chunk)
        cased = normalise(chunk)
        cuts = list(accumulate(map(len, words), initial=0))
        if len(cased) == cuts[-1]:  # a few letters, such as İ, are longer in lower case
            words = [cased[start:end] for start, end in pairwise(cuts)]
        return [_in_place(word, place) for place, word in enumerate(words)]

    def _pieced_words(self, chunk: str) -> list[str]:
        """Each fit of a run cuts the same texts, and asking the tokeniser is slow."""
        words = self.remembered.get(chunk)
        if words is None:
            words = self._new_pieced_words(chunk)
            if len(chunk) <= LONGEST_WORD and len(self.remembered) < _MAX_REMEMBERED:
                self.remembered[chunk] = words
        return words

    def _new_pieced_words(self, chunk: str) -> list[str]:
        opens_text = chunk.startswith(_OPENS_TEXT)
        found = self._words_with_pieces(chunk.removeprefix(_OPENS_TEXT), opens_text=opens_text)
        return [
            PiecedWord.of(_in_place(word, place), ids) for place, (word, ids) in enumerate(found)
        ]

    def _words_with_pieces(self, chunk: str, *, opens_text: bool) -> list[tuple[str, list[int]]]:
        assert self.tokenizer is not None
        parts: list[str] = []
        for word in WORD.findall(normalise(chunk)):
            parts += characters(word) if is_unspaced(word) else [word]
        return words_with_pieces(self.tokenizer, parts, opens_text=opens_text)


def with_opening_marked(chunks: Sequence[str]) -> list[str]:
    """Mark a text's first visible chunk, to which some tokenisers give other pieces."""
    from_first = list(dropwhile(lambda chunk: not normalise(chunk), chunks))
    if from_first:
        from_first[0] = _OPENS_TEXT + from_first[0]
    return from_first


def _in_place(word: str, place: int) -> str:
    """Clip a chunk's word, and mark it as glued unless it is the first."""
    return clip(word) if place == 0 else GLUED + clip(word)

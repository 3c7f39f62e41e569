"""Find the words and phrases that set a group of texts apart from the rest of its pile."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import log

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from capstext.text.words import characters, is_plain_word, is_unspaced, split_chunk

_PHRASES = 5
_LONGEST = 3  # words, or characters of a script without spaces
_READ_CHARACTERS = 2000
_LENGTH_BONUS = 0.3  # for each further word, since a phrase says more than its words
# scikit-learn's list has some words that are what a customer's message is about.
_STOP_WORDS = ENGLISH_STOP_WORDS - {"bill", "amount", "back", "call", "fire", "interest", "name"}
_STOP_WORDS -= {"system", "top", "empty", "full"}


class KeyPhrases:
    def __init__(self, pile: Sequence[str]) -> None:
        self._of_texts = [list(dict.fromkeys(_phrases_in(text))) for text in pile]
        self._counts = Counter(phrase for phrases in self._of_texts for phrase in phrases)

    def of(self, group: Sequence[int]) -> list[str]:
        """Rank by the texts of the group that hold a phrase, and by its rarity in the pile."""
        counts = Counter(phrase for text in group for phrase in self._of_texts[text])

        def merit(phrase: tuple[str, ...]) -> tuple[bool, float]:
            rarity = log((1 + len(self._of_texts)) / self._counts[phrase])
            own_share = counts[phrase] / self._counts[phrase]
            bonus = 1 + _LENGTH_BONUS * (len(phrase) - 1)
            return counts[phrase] > 1, counts[phrase] * rarity * own_share**0.5 * bonus

        chosen: list[tuple[str, ...]] = []
        seen: set[str] = set()
        for phrase in sorted(counts, key=merit, reverse=True):
            if len(chosen) == _PHRASES or (chosen and counts[phrase] == 1):
                break
            stems = [word.removesuffix("s") for word in phrase if word not in _STOP_WORDS]
            if seen.isdisjoint(stems) and len(set(stems)) == len(stems):
                chosen.append(phrase)
                seen.update(stems)
        return [("" if is_unspaced(phrase[0]) else " ").join(phrase) for phrase in chosen]


def _phrases_in(text: str) -> Iterator[tuple[str, ...]]:
    """List runs of words. None has a number or a mark, or a stop word at either end."""
    words = [word for chunk in text[:_READ_CHARACTERS].split() for word in split_chunk(chunk)]
    for start, word in enumerate(words):
        if is_unspaced(word):
            run = characters(word)
            for length in range(2, _LONGEST + 1):
                yield from zip(*(run[shift:] for shift in range(length)), strict=False)
            continue
        if not _is_telling(word):
            continue
        for end, last in enumerate(words[start : start + _LONGEST], start + 1):
            if is_unspaced(last) or not is_plain_word(last):
                break
            if _is_telling(last):
                yield tuple(words[start:end])


def _is_telling(word: str) -> bool:
    # Those are what remains of can't, won't and the like.
    is_stop_word = word in _STOP_WORDS or word in ("ca", "wo", "did", "does")
    return len(word) > 1 and is_plain_word(word) and not is_stop_word

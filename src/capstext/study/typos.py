"""Typing errors, for a probe of how much a model depends on exact spelling."""

import random
import re
from dataclasses import replace

from capstext.data.corpus import Corpus

_SHARE = 0.3  # of the words that are long enough
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")


def mistyped(corpus: Corpus) -> Corpus:
    """Put errors in each example's words, the same on every call."""
    inputs = []
    for words in corpus.word_lists(str.split):
        generator = random.Random(" ".join(words).encode(errors="replace"))
        inputs.append(corpus.unit.example_of([_with_errors(word, generator) for word in words]))
    return replace(corpus, inputs=inputs)


def _with_errors(text: str, generator: random.Random) -> str:
    def mistype(match: re.Match[str]) -> str:
        """Swap two letters, or drop or double one, but leave the first."""
        word = match[0]
        if generator.random() >= _SHARE:
            return word
        place = generator.randrange(1, len(word) - 1)
        first, second = word[place], word[place + 1]
        typed = generator.choice([second + first, second, first + first + second])
        return word[:place] + typed + word[place + 2 :]

    return _LONG_WORD.sub(mistype, text)

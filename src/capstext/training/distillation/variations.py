"""New texts for a teacher to label. Since it reads them, they need not keep their meaning."""

import random
from collections.abc import Iterator, Sequence

from capstext.text.pretrained import Pretrained
from capstext.text.words import is_plain_word
from capstext.training.augmentation.neighbours import table_words

_LONGEST_FRAGMENT = 10
_MOST_OUTSIDE_WORDS = 30_000


def outside_words(pretrained: Pretrained | None) -> list[str]:
    """The student has a vector for each, but learns what it means only if it meets it."""
    words = table_words(pretrained) if pretrained else []
    plain = dict.fromkeys(word.lower() for word in words if len(word) > 2 and is_plain_word(word))
    return list(plain)[:_MOST_OUTSIDE_WORDS]


def variations(
    examples: Sequence[list[str]], copies: int, outside: list[str], seed: int
) -> Iterator[tuple[int, list[str]]]:
    """Fragments, each with its example's place. Every other one takes in an outside word."""
    draw, unused = random.Random(seed), list[str]()
    for _ in range(copies):
        for number, words in enumerate(examples):
            if not words:
                continue
            size = draw.randint(1, min(len(words), _LONGEST_FRAGMENT))
            start = min(max(draw.randint(1 - size, len(words) - 1), 0), len(words) - size)
            fragment = words[start : start + size]
            if outside and draw.random() < 0.5:
                unused = unused or draw.sample(outside, len(outside))
                # The longer of two words is seldom the one that holds the phrase together.
                places = draw.sample(range(size), min(size, 2))
                place = max(places, key=lambda n: len(fragment[n]))
                fragment[place] = unused.pop()
            yield number, fragment

"""New texts for a teacher to label. Since it reads them, they need not keep their meaning."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from capstext.text.pretrained import Pretrained
from capstext.text.words import is_plain_word
from capstext.training.augmentation.neighbours import table_words

_LONGEST_FRAGMENT = 10
_LONGEST_SPLICED_PART = 20
_SPLICE_SHARE = 0.12
_LONE_WORD_SHARE = 0.2  # the rest are fragments
_MAX_OUTSIDE_WORDS = 30_000


class Variation(NamedTuple):
    words: list[str]
    origins: tuple[int, int]  # the places of the examples that it was made from, often one twice


def outside_words(pretrained: Pretrained | None) -> list[str]:
    """List unseen words. The student has their vectors, but must meet them to learn their sense."""
    words = table_words(pretrained) if pretrained else []
    plain = dict.fromkeys(word.lower() for word in words if len(word) > 2 and is_plain_word(word))
    return list(plain)[:_MAX_OUTSIDE_WORDS]


def variations(
    examples: Sequence[list[str]], copies: int, outside: list[str], seed: int
) -> Iterator[Variation]:
    """Make splices of two examples, outside words alone, and fragments."""
    draw = random.Random(seed)
    alone, inserted = _in_turns(outside, draw), _in_turns(outside, draw)
    filled = [number for number, words in enumerate(examples) if words]
    for number in filled * copies:
        words = examples[number]
        kind = draw.random()
        if kind < _SPLICE_SHARE:
            other = draw.choice(filled)
            yield Variation(_splice(words, examples[other], draw), (number, other))
        elif outside and kind < _SPLICE_SHARE + _LONE_WORD_SHARE:
            yield Variation([next(alone)], (number, number))
        else:
            newcomer = next(inserted) if outside and draw.random() < 0.5 else None
            yield Variation(_fragment(words, newcomer, draw), (number, number))


def _in_turns(words: list[str], draw: random.Random) -> Iterator[str]:
    """Yield the items without end, each before any comes again."""
    while words:
        yield from draw.sample(words, len(words))


def _splice(first: list[str], second: list[str], draw: random.Random) -> list[str]:
    """Join the start of one and the end of the other, so that their evidence must be weighed."""
    head = draw.randint(1, min(len(first), _LONGEST_SPLICED_PART))
    tail = draw.randint(1, min(len(second), _LONGEST_SPLICED_PART))
    return first[:head] + second[-tail:]


def _fragment(words: list[str], newcomer: str | None, draw: random.Random) -> list[str]:
    size = draw.randint(1, min(len(words), _LONGEST_FRAGMENT))
    # Draws past an end stop at it, or the words there would seldom be taken.
    start = draw.randint(1 - size, len(words) - 1)
    start = min(max(start, 0), len(words) - size)
    fragment = words[start : start + size]
    if newcomer:
        # The longer of two words is seldom the one that holds the phrase together.
        places = draw.sample(range(size), min(size, 2))
        fragment[max(places, key=lambda n: len(fragment[n]))] = newcomer
    return fragment

"""Draw the texts that are to be grouped, and leave out what says nothing of their themes."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from capstext.data.inputs import Input
from capstext.errors import CapstextError
from capstext.text.fielded import has_text
from capstext.text.words import visible

_MAX_TEXTS = 5000
_READ_CHARACTERS = 2000  # of a text, which by then has shown what it is about
_SENTENCE_BREAK = re.compile(r"\n|(?<=[.!?])\s+|(?<=[。！？])")
# A stock sentence stands in this many texts, and in this share of them.
_STOCK_TEXTS = 5
_STOCK_SHARE = 0.01
_STOCK_SENTENCES = 3  # make a text a letter. One alone may well be its theme.


class Occurrence(NamedTuple):
    place: int  # among the source's texts, from 0
    row: int


class Pile(NamedTuple):
    texts: list[str]  # distinct
    occurrences: list[list[Occurrence]]  # of each
    total: int  # of the source's texts, which is more than those if they are a sample

    @property
    def size(self) -> int:
        return sum(map(len, self.occurrences))


def draw_pile(
    inputs: Iterable[Input], max_characters: int, as_read: Callable[[str], str] = str
) -> Pile:
    """Read the inputs once, and keep a random sample with about this much text to be read."""
    draw = random.Random(0)
    sample: list[tuple[Occurrence, str]] = []
    total = 0
    for index, source in enumerate(inputs):
        if not visible(source.text).strip() or not has_text(source.text):
            continue
        total += 1
        item = Occurrence(index, source.row or index + 1), source.text
        if len(sample) < _MAX_TEXTS:
            sample.append(item)
        elif (place := draw.randrange(total)) < _MAX_TEXTS:
            sample[place] = item
    if not sample:
        raise CapstextError("There is no text to find themes in. Check --text-column.")

    draw.shuffle(sample)
    occurrences: dict[str, list[Occurrence]] = {}
    for occurrence, text in sample:
        if text not in occurrences:
            max_characters -= len(as_read(text)[:_READ_CHARACTERS])
            if max_characters < 0:
                break
        occurrences.setdefault(text, []).append(occurrence)
    texts = sorted(occurrences, key=lambda text: min(occurrences[text]))
    return Pile(texts, [occurrences[text] for text in texts], total)


def openings(texts: list[str]) -> list[str]:
    return [text[:_READ_CHARACTERS] for text in texts]


def without_stock_sentences(texts: list[str]) -> list[str]:
    """Take greetings, signatures and disclaimers out of letters, which they would sort."""
    split = [list(filter(None, map(str.strip, _SENTENCE_BREAK.split(text)))) for text in texts]
    counts = Counter(sentence for sentences in split for sentence in set(sentences))
    fewest = max(_STOCK_TEXTS, _STOCK_SHARE * len(texts))
    kept = []
    for text, sentences in zip(texts, split, strict=True):
        own = [sentence for sentence in sentences if counts[sentence] < fewest]
        is_letter = own and len(sentences) - len(own) >= _STOCK_SENTENCES
        kept.append(" ".join(own) if is_letter else text)
    return kept

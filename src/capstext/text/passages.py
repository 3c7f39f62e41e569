"""Cut a text into passages of about a sentence, which can be compared whatever its length.

Saved models' novelty is calibrated on these, so how they are cut is part of the model format.
"""

from itertools import pairwise

import regex

from capstext.text.words import UNSPACED

MOST_PASSAGES = 16
_MIN_WORDS = 4
_USUAL_WORDS = 12
_MAX_WORDS = 24
_MAX_CHARACTERS = 20_000

# Two characters of an unspaced script say about as much as a word.
_WORD = regex.compile(
    rf"(?:{UNSPACED}\p{{M}}*+){{1,2}}\p{{P}}*+|[\S--{UNSPACED}]++", regex.VERSION1
)
_LAST_IN_SENTENCE = regex.compile(r"""\p{Sentence_Terminal}["'\p{Pf}\p{Pe}]{0,3}$""")


def passages_of(text: str) -> list[str]:
    """Return at least one passage. A long text gives an even sample of those near its start."""
    words = list(_WORD.finditer(text, 0, _MAX_CHARACTERS))
    if len(words) < 2 * _MIN_WORDS:
        return [text[:_MAX_CHARACTERS]]
    cuts = [0]
    for end in _sentence_ends(text, words):
        start = cuts[-1]
        size = end - start
        parts = round(size / _USUAL_WORDS) if size > _MAX_WORDS else 1
        cuts += [start + size * part // parts for part in range(1, parts + 1)]
    passages = [text[words[start].start() : words[end - 1].end()] for start, end in pairwise(cuts)]
    count = min(len(passages), MOST_PASSAGES)
    return [passages[number * len(passages) // count] for number in range(count)]


def _sentence_ends(text: str, words: list[regex.Match[str]]) -> list[int]:
    """Count the words up to each sentence's end. A very short sentence joins its neighbour."""
    ends = [0]
    for end in range(_MIN_WORDS, len(words) - _MIN_WORDS + 1):
        last = words[end - 1][0]
        gap = text[words[end - 1].end() : words[end].start()]
        has_stop = not last.isalnum() and _LAST_IN_SENTENCE.search(last)
        ends_paragraph = gap.count("\n") > 1
        if (has_stop or ends_paragraph) and end - ends[-1] >= _MIN_WORDS:
            ends.append(end)
    return [*ends[1:], len(words)]

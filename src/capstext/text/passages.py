"""Cut a text into passages of about a sentence, which can be compared whatever its length.

Saved models' novelty is calibrated on these, so how they are cut is part of the model format.
"""

from itertools import pairwise

import regex

from capstext.text.words import UNSPACED

MOST_PASSAGES = 16
_LEAST_WORDS, _USUAL_WORDS, _MOST_WORDS = 4, 12, 24
_MOST_CHARACTERS = 20_000

# Two characters of an unspaced script say about as much as a word.
_WORD = regex.compile(
    rf"(?:{UNSPACED}\p{{M}}*+){{1,2}}\p{{P}}*+|[\S--{UNSPACED}]++", regex.VERSION1
)
_LAST_IN_SENTENCE = regex.compile(r"""\p{Sentence_Terminal}["'\p{Pf}\p{Pe}]{0,3}$""")


def passages_of(text: str) -> list[str]:
    """Return at least one passage. A long text gives an even sample of those near its start."""
    words = list(_WORD.finditer(text, 0, _MOST_CHARACTERS))
    if len(words) < 2 * _LEAST_WORDS:
        return [text[:_MOST_CHARACTERS]]
    cuts = [0]
    for end in _sentence_ends(text, words):
        start, size = cuts[-1], end - cuts[-1]
        parts = round(size / _USUAL_WORDS) if size > _MOST_WORDS else 1
        cuts += [start + size * part // parts for part in range(1, parts + 1)]
    passages = [text[words[start].start() : words[end - 1].end()] for start, end in pairwise(cuts)]
    count = min(len(passages), MOST_PASSAGES)
    return [passages[number * len(passages) // count] for number in range(count)]


def _sentence_ends(text: str, words: list[regex.Match[str]]) -> list[int]:
    """Count the words up to each sentence's end. A very short sentence joins its neighbour."""
    ends = [0]
    for end in range(_LEAST_WORDS, len(words) - _LEAST_WORDS + 1):
        last, gap = words[end - 1][0], text[words[end - 1].end() : words[end].start()]
        is_end = gap.count("\n") > 1 or (not last.isalnum() and _LAST_IN_SENTENCE.search(last))
        if is_end and end - ends[-1] >= _LEAST_WORDS:
            ends.append(end)
    return [*ends[1:], len(words)]

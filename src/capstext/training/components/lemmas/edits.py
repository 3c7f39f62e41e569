"""What a word shares with its lemma, or a token with its words."""

from difflib import SequenceMatcher
from typing import NamedTuple


class Edit(NamedTuple):
    """The source is `head`, a stem and `tail`. The target is `start`, that stem and `end`."""

    head: str
    start: str
    tail: str
    end: str


def edit_between(source: str, target: str) -> Edit:
    """Keep the longest run of letters that both have, and of equal ones the first."""
    if source.startswith(target):
        return Edit("", "", source[len(target) :], "")
    a, b, size = SequenceMatcher(None, source, target, autojunk=False).find_longest_match()
    return Edit(source[:a], target[:b], source[a + size :], target[b + size :])

"""How one spelling turns into another: a word into its base form, or a token into its words."""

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
        return Edit(head="", start="", tail=source[len(target) :], end="")
    matcher = SequenceMatcher(None, source, target, autojunk=False)
    in_source, in_target, size = matcher.find_longest_match()
    return Edit(
        head=source[:in_source],
        start=target[:in_target],
        tail=source[in_source + size :],
        end=target[in_target + size :],
    )

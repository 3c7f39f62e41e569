"""Mask the identifiers in many inputs, passing quickly over those that can hold none."""

import re
from collections.abc import Iterable, Sequence

from capstext import native
from capstext.text.identifiers import masked, masked_words
from capstext.text.words import normalise

_DIGIT_OR_AT = re.compile(r"[\d@\uff20]")


def masked_texts(texts: Iterable[str]) -> list[str]:
    """Return the texts with each identifier replaced by its shape."""
    result = list(texts)
    for place in _may_hold_identifiers(result):
        result[place] = masked(" ".join(normalise(result[place]).split()))
    return result


def masked_inputs(inputs: Iterable[Sequence[str]]) -> list[Sequence[str]]:
    """Do the same for inputs that are lists of tokens, or of what stands between spaces."""
    result = list(inputs)
    for place in _may_hold_identifiers(list(map("".join, result))):
        result[place] = masked_words(list(map(normalise, result[place])))
    return result


def _may_hold_identifiers(texts: list[str]) -> list[int]:
    if native.is_on:
        return native.core.may_hold_identifiers(texts)
    return [place for place, text in enumerate(texts) if _DIGIT_OR_AT.search(text)]

"""Check what a Python caller passed, and hand it on in blocks of bounded size."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import accumulate
from typing import TypeVar

import numpy as np

from capstext.data.values import as_list, plain, unknown_type
from capstext.errors import CapstextError
from capstext.text.limits import MAX_TEXT_BYTES, check_size

Item = TypeVar("Item")

BLOCK_INPUTS = 4096
_BLOCK_CHARACTERS = 500_000
_SURELY_SMALL = MAX_TEXT_BYTES // 4  # in characters, each of which takes at most four bytes


def blocks(
    items: Iterable[Item], characters: Callable[[Item], int], most: int = BLOCK_INPUTS
) -> Iterator[list[Item]]:
    """Group items, ending a block at `most` of them, or when it holds much text."""
    if isinstance(items, list):
        yield from _blocks_of_list(items, characters, most)
        return
    block: list[Item] = []
    total = 0
    for item in items:
        block.append(item)
        total += characters(item)
        if len(block) == most or total >= _BLOCK_CHARACTERS:
            yield block
            block, total = [], 0
    if block:
        yield block


def _blocks_of_list(
    items: list[Item], characters: Callable[[Item], int], most: int
) -> Iterator[list[Item]]:
    """Give the same blocks, with no Python code run for each item."""
    totals = [0, *accumulate(map(characters, items))]
    start = 0
    while start < len(items):
        end = min(bisect_left(totals, totals[start] + _BLOCK_CHARACTERS, start), start + most)
        yield items[start:end]
        start = end


def sentence_length(tokens: Sequence[str]) -> int:
    return len("".join(tokens))  # quicker than adding up their lengths


def checked_texts(inputs: object) -> list[str]:
    if isinstance(inputs, np.ndarray) and inputs.shape[1:] == (1,):
        inputs = inputs[:, 0]  # a table of one column
    texts = as_list(inputs)
    for number, text in enumerate(texts):
        if type(text) is not str or len(text) > _SURELY_SMALL:
            texts[number] = _checked_text(text, number)
    return texts


def checked_sentences(inputs: object) -> list[str | list[str]]:
    """Return each sentence as it was given: as raw text, or as a list of tokens."""
    sentences: list[str | list[str]] = []
    for number, sentence in enumerate(map(plain, as_list(inputs))):
        if type(sentence) is not list and not _may_hold_tokens(sentence):
            sentences.append(_checked_text(sentence, number))
            continue
        tokens = list(sentence)
        if set(map(type, tokens)) != {str}:
            tokens = list(map(plain, tokens))
        try:
            check_size("".join(tokens), f"Input {number + 1}")
        except TypeError:
            raise CapstextError(f"Input {number + 1} holds a token that is not text.") from None
        sentences.append(tokens)
    return sentences


def _may_hold_tokens(sentence: object) -> bool:
    if isinstance(sentence, str | Mapping | Set) or hasattr(sentence, "shape"):
        return False
    return isinstance(sentence, Iterable)


def _checked_text(given: object, number: int) -> str:
    text = plain(given)
    if isinstance(text, str):
        check_size(text, f"Input {number + 1}")
        return text
    if text is None:  # What data frames put in an empty cell.
        return ""
    raise unknown_type(given, f"Input {number + 1}")

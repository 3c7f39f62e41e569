"""Check what a Python caller passed, and hand it on in blocks of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, TypeVar

import numpy as np

from capstext.data.values import as_list, plain, unknown_type
from capstext.errors import CapstextError
from capstext.text.limits import MAX_TEXT_BYTES, check_size

Item = TypeVar("Item")

BLOCK_INPUTS = 4096
_BLOCK_CHARACTERS = 500_000


def blocks(
    items: Iterable[Item], characters: Callable[[Item], int], most: int = BLOCK_INPUTS
) -> Iterator[list[Item]]:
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


def sentence_length(tokens: Sequence[str]) -> int:
    return sum(map(len, tokens))


def checked_texts(inputs: Any) -> list[str]:
    is_column = isinstance(inputs, np.ndarray) and inputs.shape[1:] == (1,)
    texts = as_list(inputs[:, 0] if is_column else inputs)
    for number, text in enumerate(texts):
        if type(text) is not str or len(text) > MAX_TEXT_BYTES // 4:
            texts[number] = _checked_text(text, number)
    return texts


def checked_sentences(inputs: Any) -> list[Any]:
    """Return token lists and raw sentences."""
    sentences: list[Any] = []
    for number, sentence in enumerate(map(plain, as_list(inputs))):
        is_other = isinstance(sentence, Mapping | Set) or hasattr(sentence, "shape")
        if isinstance(sentence, str) or is_other or not isinstance(sentence, Iterable):
            sentences.append(_checked_text(sentence, number))
            continue
        tokens = [token if type(token) is str else plain(token) for token in sentence]
        try:
            check_size("".join(tokens), f"Input {number + 1}")
        except TypeError:
            raise CapstextError(f"Input {number + 1} holds a token that is not text.") from None
        sentences.append(tokens)
    return sentences


def _checked_text(given: Any, number: int) -> str:
    text = plain(given)
    if isinstance(text, str):
        check_size(text, f"Input {number + 1}")
        return text
    if text is None:  # What data frames put in an empty cell.
        return ""
    raise unknown_type(given, f"Input {number + 1}")

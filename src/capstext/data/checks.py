"""Check what a Python caller passed, and hand it on in blocks of bounded size."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from capstext.errors import CapstextError
from capstext.text.limits import MAX_TEXT_BYTES, check_size

Item = TypeVar("Item")

_BLOCK_INPUTS = 4096
_BLOCK_CHARACTERS = 500_000


def blocks(items: Iterable[Item], characters: Callable[[Item], int]) -> Iterator[list[Item]]:
    block: list[Item] = []
    total = 0
    for item in items:
        block.append(item)
        total += characters(item)
        if len(block) == _BLOCK_INPUTS or total >= _BLOCK_CHARACTERS:
            yield block
            block, total = [], 0
    if block:
        yield block


def sentence_length(tokens: Sequence[str]) -> int:
    return sum(map(len, tokens))


def checked_texts(inputs: Any) -> list[str]:
    texts = as_list(inputs)
    for number, text in enumerate(texts):
        if type(text) is not str or len(text) > MAX_TEXT_BYTES // 4:
            texts[number] = _checked_text(text, number)
    return texts


def checked_sentences(inputs: Any, split: Callable[[str], list[str]]) -> list[list[str]]:
    """Return token lists, splitting any raw sentence."""
    sentences = []
    for number, sentence in enumerate(as_list(inputs)):
        if isinstance(sentence, str) or not isinstance(sentence, Iterable):
            sentences.append(split(_checked_text(sentence, number)))
            continue
        tokens = list(sentence)
        try:
            check_size("".join(tokens), f"Input {number + 1}")
        except TypeError:
            raise CapstextError(f"Input {number + 1} holds a token that is not text.") from None
        sentences.append(tokens)
    return sentences


def as_list(inputs: Any) -> list[Any]:
    if type(inputs) is list:
        return inputs.copy()
    if isinstance(inputs, str):
        raise CapstextError("Expected a list of inputs, but got one string. Pass [text].")
    is_table = hasattr(inputs, "columns") or isinstance(inputs, Mapping)
    if is_table or isinstance(inputs, bytes | os.PathLike) or not isinstance(inputs, Iterable):
        advice = "Pass its text column." if is_table else "Pass a list of strings."
        raise CapstextError(f"Expected a list of inputs, not {type(inputs).__name__}. {advice}")
    return list(inputs)


def _checked_text(text: Any, number: int) -> str:
    if isinstance(text, str):
        check_size(text, f"Input {number + 1}")
        return text
    # What data frames put in an empty cell.
    if (
        text is None
        or type(text).__name__ == "NAType"
        or (isinstance(text, float) and text != text)
    ):
        return ""
    hint = " A classifier takes no lists of tokens." if isinstance(text, list) else ""
    raise CapstextError(
        f"Input {number + 1} is of type {type(text).__name__}. Pass it as a string.{hint}"
    )

"""One input to predict, with what it takes to write it back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from capstext.data.checks import blocks, sentence_length


@dataclass(slots=True)
class Input:
    """A classifier reads `text`, and a tagger `tokens`."""

    text: str
    rows: list[Sequence[Any]]  # the input's own cells: one row, or a row per word
    tokens: list[str] = field(default_factory=list)
    sentence: Any = None  # what a treebank's reader keeps for its writer
    row: int = 0  # the line or row where it starts in its file


def input_blocks(inputs: Iterable[Input]) -> Iterator[list[Input]]:
    return blocks(inputs, lambda each: len(each.text) or sentence_length(each.tokens))

"""Give a model its inputs in parts, between which a long prediction shows its progress."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TypeVar

from capstext.data.checks import BLOCK_INPUTS, sentence_length
from capstext.data.inputs import Input
from capstext.data.units import Example, Unit
from capstext.display.meter import growing_parts, metered
from capstext.display.notices import is_watched
from capstext.scoring.cascade import AnyScorer

Item = TypeVar("Item", bound=Example | Input)
Result = TypeVar("Result")

_BLOCKS_PER_THREAD = 8  # with fewer in a part, threads would often wait for the last one


def length_of(item: Example | Input) -> int:
    """Count an input's characters."""
    if isinstance(item, Input):
        return len(item.text) or sentence_length(item.tokens)
    return len(item) if isinstance(item, str) else sentence_length(item)


def paced(
    work: Callable[[Sequence[Item]], Iterable[Result]],
    items: Sequence[Item],
    title: str,
    scorer: AnyScorer,
    unit: Unit,
) -> Iterable[Result]:
    """Return what `work(items)` does, and show the progress if that takes long."""
    is_slow = scorer.transformer is not None
    threads = scorer.blocks_at_once
    most = 1 if is_slow else BLOCK_INPUTS * (1 if threads == 1 else _BLOCKS_PER_THREAD * threads)
    if len(items) <= most or not is_watched():
        return work(items)
    if is_slow:
        sizes = list(map(len, growing_parts(items, length_of)))
    else:
        sizes = [min(most, len(items) - start) for start in range(0, len(items), most)]
    parts = metered(lambda part: list(work(items[part])), sizes, title, unit.example_name)
    return chain.from_iterable(parts)

"""The tools that capstext is compared with, one to a module, so that each loads only its own."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from benchmarks.datasets import Examples

Setting = TypeVar("Setting")

# Sentence encoders, each with the prefix that its model card asks for.
ENCODERS = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", ""),
    "e5-small": ("intfloat/e5-small-v2", "query: "),
    "e5-base": ("intfloat/e5-base-v2", "query: "),
}


class Model(Protocol):
    """The part of a capstext model that every peer also offers."""

    def predict(self, inputs: list[Any], /) -> Sequence[Any]: ...

    def save(self, folder: Path, /) -> object: ...


def tune_and_refit(
    fit: Callable[[Examples, Setting], Model],
    grid: Sequence[Setting],
    examples: Examples,
    seed: int,
) -> Model:
    """Choose a setting on a held-out tenth, the earliest among equals, then fit on everything."""
    rows = random.Random(seed).sample(range(len(examples)), len(examples))
    cut = max(1, len(rows) // 10)
    held_out, rest = examples.take(rows[:cut]), examples.take(rows[cut:])
    best = max(grid, key=lambda each: held_out.accuracy(fit(rest, each).predict(held_out.inputs)))
    return fit(examples.take(rows), best)  # shuffled, because some files are sorted by label

"""What tags that join several columns have in common.

Saved models hold a row of weights for each part, so the parts and their order are part of the
model format.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from capstext.text.bags import Bags, Integers

PART_SCALE = 0.2  # a tag sums many rows, each of which takes a full step of the optimiser
_LONGEST_POSITIONAL = 20


def first_values(tags: Sequence[str]) -> Integers:
    """Return the number of each tag's first value, [tags]."""
    return _numbered(tag.partition(" ")[0] for tag in tags)


def parts_of(tags: Sequence[str]) -> Bags:
    """Return the numbers of each tag's parts."""
    parts = [list(_parts(tag)) for tag in tags]
    return Bags.of(_numbered(chain(*parts)), np.fromiter(map(len, parts), np.int64))


def _parts(tag: str) -> Iterator[Hashable]:
    """List the tag, its later values, and their features or, as in `Ncsmn`, their letters."""
    first, *values = tag.split(" ")
    yield tag
    for column, value in enumerate(values):
        yield column, value
        if "=" in value or "|" in value or "+" in value:
            for feature in value.replace("+", "|").split("|"):
                yield column, "feature", feature
                yield column, "feature", feature, first
        elif len(value) <= _LONGEST_POSITIONAL:
            # In a positional tag, the first letter decides what the others mean.
            for place, letter in enumerate(value):
                yield column, place, value[0], letter


def _numbered(items: Iterable[Hashable]) -> Integers:
    """Number items as they first occur, so that a model which gains tags keeps its rows."""
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(item, len(numbers)) for item in items), np.int64)

"""Long inputs go through the network in windows, so that its memory use has a bound."""

from typing import NamedTuple

import numpy as np

from .bags import Bags, Integers, spans

WINDOW_WORDS = 2048


class Windows(NamedTuple):
    owners: Integers  # [windows], the input that each was cut from
    starts: Integers  # [windows], positions in the inputs' words laid end to end
    sizes: Integers  # [windows]


def cut_windows(inputs: Bags, most: int = WINDOW_WORDS) -> Windows:
    """Cut each input into windows of near-equal size. An empty input gives none."""
    if inputs.sizes.max(initial=0) <= most:
        (owners,) = inputs.sizes.nonzero()
        return Windows(owners, inputs.starts[owners], inputs.sizes[owners])
    counts = (inputs.sizes + most - 1) // most  # [inputs], of their windows
    owners = np.repeat(np.arange(len(inputs)), counts)
    ranks = spans(np.zeros_like(counts), counts)  # 0 for an input's first window, then 1, ...
    begins = ranks * inputs.sizes[owners] // counts[owners]
    ends = (ranks + 1) * inputs.sizes[owners] // counts[owners]
    return Windows(owners, inputs.starts[owners] + begins, ends - begins)


def with_context(inputs: Bags, windows: Windows, reach: int) -> tuple[Bags, Integers]:
    """Widen each window by up to `reach` words a side, and say how many each gained before it."""
    owners, starts, sizes = windows
    ends = inputs.starts + inputs.sizes
    before = np.minimum(starts - inputs.starts[owners], reach)
    after = np.minimum(ends[owners] - starts - sizes, reach)
    return Bags(inputs.ids, before + sizes + after, starts - before), before


def padded(values: Integers, starts: Integers, sizes: Integers, fill: int = 0) -> Integers:
    """Return runs of `values` as the rows of a [runs, longest] matrix."""
    positions = np.arange(sizes.max())
    taken = values.take(starts[:, None] + positions, mode="clip")
    return np.where(positions < sizes[:, None], taken, fill)

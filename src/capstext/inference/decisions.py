"""From probabilities to labels."""

from functools import lru_cache
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from capstext.errors import CapstextError
from capstext.storage.bundle import Manifest, MultiLabel
from capstext.text.bags import Floats, Integers, starts_of
from capstext.text.spans import OUTSIDE, Scheme, may_follow

# Finite, so that a sentence gets tags even where the model's few allow no valid sequence.
_FORBIDDEN = -1e9
_LEAST_SHARE = 1e-30


def decide(shares: Floats, sizes: Integers, manifest: Manifest) -> tuple[Integers, Floats]:
    """Each row's label and its probability. Span tags form the likeliest valid sequence."""
    best = shares.argmax(1)
    if manifest.scheme and len(best):
        allowed = allowed_steps(tuple(map(str, manifest.labels)), manifest.scheme)
        starts, sizes = starts_of(sizes)[sizes > 0], sizes[sizes > 0]
        before = np.roll(best, 1)
        before[starts] = -1
        is_valid = np.logical_and.reduceat(allowed[before, best], starts)
        is_valid &= allowed[best[starts + sizes - 1], -1]
        for start, size in zip(starts[~is_valid], sizes[~is_valid], strict=True):
            best[start : start + size] = _viterbi(shares[start : start + size], allowed)
    return best, shares[np.arange(len(best)), best]


def decide_sets(
    shares: Floats, sizes: Integers, rule: MultiLabel, least: float | None = None
) -> NDArray[np.bool_]:
    """[texts, labels]. If every training text had a label, a text with words gets at least one."""
    is_given: NDArray[np.bool_] = shares >= np.array(rule.thresholds)
    if not rule.may_be_empty:
        is_given[np.arange(len(shares)), shares.argmax(1)] = True
    return is_given & (shares >= (least or 0)) & (sizes > 0)[:, None]


def ranked(shares: Floats, is_given: NDArray[np.bool_]) -> list[list[int]]:
    """Each text's labels, the likeliest first."""
    rows, labels = is_given.nonzero()
    ordered = labels[np.lexsort((-shares[rows, labels], rows))].tolist()
    return [ordered[a:b] for a, b in pairwise([0, *is_given.sum(1).cumsum().tolist()])]


def check_min_confidence(least: object) -> None:
    if least is not None and not (isinstance(least, int | float) and 0 <= least <= 1):
        raise CapstextError(f"--min-confidence takes a probability from 0 to 1, not {least!r}.")


def labels_or_none(
    best: Integers, confidences: Floats, manifest: Manifest, least: float | None
) -> list[str | int | None]:
    """None where the model abstains."""
    names = np.array([*manifest.labels, None], object)
    found: list[str | int | None] = names[
        np.where(confidences < least, -1, best) if least else best
    ].tolist()
    return found


@lru_cache(16)
def allowed_steps(tags: tuple[str, ...], scheme: Scheme) -> NDArray[np.bool_]:
    """[tags + 1, tags + 1], from a tag to the next. The last stands for the sentence's ends."""
    pairs = product([*tags, OUTSIDE], repeat=2)
    return np.array([may_follow(a, b, scheme) for a, b in pairs]).reshape(len(tags) + 1, -1)


def _viterbi(shares: Floats, allowed: NDArray[np.bool_]) -> list[int]:
    steps = np.where(allowed, 0, _FORBIDDEN)
    scores = np.log(np.maximum(shares, _LEAST_SHARE), dtype=float)  # [words, tags]
    totals, sources = steps[-1, :-1] + scores[0], []
    for word in scores[1:]:
        paths = totals[:, None] + steps[:-1, :-1]
        sources.append(paths.argmax(0).astype(np.int16))
        totals = paths.max(0) + word
    path = [int((totals + steps[:-1, -1]).argmax())]
    for source in reversed(sources):
        path.append(int(source[path[-1]]))
    return path[::-1]

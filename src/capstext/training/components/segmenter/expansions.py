"""Learn which tokens hold several words, and which words."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array

from capstext.text.expander import (
    NO_NEIGHBOUR,
    Expander,
    candidates,
    context_features,
    may_divide,
    traits,
)
from capstext.text.expansions import key_of
from capstext.text.identifiers import masked
from capstext.text.readings import Inventory, Joint, Reading
from capstext.text.words import LONGEST_WORD
from capstext.training.components.segmenter.inventory import Occurrence, joints_of, learn_inventory

_FOLDS = 5
_MAX_ROWS = 150_000  # candidates to fit on, each of which takes 2 kB
_PENALTY = 1.0  # on the squares of the weights
_CONTEXT_PENALTY = 2.0
_ITERATIONS = 60
_MIN_WEIGHT = 0.02


class Token(NamedTuple):
    text: str
    words: Sequence[str]
    tags: Sequence[str]
    is_multiword: bool
    is_first: bool  # in its sentence


def learn_expander(tokens: Sequence[Token], *, ranks: bool = True) -> Expander | None:
    """Return None if every token is a single word.

    Without `ranks`, which takes most of the time, a token is only read as it mostly was.
    """
    if all(len(token.words) == 1 for token in tokens):
        return None
    joints, occurrences = _analyse(tokens)
    if not joints:
        return None
    weights: dict[str, float] = {}
    if ranks:
        examples = _Examples()
        is_first = [token.is_first for token in tokens]
        # Each stretch is read by what the others show, so that training meets new tokens too.
        for fold in range(_FOLDS):
            start, end = (len(tokens) * edge // _FOLDS for edge in (fold, fold + 1))
            others = learn_inventory(joints, occurrences[:start] + occurrences[end:])
            examples.add(others, occurrences[start:end], is_first[start:end])
        weights = examples.fit()
    return Expander(learn_inventory(joints, occurrences), weights)


def _analyse(tokens: Iterable[Token]) -> tuple[list[Joint], list[Occurrence]]:
    joint_numbers: dict[Joint, int] = defaultdict(count().__next__)
    tag_numbers: dict[str, int] = defaultdict(count(1).__next__)

    @cache
    def read(
        text: str, words: tuple[str, ...], is_multiword: bool
    ) -> tuple[str, list[str], Reading]:
        # The model lists its tokens, and must not list an address or a card's number.
        key, word_keys = key_of(masked(text)), [key_of(masked(word)) for word in words]
        is_short = may_divide(text) and sum(map(len, words)) <= 2 * LONGEST_WORD
        if len(words) < 2 or not all(word_keys) or not is_short:
            return key, [key], ()
        joints = joints_of(key, word_keys, is_multiword=is_multiword)
        return key, word_keys, tuple((start, joint_numbers[joint]) for start, joint in joints)

    occurrences = []
    for token in tokens:
        key, word_keys, reading = read(token.text, tuple(token.words), token.is_multiword)
        tags = (tag_numbers[tag] for tag in token.tags)
        occurrences.append(Occurrence(key, reading, tuple(zip(word_keys, tags, strict=False))))
    return list(joint_numbers), occurrences


class _Examples:
    """Tokens with several candidates. Each candidate is a row of features."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)  # of the features
        self._of_context: set[int] = set()
        self._features = array("i")
        self._row_ends = [0]
        self._priors: list[float] = []  # [rows]
        self._first_rows: list[int] = []  # [tokens]
        self._true_rows: list[int] = []  # [tokens]

    def add(
        self, inventory: Inventory, occurrences: Sequence[Occurrence], is_first: Sequence[bool]
    ) -> None:
        """Add one fold, or as much of it as its share of the rows allows."""
        candidates_of = cache(partial(candidates, inventory))
        traits_of = cache(partial(traits, inventory))
        limit = len(self._priors) + _MAX_ROWS // _FOLDS
        for place, (key, reading, _) in enumerate(occurrences):
            if len(self._priors) >= limit:
                break
            found = candidates_of(key) if may_divide(key) else []
            readings = [each.words for each in found]
            true_words = inventory.words(key, reading)
            if len(found) < 2 or true_words not in readings:
                continue
            has_previous = place > 0 and not is_first[place]
            has_next = place + 1 < len(occurrences) and not is_first[place + 1]
            previous = traits_of(occurrences[place - 1].key) if has_previous else NO_NEIGHBOUR
            following = traits_of(occurrences[place + 1].key) if has_next else NO_NEIGHBOUR
            self._first_rows.append(len(self._priors))
            self._true_rows.append(len(self._priors) + readings.index(true_words))
            for each in found:
                context = self._numbered(context_features(each, previous, following))
                self._of_context.update(context)
                self._features.extend(self._numbered(each.features) + context)
                self._row_ends.append(len(self._features))
                self._priors.append(each.prior)

    def _numbered(self, features: list[str]) -> list[int]:
        return list(map(self._numbers.__getitem__, features))

    def fit(self) -> dict[str, float]:
        """Fit a softmax over each token's candidates, and return the weights that matter."""
        if not self._priors:
            return {}
        features, priors = np.array(self._features), np.array(self._priors)
        first_rows, true_rows = np.array(self._first_rows), np.array(self._true_rows)
        sizes = np.diff(first_rows, append=len(priors))
        penalties = np.full(len(self._numbers), _PENALTY)
        penalties[list(self._of_context)] = _CONTEXT_PENALTY
        # Steps that suit common and rare features alike reach the optimum several times sooner.
        scales = (penalties + 0.02 * np.bincount(features)) ** -0.5
        matrix = csr_array((scales[features], features, self._row_ends))  # [rows, features]
        penalties *= scales**2

        def cost(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            scores = matrix @ values + priors
            totals = np.logaddexp.reduceat(scores, first_rows)
            errors = np.exp(scores - totals.repeat(sizes))
            errors[true_rows] -= 1
            pulls = penalties * values
            loss = totals.sum() - scores[true_rows].sum() + pulls @ values / 2
            return loss, pulls + errors @ matrix

        options = {"maxiter": _ITERATIONS, "maxcor": 5, "ftol": 1e-4}
        start = np.zeros(len(scales))
        weights = minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x * scales
        pairs = zip(self._numbers, weights.round(3).tolist(), strict=True)
        return {name: weight for name, weight in pairs if abs(weight) >= _MIN_WEIGHT}

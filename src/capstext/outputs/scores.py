"""What passes from a scorer through an output."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.data.labels import Answer, Label
from capstext.text.bags import Floats, Integers

# By the name of a column, [rows]: 1 where it is right, 0 where it is wrong, and NaN with no truth.
Checks = Mapping[str, Floats]


class Scores(NamedTuple):
    """Uncalibrated scores: a row per text, or per word. An empty text's row is zero."""

    network: Floats  # [rows, labels]
    votes: Floats | None  # [rows, labels]: those of n-grams, or linear votes
    sizes: Integers  # [inputs], in words

    @classmethod
    def join(cls, parts: Iterable["Scores"]) -> "Scores":
        return cls(*map(_joined, zip(*parts, strict=True)))


class HeldOut(NamedTuple):
    """A model's scores beside the truth."""

    scores: Scores
    truth: list[Answer | None]  # [rows]
    unseen: NDArray[np.bool_] | None  # [rows]; for a tagger, words that it was not trained on
    source_rows: list[int]  # [inputs], where each stands in the user's data
    checks: Checks  # of the columns that other components fill
    unfilled: NDArray[np.bool_] | None = None  # [rows, columns]: cells of joint tags with no truth

    @classmethod
    def join(cls, parts: Iterable["HeldOut"]) -> "HeldOut":
        scores, truth, unseen, source_rows, checks, unfilled = zip(*parts, strict=True)
        return cls(
            scores=Scores.join(scores),
            truth=list(chain(*truth)),
            unseen=_joined(unseen),
            source_rows=list(chain(*source_rows)),
            checks={name: np.concatenate([each[name] for each in checks]) for name in checks[0]},
            unfilled=_joined(unfilled),
        )


class Decisions(NamedTuple):
    probabilities: Floats  # [rows, labels]
    sizes: Integers  # [inputs], in words
    chosen: Any  # [rows]: a label's number, or a list of them
    confidences: Floats  # [rows]
    answers: list[Any]  # [rows], as `Model.predict` gives them; None where it abstains
    span_confidences: Floats | None = None  # [rows]: of a word's span, or outside any its own


class Outcomes(NamedTuple):
    """Guesses beside the truth, for the rows that have an answer."""

    rows: Integers
    truth: list[Any]
    guesses: list[Any]
    confidences: Floats
    sets: list[dict[Label, float]]  # for multi-label data, the labels given, with probabilities

    @property
    def right(self) -> NDArray[np.bool_]:
        return np.array([a == b for a, b in zip(self.truth, self.guesses, strict=True)])


def _joined(parts: tuple[Any, ...]) -> Any:
    return None if parts[0] is None else np.concatenate(parts)

"""What passes from a scorer through an output."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from capstext.data.labels import Answer, Label
from capstext.text.bags import Floats, Integers

# By the name of a column, [rows]: 1 where it is right, 0 where it is wrong, and NaN with no truth.
Checks = Mapping[str, Floats]
# A model's answer for a text or a word. It is None where the model abstains.
Prediction = Label | list[Label] | float | None

_Element = TypeVar("_Element", bound=np.generic)


class Scores(NamedTuple):
    """Uncalibrated scores: a row per text, or per word. An empty text's row is zero."""

    network: Floats  # [rows, labels]
    votes: Floats | None  # [rows, labels]: those of n-grams, or linear votes
    sizes: Integers  # [inputs], in words

    @classmethod
    def join(cls, parts: Iterable["Scores"]) -> "Scores":
        network, votes, sizes = zip(*parts, strict=True)
        return cls(np.concatenate(network), _joined(votes), np.concatenate(sizes))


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
            checks={name: np.concatenate([part[name] for part in checks]) for name in checks[0]},
            unfilled=_joined(unfilled),
        )

    def first(self, sentences: int) -> "HeldOut":
        """Keep a tagger's first sentences."""
        inputs = np.arange(len(self.scores.sizes)) < sentences
        return self.select(inputs, inputs.repeat(self.scores.sizes))

    def select(self, inputs: NDArray[np.bool_], rows: NDArray[np.bool_]) -> "HeldOut":
        """Keep the marked `inputs`, whose `rows` are marked too."""
        network, votes, sizes = self.scores
        return HeldOut(
            scores=Scores(network[rows], None if votes is None else votes[rows], sizes[inputs]),
            truth=list(compress(self.truth, rows)),
            unseen=None if self.unseen is None else self.unseen[rows],
            source_rows=list(compress(self.source_rows, inputs)),
            checks={name: marks[rows] for name, marks in self.checks.items()},
            unfilled=None if self.unfilled is None else self.unfilled[rows],
        )


class Decisions(NamedTuple):
    """A model's answers to a batch of inputs."""

    probabilities: Floats  # [rows, labels]
    sizes: Integers  # [inputs], in words
    chosen: Integers  # [rows]: the number of the best label, even where the model abstains
    confidences: Floats  # [rows]
    answers: list[Prediction]  # [rows]
    span_confidences: Floats | None = None  # [rows]: of a word's span, or outside any its own
    chosen_sets: list[list[int]] | None = None  # [rows]: where an answer is a set, its numbers
    targets: Mapping[str, "Decisions"] = {}  # of each, if the model has several

    @property
    def label_numbers(self) -> Integers | list[list[int]]:
        """Return the number of each row's label, or the numbers of all its labels."""
        return self.chosen if self.chosen_sets is None else self.chosen_sets


class Outcomes(NamedTuple):
    """Guesses beside the truth, for the rows that have an answer."""

    rows: Integers
    truth: list[Answer]
    guesses: list[Answer]
    confidences: Floats
    sets: list[dict[Label, float]]  # where guesses are sets, each label with its probability

    @property
    def right(self) -> NDArray[np.bool_]:
        pairs = zip(self.truth, self.guesses, strict=True)
        return np.array([true == guess for true, guess in pairs])


def _joined(parts: Sequence[NDArray[_Element] | None]) -> NDArray[_Element] | None:
    """Join the parts of an array that a model may not have."""
    arrays = [part for part in parts if part is not None]
    return np.concatenate(arrays) if arrays else None

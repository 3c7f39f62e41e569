"""What a network should answer for each row of a corpus, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from capstext.data.labels import Answer, Label, members
from capstext.text.bags import Floats, Integers

IGNORED = -100  # the target of a word without a tag, or of a label that the model lacks


class PartialTags(NamedTuple):
    """The tags that are annotated only in part, each of which several labels would suit."""

    kinds: Integers  # [rows], a row of `possible`, or -1 where there is nothing to choose
    possible: NDArray[np.bool_]  # [kinds, labels]


@dataclass(frozen=True)
class Targets:
    numbers: Integers  # [rows]: each row's label, or its row of `table` if there is one
    table: Floats | None = None  # [kinds, labels]: sets of labels, or a teacher's probabilities
    partial: PartialTags | None = None

    @classmethod
    def of_probabilities(cls, probabilities: Floats) -> Self:
        """Take [rows, labels]."""
        return cls(np.arange(len(probabilities)), probabilities)

    @classmethod
    def ignored(cls, rows: int) -> Self:
        return cls(np.full(rows, IGNORED, np.int64))


def number_answers(answers: Sequence[Answer | None], known: Sequence[Answer | None]) -> Integers:
    """Return each answer's place among the known ones, or `IGNORED`."""
    numbers = {answer: number for number, answer in enumerate(known)}
    return np.array([numbers.get(answer, IGNORED) for answer in answers], np.int64)


def memberships(answers: Sequence[Answer | None], labels: Sequence[Label]) -> NDArray[np.bool_]:
    """Mark each answer's labels, [answers, labels], leaving out those that the model lacks."""
    numbers = {label: number for number, label in enumerate(labels)}
    table = np.zeros((len(answers), len(labels)), bool)
    for row, answer in enumerate(answers):
        columns = [numbers[label] for label in members(answer) if label in numbers]
        table[row, columns] = True
    return table

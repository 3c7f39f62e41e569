"""Score trees as UD's own scorer does, which ignores a relation's subtype."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.metrics import Evaluation, LabelScores, calibration_error, scores_per_label
from capstext.text.parsing import Parses
from capstext.text.trees import NO_HEAD, Tree


class TreeScores(NamedTuple):
    uas: float
    las: float | None  # None if no arc has its relation
    per_relation: dict[str, LabelScores]
    calibration_error: float

    def added_to(self, result: Evaluation) -> Evaluation:
        return replace(
            result,
            uas=self.uas,
            las=self.las,
            per_relation=self.per_relation,
            arc_calibration_error=self.calibration_error,
        )


def universal(relation: str) -> str:
    return relation.partition(":")[0]


def tree_scores(gold: Sequence[Tree], parses: Parses) -> TreeScores:
    """Score the words that have a head, of which there must be one."""
    heads = np.array([head for tree in gold for head in tree.heads])
    relations = (relation for tree in gold for relation in tree.relations)
    right, predicted, true = Counter[str](), Counter[str](), Counter[str]()
    for head, relation, guessed_head, guess in zip(
        heads.tolist(), relations, parses.heads.tolist(), parses.relations, strict=True
    ):
        if head != NO_HEAD and relation is not None:
            true[universal(relation)] += 1
            predicted[universal(guess)] += 1
            if head == guessed_head and universal(relation) == universal(guess):
                right[universal(guess)] += 1
    is_scored, is_right = right_arcs(gold, parses)
    return TreeScores(
        uas=float((heads == parses.heads)[is_scored].mean()),
        las=right.total() / true.total() if true else None,
        per_relation=scores_per_label(right, predicted, true),
        calibration_error=calibration_error(parses.confidences[is_scored], is_right[is_scored]),
    )


def right_arcs(gold: Sequence[Tree], parses: Parses) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Mark the words that have a head, and those whose head and whole relation are right."""
    heads = np.array([head for tree in gold for head in tree.heads])
    relations = (relation for tree in gold for relation in tree.relations)
    agree = [true in (guess, None) for true, guess in zip(relations, parses.relations, strict=True)]
    return heads != NO_HEAD, (heads == parses.heads) & agree

"""Settle the answers that several annotators gave to one text."""

import logging
from collections import Counter
from collections.abc import Sequence

from capstext.formats.cells.literals import cell_value
from capstext.formats.cells.objects import marks_in
from capstext.formats.tables.table import Item

logger = logging.getLogger(__name__)


def answer_key(answer: object) -> str:
    """Return what equal answers share, whatever their order and the ids of their spans."""
    if marks := marks_in(answer):
        return repr(sorted((mark.start, mark.end, mark.label) for mark in marks))
    answer = cell_value(answer)
    if isinstance(answer, dict) and "choices" in answer:
        answer = answer["choices"]
    return repr(sorted(map(repr, answer)) if isinstance(answer, list) else answer)


class Votes:
    """Votes settle the answers that several annotators gave, and count the disputes."""

    def __init__(self) -> None:
        self._disputes: Counter[str] = Counter()

    def settle(self, question: str, answers: Sequence[Item]) -> Item | None:
        """Return the commonest answer, the first of equals, or None if there is none."""
        if len(answers) < 2:
            return answers[0] if answers else None
        keys = list(map(answer_key, answers))
        if len(set(keys)) > 1:
            self._disputes[question] += 1
        return answers[keys.index(Counter(keys).most_common(1)[0][0])]

    def report(self, name: str) -> None:
        for question, count in self._disputes.items():
            logger.warning(
                "%s: annotators disagree about %s on %d of the texts. The commonest answer is "
                "used, or the first of equals.",
                name,
                question,
                count,
            )

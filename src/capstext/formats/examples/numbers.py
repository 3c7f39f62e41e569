"""Tell labels that are numbers to be estimated from labels that are classes."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from capstext.data.labels import Answer, members
from capstext.errors import CapstextError
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import RATING_NAMES, name_words, names_codes
from capstext.text.cell_numbers import has_decimal_commas, is_missing, number_in

logger = logging.getLogger(__name__)

_MOSTLY = 0.9
_MIN_RATINGS = 3
_TWO_WHOLE_NUMBERS = re.compile(r"(0|[1-9]\d*),(0|[1-9]\d*)")
_MORE_WHOLE_NUMBERS = re.compile(r"\d+(,\d+){2,}")


def as_numbers(
    answers: Sequence[Answer | None],
    guidance: Guidance,
    where: Callable[[int], str],
    column: str | None = None,
) -> list[float | None] | None:
    """Read the answers as numbers, or return None if they are classes.

    `where` names the place of an answer, by its position.
    """
    _check_models_task(guidance)
    is_wanted = guidance.wants_numbers
    if is_wanted is None and (guidance.keeps_unlabelled or names_codes(column or "")):
        return None
    if is_wanted is False:
        return None
    answers = _out_of_lists(answers)
    cells = ["" if answer is None or is_missing(str(answer)) else str(answer) for answer in answers]
    distinct = set(filter(None, cells))
    decimal_comma = has_decimal_commas(distinct)
    found = {cell: number_in(cell, decimal_comma=decimal_comma) for cell in distinct}
    numbers = {cell: number for cell, number in found.items() if number is not None}
    are_mostly_numbers = sum(cell in numbers for cell in cells) > _MOSTLY * sum(map(bool, cells))
    if is_wanted is None and not (are_mostly_numbers and _are_decimals(numbers, guidance)):
        return None
    if is_wanted is None and any(map(_MORE_WHOLE_NUMBERS.fullmatch, distinct - numbers.keys())):
        return None  # beside 3,7,10, even 3,7 is a set of labels
    # Of several targets, those that are plainly classes stay so.
    if guidance.options.other_label_columns and not (are_mostly_numbers or guidance.hints.task):
        return None
    for position, cell in enumerate(cells):
        if cell and cell not in numbers:
            advice = (
                "" if guidance.hints.task else " If the labels are classes, pass --task classify."
            )
            raise CapstextError(
                f"{where(position)}: {cell[:60]!r} is not a number. Mend it, or leave the cell "
                f"blank.{advice}"
            )
    return [numbers.get(cell) for cell in cells]


def _out_of_lists(answers: Sequence[Answer | None]) -> Sequence[Answer | None]:
    """Take each answer out of its list, if none has several. Tools export single ones so."""
    if any(len(members(answer)) > 1 for answer in answers):
        return answers
    return [next(iter(each), None) if isinstance(each, tuple) else each for each in answers]


def _check_models_task(guidance: Guidance) -> None:
    asked = guidance.options.numbers
    is_for_one_target = not guidance.options.other_label_columns
    if asked is not None and asked != guidance.wants_numbers and is_for_one_target:
        answers = "labels" if asked else "numbers"
        raise CapstextError(f"The model's answers are {answers}. Leave out --task.")


def _are_decimals(numbers: dict[str, float], guidance: Guidance) -> bool:
    """Tell measurements from codes such as 1.1 and 1.10, and from sets of labels such as 3,17."""
    if guidance.options.label_separator or guidance.hints.label_set:
        return False
    fractional = {cell: number for cell, number in numbers.items() if not number.is_integer()}
    if not fractional or len(set(numbers.values())) < _MIN_RATINGS:
        return False
    if any(re.fullmatch(r"0\d.*", cell) for cell in numbers):
        return False
    # Codes go on from 1.9 to 1.10 and 1.20, while a typist may pad any number, as in 4.50.
    padded = {cell[-1] for cell in fractional if f"{cell}0" in fractional}
    if padded and padded <= {"1", "2"}:
        return False
    if _count_past_nine(fractional):
        return False
    matches = list(map(_TWO_WHOLE_NUMBERS.fullmatch, fractional))
    pairs = [match.groups() for match in matches if match]
    if len(pairs) < len(matches) or all(second == "5" for _, second in pairs):
        return True
    alone = {cell for cell in numbers if cell.isdecimal()}
    if _are_sorted_sets(pairs, alone):
        return False
    is_no_set = any(first == second for first, second in pairs)
    return is_no_set or 2 * sum(second in alone for _, second in pairs) < len(pairs)


def _are_sorted_sets(pairs: Sequence[Sequence[str]], alone: Collection[str]) -> bool:
    """Beside as many lone labels, rising pairs in their range, as 3,17 and 8,20, are sets."""
    if len(alone) < len(pairs):
        return False
    highest = max(map(int, alone))
    return all(int(first) < int(second) <= highest for first, second in pairs)


def _count_past_nine(cells: Collection[str]) -> bool:
    """Tell versions such as 3.9 and 3.10 from numbers, which are padded all alike or not at all."""
    padded = {cell for cell in cells if cell.endswith("0")}
    return bool(padded) and all(
        cell.endswith(".10") and f"{cell[:-2]}9" in cells for cell in padded
    )


def hint_at_ratings(column: str | None, labels: Iterable[object], guidance: Guidance) -> None:
    """Say that whole numbers could be estimated, if their column's name suggests a rating."""
    names = list(map(str, labels))
    is_named = bool(RATING_NAMES.intersection(name_words(column or "")))
    are_ratings = len(names) >= _MIN_RATINGS and all(number_in(name) is not None for name in names)
    if guidance.wants_numbers is None and is_named and are_ratings:
        logger.info(
            "%r looks like a rating, but its whole numbers are read as classes. With "
            "--task regress, a near miss counts for less than a far one.",
            column,
        )

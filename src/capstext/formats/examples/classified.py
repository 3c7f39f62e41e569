"""Texts and their labels, from a table whose columns are chosen."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, members
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.cells.labels import (
    CONTAINERS,
    NO_SEPARATOR,
    as_set,
    find_separator,
    read_answer,
    usual_spellings,
)
from capstext.formats.cells.literals import cell_list, cell_value
from capstext.formats.cells.objects import are_zeros_and_ones, scores_in
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.examples.numbers import as_numbers, hint_at_ratings
from capstext.formats.examples.rows import counted, no_rows, no_texts, row_text
from capstext.formats.guidance import Guidance
from capstext.formats.tables.table import SAMPLE_SIZE, Table, cell_text, is_blank
from capstext.text.fielded import has_text

logger = logging.getLogger(__name__)

# Spark and PostgreSQL print lists without quotes, as in [a, b] and {a,b}.
_BARE_LIST = re.compile(r"""[\[{]([^\[\]{}"':]*)[\]}]""")


_TextRow = tuple[int, str, object]  # A row's number, its text, and the cell of its labels.


class UnlabelledTargetError(CapstextError):
    """A table has the column of one of several targets, but every cell is blank."""


def read_texts(
    table: Table,
    chosen: ChosenColumns,
    read_options: ReadOptions,
    guidance: Guidance,
    *,
    keep_types: bool,
) -> Corpus:
    label = chosen.label  # There is none only where unlabelled rows are kept.
    rows: list[_TextRow] = [
        (number, row_text(table, chosen, number, cells), None if label is None else cells[label])
        for number, cells in table.rows
        if keep_types or not is_blank(cells)
    ]
    answers = _answers(table, rows, keep_types)
    numbers = as_numbers(
        answers, guidance, lambda place: table.where(rows[place][0]), read_options.label_column
    )
    if numbers is not None:
        return _corpus_of(table, rows, numbers, replace(read_options, numbers=True), guidance)
    given = [answer for answer in answers if answer is not None]
    read_options = replace(read_options, label_separator=_label_separator(table, given, guidance))
    separator = (
        None if read_options.label_separator == NO_SEPARATOR else read_options.label_separator
    )
    has_sets = bool(guidance.hints.label_set or separator) or _show_sets(rows, set(given))
    if has_sets and any(isinstance(answer, tuple) for answer in given):
        _check_lists(table.name, rows, is_task_guessed=chosen.is_task_guessed)

    def settled(answer: Answer | None) -> Answer | None:
        if answer is None:
            return None
        return as_set(answer, separator) if has_sets else next(iter(members(answer)), None)

    corpus = _corpus_of(table, rows, list(map(settled, answers)), read_options, guidance)
    spellings = usual_spellings(table.name, corpus.text_answers)
    if has_sets:
        corpus = replace(
            corpus, read_options=replace(read_options, label_set=tuple(spellings.values()))
        )
    else:
        hint_at_ratings(read_options.label_column, spellings, guidance)
    return corpus.respelled(spellings)


def _corpus_of(
    table: Table,
    rows: list[_TextRow],
    answers: Sequence[Answer | None],
    read_options: ReadOptions,
    guidance: Guidance,
) -> Corpus:
    texts: list[str] = []
    labels: list[Answer | None] = []
    corpus = Corpus("classify", texts, labels, read_options, place=table.unit)
    without_text = []
    without_label = []
    for (number, text, _), answer in zip(rows, answers, strict=True):
        if not has_text(text):
            without_text.append(number)
        elif answer is None and not guidance.keeps_unlabelled:
            without_label.append(number)
        else:
            texts.append(text)
            labels.append(answer)
            corpus.source_rows.append(number)
    is_one_of_several = bool(guidance.options.other_label_columns)
    if not corpus.inputs and is_one_of_several:
        raise UnlabelledTargetError(
            f"{table.name} has no text with a label in {read_options.label_column!r}."
        )
    if not corpus.inputs:
        raise no_texts(table.name) if guidance.keeps_unlabelled else no_rows(table.name)
    _warn_of_left_out(table, without_text, "with a blank text")
    if not is_one_of_several:  # there, a blank cell leaves just that target unlabelled
        _warn_of_left_out(table, without_label, "without a label")
    return corpus


def _warn_of_left_out(table: Table, numbers: list[int], reason: str) -> None:
    if numbers:
        count = counted(len(numbers), "row")
        first = table.place(numbers[0])
        logger.warning("%s: left out %s %s (first: %s).", table.name, count, reason, first)


def _label_separator(table: Table, answers: list[Answer], guidance: Guidance) -> str | None:
    """Return what divides a cell's labels: the user's sign, the file's, or else the model's."""
    hints = guidance.hints
    if guidance.options.label_separator:
        return guidance.options.label_separator
    if hints.label_separator == NO_SEPARATOR:
        return NO_SEPARATOR
    # A classifier of single labels has learned a tool's joined cells whole.
    tools = _tools_separator(table, answers) if hints.label_set or not hints.task else None
    return tools or find_separator(table.name, answers, hints.label_set) or hints.label_separator


def _show_sets(rows: list[_TextRow], answers: set[Answer]) -> bool:
    """Tell whether the answers themselves show that a text has a set of labels."""
    if any(len(members(answer)) > 1 for answer in answers):
        return True
    # Scores for one label alone say whether it applies.
    return len(answers) == 2 and () in answers and _scores_one_label(rows)


def _tools_separator(table: Table, answers: list[Answer]) -> str | None:
    """Return the tool's separator if it stands inside a cell, and not only at an end, as in C#."""
    sign = table.label_separator
    cells = (answer for answer in answers if isinstance(answer, str))
    return sign if sign and any(sign in cell.strip(sign) for cell in cells) else None


def _answers(table: Table, rows: list[_TextRow], keep_types: bool) -> list[Answer | None]:
    """Read the label cells, each distinct string once."""
    strings = {cell for _, _, cell in rows if type(cell) is str}
    read = {cell: read_answer(cell, keep_types) for cell in strings}
    matches = {cell: _BARE_LIST.fullmatch(cell.strip()) for cell in strings}
    bare = {cell: match[1] for cell, match in matches.items() if match}
    if len(bare) == sum(map(bool, strings)) and any("," in items for items in bare.values()):
        read |= {cell: read_answer(items.split(","), keep_types) for cell, items in bare.items()}

    def answer(number: int, cell: object) -> Answer | None:
        found = read_answer(cell, keep_types)
        if not isinstance(found, tuple) and isinstance(cell, CONTAINERS):
            raise CapstextError(
                f"{table.where(number)}: {cell_text(cell)[:60]!r} is not a label, a list of labels "
                "or a score for each. Give --label-column the path to one, as in review.topic."
            )
        return found

    return [read[cell] if type(cell) is str else answer(n, cell) for n, _, cell in rows]


def _scores_one_label(rows: list[_TextRow]) -> bool:
    return all(
        len(scores_in(cell_value(cell)) or ()) == 1 for _, _, cell in rows if cell_text(cell)
    )


def _check_lists(name: str, rows: list[_TextRow], *, is_task_guessed: bool) -> None:
    """Refuse lists that are something other than a text's labels."""
    spelled = cache(cell_list)
    listed = ((text, spelled(c) if type(c) is str else cell_list(c)) for _, text, c in rows)
    lists = [(text, items) for text, items in listed if items is not None]
    if not any(len(items) > 1 for _, items in lists):
        return
    is_grid = len({len(items) for _, items in lists}) == 1
    if is_grid and are_zeros_and_ones([items for _, items in lists]):
        raise CapstextError(
            f"{name}: the labels are rows of zeros and ones. Give a list of label names for each "
            'text, such as ["joy", "surprise"].'
        )
    longer = [items for _, items in lists[:SAMPLE_SIZE] if len(items) > 3]
    repeating = sum(len(set(map(str, items))) < len(items) for items in longer)
    if is_task_guessed and 2 * repeating > len(lists[:SAMPLE_SIZE]):
        raise CapstextError(
            f"{name}: most texts have a label several times, as tags do, but not one for each "
            "word. Pass --task tag to find the first such line, or --task classify."
        )
    if is_task_guessed and all(len(text.split()) == len(items) for text, items in lists):
        raise CapstextError(
            f"{name}: each text has as many labels as words. Pass --task tag if they are the "
            "words' tags, or --task classify if they are the text's labels."
        )

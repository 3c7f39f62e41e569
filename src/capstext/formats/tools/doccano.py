"""doccano exports a record for each text, with the annotators' remarks under `Comments`.

Each member of a project has a file of all the texts. In it, a text that the member never opened
looks just like one with nothing to mark.
"""

import logging
from dataclasses import replace
from itertools import takewhile

from capstext.formats.cells.literals import cell_list
from capstext.formats.guidance import Guidance
from capstext.formats.tables.records import Record, records_of, with_records
from capstext.formats.tables.table import Table, cell_text
from capstext.formats.tools.tool import Tool
from capstext.formats.tools.votes import Votes

logger = logging.getLogger(__name__)

_QUESTIONS = ("label", "cats", "entities")
# A run of empty texts is unopened if it is this unlikely, going by the others.
_CHANCE = 0.001
_SHORTEST_RUN = 4

_Numbered = tuple[int, Record]


def _matches(table: Table, guidance: Guidance) -> bool:
    names = set(table.columns)
    return {"id", "text", "Comments"} <= names and not names.isdisjoint(_QUESTIONS)


def _read_texts(table: Table, guidance: Guidance) -> Table:
    return replace(
        table,
        unused=frozenset({"Comments", "relations"}),
        questions=tuple(name for name in _QUESTIONS if name in table.columns),
        label_separator="#" if table.from_grid else None,
    )


def _read(table: Table, guidance: Guidance) -> Table:
    table = _read_texts(table, guidance)
    if not table.questions:
        return table
    records = _joined_by_id(table.name, list(records_of(table)), table.questions)
    opened = _without_unopened(table, records)
    return with_records(table, sorted(opened, key=lambda numbered: numbered[0]))


def _is_answer(cell: object) -> bool:
    listed = cell_list(cell)
    return bool(cell_text(cell) if listed is None else listed)


def _joined_by_id(
    name: str, records: list[_Numbered], questions: tuple[str, ...]
) -> list[_Numbered]:
    """Give each text one record, with the commonest answer of the members who gave one."""
    texts: dict[tuple[str | int, str], list[_Numbered]] = {}
    for number, record in records:
        key = cell_text(record.get("id")) or number, cell_text(record.get("text"))
        texts.setdefault(key, []).append((number, record))
    votes = Votes()
    joined = []
    for copies in texts.values():
        answers = {}
        for question in questions:
            if given := [each[question] for _, each in copies if _is_answer(each[question])]:
                answers[question] = votes.settle(question, given)
        agreeing = (copy for copy in copies if answers.items() <= copy[1].items())
        number, record = next(agreeing, copies[0])
        joined.append((number, record | answers))
    votes.report(name)
    return joined


def _without_unopened(table: Table, records: list[_Numbered]) -> list[_Numbered]:
    """Leave out a run of empty texts, at either end, that is too long to be chance."""
    is_empty = [not any(_is_answer(record[q]) for q in table.questions) for _, record in records]
    leading = len(list(takewhile(bool, is_empty)))
    if leading == len(records):
        return records
    trailing = len(list(takewhile(bool, reversed(is_empty))))
    between = is_empty[leading : len(records) - trailing]
    empty_share = (sum(between) + 1) / (len(between) + 2)
    leading, trailing = (
        run if run >= _SHORTEST_RUN and empty_share**run < _CHANCE else 0
        for run in (leading, trailing)
    )
    if leading or trailing:
        logger.warning(
            "%s: left out %d texts that nobody seems to have opened (first: %s). If they have "
            "nothing to mark, pass --input-format %s.",
            table.name,
            leading + trailing,
            table.place(records[0 if leading else -trailing][0]),
            table.format or "json",
        )
    return records[leading : len(records) - trailing]


DOCCANO = Tool("doccano", _matches, _read).with_unlabelled(read=_read_texts)

"""doccano exports a record for each text, with the annotators' remarks under `Comments`."""

from dataclasses import replace

from capstext.formats.request import Request
from capstext.formats.source import Tool
from capstext.formats.table import Table

_QUESTIONS = ("label", "cats", "entities")


def _matches(table: Table, request: Request) -> bool:
    names = set(table.columns)
    return {"id", "text", "Comments"} <= names and not names.isdisjoint(_QUESTIONS)


def _read(table: Table, request: Request) -> Table:
    questions = tuple(name for name in _QUESTIONS if name in table.columns)
    unused, separator = frozenset({"Comments", "relations"}), "#" if table.from_grid else None
    return replace(table, unused=unused, questions=questions, label_separator=separator)


DOCCANO = Tool("doccano", _matches, _read)

"""Join the columns that share the label's name, as in Jira's `Labels, Labels`."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import LABEL_NAMES, WORD_NAMES, name_key, name_words
from capstext.formats.tables.table import Cells, Table, cell_text


@dataclass(frozen=True)
class RepeatedColumns:
    """The step that puts the values of columns with one name in the first, and empties the others.

    They become a list of labels or, if the name is among `text_names`, one text.
    """

    groups: dict[str, list[int]]
    text_names: frozenset[str]

    def apply(self, table: Table) -> Table:
        emptied = {place for places in self.groups.values() for place in places[1:]}
        columns = ["" if place in emptied else name for place, name in enumerate(table.columns)]
        rows = [(number, self._joined(cells) if cells else cells) for number, cells in table.rows]
        return replace(table, columns=columns, rows=rows)

    def _joined(self, cells: Cells) -> Cells:
        row = list(cells)
        for name, places in self.groups.items():
            values = _filled(cells, places)
            for place in places:
                row[place] = ""
            row[places[0]] = "\n".join(values) if name in self.text_names else values or ""
        return row


def repeated_columns(table: Table, guidance: Guidance) -> RepeatedColumns | None:
    """Find the columns to join. One that an option names by its number stays apart."""
    has_words = any(name_key(name) in WORD_NAMES for name in table.columns)
    if table.fixed or guidance.task == "tag" or has_words:
        return None
    asked = set(guidance.column_names)
    both = guidance.options, guidance.hints
    texts = {name_key(name) for each in both for name in each.text_columns}
    labels = {name_key(each.label_column or "") for each in both}
    groups = {}
    for name, places in _places_by_name(table).items():
        if not name or len(places) < 2 or table.columns[places[0]] != name:
            continue
        numbers = [str(place + 1) for place in places]
        if not asked.isdisjoint([*numbers, *_others(table, places)]):
            continue
        if name_key(name) in texts | labels or _may_be_labels(table, name, places):
            groups[name] = places
    text_names = frozenset(name for name in groups if name_key(name) in texts)
    return RepeatedColumns(groups, text_names) if groups else None


def _places_by_name(table: Table) -> dict[str, list[int]]:
    names = set(table.columns)
    places = defaultdict(list)
    for place, name in enumerate(table.columns):
        stem = re.sub(r"\.\d+$", "", name)  # pandas saves them as Labels, Labels.1 and so on.
        places[stem if stem in names else name].append(place)
    return places


def _filled(cells: Cells, places: list[int]) -> list[str]:
    return list(filter(None, (cell_text(cells[place]) for place in places)))


def _others(table: Table, places: list[int]) -> list[str]:
    return [table.columns[p] for p in places if table.columns[p] != table.columns[places[0]]]


def _may_be_labels(table: Table, name: str, places: list[int]) -> bool:
    """Tell whether the columns have a label's name, or few and short values between them."""
    if LABEL_NAMES.intersection(name_words(name)):
        return True
    values = [value for _, cells in table.rows if cells for value in _filled(cells, places)]
    return 1 < len(set(values)) <= len(values) / 3

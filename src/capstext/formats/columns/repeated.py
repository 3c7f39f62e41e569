"""This module joins the columns that share the label's name, as in Jira's `Labels, Labels`."""

import re
from collections import defaultdict
from dataclasses import replace

from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import LABEL_NAMES, WORD_NAMES, name_key, name_words
from capstext.formats.tables.table import Cells, Table, cell_text


def with_repeats_joined(table: Table, guidance: Guidance) -> Table:
    """Put the values of columns with one name in the first of them, and empty the others.

    They become a list of labels, or one text. A column that an option names by number stays.
    """
    if table.fixed or guidance.task == "tag":
        return table
    places, names = defaultdict(list), set(table.columns)
    for place, name in enumerate(table.columns):
        stem = re.sub(r"\.\d+$", "", name)  # pandas saves them as Labels, Labels.1 and so on.
        places[stem if stem in names else name].append(place)
    asked = set(guidance.column_names)
    groups = {
        name: found
        for name, found in places.items()
        if name and len(found) > 1 and table.columns[found[0]] == name
        if asked.isdisjoint([*(str(place + 1) for place in found), *_others(table, found)])
    }
    if not groups or any(name_key(name) in WORD_NAMES for name in table.columns):
        return table
    texts = {name_key(name) for s in (guidance.options, guidance.hints) for name in s.text_columns}
    labels = {name_key(s.label_column or "") for s in (guidance.options, guidance.hints)}
    are_texts = {name for name in groups if name_key(name) in texts}
    groups = {
        name: found
        for name, found in groups.items()
        if name in are_texts or name_key(name) in labels or _may_be_labels(table, name, found)
    }
    if not groups:
        return table

    def joined(cells: Cells) -> Cells:
        row = list(cells)
        for name, found in groups.items():
            values = [value for place in found if (value := cell_text(cells[place]))]
            for place in found:
                row[place] = ""
            row[found[0]] = "\n".join(values) if name in are_texts else values or ""
        return row

    emptied = {place for found in groups.values() for place in found[1:]}
    columns = ["" if place in emptied else name for place, name in enumerate(table.columns)]
    rows = [(number, joined(cells) if cells else cells) for number, cells in table.rows]
    return replace(table, columns=columns, rows=rows)


def _others(table: Table, places: list[int]) -> list[str]:
    return [table.columns[p] for p in places if table.columns[p] != table.columns[places[0]]]


def _may_be_labels(table: Table, name: str, places: list[int]) -> bool:
    """Tell whether the columns have a label's name, or few and short values between them."""
    if LABEL_NAMES.intersection(name_words(name)):
        return True
    values = [v for _, cells in table.rows for p in places if cells and (v := cell_text(cells[p]))]
    return 1 < len(set(values)) <= len(values) / 3

"""This module reads indicator columns: one for each label, marked in the rows where it applies."""

from dataclasses import replace

from capstext.errors import CapstextError
from capstext.formats.columns.column import Column
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import LABEL_NAMES, TEXT_NAMES, name_key
from capstext.formats.tables.table import Cells, Table, cell_text, is_blank

TRUE = frozenset({"1", "1.0", "1,0", "true", "yes", "y", "x"})
_FALSE = frozenset({"0", "0.0", "0,0", "false", "no", "n", ""})
_MARKS = TRUE | _FALSE


def with_indicators_as_labels(
    table: Table, sample: list[Cells], guidance: Guidance
) -> tuple[Table, Guidance] | None:
    """Replace any indicator columns by one of label lists, and name it in the guidance."""
    if table.fixed or guidance.task == "tag":
        return None
    asked = guidance.options.label_column
    places = _listed(table, asked or guidance.hints.label_column)
    if places is None and not asked and not table.questions:
        places = _recognised(table, sample, guidance)
    if not places:
        return None
    name = ",".join(table.columns[place] for place in places)

    def joined(number: int, cells: Cells) -> Cells:
        if is_blank(cells):
            return [""] * (len(table.columns) + 1) if cells else cells
        # The others keep their places, since an option may name one by its number.
        kept = ["" if place in places else cell for place, cell in enumerate(cells)]
        return [*kept, _labels(table, places, number, cells)]

    rows = [(number, joined(number, cells)) for number, cells in table.rows]
    options = replace(guidance.options, task="classify", label_column=name)
    table = replace(table, columns=[*table.columns, name], rows=rows, questions=())
    return table, replace(guidance, options=options)


def _listed(table: Table, names: str | None) -> list[int] | None:
    """Return the columns that `a,b,c` names, or none if one column has that whole name."""
    keys = {name_key(name): place for place, name in enumerate(table.columns) if name}
    if not names or name_key(names) in keys:
        return [] if names else None
    keys = {str(place + 1): place for place, name in enumerate(table.columns) if name} | keys
    parts = list(dict.fromkeys(map(name_key, names.split(","))))
    return [keys[part] for part in parts] if len(parts) > 1 and keys.keys() >= {*parts} else None


def _recognised(table: Table, sample: list[Cells], guidance: Guidance) -> list[int]:
    """Return all the indicator columns, if no other column could be the labels."""
    rows = [cells for cells in sample if not is_blank(cells)]
    texts = set(map(name_key, guidance.options.text_columns))
    columns = [Column(place, name, rows) for place, name in enumerate(table.columns)]
    weight = guidance.options.weight_column or ""
    columns = [
        c for c in columns if not weight or name_key(weight) not in (c.key, str(c.index + 1))
    ]
    columns = [c for c in columns if c.values and c.key not in texts and not c.is_predicted]
    lengths = {len(c.parsed[0]) for c in columns if c.is_one_hot()}
    # A list of zeros and ones only repeats the columns, which have the names.
    columns = [
        c for c in columns if not c.is_one_hot() and table.columns[c.index] not in table.unused
    ]
    indicators = [
        c for c in columns if c.key and not c.objects and not c.lists and _is_mostly_marks(c)
    ]
    marked = set(indicators)
    if any(c.key in LABEL_NAMES for c in indicators) or any(
        c.named(LABEL_NAMES)
        or c.spans
        or c.scores
        or (c.repeats and c.distinct > 1 and c.words < 3)
        for c in columns
        if c not in marked and not c.is_id and not c.named(TEXT_NAMES)
    ):
        return []
    # Two such columns are as likely a label and some other fact, unless they are opposites.
    marks = zip(*([cell.casefold() in TRUE for cell in c.cells] for c in indicators), strict=True)
    is_sure = len(indicators) > 2 or (len(indicators) == 2 and all(sum(row) == 1 for row in marks))
    is_sure |= len(indicators) == 2 and 2 in lengths
    return [c.index for c in indicators] if is_sure else []


def _is_mostly_marks(column: Column) -> bool:
    """Tell whether most cells are marks. A stray value later gets an error that names its place."""
    return sum(value.casefold() in _MARKS for value in column.values) >= 0.75 * len(column.values)


def _labels(table: Table, places: list[int], number: int, cells: Cells) -> list[str]:
    labels = []
    for place in places:
        mark = cell_text(cells[place])
        if mark.casefold() not in _MARKS:
            raise CapstextError(
                f"{table.where(number)}: column {table.columns[place]!r} holds {mark[:30]!r}. "
                "Where each label has a column, its cells are 1 or 0, yes or no, or x or blank."
            )
        if mark.casefold() in TRUE:
            labels.append(table.columns[place])
    return labels

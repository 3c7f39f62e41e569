"""Read indicator columns: one for each label, marked in the rows where it applies."""

from dataclasses import dataclass, replace

from capstext.errors import CapstextError
from capstext.formats.cells.literals import cell_list
from capstext.formats.columns.column import Column
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import LABEL_NAMES, TEXT_NAMES, name_key
from capstext.formats.tables.table import Cells, Table, cell_text, is_blank

TRUE = frozenset({"1", "1.0", "1,0", "true", "yes", "y", "x"})
_FALSE = frozenset({"0", "0.0", "0,0", "false", "no", "n", ""})
_MARKS = TRUE | _FALSE


@dataclass(frozen=True)
class IndicatorColumns:
    """The step that empties the indicator columns, and adds a last one with lists of labels."""

    places: list[int]

    def apply(self, table: Table) -> Table:
        def joined(number: int, cells: Cells) -> Cells:
            if is_blank(cells):
                return [""] * (len(table.columns) + 1) if cells else cells
            # The others keep their places, since an option may name one by its number.
            kept = ["" if place in self.places else cell for place, cell in enumerate(cells)]
            return [*kept, _labels(table, self.places, number, cells)]

        name = ",".join(table.columns[place] for place in self.places)
        rows = [(number, joined(number, cells)) for number, cells in table.rows]
        return replace(table, columns=[*table.columns, name], rows=rows, questions=())


def indicator_columns(
    table: Table, sample: list[Cells], guidance: Guidance
) -> IndicatorColumns | None:
    if table.fixed or guidance.task == "tag":
        return None
    asked = guidance.options.label_column
    places = _listed(table, asked or guidance.hints.label_column)
    if places is None and not asked and not table.questions:
        places = _recognised(table, sample, guidance)
    return IndicatorColumns(places) if places else None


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
    texts = set(map(name_key, guidance.options.text_columns + guidance.options.feature_columns))
    columns = [Column(place, name, rows) for place, name in enumerate(table.columns)]
    weight = guidance.options.weight_column or ""
    columns = [
        c for c in columns if not weight or name_key(weight) not in (c.key, str(c.index + 1))
    ]
    columns = [c for c in columns if c.values and c.key not in texts and not c.is_predicted]
    lengths = {len(cell_list(c.parsed[0]) or ()) for c in columns if c.is_one_hot()}
    # A list of zeros and ones only repeats the columns, which have the names.
    columns = [
        c for c in columns if not c.is_one_hot() and table.columns[c.index] not in table.unused
    ]
    indicators = [
        c for c in columns if c.key and not c.objects and not c.lists and _is_mostly_marks(c)
    ]
    others = set(columns) - set(indicators)
    if any(c.key in LABEL_NAMES for c in indicators) or any(map(_may_be_labels, others)):
        return []
    if len(indicators) == 2:
        # Two such columns are as likely a label and some other fact, unless they are opposites.
        first, second = ([cell.casefold() in TRUE for cell in c.cells] for c in indicators)
        are_opposites = all(a != b for a, b in zip(first, second, strict=True))
        if not are_opposites and 2 not in lengths:
            return []
    return [c.index for c in indicators] if len(indicators) >= 2 else []


def _may_be_labels(column: Column) -> bool:
    if column.is_id or column.named(TEXT_NAMES):
        return False
    has_classes = column.repeats and column.distinct > 1 and column.words < 3
    return column.named(LABEL_NAMES) or column.spans or column.scores or has_classes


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

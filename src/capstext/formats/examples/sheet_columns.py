"""The columns of the sheet that `suggest` writes for whole texts, and `train` reads back."""

from collections.abc import Sequence

from capstext.formats.parsing.names import name_key

FILE, ROW, TEXT, SUGGESTED, LABEL = "file", "row", "text", "suggested", "label"
_OWN = frozenset({FILE, ROW, SUGGESTED, "confidence", "low", "high"})


def cell_titles(columns: Sequence[str]) -> list[str]:
    """Name the sheet's columns for a model's fields and features."""
    if len(columns) < 2:
        return [TEXT]
    return [f"column_{name}" if name_key(name) == LABEL else title_of(name) for name in columns]


def title_of(column: str) -> str:
    """Keep a column's name, unless it has only a number, or the sheet needs that name itself."""
    return f"column_{column}" if column.isdecimal() or name_key(column) in _OWN else column


def target_title(target: str) -> str:
    """Name the column in which a person labels one of several targets."""
    return f"column_{target}" if name_key(target) == TEXT else title_of(target)


def answer_title(figure: str, target: str) -> str:
    """Name the column for the model's `suggested` answer to a target, or for another figure."""
    return f"{SUGGESTED}_{target}" if figure == SUGGESTED else f"{target}_{figure}"


def cells_in(header: Sequence[str]) -> list[str] | None:
    """List a sheet's columns of fields and features, or return None if this is no sheet."""
    names = set(header)
    is_of_one_target = {SUGGESTED, LABEL} <= names and bool(names & {"confidence", "low"})
    targets = [*header, *(name.removeprefix("column_") for name in header)]
    suggestions = [answer_title(SUGGESTED, target) for target in targets]
    suggestions = [SUGGESTED] if is_of_one_target else list(names.intersection(suggestions))
    if ROW not in names or not suggestions:
        return None
    return list(header[header.index(ROW) + 1 : min(map(header.index, suggestions))])

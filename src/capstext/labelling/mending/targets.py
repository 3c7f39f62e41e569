"""Read a sheet whose lines each name one of several targets."""

from collections.abc import Sequence
from pathlib import Path

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.tables.table import cell_text
from capstext.formats.targets import read_targets
from capstext.labelling.doubts import TARGET
from capstext.labelling.mending.corrections import (
    Line,
    Mending,
    corrections_in,
    no_change,
    sheet_lines,
)
from capstext.text.printable import some_of


def read_mendings(data: Sequence[Path], options: ReadOptions, sheet: Path) -> list[Mending]:
    """Give each target its own lines. Some may have no corrections."""
    corpora = read_targets(list(data), None, options, {})
    lines = sheet_lines(sheet, next(iter(corpora.values())))
    check_targets(sheet, lines, list(corpora))
    mendings = []
    for column, (name, corpus) in zip(options.label_columns, corpora.items(), strict=True):
        own = [line for line in lines if _target_of(line) == name.casefold()]
        corrections = corrections_in(sheet, own, corpus)
        mendings.append(Mending(options.of_target(column), corpus, corrections))
    if not any(mending.corrections for mending in mendings):
        raise no_change(sheet)
    return mendings


def check_targets(sheet: Path, lines: Sequence[Line], names: Sequence[str]) -> None:
    """Refuse a line that would otherwise be lost, or would change another target's label."""
    for line in lines:
        where, cells = line
        if TARGET not in cells and len(names) > 1:
            raise CapstextError(
                f"{sheet} has no column named {TARGET}. Give --label-column as for its audit."
            )
        if TARGET in cells and _target_of(line) not in map(str.casefold, names):
            raise CapstextError(
                f"{where} is about the target {cell_text(cells[TARGET])[:60]!r}, but the labels "
                f"are read from {some_of(names)}. Give --label-column once for each target."
            )


def _target_of(line: Line) -> str:
    return cell_text(line[1].get(TARGET)).casefold()

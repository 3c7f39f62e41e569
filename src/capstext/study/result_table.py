"""A table as Markdown, CSV and LaTeX, in which the user's names stay text."""

import re
from dataclasses import dataclass

from capstext.study.statistics import Interval, Spread
from capstext.text.printable import printable
from capstext.writers.spreadsheet import csv_text

Cell = str | int | float | Spread | Interval | None

_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_SIGNS = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"[": "{[}", "*": "{*}"}  # after a line's end, these would be read as its options
)


@dataclass(frozen=True)
class ResultTable:
    columns: list[str]
    rows: list[list[Cell]]

    def markdown(self) -> str:
        head, *body = (
            [_MARKDOWN_SIGNS.sub(r"\\\g<0>", cell) for cell in row] for row in self.as_text()
        )
        rule = ["---" if is_text else "--:" for is_text in self._text_columns()]
        return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))

    def latex(self) -> str:
        head, *body = (
            " & ".join(cell.translate(_LATEX_SIGNS) for cell in row) + r" \\"
            for row in self.as_text()
        )
        layout = "".join("l" if is_text else "r" for is_text in self._text_columns())
        rule = r"\hline"
        lines = rf"\begin{{tabular}}{{{layout}}}", rule, head, rule, *body, rule, r"\end{tabular}"
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        """Write the table as CSV, where a pair of numbers takes two columns."""
        columns: list[list[Cell]] = []
        for number, name in enumerate(self.columns):
            cells = [row[number] for row in self.rows]
            pair = next((cell for cell in cells if isinstance(cell, Spread | Interval)), None)
            if pair is None:
                columns.append([name, *cells])
                continue
            for place, field in enumerate(pair._fields):
                halves = (cell[place] if isinstance(cell, tuple) else None for cell in cells)
                columns.append([f"{name} {field}", *halves])
        rows = zip(*columns, strict=True)
        return csv_text((list(map(_rounded, row)) for row in rows), ",")

    def as_text(self) -> list[list[str]]:
        head = list(map(printable, self.columns))
        return [head, *(list(map(_as_text, row)) for row in self.rows)]

    def _text_columns(self) -> list[bool]:
        count = len(self.columns)
        return [any(isinstance(row[n], str) for row in self.rows) for n in range(count)]


def _rounded(cell: Cell) -> Cell:
    return round(cell, 4) if type(cell) is float else cell


def _as_text(cell: Cell) -> str:
    if isinstance(cell, Spread):
        return " ± ".join(f"{number:.2f}" for number in cell if number is not None)
    if isinstance(cell, Interval):
        return f"{cell.low:.2f} to {cell.high:.2f}"
    if isinstance(cell, float):
        return f"{cell:.2f}"
    return f"{cell:,}" if isinstance(cell, int) else printable(cell or "")

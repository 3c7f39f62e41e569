"""`capstext report`."""

from pathlib import Path
from typing import Annotated

import typer

from capstext.cli.options import (
    Encoding,
    LabelColumn,
    LabelSeparator,
    Sheet,
    TagColumn,
    TaskOption,
    TextColumn,
    check_outside,
)
from capstext.data.corpus import read_options
from capstext.storage.atomic_write import atomic_write
from capstext.text.printable import printable


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Models of one task.")],
    data: Annotated[Path, typer.Option(metavar="FILE", help="Labelled data to score them on.")],
    out: Annotated[Path, typer.Option(metavar="REPORT.html", help="The page to write.")],
    task: TaskOption = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    tag_column: TagColumn = None,
    label_separator: LabelSeparator = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Write one offline page of scores, errors, explanations and the models' insides."""
    for folder in folders:
        check_outside(out, folder)
    options = read_options(
        task, text_column, label_column, tag_column, sheet, encoding, label_separator
    )
    with atomic_write(out.expanduser(), data.expanduser()) as file:
        from capstext.report.page import build_page

        file.write(build_page([folder.expanduser() for folder in folders], data, options).encode())
    print(f"Wrote {printable(str(out))}. Open it in a browser.")

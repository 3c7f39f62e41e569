"""`capstext report`."""

from pathlib import Path
from typing import Annotated

import typer

from capstext.cli.options import Reading, check_outside, reads_data
from capstext.data.read_options import read_options
from capstext.storage.atomic_write import atomic_write
from capstext.text.printable import printable


@reads_data
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Models of one task.")],
    data: Annotated[Path, typer.Option(metavar="FILE", help="Labelled data to score them on.")],
    out: Annotated[Path, typer.Option(metavar="REPORT.html", help="The page to write.")],
    *,
    reading: Reading,
) -> None:
    """Write one offline page of scores, errors, explanations and the models' insides."""
    for folder in folders:
        check_outside(out, folder)
    options = read_options(**reading)
    with atomic_write(out.expanduser(), data.expanduser()) as file:
        from capstext.report.page import build_page

        file.write(build_page([folder.expanduser() for folder in folders], data, options).encode())
    print(f"Wrote {printable(str(out))}. Open it in a browser.")

"""`capstext report`."""

from pathlib import Path
from typing import Annotated

import typer

from capstext.cli.options import (
    EffortOption,
    Reading,
    Settings,
    check_outside,
    reads_data,
    settings_of,
)
from capstext.config.effort import DEFAULT_EFFORT
from capstext.data.read_options import read_options
from capstext.errors import CapstextError
from capstext.storage.atomic_write import atomic_write, check_writable
from capstext.text.printable import printable


@reads_data
def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Up to 8 models to compare.")
    ],
    data: Annotated[Path, typer.Option(metavar="FILE", help="Labelled data to score them on.")],
    out: Annotated[Path, typer.Option(metavar="REPORT.html", help="The page to write.")],
    train: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add this training data's audit and curve. Slow."),
    ] = None,
    settings: Settings = None,
    effort: EffortOption = DEFAULT_EFFORT,
    *,
    reading: Reading,
) -> None:
    """Write one offline page of scores, errors, explanations and the models' insides."""
    for folder in folders:
        check_outside(out, folder)
    if train:
        check_writable(out, [train])
    elif settings:
        raise CapstextError("--set is for the models that judge --train. Give both, or neither.")
    options = read_options(**reading)
    training_settings = settings_of(settings)
    with atomic_write(out, data) as file:
        from capstext.report.page import build_page  # it loads torch, so mistakes stop before it

        page = build_page(folders, data, options, train, training_settings, effort)
        file.write(page.encode())
    print(f"Wrote {printable(str(out))}. Open it in a browser.")

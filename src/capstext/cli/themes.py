"""`capstext themes`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from capstext.cli.options import Bom, Reading, check_outside, reads_data
from capstext.cli.shares import group_text
from capstext.data.read_options import read_options
from capstext.display.stream import say
from capstext.formats.tables.table import Cells
from capstext.inference.pipeline import Pipeline
from capstext.labelling.filled_sheets import keep_filled_sheet
from capstext.labelling.listing import ListFormat, Listing

if TYPE_CHECKING:
    from capstext.labelling.themes.finding import Themes

_EXAMPLE_CHARACTERS = 500  # in a sheet


@reads_data
def themes(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Unlabelled texts, or - for standard input.")
    ],
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="List only the themes that its labels do not cover."),
    ] = None,
    count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many themes; else it is chosen.")
    ] = None,
    format: Annotated[
        ListFormat | None, typer.Option(help="By default it follows --out and the terminal.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here; .xlsx makes a workbook.")
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="OWNER/NAME or a folder; by default, by language."),
    ] = None,
    bom: Bom = False,
    *,
    reading: Reading,
) -> None:
    """Group unlabelled texts by what they are about."""
    if out and model:
        check_outside(out, model)
    listing = Listing.to(out, format, [file], bom)
    pipeline = Pipeline.open(model) if model else None
    from capstext.labelling.themes.finding import find_themes, open_pile

    with open_pile(file, read_options(**reading), pipeline) as inputs:
        found = find_themes(inputs, pipeline, count, encoder)
    keep_filled_sheet(listing)
    if listing.format == "table":
        listing.write_text(_table(found, is_of_model=model is not None))
    elif listing.format == "jsonl":
        listing.write_json(found.entries)
    else:
        listing.write_sheet(_sheet(found), "themes")
    if not found.entries and listing.format != "table":
        say("The model's labels cover every theme.")
    elif out and listing.format == "csv":
        say(f"Name the themes in the label column of {out}, and give it to train --descriptions.")


def _table(found: "Themes", *, is_of_model: bool) -> str:
    texts = f"{found.texts:,} texts"
    if found.texts < found.total:
        texts = f"a sample of {found.texts:,} of the {found.total:,} texts"
    uncovered = " that no label covers" if is_of_model else ""
    lines = [f"Themes{uncovered} in {texts}: {len(found.entries) or 'none'}"]
    for entry in found.entries:
        lines += ["", group_text(", ".join(entry.theme), entry.count, found.texts, entry.examples)]
    return "\n".join(lines) + "\n"


def _sheet(found: "Themes") -> list[Cells]:
    """Give each theme a row, with a line for each example, and leave its label empty."""
    rows: list[Cells] = [["theme", "count", "examples", "label"]]
    for entry in found.entries:
        examples = (" ".join(text[:_EXAMPLE_CHARACTERS].split()) for text in entry.examples)
        rows.append([", ".join(entry.theme), entry.count, "\n".join(examples), None])
    return rows

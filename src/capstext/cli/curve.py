"""`capstext curve`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from capstext.cli.options import (
    AsJson,
    DataFiles,
    JudgingPreset,
    Reading,
    Seed,
    Settings,
    reads_data,
    settings_of,
)
from capstext.cli.scores import aligned, capitalised
from capstext.data.entry import Entry
from capstext.data.read_options import read_options
from capstext.families.settings import gather_settings
from capstext.storage.atomic_write import check_writable


@reads_data
def curve(
    data: DataFiles,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(metavar="PLOT.png", help="Draw it here, as .png, .svg or .pdf.")
    ] = None,
    preset: JudgingPreset = None,
    seed: Seed = None,
    settings: Settings = None,
    *,
    reading: Reading,
) -> None:
    """Say whether more labels would help, from the scores with fewer."""
    from capstext.formats.labelled import read_corpus
    from capstext.labelling.curve import curve_of
    from capstext.labelling.curve_plot import check_plot_name, write_plot

    if out:
        check_plot_name(out)
        check_writable(out, data)
    given = gather_settings(None, settings_of(settings), preset=preset, seed=seed)
    found = curve_of(read_corpus(data, options=read_options(**reading)), given)
    try:
        print(json.dumps(found) if as_json else _text(found))
    finally:  # a closed pipe must not lose the plot
        if out:
            write_plot(found, out)


def _text(found: Entry) -> str:
    head = [capitalised(found.unit), capitalised(found.metric), "95% interval"]
    rows = [
        [f"{point.count:,}", f"{point.score:.1%}", f"{point.low:.1%} to {point.high:.1%}"]
        for point in found.points
    ]
    title = f"Scores of the {found.preset} preset on {found.scored:,} held-out {found.unit}"
    return f"{title}\n{aligned([head, *rows])}\n\n{found.advice}"

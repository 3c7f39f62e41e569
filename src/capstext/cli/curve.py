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
from capstext.text.printable import printable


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
    from capstext.formats.targets import read_targets
    from capstext.labelling.curve import curve_of
    from capstext.labelling.curve_plot import check_plot_name, write_plot
    from capstext.labelling.targets import curves_of

    if out:
        check_plot_name(out)
        check_writable(out, data)
    given = gather_settings(None, settings_of(settings), preset=preset, seed=seed)
    options = read_options(**reading)
    if options.other_label_columns:
        found = curves = curves_of(read_targets(data, None, options, {}), given)
        text = "\n\n".join(f"{printable(name)}\n{_text(own)}" for name, own in curves.items())
    else:
        found = curve_of(read_corpus(data, options=options), given)
        curves, text = Entry({"": found}), _text(found)
    try:
        print(json.dumps(found) if as_json else text)
    finally:  # a closed pipe must not lose the plot
        if out:
            write_plot(curves, out)


def _text(found: Entry) -> str:
    head = [capitalised(found.unit), capitalised(found.metric), "95% interval"]
    rows = [
        [f"{point.count:,}", f"{point.score:.1%}", f"{point.low:.1%} to {point.high:.1%}"]
        for point in found.points
    ]
    title = f"Scores of the {found.preset} preset on {found.scored:,} held-out {found.unit}"
    return f"{title}\n{aligned([head, *rows])}\n\n{found.advice}"

"""`capstext study`."""

from pathlib import Path
from typing import Annotated

import typer

from capstext.cli.options import Device, Settings, key_and_value, settings_of
from capstext.cli.scores import aligned
from capstext.errors import CapstextError
from capstext.text.printable import printable


def study(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.toml", help="What to vary.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the records, tables and plots.")],
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Local trials at once; one per core by default.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUES", help="Run a part, such as seed=1,2; repeatable."),
    ] = None,
    data_folder: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Read named data sets here, and download none."),
    ] = None,
    device: Device = "cpu",
    settings: Settings = None,
) -> None:
    """Train over a grid of data sets and settings, and tabulate the scores. It resumes."""
    kept: dict[str, list[str]] = {}
    for given in only or ():
        key, value = key_and_value(given, "--only", "seed=1,2")
        kept.setdefault(key, []).append(value)
    overrides = settings_of(settings)

    from capstext.study.plan import StudyOptions
    from capstext.study.run import run_study

    options = StudyOptions(only=kept, settings=overrides, data_folder=data_folder, device=device)
    outcome = run_study(spec, out, options, scheduler, jobs)
    if outcome.accuracy:
        print(f"Accuracy on the {outcome.part} data, in percent (mean ± deviation)")
        print(aligned(outcome.accuracy.as_text()))
        print(f"\nThe tables and plots are in {printable(str(outcome.folder))}.")
    if outcome.failures:
        raise CapstextError(
            f"{outcome.failures} of the trials failed, and the tables leave them out. "
            "The same command tries them again."
        )

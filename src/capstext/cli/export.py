"""`capstext export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from capstext.cli.options import EffortOption, ModelFolder, check_outside
from capstext.config.effort import DEFAULT_EFFORT
from capstext.storage.places import open_model
from capstext.text.printable import printable


def export(
    folder: ModelFolder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the graphs and their files.")],
    effort: EffortOption = DEFAULT_EFFORT,
) -> None:
    """Write a model as ONNX, with a script that runs it without capstext."""
    check_outside(out, folder)
    bundle = open_model(folder, defers_parts=effort == "quick")

    from capstext.portable.folder import export as write
    from capstext.portable.rows import needs_records

    write(bundle, out, effort)
    script = printable(shlex.quote(str(out.absolute() / "predict.py")))
    inputs = "rows.csv" if needs_records(bundle.manifest) else "texts.txt"
    print(f"Exported. Its README.md describes it. Next:\n  python {script} < {inputs}")

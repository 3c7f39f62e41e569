"""`capstext predict`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from capstext.cli.options import Bom, ModelFolder, Pretokenized, Reading, check_outside, reads_data
from capstext.data.inputs import input_blocks
from capstext.data.read_options import read_options
from capstext.errors import CapstextError
from capstext.formats.inputs import Inputs, inputs_from_text, open_inputs
from capstext.formats.pre_annotations import TagNames
from capstext.formats.source import archive_holding
from capstext.formats.writers import OutputFormat, open_writer
from capstext.inference.pipeline import Pipeline, reading_hints


@reads_data
def predict(
    folder: ModelFolder,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The inputs, or - for standard input.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="One text, in place of a file.")] = None,
    format: Annotated[
        OutputFormat | None,
        typer.Option(help="By default it follows --out, the input and the terminal."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write here; .xlsx makes a workbook.")] = None,
    pretokenized: Pretokenized = False,
    top_k: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Also list the K likeliest labels.")
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="P", help="Give no label below this probability.")
    ] = None,
    max_novelty: Annotated[
        float | None,
        typer.Option(
            metavar="P", help="Give no label to texts odder than this share of usual ones."
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Label a folder of files on this Dask cluster."),
    ] = None,
    bom: Bom = False,
    from_name: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For label-studio: the <Choices> or <Labels>."),
    ] = None,
    to_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="For label-studio: the <Text>.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Label texts or tag sentences."""
    if (file is not None) == (text is not None) and (file or sys.stdin.isatty()):
        raise CapstextError("Give one input: a FILE, - for standard input, or --text.")
    if out:
        check_outside(out, folder)
    if file and " " in str(file) and not (os.path.lexists(file) or archive_holding(file)):
        raise CapstextError(
            f"There is no file {file}. To label this as a text, put --text before it."
        )
    names = TagNames(from_name, to_name) if from_name or to_name else None
    is_plain = format not in ("table", "label-studio") and not (bom or names)
    if scheduler and not (file and out and str(file) != "-" and is_plain):
        raise CapstextError(
            "--scheduler takes a folder of files and an --out folder, and writes jsonl, csv or "
            "conllu, without --bom."
        )
    pipeline = Pipeline.open(folder)
    pipeline.check_options(top_k, min_confidence, max_novelty)
    options = read_options(**reading)
    known: dict[str, Any] = {
        "task": pipeline.unit.task,
        "hints": reading_hints(pipeline.manifest),
        "known_words": pipeline.known_words,
        "pretokenized": pretokenized,
    }

    def open_file(path: Path | Literal["-"]) -> Inputs:
        return open_inputs(path, options=options, known_labels=pipeline.output.labels, **known)

    if scheduler and file and out:
        from capstext.bulk import Labelling, label_folder

        others = f"{options}{pretokenized}"
        job = Labelling(pipeline, open_file, format, top_k, min_confidence, others, max_novelty)
        label_folder(job, file.expanduser(), out.expanduser(), scheduler)
        return
    inputs = open_file(file or "-") if text is None else inputs_from_text(text, **known)
    with (
        inputs,
        open_writer(
            inputs, task=pipeline.unit.task, format=format, out=out, bom=bom, names=names
        ) as writer,
    ):
        for records in input_blocks(inputs):
            writer.write(records, pipeline.annotate(records, top_k, min_confidence, max_novelty))

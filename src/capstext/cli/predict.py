"""`capstext predict`."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer

from capstext.cli.fields import record_of
from capstext.cli.options import (
    Bom,
    EffortOption,
    FieldCells,
    ModelFolder,
    Paragraphs,
    Pretokenized,
    Reading,
    SentId,
    cells_of,
    check_outside,
    reads_data,
)
from capstext.components.component import PredictionOptions
from capstext.config.effort import DEFAULT_EFFORT
from capstext.data.read_options import ReadOptions, read_options
from capstext.errors import CapstextError
from capstext.formats.inputs import Inputs, inputs_from_record, inputs_from_text, open_inputs
from capstext.formats.sources.source import archive_holding
from capstext.inference.pipeline import Pipeline
from capstext.inference.streaming import write_predictions
from capstext.runtime.garbage import seldom_collecting
from capstext.writers.pre_annotations import ControlType, TagNames
from capstext.writers.predictions import OutputFormat, open_writer, writes_columns


@reads_data
def predict(
    folder: ModelFolder,
    file: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="Files, folders, or - for standard input."),
    ] = None,
    text: Annotated[str | None, typer.Option(help="One text, in place of a file.")] = None,
    field: FieldCells = None,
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
        typer.Option(metavar="NAME", help="For label-studio: the tag, such as <Choices>."),
    ] = None,
    to_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="For label-studio: the <Text>.")
    ] = None,
    control_type: Annotated[
        ControlType | None,
        typer.Option(help="For label-studio. By default, that of the input or the training data."),
    ] = None,
    paragraphs: Paragraphs = None,
    keep_existing: Annotated[
        bool, typer.Option("--keep-existing", help="Fill only the _ cells of a CoNLL-U file.")
    ] = False,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Write each word's confidence in CoNLL-U's MISC.")
    ] = False,
    sent_id: SentId = None,
    threads: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="The cores to use for a large file.")
    ] = 1,
    effort: EffortOption = DEFAULT_EFFORT,
    *,
    reading: Reading,
) -> None:
    """Label texts or tag sentences."""
    files = file or []
    _check_one_input(files, has_one_row=text is not None or bool(field))
    if out:
        check_outside(out, folder)
    _check_files(files, out)
    names = None
    if from_name or to_name or control_type:
        names = TagNames(from_name, to_name, control_type)
    if scheduler:
        is_plain = format not in ("table", "label-studio") and not (bom or names)
        _check_for_cluster(files, out, sent_id, is_plain=is_plain)
    with seldom_collecting():
        pipeline = Pipeline.open(folder, threads, effort)
    asked = PredictionOptions(top_k, min_confidence, max_novelty)
    pipeline.check_options(asked)
    added_columns = pipeline.added_columns(asked)
    options = read_options(**reading)
    reader = _InputReader(
        pipeline=pipeline,
        options=options,
        pretokenized=pretokenized,
        paragraphs=paragraphs,
        every_key=writes_columns(format, out),
        keep_existing=keep_existing,
        confidence=confidence,
        first_id=sent_id,
    )
    if scheduler and out:
        from capstext.bulk import Labelling, label_folder

        reading_choices = repr((options, pretokenized, paragraphs, keep_existing, confidence))
        job = Labelling(pipeline, reader.open_file, format, asked, reading_choices)
        label_folder(job, files[0], out, scheduler)
        return
    inputs = reader.given(files, text, field)
    with (
        seldom_collecting(),
        inputs,
        open_writer(
            inputs,
            task=pipeline.unit.task,
            format=format,
            out=out,
            bom=bom,
            names=names,
            added_columns=added_columns,
        ) as writer,
    ):
        write_predictions(
            pipeline,
            inputs,
            asked,
            writer,
            is_piped=not files or not all(file.is_file() or file.is_dir() for file in files),
            shares_screen=out is None and sys.stdout.isatty(),
        )


@dataclass(frozen=True, kw_only=True)
class _InputReader:
    """Reads inputs for a model, as the command's options say."""

    pipeline: Pipeline
    options: ReadOptions
    pretokenized: bool
    paragraphs: bool | None
    every_key: bool
    keep_existing: bool
    confidence: bool
    first_id: str | None

    def given(self, files: list[Path], text: str | None, fields: list[str] | None) -> Inputs:
        if fields:
            record = record_of(text, cells_of(fields), self.pipeline.manifest)
            return inputs_from_record(record, self.pipeline.hints)
        if text is not None:
            return self._of_text(text)
        if len(files) > 1:
            return self.open_file(files)
        return self.open_file(files[0] if files else "-")

    def open_file(self, path: Path | list[Path] | Literal["-"]) -> Inputs:
        inputs = open_inputs(
            path,
            task=self.pipeline.unit.task,
            options=self.options,
            hints=self.pipeline.hints,
            pretokenized=self.pretokenized,
            known_labels=self.pipeline.output.labels,
            segmenter=self.pipeline.segmenter,
            paragraphs=self.paragraphs,
            every_key=self.every_key,
        )
        return self._for_annotators(inputs)

    def _of_text(self, text: str) -> Inputs:
        inputs = inputs_from_text(
            text,
            task=self.pipeline.unit.task,
            hints=self.pipeline.hints,
            pretokenized=self.pretokenized,
            segmenter=self.pipeline.segmenter,
            paragraphs=self.paragraphs,
        )
        inputs = self._for_annotators(inputs)
        inputs.asked_columns = self.options.tag_columns
        return inputs

    def _for_annotators(self, inputs: Inputs) -> Inputs:
        return inputs.for_annotators(
            keep_existing=self.keep_existing, confidence=self.confidence, first_id=self.first_id
        )


def _check_one_input(files: list[Path], *, has_one_row: bool) -> None:
    has_both = bool(files) and has_one_row
    has_neither = not files and not has_one_row and sys.stdin.isatty()
    if has_both or has_neither:
        raise CapstextError("Give one input: a FILE, - for standard input, or --text.")


def _check_for_cluster(
    files: list[Path], out: Path | None, sent_id: str | None, *, is_plain: bool
) -> None:
    if not (len(files) == 1 and out and str(files[0]) != "-" and is_plain):
        raise CapstextError(
            "--scheduler takes a folder of files and an --out folder, and writes jsonl, csv or "
            "conllu, without --bom."
        )
    if sent_id:
        raise CapstextError(
            "With --scheduler, --sent-id would give every file the same ids. Leave one of them out."
        )


def _check_files(files: list[Path], out: Path | None) -> None:
    for file in files:
        is_missing = not (os.path.lexists(file) or archive_holding(file) or str(file) == "-")
        if is_missing and (" " in str(file) or len(files) > 1):
            raise CapstextError(
                f"There is no file {file}. To label this as a text, put --text before it."
            )
        is_overwritten = out and out.is_file() and out.resolve().is_relative_to(file.resolve())
        if is_overwritten and len(files) > 1:
            raise CapstextError(f"{out} is one of the input files. Choose another --out.")

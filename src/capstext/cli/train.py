"""`capstext train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import capstext
from capstext.cli.options import (
    ConfigFile,
    Data,
    Device,
    Encoding,
    LabelColumn,
    LabelSeparator,
    Seed,
    Settings,
    Sheet,
    TagColumn,
    TaskOption,
    TextColumn,
    Vectors,
    settings_of,
)
from capstext.cli.scores import UNITS, validation_text
from capstext.storage.folder import read_model
from capstext.text.printable import printable


def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to save the model.")],
    dev: Annotated[
        Path | None, typer.Option(help="Data to score on; else some is held out.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="Cross-validate, then fit on everything.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="fast (the default), accurate or paper.")
    ] = None,
    arch: Annotated[str | None, typer.Option(help="capsule (the default), cnn or lstm.")] = None,
    vectors: Vectors = None,
    seed: Seed = None,
    device: Device = "cpu",
    config: ConfigFile = None,
    settings: Settings = None,
    teacher: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Learn from this model's probabilities.")
    ] = None,
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="FILE", help="More text for the teacher to label.")
    ] = None,
    init: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Continue from this model.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint of a stopped run.")
    ] = False,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Finish in about this time.")
    ] = None,
    task: TaskOption = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    tag_column: TagColumn = None,
    label_separator: LabelSeparator = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Train a model on a labelled file."""
    capstext.train(
        data,
        out=out,
        dev=dev,
        folds=folds,
        preset=preset,
        arch=arch,
        vectors=vectors,
        seed=seed,
        device=device,
        config=config,
        set=settings_of(settings),
        teacher=teacher,
        unlabelled=unlabelled,
        init=init,
        resume=resume,
        time_limit=time_limit,
        task=task,
        text_column=text_column,
        label_column=label_column,
        tag_column=tag_column,
        label_separator=label_separator,
        sheet=sheet,
        encoding=encoding,
    )
    manifest = read_model(out.expanduser()).manifest
    if manifest.validation:
        print(validation_text(manifest.validation, UNITS[manifest.task]))
    folder = printable(shlex.quote(f"./{out}" if str(out).startswith("-") else str(out)))
    print(f"\nSaved to {folder}. Next:\n  capstext predict {folder} --text 'Your text here'")

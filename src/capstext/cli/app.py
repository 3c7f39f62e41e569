"""The `capstext` command."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import capstext
from capstext.cli.augment import augment
from capstext.cli.console import notices, say
from capstext.cli.demo import run_demo
from capstext.cli.explain import explain
from capstext.cli.options import (
    AsJson,
    ConfigFile,
    Data,
    Device,
    Encoding,
    LabelColumn,
    LabelSeparator,
    ModelFolder,
    Pretokenized,
    Seed,
    Settings,
    Sheet,
    TagColumn,
    TaskOption,
    TextColumn,
    Vectors,
    check_outside,
    settings_of,
)
from capstext.cli.report import report
from capstext.cli.scores import evaluation_text, validation_text
from capstext.cli.study import study
from capstext.config import Task
from capstext.data.corpus import read_options
from capstext.data.inputs import inputs_from_text, open_inputs
from capstext.data.outputs import open_writer
from capstext.errors import CapstextError
from capstext.inference.inputs import blocks, sentence_length
from capstext.inference.recall import known_words, reading_hints
from capstext.inference.records import Predictor
from capstext.inference.scorer import Scorer
from capstext.storage.folder import read_model
from capstext.text.printable import printable

app = typer.Typer(
    help="Small, fast sentence classifiers and word taggers built on capsule networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_UNITS: dict[Task, str] = {"classify": "texts", "tag": "words"}


@app.command()
def demo() -> None:
    """Train a classifier and a tagger on bundled samples, offline, and show predictions."""
    run_demo()


@app.command()
def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to save the model.")],
    dev: Annotated[
        Path | None, typer.Option(help="Data to score on; else some is held out.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="Cross-validate, then fit on everything.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="fast (the default), or paper.")] = None,
    arch: Annotated[str | None, typer.Option(help="capsule (the default), cnn or lstm.")] = None,
    vectors: Vectors = None,
    seed: Seed = None,
    device: Device = "cpu",
    config: ConfigFile = None,
    settings: Settings = None,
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
        print(validation_text(manifest.validation, _UNITS[manifest.task]))
    folder = printable(shlex.quote(f"./{out}" if str(out).startswith("-") else str(out)))
    print(f"\nSaved to {folder}. Next:\n  capstext predict {folder} --text 'Your text here'")


@app.command()
def predict(
    folder: ModelFolder,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The inputs, or - for standard input.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="One text, in place of a file.")] = None,
    format: Annotated[
        Literal["table", "jsonl", "csv", "conllu"] | None,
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
    task: TaskOption = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    tag_column: TagColumn = None,
    label_separator: LabelSeparator = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Label texts or tag sentences."""
    if (file is not None) == (text is not None) and (file or sys.stdin.isatty()):
        raise CapstextError("Give one input: a FILE, - for standard input, or --text.")
    if out:
        check_outside(out, folder)
    if file and " " in str(file) and not os.path.lexists(file):
        raise CapstextError(
            f"There is no file {file}. To label this as a text, put --text before it."
        )
    bundle = read_model(folder.expanduser())
    model, hints, words = bundle.manifest, reading_hints(bundle.manifest), known_words(bundle)
    predictor = Predictor(model, Scorer(bundle, threads=1), top_k, min_confidence)
    if text is not None:
        inputs = inputs_from_text(
            text, task=model.task, pretokenized=pretokenized, hints=hints, known_words=words
        )
    else:
        inputs = open_inputs(
            file or "-",
            task=model.task,
            options=read_options(
                task, text_column, label_column, tag_column, sheet, encoding, label_separator
            ),
            hints=hints,
            pretokenized=pretokenized,
            known_labels=model.labels,
            known_words=words,
        )
    with inputs, open_writer(inputs, task=model.task, format=format, out=out) as writer:
        for records in blocks(inputs, lambda r: len(r.text) or sentence_length(r.tokens)):
            writer.write(records, predictor(records))


@app.command()
def evaluate(
    folder: ModelFolder,
    data: Data,
    as_json: AsJson = False,
    shuffle_words: Annotated[
        bool, typer.Option("--shuffle-words", help="Score again with the words in random order.")
    ] = False,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="P", help="Add this to the table of coverage.")
    ] = None,
    task: TaskOption = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    tag_column: TagColumn = None,
    label_separator: LabelSeparator = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Score a model on labelled data."""
    model = capstext.load(folder)
    result = model.evaluate(
        data,
        shuffle_words=shuffle_words,
        min_confidence=min_confidence,
        task=task,
        text_column=text_column,
        label_column=label_column,
        tag_column=tag_column,
        label_separator=label_separator,
        sheet=sheet,
        encoding=encoding,
    )
    print(json.dumps(result.to_dict()) if as_json else evaluation_text(result, _UNITS[model.task]))


app.command()(explain)
app.command()(report)
app.command()(augment)
app.command()(study)


def main() -> None:
    try:
        with notices():
            app()
    except CapstextError as error:
        for line in f"Error: {error}".split("\n"):
            say(line)
        sys.exit(1)

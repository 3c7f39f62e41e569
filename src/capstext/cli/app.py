"""The `capstext` command."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import capstext
from capstext.cli.console import notices, say
from capstext.cli.demo import run_demo
from capstext.cli.scores import evaluation_text, validation_text
from capstext.config import Task
from capstext.data.corpus import read_options
from capstext.data.inputs import inputs_from_text, open_inputs
from capstext.data.outputs import open_writer
from capstext.errors import CapstextError
from capstext.inference.inputs import blocks, sentence_length
from capstext.inference.model import Model
from capstext.inference.recall import known_words, reading_hints
from capstext.inference.records import predict_records
from capstext.storage.folder import read_model
from capstext.text.printable import printable

app = typer.Typer(
    help="Small, fast sentence classifiers and word taggers built on capsule networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_READING = "Reading the data (found by itself unless given)"
_UNITS: dict[Task, str] = {"classify": "texts", "tag": "words"}


def _reading(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=text, rich_help_panel=_READING)
    return option


ModelFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `train` wrote.")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A labelled file or folder.")]
TaskOption = Annotated[Task | None, _reading("One label per text, or one tag per word.")]
TextColumn = Annotated[list[str] | None, _reading("Name or number; repeat to join columns.")]
LabelColumn = Annotated[str | None, _reading("Name or number of the label column.")]
TagColumn = Annotated[str | None, _reading("Name or number of the tag column, such as xpos.")]
Sheet = Annotated[str | None, _reading("The Excel sheet.")]
Encoding = Annotated[str | None, _reading("For files not in UTF-8, UTF-16 or Windows-1252.")]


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
    preset: Annotated[str | None, typer.Option(help="fast (the default).")] = None,
    arch: Annotated[str | None, typer.Option(help="capsule (the default), cnn or lstm.")] = None,
    vectors: Annotated[
        str | None, typer.Option(help="A vector file, a spaCy folder, hf:OWNER/NAME, or none.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The random seed; 0 by default.")] = None,
    device: Annotated[str, typer.Option(help="cpu, cuda, cuda:1 and so on, or auto.")] = "cpu",
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting; repeatable.")
    ] = None,
    task: TaskOption = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    tag_column: TagColumn = None,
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
        set=dict(map(_key_and_value, settings or ())),
        task=task,
        text_column=text_column,
        label_column=label_column,
        tag_column=tag_column,
        sheet=sheet,
        encoding=encoding,
    )
    manifest = read_model(out.expanduser()).manifest
    if manifest.validation:
        print(validation_text(manifest.validation, _UNITS[manifest.task]))
    folder = printable(shlex.quote(f"./{out}" if str(out).startswith("-") else str(out)))
    print(f"\nSaved to {folder}. Next:\n  capstext predict {folder} --text 'Your text here'")


def _key_and_value(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise CapstextError(f"--set takes KEY=VALUE, such as epochs=10, not {setting!r}.")
    return key.strip().replace("-", "_"), value.strip()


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
    pretokenized: Annotated[
        bool, typer.Option("--pretokenized", help="A sentence per line, spaces between words.")
    ] = False,
    task: TaskOption = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    tag_column: TagColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Label texts or tag sentences."""
    if (file is not None) == (text is not None) and (file or sys.stdin.isatty()):
        raise CapstextError("Give one input: a FILE, - for standard input, or --text.")
    if out and out.resolve().is_relative_to(folder.expanduser().resolve()):
        raise CapstextError(f"{out} is inside the model's folder. Choose another place for --out.")
    if file and " " in str(file) and not os.path.lexists(file):
        raise CapstextError(
            f"There is no file {file}. To label this as a text, put --text before it."
        )
    bundle = read_model(folder.expanduser())
    model, hints, words = Model(bundle), reading_hints(bundle.manifest), known_words(bundle)
    if text is not None:
        inputs = inputs_from_text(
            text, task=model.task, pretokenized=pretokenized, hints=hints, known_words=words
        )
    else:
        inputs = open_inputs(
            file or "-",
            task=model.task,
            options=read_options(task, text_column, label_column, tag_column, sheet, encoding),
            hints=hints,
            pretokenized=pretokenized,
            known_labels=model.labels,
            known_words=words,
        )
    with inputs, open_writer(inputs, task=model.task, format=format, out=out) as writer:
        for records in blocks(inputs, lambda r: len(r.text) or sentence_length(r.tokens)):
            writer.write(records, predict_records(model, records))


@app.command()
def evaluate(
    folder: ModelFolder,
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    task: TaskOption = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    tag_column: TagColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Score a model on labelled data."""
    model = capstext.load(folder)
    result = model.evaluate(
        data,
        task=task,
        text_column=text_column,
        label_column=label_column,
        tag_column=tag_column,
        sheet=sheet,
        encoding=encoding,
    )
    print(json.dumps(result.to_dict()) if as_json else evaluation_text(result, _UNITS[model.task]))


def main() -> None:
    try:
        with notices():
            app()
    except CapstextError as error:
        for line in f"Error: {error}".split("\n"):
            say(line)
        sys.exit(1)

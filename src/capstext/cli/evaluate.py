"""`capstext evaluate`."""

import json
from typing import Annotated

import typer

import capstext
from capstext.cli.options import (
    AsJson,
    Data,
    Encoding,
    LabelColumn,
    LabelSeparator,
    ModelFolder,
    Sheet,
    TagColumn,
    TaskOption,
    TextColumn,
)
from capstext.cli.scores import UNITS, evaluation_text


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
    print(json.dumps(result.to_dict()) if as_json else evaluation_text(result, UNITS[model.task]))

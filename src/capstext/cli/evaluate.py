"""`capstext evaluate`."""

import json
from typing import Annotated

import typer

import capstext
from capstext.cli.options import AsJson, Data, ModelFolder, Reading, reads_data
from capstext.cli.scores import evaluation_text
from capstext.data.units import UNITS


@reads_data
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
    *,
    reading: Reading,
) -> None:
    """Score a model on labelled data."""
    model = capstext.load(folder)
    result = model.evaluate(
        data, shuffle_words=shuffle_words, min_confidence=min_confidence, **reading
    )
    unit = UNITS[model.task].rows_name
    print(json.dumps(result.to_dict()) if as_json else evaluation_text(result, unit))

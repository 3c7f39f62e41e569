"""`capstext evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from capstext.cli.options import AsJson, Data, EffortOption, ModelFolder, Reading, reads_data
from capstext.cli.scores import comparison_text, evaluation_text
from capstext.config.effort import DEFAULT_EFFORT
from capstext.data.read_options import read_options
from capstext.inference.pipeline import Pipeline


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
    against: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Compare with this model, such as an older one."),
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Also score a tagger from the treebank's raw text.")
    ] = False,
    effort: EffortOption = DEFAULT_EFFORT,
    *,
    reading: Reading,
) -> None:
    """Score a model on labelled data."""
    # The readers are slow to import, and other commands do without them.
    from capstext.inference.evaluation import evaluate_data

    model = Pipeline.open(folder, effort=effort)
    result, comparison = evaluate_data(
        model,
        data,
        options=read_options(**reading),
        other=Pipeline.open(against, effort=effort) if against else None,
        min_confidence=min_confidence,
        shuffle_words=shuffle_words,
        raw=raw,
    )
    fields = result.to_dict()
    text = evaluation_text(result, model.unit.rows_name)
    if comparison:
        fields["against"] = comparison
        text += f"\n\n{comparison_text(comparison, str(against), model.unit.example_name)}"
    print(json.dumps(fields) if as_json else text)

"""`capstext evaluate`."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from capstext.cli.options import AsJson, Data, ModelFolder, Reading, reads_data
from capstext.cli.scores import comparison_text, evaluation_text
from capstext.components.component import PredictionOptions
from capstext.data.read_options import read_options
from capstext.inference.pipeline import Pipeline
from capstext.labelling.comparison import compare
from capstext.labelling.intervals import group_numbers

logger = logging.getLogger(__name__)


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
    *,
    reading: Reading,
) -> None:
    """Score a model on labelled data."""
    # The readers are slow to import, and other commands do without them.
    from capstext.labelling.comparable import check_comparable, read_for_each, shared_examples

    model = Pipeline.open(folder)
    model.check_options(PredictionOptions(min_confidence=min_confidence))
    models = [model, Pipeline.open(against)] if against else [model]
    check_comparable(models)
    corpora = [each.corpus for each in read_for_each(models, data, read_options(**reading))]
    shared = shared_examples(corpora)  # for each model, the examples that both can read

    result, scored = model.evaluate(
        corpora[0], min_confidence, shuffle_words=shuffle_words, raw=raw
    )
    fields = result.to_dict()
    text = evaluation_text(result, model.unit.rows_name)
    if against:
        if shared[0] is not corpora[0]:
            scored = model.held_out(model.output.adopted(shared[0]))
        logger.info("Scoring the other model.")  # so that its warnings can be told apart
        other = models[1]
        other_scored = other.held_out(other.to_score(shared[1]))
        comparison = compare(model, scored, other, other_scored, group_numbers(shared))
        fields["against"] = comparison
        text += f"\n\n{comparison_text(comparison, str(against), model.unit.example_name)}"
    print(json.dumps(fields) if as_json else text)

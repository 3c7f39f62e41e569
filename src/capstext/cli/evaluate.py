"""`capstext evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from capstext.cli.options import AsJson, Data, ModelFolder, Reading, reads_data
from capstext.cli.scores import comparison_text, evaluation_text
from capstext.data.read_options import read_options
from capstext.inference.pipeline import Pipeline, reading_hints
from capstext.labelling.comparison import check_comparable, compare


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
    from capstext.formats.labelled import read_corpus

    model, other = Pipeline.open(folder), against and Pipeline.open(against)
    model.check_options(None, min_confidence)
    if other:
        check_comparable(model, other)
    options, hints = read_options(**reading), reading_hints(model.manifest)
    corpus = read_corpus(data, options=options, hints=hints)
    result, scored = model.evaluate(corpus, min_confidence, shuffle_words=shuffle_words, raw=raw)
    facts, text = result.to_dict(), evaluation_text(result, model.unit.rows_name)
    if other:
        facts["against"] = comparison = compare(model, scored, other, corpus)
        text += f"\n\n{comparison_text(comparison, str(against), model.unit.example_name)}"
    print(json.dumps(facts) if as_json else text)

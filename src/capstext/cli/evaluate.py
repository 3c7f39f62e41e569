"""`capstext evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from capstext.cli.options import AsJson, Data, EffortOption, ModelFolder, Reading, reads_data
from capstext.cli.scores import comparison_text, evaluation_text, under_titles
from capstext.config.effort import DEFAULT_EFFORT
from capstext.data.entry import Entry
from capstext.data.read_options import read_options
from capstext.inference.pipeline import Pipeline
from capstext.metrics import Evaluation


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
    from capstext.inference.evaluation import check_one_target, evaluate_data, evaluate_targets

    def shown(result: Evaluation, comparison: Entry | None) -> tuple[dict[str, object], str]:
        fields = result.to_dict()
        text = evaluation_text(result, model.unit.rows_name)
        if comparison:
            fields["against"] = comparison
            text += f"\n\n{comparison_text(comparison, str(against), model.unit.example_name)}"
        return fields, text

    model = Pipeline.open(folder, effort=effort)
    options = read_options(**reading)
    asked: dict[str, Any] = {
        "options": options,
        "other": Pipeline.open(against, effort=effort) if against else None,
        "min_confidence": min_confidence,
        "shuffle_words": shuffle_words,
        "raw": raw,
    }
    if model.targets:
        parts = {name: shown(*own) for name, own in evaluate_targets(model, data, **asked).items()}
        fields: dict[str, object] = {name: own for name, (own, _) in parts.items()}
        text = under_titles({name: own for name, (_, own) in parts.items()})
    else:
        check_one_target(options)
        fields, text = shown(*evaluate_data(model, data, **asked))
    print(json.dumps(fields) if as_json else text)

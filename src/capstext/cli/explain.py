"""`capstext explain`."""

import json
from heapq import nlargest
from typing import TYPE_CHECKING, Annotated

import typer

from capstext.cli.fields import record_of
from capstext.cli.options import (
    AsJson,
    EffortOption,
    FieldCells,
    ModelFolder,
    Pretokenized,
    cells_of,
)
from capstext.cli.scores import aligned, under_titles
from capstext.config.effort import DEFAULT_EFFORT
from capstext.errors import CapstextError
from capstext.formats.inputs import inputs_from_record
from capstext.inference.explaining import explain_targets
from capstext.inference.pipeline import Pipeline
from capstext.number_metrics import shown
from capstext.text.printable import printable
from capstext.text.segmenter import at_spaces

if TYPE_CHECKING:
    from capstext.scoring.explanation.results import Explanation
    from capstext.scoring.explanation.words import AnyWord

_LISTED_WORDS = 12
_MEANINGS = {
    "routing": "By routing: each word's exact share of the label's score.",
    "occlusion": "By occlusion: how far the probability falls without each word.",
}
_MEANINGS_OF_NUMBERS = {
    "routing": "By routing: each word's exact share of the number.",
    "occlusion": "By occlusion: how far the number falls without each word.",
}


def explain(
    folder: ModelFolder,
    text: Annotated[str | None, typer.Option(help="The text, or a tagger's sentence.")] = None,
    field: FieldCells = None,
    as_json: AsJson = False,
    against: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Contrast with this, not the runner-up.")
    ] = None,
    token: Annotated[
        int | None,
        typer.Option(metavar="N", help="A tagger's word, from 0; by default the least certain."),
    ] = None,
    pretokenized: Pretokenized = False,
    effort: EffortOption = DEFAULT_EFFORT,
) -> None:
    """Show which words made a prediction."""
    if text is None and not field:
        raise CapstextError("Give --text or, for a model of several columns, --field for each.")
    pipeline = Pipeline.open(folder, effort=effort)
    if field:
        record = record_of(text, cells_of(field), pipeline.manifest)
        inputs = list(inputs_from_record(record, pipeline.hints))
    else:
        inputs = pipeline.unit.inputs([text], at_spaces if pretokenized else pipeline.split)
    if not pipeline.targets:
        (result,) = pipeline.explainer.explain(inputs, against, token)
        if as_json:
            print(json.dumps(result.to_dict()))
        else:
            _print_explanation(result, is_number=bool(pipeline.manifest.number))
        return
    (results,) = explain_targets(pipeline, inputs, against, token)
    if as_json:
        print(json.dumps({name: result.to_dict() for name, result in results.items()}))
        return
    for name, result in results.items():
        print(under_titles({name: ""}), end="")
        _print_explanation(result, is_number=bool(pipeline.targets[name].manifest.number))
        print()


def _print_explanation(result: "Explanation", *, is_number: bool) -> None:
    if result.token is not None:
        print(f"Word {result.token}, {printable(result.words[result.token].text)}: ", end="")
    if is_number:
        print(f"{shown(result.score)}, where {shown(result.score - result.margin)} is usual")
        _print_shaded(result, "contribution")
        print(f"\n{_figures(result, columns=1)}\n\n{_MEANINGS_OF_NUMBERS[result.method]}")
        return
    print(f"{printable(str(result.label))} ({result.confidence:.1%})")
    _print_shaded(result, "contribution")
    print(f"\nRather than {printable(str(result.against))}")
    _print_shaded(result, "contrast")
    print(f"\n{_figures(result, columns=2)}\n\n{_MEANINGS[result.method]}")


def _print_shaded(result: "Explanation", field: str) -> None:
    from rich.console import Console
    from rich.text import Text

    from capstext.scoring.explanation.display import shaded_parts

    line = Text("  ")
    for text, _, colour in shaded_parts(result.words, field, result.method):
        line.append(text, f"black on #{colour}" if colour else None)
    Console().print(line, soft_wrap=True)


def _figures(result: "Explanation", columns: int) -> str:
    """List the words that count most, in the text's order."""
    strongest = nlargest(_LISTED_WORDS, result.words, key=_strength)
    listed = sorted(strongest, key=lambda word: word.start)
    rows = [(_name_of(word), word.contribution, word.contrast) for word in listed]
    if result.bias is not None and result.margin_bias is not None:  # then the figures add up
        unlisted = len(result.words) - len(listed)
        if unlisted:
            contribution = result.score - result.bias - sum(word.contribution for word in listed)
            contrast = result.margin - result.margin_bias - sum(word.contrast for word in listed)
            rows.append((f"({unlisted:,} more)", contribution, contrast))
        rows.append(("(bias)", result.bias, result.margin_bias))
        rows.append(("(total)", result.score, result.margin))
    table = [["Word", "Contribution", "Contrast"]]
    for name, contribution, contrast in rows:
        table.append([name, f"{contribution:+.3f}", f"{contrast:+.3f}"])
    return aligned([row[: 1 + columns] for row in table])


def _name_of(word: "AnyWord") -> str:
    column = getattr(word, "field", None)
    return f"{word.text} [{column}]" if column else word.text


def _strength(word: "AnyWord") -> float:
    return abs(word.contribution) + abs(word.contrast)

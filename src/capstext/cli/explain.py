"""`capstext explain`."""

import json
from heapq import nlargest
from typing import TYPE_CHECKING, Annotated

import typer

from capstext.cli.options import AsJson, EffortOption, ModelFolder, Pretokenized
from capstext.cli.scores import aligned
from capstext.config.effort import DEFAULT_EFFORT
from capstext.inference.pipeline import Pipeline
from capstext.text.printable import printable
from capstext.text.segmenter import at_spaces

if TYPE_CHECKING:
    from capstext.scoring.explanation.results import Explanation
    from capstext.scoring.explanation.words import Word

_LISTED_WORDS = 12
_MEANINGS = {
    "routing": "By routing: each word's exact share of the capsule's length and n-gram votes.",
    "occlusion": "By occlusion: how far the probability falls without each word.",
}


def explain(
    folder: ModelFolder,
    text: Annotated[str, typer.Option(help="The text, or a tagger's sentence.")],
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
    pipeline = Pipeline.open(folder, effort=effort)
    inputs = pipeline.unit.inputs([text], at_spaces if pretokenized else pipeline.split)
    (result,) = pipeline.explainer.explain(inputs, against, token)
    if as_json:
        print(json.dumps(result.to_dict()))
        return
    if result.token is not None:
        print(f"Word {result.token}, {printable(result.words[result.token].text)}: ", end="")
    print(f"{printable(str(result.label))} ({result.confidence:.1%})")
    _print_shaded(result, "contribution")
    print(f"\nRather than {printable(str(result.against))}")
    _print_shaded(result, "contrast")
    print(f"\n{_figures(result)}\n\n{_MEANINGS[result.method]}")


def _print_shaded(result: "Explanation", field: str) -> None:
    from rich.console import Console
    from rich.text import Text

    from capstext.scoring.explanation.display import shaded_parts

    line = Text("  ")
    for text, _, colour in shaded_parts(result.words, field, result.method):
        line.append(text, f"black on #{colour}" if colour else None)
    Console().print(line, soft_wrap=True)


def _figures(result: "Explanation") -> str:
    """List the words that count most, in the text's order."""
    strongest = nlargest(_LISTED_WORDS, result.words, key=_strength)
    listed = sorted(strongest, key=lambda word: word.start)
    rows = [(word.text, word.contribution, word.contrast) for word in listed]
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
    return aligned(table)


def _strength(word: "Word") -> float:
    return abs(word.contribution) + abs(word.contrast)

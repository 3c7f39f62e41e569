"""`capstext suggest`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from capstext.cli.options import (
    Bom,
    EffortOption,
    ModelFolder,
    Paragraphs,
    Pretokenized,
    Reading,
    SentId,
    check_outside,
    reads_data,
)
from capstext.cli.scores import aligned
from capstext.config.effort import DEFAULT_EFFORT
from capstext.data.entry import Entry
from capstext.data.read_options import read_options
from capstext.display.stream import say
from capstext.errors import CapstextError
from capstext.formats.examples.sheet_columns import answer_title
from capstext.inference.hints import reading_hints
from capstext.inference.pipeline import Pipeline
from capstext.inference.suggestion.choice import MAX_COUNT, choose
from capstext.inference.suggestion.entries import entry_of
from capstext.labelling.filled_sheets import keep_filled_sheet
from capstext.labelling.label_sheet import text_rows, word_rows
from capstext.labelling.listing import Listing
from capstext.number_metrics import shown
from capstext.text.printable import printable
from capstext.writers.predictions import open_writer
from capstext.writers.terminal import shortened


@reads_data
def suggest(
    folder: ModelFolder,
    pool: Annotated[
        Path, typer.Argument(metavar="POOL", help="Unlabelled texts, or - for standard input.")
    ],
    count: Annotated[
        int, typer.Option(min=1, max=MAX_COUNT, metavar="N", help="How many to choose.")
    ] = 100,
    format: Annotated[
        Literal["table", "jsonl", "csv", "conllu"] | None,
        typer.Option(help="By default it follows --out and the terminal; for a tagger, conllu."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here; .xlsx makes a workbook.")
    ] = None,
    pretokenized: Pretokenized = False,
    paragraphs: Paragraphs = None,
    sent_id: SentId = None,
    bom: Bom = False,
    effort: EffortOption = DEFAULT_EFFORT,
    *,
    reading: Reading,
) -> None:
    """Choose the texts that are most worth labelling next."""

    if out:
        check_outside(out, folder)
    model = Pipeline.open(folder, effort=effort)
    is_tagger = model.unit.task == "tag"
    if is_tagger and not format and _leaves_format_open(out):
        format = "conllu"
    listing = Listing.to(out, format, [pool], bom)
    if listing.format == "conllu" and not is_tagger:
        raise CapstextError("CoNLL-U holds word tags, but this is a classifier. Use csv or jsonl.")
    if sent_id and listing.format != "conllu":
        raise CapstextError("--sent-id is for a tagger's CoNLL-U. Leave it out.")
    with model.open_inputs(pool, read_options(**reading), pretokenized, paragraphs) as inputs:
        choices = choose(model, inputs, count)
    entries = [entry_of(model, choice) for choice in choices]
    keep_filled_sheet(listing)
    if listing.format == "conllu":
        inputs.first_id = sent_id
        with open_writer(inputs, task="tag", format="conllu", out=listing.out) as writer:
            # Out of their documents, sentences start no paragraph and have no space around them.
            sentences = [replace(each.source, place=None) for each in choices]
            writer.write(sentences, [each.fields for each in choices])
    elif listing.format == "table":
        listing.write_text(_table(entries, model.unit.example_name))
    elif listing.format == "jsonl":
        listing.write_json(entries)
    elif is_tagger:
        rows = word_rows([each.fields for each in choices], reading_hints(model.manifest))
        listing.write_sheet(rows, "to label")
    else:
        listing.write_sheet(text_rows(entries, inputs.hints), "to label")
    if out and listing.format in ("csv", "conllu"):
        job = "Correct the tags in" if is_tagger else "Fill in the label column of"
        if model.targets:
            job = "Fill in the targets' own columns, at the end of"
        say(f"{job} {out}, and then give it to train after the earlier data.")


def _table(entries: list[Entry], example_name: str) -> str:
    """Lay the entries out for a terminal, without the columns that are empty throughout."""
    columns = {
        "file": [entry.get("file", "") for entry in entries],
        "row": [str(entry.row) for entry in entries],
    }
    for name in entries[0].get("targets") or [None]:
        answers = [entry.targets[name] if name else entry for entry in entries]
        for figure, cells in _answer_columns(answers).items():
            columns[answer_title(figure, name) if name else figure] = cells
    filled = [[title, *cells] for title, cells in columns.items() if any(cells)]
    rows = [list(cells) for cells in zip(*filled, strict=True)]
    texts = [example_name, *(shortened(entry.text) for entry in entries)]
    lines = zip(aligned(rows).split("\n"), texts, strict=True)
    return "".join(f"{start}  {printable(text)}\n" for start, text in lines)


def _answer_columns(answers: list[Entry]) -> dict[str, list[str]]:
    if "low" in answers[0]:
        figures = "suggested", "low", "high"
        return {figure: [shown(answer[figure]) for answer in answers] for figure in figures}
    return {
        "suggested": list(map(_suggested_labels, answers)),
        "confidence": [f"{answer.confidence:.3f}" for answer in answers],
    }


def _suggested_labels(entry: Entry) -> str:
    if "tokens" in entry:  # A sentence's tags are too many for one line.
        return ""
    if isinstance(entry.suggested, list):
        return ", ".join(map(str, entry.suggested))
    return "" if entry.suggested is None else str(entry.suggested)


def _leaves_format_open(out: Path | None) -> bool:
    """Tell whether neither a suffix nor a terminal says which format is wanted."""
    return out.suffix in ("", ".txt") if out else not sys.stdout.isatty()

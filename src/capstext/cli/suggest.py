"""`capstext suggest`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from capstext.cli.console import say
from capstext.cli.options import (
    Bom,
    ModelFolder,
    Paragraphs,
    Pretokenized,
    Reading,
    check_outside,
    reads_data,
)
from capstext.cli.scores import aligned
from capstext.data.entry import Entry
from capstext.data.read_options import read_options
from capstext.errors import CapstextError
from capstext.formats.listing import Listing
from capstext.formats.writers import TABLE_TEXT_LENGTH, open_writer
from capstext.inference.pipeline import Pipeline, reading_hints
from capstext.inference.suggestion import MAX_COUNT, choose, entry_of
from capstext.text.printable import printable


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
    bom: Bom = False,
    *,
    reading: Reading,
) -> None:
    """Choose the texts that are most worth labelling next."""
    from capstext.formats.label_sheet import text_rows, word_rows

    if out:
        check_outside(out, folder)
    model = Pipeline.open(folder)
    is_tagger = model.unit.task == "tag"
    is_open = not format and (out.suffix in ("", ".txt") if out else not sys.stdout.isatty())
    listing = Listing.to(out, "conllu" if is_tagger and is_open else format, [pool], bom)
    if listing.format == "conllu" and not is_tagger:
        raise CapstextError("CoNLL-U holds word tags, but this is a classifier. Use csv or jsonl.")
    with model.open_inputs(pool, read_options(**reading), pretokenized, paragraphs) as inputs:
        choices = choose(model, inputs, count)
    entries = [entry_of(model, choice) for choice in choices]
    if listing.format == "conllu":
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
        say(f"{job} {out}, and then give it to train after the earlier data.")


def _table(entries: list[Entry], name: str) -> str:
    def label(entry: Entry) -> str:
        is_set = isinstance(entry.suggested, list)
        text = ", ".join(map(str, entry.suggested)) if is_set else str(entry.suggested)
        return "" if "tokens" in entry else text

    columns = {
        "file": [entry.get("file", "") for entry in entries],
        "row": [str(entry.row) for entry in entries],
        "suggested": list(map(label, entries)),
        "confidence": [f"{entry.confidence:.3f}" for entry in entries],
    }
    filled = ([head, *cells] for head, cells in columns.items() if any(cells))
    starts = aligned(list(map(list, zip(*filled, strict=True)))).split("\n")
    texts = (
        x.text[:TABLE_TEXT_LENGTH] + "..." * (len(x.text) > TABLE_TEXT_LENGTH) for x in entries
    )
    lines = zip(starts, [name, *texts], strict=True)
    return "".join(f"{start}  {printable(text)}\n" for start, text in lines)

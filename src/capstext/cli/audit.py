"""`capstext audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from capstext.cli.console import say
from capstext.cli.options import (
    Bom,
    DataFiles,
    JudgingPreset,
    Reading,
    Seed,
    Settings,
    reads_data,
    settings_of,
)
from capstext.cli.scores import aligned
from capstext.data.columns import with_lemmas_apart
from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.read_options import read_options
from capstext.errors import CapstextError
from capstext.families.settings import gather_settings
from capstext.formats.labels import separator_to_write
from capstext.formats.listing import ListFormat, Listing, sheet_rows
from capstext.formats.rows import counted
from capstext.text.printable import printable, some_of

if TYPE_CHECKING:
    from capstext.labelling.audit import Audit

_SHOWN_CHARACTERS, _SHOWN_WORDS, _SHOWN_CONFLICTS = 200, 6, 20


@reads_data
def audit(
    data: DataFiles,
    format: Annotated[
        ListFormat | None, typer.Option(help="By default it follows --out and the terminal.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here; .xlsx makes a workbook.")
    ] = None,
    apply: Annotated[
        Path | None,
        typer.Option(
            metavar="SHEET", help="Copy DATA to --out, with the labels of an edited audit."
        ),
    ] = None,
    bom: Bom = False,
    preset: JudgingPreset = None,
    seed: Seed = None,
    settings: Settings = None,
    *,
    reading: Reading,
) -> None:
    """List the labels that are probably wrong."""
    from capstext.formats.labelled import read_corpus

    if apply and (not out or format or preset or settings or seed is not None):
        raise CapstextError(
            "--apply takes --out, for the mended data, and only --bom and the reading options."
        )
    listing = Listing.to(out, format, [*data, apply] if apply else data, bom)
    corpus = read_corpus(data, options=(options := read_options(**reading)))
    corpus = with_lemmas_apart(corpus)
    if apply:
        from capstext.formats.corrections import read_corrections
        from capstext.formats.mending import write_mended

        corrections = read_corrections(apply, corpus)
        write_mended(data[0], options, corpus, corrections, listing)
        print(f"Wrote {printable(str(out))}, with {counted(len(corrections), 'label')} changed.")
        return
    if listing.format == "conllu":
        raise CapstextError(
            f"Cannot write the list to {out}. End the name in .csv, .xlsx or .jsonl."
        )
    from capstext.labelling.audit import audit_corpus

    given = gather_settings(None, settings_of(settings), preset=preset, seed=seed)
    _write(audit_corpus(corpus, given), corpus, listing)


def _write(found: "Audit", corpus: Corpus, listing: Listing) -> None:
    count = f"{len(found):,} of the {found.checked:,} {corpus.unit.rows_name} checked"
    notes = [f"{count} may have a wrong label.", *_pair_lines(found), *_conflict_lines(found)]
    if listing.format == "table":
        listing.write_text("".join(map(_doubt_text, found)) + "\n".join(notes) + "\n")
        return
    if listing.format == "jsonl":
        listing.write_json(found)
    else:
        place = [*["file"] * bool(corpus.files), "row", "text"]
        word = ["token", "word"] * bool(corpus.word_rows)
        columns = [*place, *word, "label", "suggested", "score", "reason"]
        listing.write_sheet(sheet_rows(found, columns, separator_to_write(corpus.layout)), "audit")
    if found and listing.out:
        notes.append(
            f"Put the right labels in the label column of {listing.out}. Then run this command "
            f"with --apply {listing.out} and another --out, to get a mended copy of the data."
        )
    for line in "\n".join(notes).split("\n"):
        say(line)


def _doubt_text(doubt: Entry) -> str:
    file = f"{doubt.file}, " if "file" in doubt else ""
    change = f"{_names(doubt.label)} -> {_names(doubt.suggested)}"
    lines = f"{file}row {doubt.row}: {change} ({doubt.score:.2f})", _excerpt(doubt), doubt.reason
    return "\n  ".join(map(printable, lines)) + "\n\n"


def _excerpt(entry: Entry) -> str:
    """Give the start of a text, or a word in brackets among its neighbours."""
    words = entry.text.split(" ")
    if "token" not in entry or words[entry.token :][:1] != [entry.word]:
        return str(entry.text[:_SHOWN_CHARACTERS] + "..." * (len(entry.text) > _SHOWN_CHARACTERS))
    before, after = words[: entry.token][-_SHOWN_WORDS:], words[entry.token + 1 :][:_SHOWN_WORDS]
    return " ".join([*before, f"[{entry.word}]", *after])


def _pair_lines(found: "Audit") -> list[str]:
    rows = [
        [" and ".join(map(str, pair.labels)), f"{pair.confused:,} of {pair.count:,} confused"]
        for pair in found.pairs
    ]
    title = "Labels that the data does not tell apart. Merge them, or add clearer examples:"
    return [title, aligned(rows)] if rows else []


def _conflict_lines(found: "Audit") -> list[str]:
    from capstext.labelling.doubts import rows_of

    lines = [
        f"  Rows {some_of(rows_of(each))} ({' / '.join(dict.fromkeys(map(_names, each.labels)))}): "
        + each.get("word", _excerpt(each))
        for each in found.conflicts[:_SHOWN_CONFLICTS]
    ]
    more = [f"  and {rest:,} more"] if (rest := len(found.conflicts) - len(lines)) else []
    return ["Copies with conflicting labels:", *map(printable, lines), *more] if lines else []


def _names(answer: Any) -> str:
    return ", ".join(map(str, answer)) or "no label" if isinstance(answer, list) else str(answer)

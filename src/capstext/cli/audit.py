"""`capstext audit`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
from capstext.data.columns import with_open_columns_apart
from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.read_options import ReadOptions, read_options
from capstext.display.stream import say
from capstext.errors import CapstextError
from capstext.families.settings import gather_settings
from capstext.formats.cells.labels import separator_to_write
from capstext.formats.examples.rows import counted
from capstext.formats.tables.table import Cells
from capstext.labelling.arc_labels import ARC, KIND, for_audit
from capstext.labelling.doubts import TARGET, WAS, rows_of
from capstext.labelling.filled_sheets import keep_filled_sheet
from capstext.labelling.listing import ListFormat, Listing, sheet_rows
from capstext.storage.atomic_write import check_writable
from capstext.text.printable import printable, some_of
from capstext.writers.terminal import shortened

if TYPE_CHECKING:
    from capstext.labelling.audit import Audit

_SHOWN_WORDS = 6  # on each side of a doubted word
_SHOWN_CONFLICTS = 20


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
    changes_only: Annotated[
        bool,
        typer.Option("--changes-only", help="With --apply, write a table of the changes instead."),
    ] = False,
    bom: Bom = False,
    preset: JudgingPreset = None,
    seed: Seed = None,
    settings: Settings = None,
    *,
    reading: Reading,
) -> None:
    """List the labels that are probably wrong."""
    from capstext.formats.labelled import read_corpus
    from capstext.formats.targets import read_targets

    has_auditing_options = bool(format or preset or settings) or seed is not None
    if apply and (has_auditing_options or not out):
        raise CapstextError(
            "--apply takes --out, for the mended data, and only --changes-only, --bom and the "
            "reading options."
        )
    if changes_only and not apply:
        raise CapstextError("--changes-only lists the changes in a sheet. Name it with --apply.")
    options = read_options(**reading)
    if apply and out:
        _apply(data, options, apply, out, bom=bom, changes_only=changes_only)
        return
    listing = _listing(out, format, data, bom)
    given = gather_settings(None, settings_of(settings), preset=preset, seed=seed)
    if options.other_label_columns:
        corpora = read_targets(data, None, options, {})
        from capstext.labelling.targets import audit_targets

        _write(audit_targets(corpora, given), corpora, listing)
        return
    corpus = with_open_columns_apart(read_corpus(data, options=for_audit(options)))
    from capstext.labelling.audit import audit_as_asked

    _write(audit_as_asked(corpus, options, given), {"": corpus}, listing)


def _listing(out: Path | None, format: str | None, sources: list[Path], bom: bool) -> Listing:
    listing = Listing.to(out, format, sources, bom)
    if listing.format == "conllu":
        raise CapstextError(
            f"Cannot write the list to {out}. End the name in .csv, .xlsx or .jsonl."
        )
    return listing


def _apply(
    data: list[Path], options: ReadOptions, sheet: Path, out: Path, *, bom: bool, changes_only: bool
) -> None:
    from capstext.labelling.mending.arcs import read_mending
    from capstext.labelling.mending.copies import write_mended
    from capstext.labelling.mending.corrections import change_entries
    from capstext.labelling.mending.targets import read_mendings

    listing = _listing(out, None, [*data, sheet], bom) if changes_only else None
    check_writable(out, [*data, sheet])
    if bom and out.suffix.lower() not in (".csv", ".tsv"):
        raise CapstextError("--bom is for CSV and TSV. End --out in .csv, or leave it out.")
    if options.other_label_columns:
        mendings = read_mendings(data, options, sheet)
    else:
        mendings = [read_mending(data, options, sheet)]
    count = counted(sum(len(mending.corrections) for mending in mendings), "label")
    if listing is None:
        write_mended(data, mendings, out, bom)
        print(f"Wrote {printable(str(out))}, with {count} changed.")
        return
    entries, corpora = [], {}
    for _, corpus, corrections in mendings:
        name = corpus.read_options.label_column or "" if len(mendings) > 1 else ""
        target = {TARGET: name} if name else {}
        entries += [Entry(target, **each) for each in change_entries(corpus, corrections)]
        corpora[name] = corpus
    if listing.format == "jsonl":
        listing.write_json(entries)
    else:
        listing.write_sheet(_sheet(entries, list(entries[0]), corpora), "changes")
    print(f"Wrote {printable(str(out))}, which lists {count} to change.")


def _sheet(entries: list[Entry], columns: list[str], corpora: Mapping[str, Corpus]) -> list[Cells]:
    """Join a list of labels as its own target does. The name of an only target is blank."""
    joints = {name: separator_to_write(corpus.read_options) for name, corpus in corpora.items()}
    rows = (sheet_rows([entry], columns, joints[entry.get(TARGET, "")])[1] for entry in entries)
    return [columns, *rows]


def _write(found: "Audit", corpora: Mapping[str, Corpus], listing: Listing) -> None:
    corpus = next(iter(corpora.values()))
    conflicts = _conflict_lines(found, corpus.place_name)
    notes = [*_count_lines(found, corpus), *_pair_lines(found), *conflicts]
    if listing.format == "table":
        doubts = (_doubt_text(doubt, corpus.place_name) for doubt in found)
        listing.write_text("".join(doubts) + "\n".join(notes) + "\n")
        return
    keep_filled_sheet(listing)
    # --apply tells by this copy which labels a person has changed, and which the data has.
    entries = [Entry(doubt, **{WAS: doubt.label}) for doubt in found]
    if listing.format == "jsonl":
        listing.write_json(entries)
    else:
        place = ["file", "row", "text"] if corpus.files else ["row", "text"]
        word = ["token", "word"] if corpus.word_rows else []
        kind = [KIND] if found.checked_arcs else []
        target = [TARGET] if found.targets else []
        columns = [*place, *word, *kind, *target, "label", "suggested", "score", "reason", WAS]
        listing.write_sheet(_sheet(entries, columns, corpora), "audit")
    if found and listing.out:
        notes.append(
            f"Put the right labels in the label column of {listing.out}. Then run this command "
            f"with --apply {listing.out} and another --out, to get a mended copy of the data."
        )
    for line in "\n".join(notes).split("\n"):
        say(line)


def _count_lines(found: "Audit", corpus: Corpus) -> list[str]:
    if found.targets:
        counts = ((name, own.doubted, own.checked) for name, own in found.targets.items())
        return [
            printable(f"{name}: {doubted:,} of the {checked:,} labels checked may be wrong.")
            for name, doubted, checked in counts
        ]
    arcs = sum(doubt.get(KIND) == ARC for doubt in found)
    lines = []
    if found.checked or not found.checked_arcs:
        count = f"{len(found) - arcs:,} of the {found.checked:,} {corpus.unit.rows_name} checked"
        lines.append(f"{count} may have a wrong label.")
    if found.checked_arcs:
        lines.append(f"{arcs:,} of the {found.checked_arcs:,} arcs checked may be wrong.")
    return lines


def _doubt_text(doubt: Entry, place_name: str) -> str:
    file = f"{doubt.file}, " if "file" in doubt else ""
    change = f"{_of_target(doubt)}{_names(doubt.label)} -> {_names(doubt.suggested)}"
    place = f"{file}{place_name} {doubt.row}"
    lines = f"{place}: {change} ({doubt.score:.2f})", _excerpt(doubt), doubt.reason
    return "\n  ".join(map(printable, lines)) + "\n\n"


def _excerpt(entry: Entry) -> str:
    """Give the start of a text, or a word or an entity in brackets among its neighbours."""
    words = entry.text.split(" ")
    own = entry.get("word", "").split(" ")
    if "token" not in entry or words[entry.token :][: len(own)] != own:
        return shortened(entry.text)
    before, after = words[: entry.token], words[entry.token + len(own) :]
    return " ".join([*before[-_SHOWN_WORDS:], f"[{entry.word}]", *after[:_SHOWN_WORDS]])


def _pair_lines(found: "Audit") -> list[str]:
    rows = [
        [
            _of_target(pair) + " and ".join(map(str, pair.labels)),
            f"{pair.confused:,} of {pair.count:,} confused",
        ]
        for pair in found.pairs
    ]
    title = "Labels that the data does not tell apart. Merge them, or add clearer examples:"
    return [title, aligned(rows)] if rows else []


def _conflict_lines(found: "Audit", place_name: str) -> list[str]:
    if not found.conflicts:
        return []
    lines = ["Copies with conflicting labels:"]
    for conflict in found.conflicts[:_SHOWN_CONFLICTS]:
        labels = " / ".join(dict.fromkeys(map(_names, conflict.labels)))
        text = conflict.get("word", _excerpt(conflict))
        places = f"{place_name.capitalize()}s {some_of(rows_of(conflict))}"
        lines.append(printable(f"  {places} ({_of_target(conflict)}{labels}): {text}"))
    if len(found.conflicts) > _SHOWN_CONFLICTS:
        lines.append(f"  and {len(found.conflicts) - _SHOWN_CONFLICTS:,} more")
    return lines


def _of_target(entry: Entry) -> str:
    return f"{entry[TARGET]} " if TARGET in entry else ""


def _names(answer: object) -> str:
    if isinstance(answer, list):
        return ", ".join(map(str, answer)) or "no label"
    return str(answer)

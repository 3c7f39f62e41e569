"""Open a writer of predictions in the chosen format, to standard output or safely to a file."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from capstext.config import Task
from capstext.data.inputs import Input
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.columns.treebank import treebank_input_columns
from capstext.formats.guidance import Guidance
from capstext.formats.inputs import Inputs
from capstext.formats.tables.conllu import COLUMNS, Treebank
from capstext.outputs.output import Fields
from capstext.storage.atomic_write import atomic_write
from capstext.writers.grid import CsvText, Grid
from capstext.writers.json_lines import JsonLines, json_lines
from capstext.writers.pre_annotations import TagNames, TaskList
from capstext.writers.rendering import Chunk, Renderer, emit_text
from capstext.writers.spreadsheet import excel_sheet
from capstext.writers.terminal import AnswerTable, LabelTable, TagTable

OutputFormat = Literal["table", "jsonl", "csv", "conllu", "label-studio"]

SUFFIX_FORMATS: dict[str, OutputFormat] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".xlsx": "csv",
    ".jsonl": "jsonl",
    ".conllu": "conllu",
}
# These promise a format or a compression that no writer gives.
UNWRITABLE_SUFFIXES = (".xls", ".xlsm", ".ods", ".parquet", ".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class Writer:
    _write_chunk: Callable[[Chunk], object]
    write_alone: Callable[[Sequence[Fields]], None] | None = None  # If it needs no records.

    def write(self, records: Sequence[Input], predictions: Sequence[Fields]) -> None:
        self._write_chunk(list(zip(records, predictions, strict=True)))


@contextmanager
def open_writer(
    inputs: Inputs,
    *,
    task: Task,
    format: OutputFormat | None,
    out: Path | None,
    bom: bool = False,
    names: TagNames | None = None,
    added_columns: Sequence[str] = (),
) -> Iterator[Writer]:
    """Open a writer for the predictions on `inputs`. `out` changes only if the block succeeds.

    `added_columns` are the keys that the model's other components add to each prediction. Each
    becomes a column of CSV, Excel and the terminal's table. Its value is a number or a string,
    or for a tagger it may be a list with one for each word.
    """
    suffix = out.suffix.lower() if out else ""
    format = _choose_format(inputs, task, format, out)
    if bom and (format != "csv" or suffix == ".xlsx"):
        raise CapstextError("--bom is for CSV and TSV. Pass --format csv, or leave it out.")
    if names and format != "label-studio":
        raise CapstextError(
            "--from-name, --to-name and --control-type are for --format label-studio."
        )
    if out and out.is_file() and inputs.path and inputs.path.resolve() in out.resolve().parents:
        raise CapstextError(f"{out} is one of the input files. Put --out outside their folder.")
    with ExitStack() as stack:
        file = stack.enter_context(atomic_write(out, inputs.path)) if out else None
        if file and suffix == ".xlsx":
            grid = Grid(inputs, task, added_columns)
            append = stack.enter_context(excel_sheet(file, str(out)))
            yield Writer(lambda chunk: append(grid.rows(chunk, numbers=inputs.untyped)))
            append(grid.rows([]))  # The header, if no chunk came.
            return

        def emit(text: str) -> None:
            emit_text(text, file, for_people=format == "table")

        def write_alone(predictions: Sequence[Fields]) -> None:
            emit(json_lines(predictions))

        render: Renderer
        if format == "csv":
            render = CsvText(Grid(inputs, task, added_columns), "\t" if suffix == ".tsv" else ",")
        elif format == "table" and (inputs.hints.targets or inputs.hints.numbers):
            render = AnswerTable(inputs.hints, added_columns)
        elif format == "table":
            render = TagTable(added_columns) if task == "tag" else LabelTable(added_columns)
        elif format == "label-studio":
            render = TaskList(inputs, names or TagNames())
        elif format == "conllu":
            render = _conllu_text(inputs)
        else:
            render = JsonLines()
        if bom:
            emit("\ufeff")
        needs_records = task == "tag" or format != "jsonl"
        yield Writer(lambda chunk: emit(render(chunk)), None if needs_records else write_alone)
        emit(render.end())


def default_format(path: Path, task: Task) -> OutputFormat:
    """Return the format for the predictions on the file at `path`, when none is asked for."""
    return "conllu" if task == "tag" and path.suffix.lower() == ".conllu" else "jsonl"


def writes_columns(format: OutputFormat | None, out: Path | None) -> bool:
    """Tell whether the output will have the input's own columns, which must then all be known."""
    chosen = format or SUFFIX_FORMATS.get(out.suffix.lower() if out else "")
    return chosen in ("csv", "label-studio")


def _choose_format(
    inputs: Inputs, task: Task, asked: OutputFormat | None, out: Path | None
) -> OutputFormat:
    suffix = out.suffix.lower() if out else ""
    if suffix in UNWRITABLE_SUFFIXES or (suffix == ".xlsx" and asked not in (None, "csv")):
        raise CapstextError(
            f"Cannot write {asked or 'predictions'} to {out}. "
            f"End the name in one of {', '.join(SUFFIX_FORMATS)}, and leave out --format."
        )
    chosen = asked or SUFFIX_FORMATS.get(suffix)
    conllu_flags = {
        "--keep-existing": inputs.keeps_existing,
        "--confidence": inputs.with_confidence,
        "--sent-id": inputs.first_id,
    }
    if flag := next((flag for flag, is_given in conllu_flags.items() if is_given), None):
        if chosen not in (None, "conllu") or task != "tag":
            raise CapstextError(
                f"{flag} is for a tagger's CoNLL-U. Pass --format conllu, or leave it out."
            )
        return "conllu"
    if chosen == "conllu" and task != "tag":
        raise CapstextError("CoNLL-U holds word tags, but this is a classifier. Use csv or jsonl.")
    if not chosen and out is None and sys.stdout.isatty():
        return "table"
    return chosen or ("conllu" if inputs.conllu_columns else "jsonl")


def _conllu_text(inputs: Inputs) -> Renderer:
    from capstext.writers.conllu import ConlluText  # Its patterns are slow to compile.

    columns = inputs.conllu_columns
    if not columns:
        options = ReadOptions().with_tag_columns(inputs.asked_columns)
        guidance = Guidance(options=options, hints=inputs.hints, needs_labels=False)
        columns = list(treebank_input_columns(Treebank("CoNLL-U", (), COLUMNS), guidance).tags)
    return ConlluText(columns, inputs.keeps_existing, inputs.with_confidence, inputs.first_id)

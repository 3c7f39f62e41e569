"""This module writes predictions in the chosen format, to standard output or safely to a file."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from capstext.config import Task
from capstext.data.inputs import Input
from capstext.data.labels import members
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats import conllu
from capstext.formats.inputs import Inputs
from capstext.formats.json_lines import json_lines, safe_json
from capstext.formats.pre_annotations import TagNames, task_of
from capstext.formats.request import Request
from capstext.formats.spreadsheet import Grid, Prediction, csv_text, excel_sheet
from capstext.storage.atomic_write import atomic_write
from capstext.text.printable import printable, printable_lines

if TYPE_CHECKING:
    from capstext.formats.conllu_writer import ConlluText

OutputFormat = Literal["table", "jsonl", "csv", "conllu", "label-studio"]
Chunk = list[tuple[Input, Prediction]]

SUFFIX_FORMATS: dict[str, OutputFormat] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".xlsx": "csv",
    ".jsonl": "jsonl",
    ".conllu": "conllu",
}
UNWRITABLE_SUFFIXES = (".xls", ".xlsm", ".ods", ".parquet")
TABLE_TEXT_LENGTH = 200


@dataclass(frozen=True)
class Writer:
    _write_chunk: Callable[[Chunk], object]
    write_alone: Callable[[Sequence[Prediction]], None] | None = None  # If it needs no records.

    def write(self, records: Sequence[Input], predictions: Sequence[Prediction]) -> None:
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
) -> Iterator[Writer]:
    """Open a writer for the predictions on `inputs`. `out` changes only if the block succeeds."""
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

        def emit(text: str) -> None:
            emit_text(text, file, for_people=format == "table")

        if format == "label-studio":
            tasks = _TaskList(inputs, names or TagNames())
            yield Writer(lambda chunk: emit(tasks(chunk)))
            emit(tasks.end())
            return
        if format == "conllu":
            treebank = _conllu_text(inputs)
            yield Writer(lambda chunk: emit(treebank(chunk)))
            emit(treebank.end())
            return
        if format != "csv":
            render = _renderer(format, task)
            is_bare = (task, format) == ("classify", "jsonl")
            alone = (lambda predictions: emit(json_lines(predictions))) if is_bare else None
            yield Writer(lambda chunk: emit(render(chunk)), alone)
            return
        grid = Grid(inputs, task)
        if file and suffix == ".xlsx":
            append = stack.enter_context(excel_sheet(file, str(out)))
            yield Writer(lambda chunk: append(grid.rows(chunk, numbers=inputs.untyped)))
            append(grid.rows([]))  # The header, if no chunk came.
        else:
            separator = "\t" if suffix == ".tsv" else ","
            emit("\ufeff" if bom else "")
            yield Writer(lambda chunk: emit(csv_text(grid.rows(chunk), separator)))
            emit(csv_text(grid.rows([]), separator))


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
    if inputs.keeps_existing or inputs.with_confidence:
        if chosen not in (None, "conllu") or task != "tag":
            flag = "--keep-existing" if inputs.keeps_existing else "--confidence"
            raise CapstextError(
                f"{flag} is for a tagger's CoNLL-U. Pass --format conllu, or leave it out."
            )
        return "conllu"
    if chosen == "conllu" and task != "tag":
        raise CapstextError("CoNLL-U holds word tags, but this is a classifier. Use csv or jsonl.")
    if not chosen and out is None and sys.stdout.isatty():
        return "table"
    return chosen or ("conllu" if inputs.conllu_columns else "jsonl")


def emit_text(text: str, file: BinaryIO | None, *, for_people: bool) -> None:
    # Data is UTF-8 whatever the locale; only a table follows the terminal's encoding.
    encoding = sys.stdout.encoding if for_people and file is None else None
    if (file or sys.stdout).isatty():
        text = printable_lines(text)
    file = file or sys.stdout.buffer
    file.write(text.encode(encoding or "utf-8", "backslashreplace"))
    file.flush()


def _renderer(format: OutputFormat, task: Task) -> Callable[[Chunk], str]:
    if format == "jsonl":
        return _json_lines
    return _tag_table if task == "tag" else _LabelTable()


def _conllu_text(inputs: Inputs) -> "ConlluText":
    from capstext.formats.conllu_writer import ConlluText  # Its patterns are slow to compile.

    options = ReadOptions().with_tag_columns(inputs.asked_columns)
    request = Request(options=options, hints=inputs.hints, predicting=True)
    blank = conllu.Treebank("CoNLL-U", iter(()), conllu.COLUMNS)
    columns = inputs.conllu_columns or request.conllu_columns(blank)
    return ConlluText(columns, inputs.keeps_existing, inputs.with_confidence)


def _json_lines(chunk: Chunk) -> str:
    return json_lines([_placed(r, p) if r.place else p for r, p in chunk])


def _placed(record: Input, prediction: Prediction) -> Prediction:
    """Add where a sentence stands in its document."""
    place = record.place
    assert place
    facts = {"start": place.start, "end": place.start + len(record.text)}
    spaces = {"spaces_before": place.spaces_before, "spaces_after": place.spaces_after}
    return {
        **prediction,
        **facts,
        **spaces,
        **({"document": place.document} if place.document else {}),
    }


@dataclass
class _TaskList:
    """Label Studio imports one JSON array, which is written a task to a line."""

    inputs: Inputs
    names: TagNames
    count: int = 0

    def __call__(self, chunk: Chunk) -> str:
        lines = []
        for record, prediction in chunk:
            task = task_of(self.inputs, self.names, record, prediction)
            lines += [
                ",\n" if self.count else "[\n",
                json.dumps(task, ensure_ascii=False, default=str),
            ]
            self.count += 1
        return safe_json("".join(lines))

    def end(self) -> str:
        return "\n]\n" if self.count else "[]\n"


@dataclass
class _LabelTable:
    width: int = 0

    def __call__(self, chunk: Chunk) -> str:
        given = [p["labels"] if "labels" in p else list(members(p["label"])) for _, p in chunk]
        labels = [printable(", ".join(map(str, each))) or "-" for each in given]
        lines = []
        if not self.width:
            self.width = max(map(len, ["label", *labels]))
            novelty = "  novelty" * any("novelty" in p for _, p in chunk[:1])
            lines.append(f"{'label':<{self.width}}  confidence{novelty}  text\n")
        self.width = max([self.width, *map(len, labels)])
        for label, own, (record, p) in zip(labels, given, chunk, strict=True):
            text = printable(record.text[:TABLE_TEXT_LENGTH])
            cut = "..." if len(record.text) > TABLE_TEXT_LENGTH else ""
            confidences = p["confidences"] if "labels" in p else [p["confidence"]]
            figures = " ".join(f"{confidence:.3f}" for confidence in confidences)
            novelty = f"{p['novelty']:9.3f}" if "novelty" in p else ""
            lines.append(f"{label:<{self.width}}  {figures:>10}{novelty}  {text}{cut}\n")
            for other in p.get("top", ()):
                if other["label"] not in own:
                    name = printable(str(other["label"]))
                    lines.append(f"{'  ' + name:<{self.width + 2}}{other['confidence']:10.3f}\n")
        return "".join(lines)


def _tag_table(chunk: Chunk) -> str:
    lines = []
    for _, prediction in chunk:
        tokens = [printable(token) for token in prediction["tokens"]]
        tags = ["-" if tag is None else printable(str(tag)) for tag in prediction["tags"]]
        token_width = min(30, max(map(len, tokens), default=0))
        tag_width = max(map(len, tags), default=0)
        for token, tag, confidence in zip(tokens, tags, prediction["confidences"], strict=True):
            lines.append(f"{token:<{token_width}}  {tag:<{tag_width}}  {confidence:.3f}\n")
        lines.append("\n")
    return "".join(lines)

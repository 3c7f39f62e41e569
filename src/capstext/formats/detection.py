"""Work out a source's layout: its format and dialect, the tool that wrote it, and its columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from capstext.errors import CapstextError
from capstext.formats.columns.chooser import choose_example_columns, choose_input_columns
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.columns.indicators import indicator_columns
from capstext.formats.columns.nested import nested_paths
from capstext.formats.columns.repeated import repeated_columns
from capstext.formats.columns.tags import with_all_columns
from capstext.formats.columns.treebank import treebank_example_columns, treebank_input_columns
from capstext.formats.examples.rows import no_rows
from capstext.formats.folders.parts import data_files, detect_parts
from capstext.formats.guidance import Guidance
from capstext.formats.layout import Begun, Layout, Step
from capstext.formats.readers import detect_format, find_format
from capstext.formats.readers.brat import BRAT
from capstext.formats.readers.format import FileLayout, Format
from capstext.formats.sources.source import Source
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.table import SAMPLE_SIZE, Cells, Table, cell_text, is_blank
from capstext.formats.tools import recognise_tool
from capstext.formats.tools.tool import Tool, ToolExport


@dataclass
class Arrangement:
    """A table or treebank, with the steps that have been applied to it and its chosen columns."""

    data: Table | Treebank
    steps: list[Step] = field(default_factory=list)
    columns: ChosenColumns | None = None

    def apply(self, step: Step | None, table: Table) -> Table:
        if step is None:
            return table
        self.steps.append(step)
        self.data = changed = step.apply(table)
        return changed


def detect(source: Source, *, choose_columns: bool = True) -> Layout:
    """Find a source's layout, as far as its guidance leaves that open.

    For labelled data this reads every row, since a file may be sorted by label. Otherwise it looks
    only at the first ones, so that the rest can stream.
    """
    file = detect_file(source)
    found = arrange(file.read(source), source.guidance, choose_columns=choose_columns)
    return Layout(
        file=replace(file, encoding=file.encoding or source.decoder.encoding),
        steps=tuple(found.steps),
        columns=found.columns,
        begun=Begun(source, found.data),
    )


def detect_file(source: Source) -> FileLayout:
    """Find the format, the encoding and the dialect. A folder has those of its files."""
    asked = source.guidance.options.input_format
    named = find_format(asked)
    format = named.variant(source.guidance) if isinstance(named, Format) else None
    if format and format.reads_folders:
        if source.tree is None and format is not BRAT:  # brat has its own advice.
            raise CapstextError(f"{source.name} is a file, but {asked} is a format of folders.")
    elif source.tree is not None:
        # The files of a brat folder come in pairs, which are not the parts of a table.
        is_brat = not format and BRAT.matches(source)
        paths = [] if is_brat else data_files(source, detect_file, is_named=bool(format))
        if paths:
            return detect_parts(source, paths, detect_file)
        format = None
    elif format:
        source.suffix = _suffix_for(format, f".{asked}")
    format = format or detect_format(source)
    dialect = format.detect(source)
    return FileLayout(
        format=format.name, dialect=dialect, suffix=source.suffix, encoding=source.decoder.encoding
    )


def _suffix_for(format: Format, asked: str) -> str:
    """Return the suffix that stands for the file's own, which --input-format overrules."""
    if asked in format.suffixes:
        return asked
    return format.suffixes[0] if format.suffixes else f".{format.name}"


def find_tool(table: Table, guidance: Guidance) -> Tool | None:
    """Return the tool that wrote a table. Naming a plain format says that none did."""
    named = find_format(guidance.options.input_format)
    if isinstance(named, Tool):
        return named.variant(guidance)
    return None if named else recognise_tool(table, guidance)


def arrange(
    data: Table | Treebank, guidance: Guidance, *, choose_columns: bool = True
) -> Arrangement:
    """Find the rest of the layout, from the records of a file or of a data frame."""
    found = Arrangement(data)
    if isinstance(data, Table):
        if tool := find_tool(data, guidance):
            data = found.apply(ToolExport(tool, guidance), data)
        found.apply(nested_paths(data, guidance), data)
    if choose_columns:
        choose = _example_columns if guidance.needs_labels else _input_columns
        found.columns = choose(found, guidance)
    return found


def _example_columns(found: Arrangement, guidance: Guidance) -> ChosenColumns:
    if isinstance(found.data, Treebank):
        return treebank_example_columns(found.data, guidance)
    table = found.data
    table.rows = rows = list(table.rows)
    if all(is_blank(cells) for _, cells in rows):
        raise no_rows(table.name)

    def column_texts(place: int) -> Iterator[str]:
        return (cell_text(cells[place]) for _, cells in rows if cells)

    guidance = with_all_columns(guidance, table.name, table.columns, column_texts)
    table = found.apply(repeated_columns(table, guidance), table)
    if indicators := indicator_columns(table, _spread_sample(table), guidance):
        table = found.apply(indicators, table)
        options = replace(guidance.options, task="classify", label_column=table.columns[-1])
        guidance = replace(guidance, options=options)
    return choose_example_columns(table, _spread_sample(table), guidance)


def _input_columns(found: Arrangement, guidance: Guidance) -> ChosenColumns | None:
    data = found.data
    is_lines = isinstance(data, Table) and data.fixed
    if guidance.joins_lines and not (is_lines and guidance.takes_raw_text):
        raise guidance.not_raw_text(f"{data.name} is read as {data.format}")
    if isinstance(data, Treebank):
        return treebank_input_columns(data, guidance)
    return choose_input_columns(data, guidance)


def _spread_sample(table: Table) -> list[Cells]:
    """Return runs of rows from all over the table, since it may be sorted by label."""
    rows = list(table.rows)
    run = SAMPLE_SIZE // 5
    starts = range(0, len(rows), max(run, len(rows) // 10))
    return table.thinned([cells for start in starts for _, cells in rows[start : start + run]])

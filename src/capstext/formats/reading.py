"""This module takes a source to its table or treebank, whatever holds it and whoever wrote it."""

from dataclasses import replace

from capstext.errors import CapstextError
from capstext.formats.columns.nested import with_paths
from capstext.formats.folders.parts import data_files, read_parts
from capstext.formats.guidance import Guidance
from capstext.formats.readers import detect_format, find_format
from capstext.formats.readers.brat import BRAT
from capstext.formats.sources.source import Format, Source, Tool
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.table import Table
from capstext.formats.tools import TOOLS


def read_source(source: Source) -> Table | Treebank:
    data = read_format(source)
    return interpret(data, source.guidance) if isinstance(data, Table) else data


def read_format(source: Source) -> Table | Treebank:
    """Return the records as the file has them, before any tool's layout is interpreted."""
    asked = source.guidance.options.input_format
    named = found if isinstance(found := find_format(asked), Format) else None
    if named and named.reads_folders:
        if source.tree is None and named is not BRAT:
            raise CapstextError(f"{source.name} is a file, but {asked} is a format of folders.")
    elif source.tree is not None:
        # The files of a brat folder come in pairs, which are not the parts of a table.
        is_brat = not named and BRAT.matches(source)
        if not is_brat and (paths := data_files(source, read_format, is_named=bool(named))):
            return read_parts(source, paths, read_format)
        named = None
    elif named and asked:
        source.suffix = f".{asked}" if f".{asked}" in named.suffixes else (*named.suffixes, "")[0]
        source.suffix = source.suffix or f".{named.name}"
    chosen = named or detect_format(source)
    return replace(chosen.read(source), format=chosen.name)


def interpret(table: Table, guidance: Guidance) -> Table:
    """Bring out the texts and answers of a tool's export, and the values of nested records."""
    named = find_format(guidance.options.input_format)
    tools = [named] if isinstance(named, Tool) else [] if named or table.fixed else TOOLS
    for tool in tools:
        if tool is named or tool.matches(table, guidance):
            table = replace(tool.read(table, guidance), format=tool.name)
            break
    return with_paths(table, guidance)

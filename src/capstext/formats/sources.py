"""Opening a file, a folder or standard input with the reader that fits it."""

import io
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from capstext.errors import CapstextError
from capstext.formats.conllu import Treebank
from capstext.formats.decoding import read_lines
from capstext.formats.structured import read_excel, read_folder, read_parquet, unreadable
from capstext.formats.table import Table
from capstext.formats.textfile import Request, read_text

EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
EXCEL_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(path: Path | None, request: Request, files: ExitStack) -> Table | Treebank:
    """Read `path`, or standard input for None. Rows are read on demand until `files` closes."""
    options = request.options
    if options.task and request.hints.task and options.task != request.hints.task:
        raise CapstextError(
            f"The model's task is {request.hints.task}, not {options.task}. Leave out --task."
        )
    stream: Any
    if path is None:
        name, suffix = "standard input", ""
        stream = sys.stdin.buffer
        if not isinstance(stream, io.BufferedReader):  # A stand-in, which cannot peek.
            stream = io.BufferedReader(io.BytesIO(stream.read()))
    else:
        name, suffix = str(path), path.suffix.lower()
        try:
            if path.is_dir():
                _check_label_folders(path, request)
                return read_folder(path, options.encoding)
            stream = files.enter_context(path.open("rb"))
        except OSError as error:
            raise unreadable(path, error) from None

    signature = stream.peek(4)[:4]
    if signature.startswith(b"\x1f\x8b"):
        raise CapstextError(f"{name} is compressed. Unpack it first, for example with gunzip.")
    is_excel = suffix in EXCEL_SUFFIXES or signature in EXCEL_SIGNATURES
    if is_excel or suffix == ".parquet" or signature == b"PAR1":
        seekable = stream if stream.seekable() else io.BytesIO(stream.read())
        if is_excel:
            return read_excel(seekable, name, options.sheet, request.column_names)
        return read_parquet(seekable, name)
    # A JSON array is often one long line of many texts.
    lines = read_lines(stream, name, options.encoding, long_lines=suffix == ".json")
    return read_text(lines, name, suffix, request)


def _check_label_folders(folder: Path, request: Request) -> None:
    names = {path.name for path in folder.iterdir() if path.is_dir() and path.name[0] != "."}
    if not request.predicting and (not names or {"train", "test"} <= names):
        raise CapstextError(
            f"{folder} is a folder, but its subfolders are not labels. "
            "Name a file or folder inside it, or put each label's texts in a subfolder."
        )

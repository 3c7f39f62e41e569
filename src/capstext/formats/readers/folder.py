"""A folder has one text in each file, labelled by the subfolder that holds it."""

from collections.abc import Iterator
from pathlib import Path

from capstext.errors import CapstextError
from capstext.formats.parsing.decoding import read_lines
from capstext.formats.source import Format, Source, unreadable
from capstext.formats.table import Row, Table


def _read(source: Source) -> Table:
    folder, encoding = source.folder or Path(source.name), source.request.options.encoding
    try:
        names = {path.name for path in folder.iterdir() if path.is_dir() and path.name[0] != "."}
    except OSError as error:
        raise unreadable(folder, error) from None
    if not source.request.predicting and (not names or {"train", "test"} <= names):
        raise CapstextError(
            f"{folder} is a folder, but its subfolders are not labels. "
            "Name a file or folder inside it, or put each label's texts in a subfolder."
        )

    def rows() -> Iterator[Row]:
        paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
        for number, path in enumerate(paths, 1):
            hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
            if hidden or path.name.casefold() in ("thumbs.db", "desktop.ini"):
                continue
            try:
                with (folder / path).open("rb") as stream:
                    text = "\n".join(read_lines(stream, str(folder / path), encoding))
            except OSError as error:
                raise unreadable(folder / path, error) from None
            yield number, (str(path), path.parts[0] if path.parent.name else "", text)

    columns = ["file", "label", "text"]
    return Table(name=str(folder), columns=columns, rows=rows(), unit="file", fixed=True)


FOLDER = Format("folder", (), lambda source: source.folder is not None, _read)

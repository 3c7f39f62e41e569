"""A folder has one text in each file, labelled by the subfolder that holds it."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from capstext.errors import CapstextError
from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Row, Table

logger = logging.getLogger(__name__)

_SPLITS = frozenset({"train", "training", "dev", "val", "valid", "validation", "test"})
_UNLABELLED = frozenset({"unsup", "unlabeled", "unlabelled"})


def are_splits(folders: Iterable[str]) -> bool:
    return len(_SPLITS.intersection(map(str.casefold, folders))) > 1


@dataclass(frozen=True)
class _TextFolder(Dialect):
    left_out: frozenset[str] = frozenset()  # Subfolders.

    def read(self, source: Source) -> Table:
        columns = ["file", "label", "text"]
        rows = self._rows(source)
        return Table(name=source.name, columns=columns, rows=rows, unit="file", fixed=True)

    def _rows(self, source: Source) -> Iterator[Row]:
        paths = (path for path in source.tree or () if _label(path) not in self.left_out)
        for number, path in enumerate(paths, 1):
            label = _label(path)
            if source.guidance.keeps_unlabelled and label.casefold() in _UNLABELLED:
                label = ""
            yield number, (str(path), label, "\n".join(source.member_lines(path)))


def _label(path: PurePosixPath) -> str:
    return path.parts[0] if path.parent.name else ""


def _detect_labels(source: Source) -> _TextFolder:
    paths = list(source.tree or ())
    names = set(map(_label, paths)) - {""}
    outer = {path.parts[0] for path in paths if len(path.parts) > 2}
    if not names or {"train", "test"} <= names or are_splits(outer):
        raise CapstextError(
            f"{source.name} is a folder, but its subfolders are not labels. "
            "Name a file or folder inside it, or put each label's texts in a subfolder. "
            "If each of its files holds many examples, give their format with --input-format."
        )
    left_out = frozenset(name for name in names if name.casefold() in _UNLABELLED)
    for name in sorted(left_out):
        logger.warning("%s: left out the folder %s, which is not a label.", source.name, name)
    return _TextFolder(left_out)


FOLDER = Format(
    "folder", (), lambda source: source.tree is not None, _detect_labels, reads_folders=True
).with_unlabelled(detect=lambda _: _TextFolder())

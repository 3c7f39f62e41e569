"""A folder has one text in each file, labelled by the subfolder that holds it."""

import logging
from collections.abc import Iterable, Iterator

from capstext.errors import CapstextError
from capstext.formats.sources.source import Format, Source
from capstext.formats.tables.table import Row, Table

logger = logging.getLogger(__name__)

_SPLITS = frozenset({"train", "training", "dev", "val", "valid", "validation", "test"})
_UNLABELLED = frozenset({"unsup", "unlabeled", "unlabelled"})


def are_splits(folders: Iterable[str]) -> bool:
    return len(_SPLITS.intersection(map(str.casefold, folders))) > 1


def _read(source: Source) -> Table:
    labels = {path: path.parts[0] if path.parent.name else "" for path in source.tree or ()}
    names = set(labels.values()) - {""}
    if not source.guidance.predicting:
        outer = {path.parts[0] for path in labels if len(path.parts) > 2}
        if not names or {"train", "test"} <= names or are_splits(outer):
            raise CapstextError(
                f"{source.name} is a folder, but its subfolders are not labels. "
                "Name a file or folder inside it, or put each label's texts in a subfolder. "
                "If each of its files holds many examples, give their format with --input-format."
            )
        for name in sorted(name for name in names if name.casefold() in _UNLABELLED):
            logger.warning("%s: left out the folder %s, which is not a label.", source.name, name)
            labels = {path: label for path, label in labels.items() if label != name}

    def rows() -> Iterator[Row]:
        for number, (path, label) in enumerate(labels.items(), 1):
            yield number, (str(path), label, "\n".join(source.member_lines(path)))

    columns = ["file", "label", "text"]
    return Table(name=source.name, columns=columns, rows=rows(), unit="file", fixed=True)


FOLDER = Format("folder", (), lambda source: source.tree is not None, _read, reads_folders=True)

"""What a file format provides: a test that knows its files, and a way to find their dialect."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from capstext.formats.guidance import Guidance
from capstext.formats.sources.source import Source
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.table import Table


class Dialect:
    """How one file uses its format: all that reading it would otherwise have to guess."""

    def read(self, source: Source) -> Table | Treebank:
        """Return the records as the file has them. The rows may be lazy."""
        raise NotImplementedError

    def describe(self) -> dict[str, str | int]:
        """Return the facts that `inspect` shows."""
        return {}

    def without_header(self) -> "Dialect":
        """Return the dialect that reads any header and titles of a grid as rows like the others."""
        return self


@dataclass(frozen=True)
class Format:
    """A format reads the files that have one of its `suffixes`, or that `matches` accepts.

    `matches` and `detect` may look at the source's `signature`, `head`, `filled` and `lines_ahead`,
    which use nothing up. `detect` must not rely on `matches` having been called.
    """

    name: str
    suffixes: tuple[str, ...]
    matches: Callable[[Source], bool]
    detect: Callable[[Source], Dialect]
    reads_folders: bool = False
    # Its variant for files that need no labels, if it has one. Those may be plain prose, which
    # takes stricter tests to rule out.
    unlabelled: "Format | None" = None

    def with_unlabelled(
        self,
        *,
        matches: Callable[[Source], bool] | None = None,
        detect: Callable[[Source], Dialect] | None = None,
    ) -> "Format":
        variant = replace(self, matches=matches or self.matches, detect=detect or self.detect)
        return replace(self, unlabelled=variant)

    def variant(self, guidance: Guidance) -> "Format":
        return self if guidance.needs_labels else self.unlabelled or self


@dataclass(frozen=True)
class _OnlyDialect(Dialect):
    reader: Callable[[Source], Table]

    def read(self, source: Source) -> Table:
        return self.reader(source)


def one_dialect(reader: Callable[[Source], Table]) -> Callable[[Source], Dialect]:
    """Make the `detect` of a format whose files leave nothing to guess."""
    return lambda _: _OnlyDialect(reader)


@dataclass(frozen=True, kw_only=True)
class FileLayout:
    """How a source's bytes become records, before any tool's way with them is interpreted."""

    format: str
    dialect: Dialect
    suffix: str  # The file's own, or the one that --input-format stands for.
    encoding: str | None  # None for a binary format, or if only ASCII has been seen.

    def read(self, source: Source) -> Table | Treebank:
        source.suffix = self.suffix
        if self.encoding:
            source.decoder.encoding = self.encoding
        return replace(self.dialect.read(source), format=self.format)


Detector = Callable[[Source], FileLayout]

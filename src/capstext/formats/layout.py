"""A layout holds everything that was guessed about a source, so that reading guesses nothing."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.readers.format import FileLayout
from capstext.formats.sources.source import Source
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.table import Table


class Step(Protocol):
    """A change to a table, such as giving nested values columns of their own."""

    def apply(self, table: Table) -> Table: ...


class Begun(NamedTuple):
    """The reading that detection began, in order to look at the rows."""

    source: Source
    data: Table | Treebank


@dataclass(frozen=True, kw_only=True)
class Layout:
    file: FileLayout  # The format, encoding, dialect and header.
    steps: tuple[Step, ...] = ()  # From the file's records to the table whose columns are chosen.
    columns: ChosenColumns | None = None  # None if there are no rows to choose by.
    begun: Begun | None = field(default=None, compare=False, repr=False)

    def describe(self) -> dict[str, str | int]:
        """Return the facts about the file that `inspect` shows."""
        facts: dict[str, str | int] = {"format": self.file.format}
        if self.file.encoding:
            facts["encoding"] = self.file.encoding
        facts |= self.file.dialect.describe()
        if self.columns:
            facts["row_per"] = self.columns.row
        return facts


def read(source: Source, layout: Layout) -> Table | Treebank:
    """Read a source as its layout says. The rows may be lazy, and can be iterated once."""
    if layout.begun and layout.begun.source is source:
        # A pipe cannot start again, and a file need not be parsed twice.
        return layout.begun.data
    data = layout.file.read(source)
    if isinstance(data, Table):
        for step in layout.steps:
            data = step.apply(data)
    return data

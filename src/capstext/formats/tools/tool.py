"""What the reader of an annotation tool's exports provides."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from capstext.formats.guidance import Guidance
from capstext.formats.tables.table import Table


@dataclass(frozen=True)
class Tool:
    """A tool lays out its records in its own way, in whichever format they are saved.

    `matches` may look at the table's columns and `sample`. `read` gives a table that has the texts
    and the settled answers in columns.
    """

    name: str
    matches: Callable[[Table, Guidance], bool]
    read: Callable[[Table, Guidance], Table]
    # Its variant for files that need no labels. That leaves the answers alone, and keeps every row.
    unlabelled: "Tool | None" = None

    def with_unlabelled(
        self,
        *,
        read: Callable[[Table, Guidance], Table],
        matches: Callable[[Table, Guidance], bool] | None = None,
    ) -> "Tool":
        return replace(self, unlabelled=Tool(self.name, matches or self.matches, read))

    def variant(self, guidance: Guidance) -> "Tool":
        reads_labels = guidance.needs_labels or guidance.keeps_unlabelled
        return self if reads_labels else self.unlabelled or self


@dataclass(frozen=True)
class ToolExport:
    """The step that brings the texts and answers out of a tool's records."""

    tool: Tool
    guidance: Guidance

    def apply(self, table: Table) -> Table:
        return replace(self.tool.read(table, self.guidance), format=self.tool.name)

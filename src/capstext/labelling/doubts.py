"""What an audit finds."""

from collections.abc import Mapping, Sequence

from capstext.data.entry import Entries, Entry, entries_table
from capstext.text.html_tables import html_block, html_paragraph

TARGET = "target"  # the field that says which of several targets an entry is about
WAS = "was"  # the column in which a list keeps each label as the data had it


class Audit(Entries):
    """The doubtful examples, worst first.

    Attributes:
        conflicts: The texts whose copies have different labels.
        pairs: The labels that the data does not tell apart.
        checked: How many texts or words were judged.
        agreement: The share of them whose own label scored highest. For numbers, the share of the
            median's error that the models save. Of several targets, the lowest.
        checked_arcs: How many of a treebank's arcs were judged.
        targets: Of several, each one's `doubted`, `checked` and `agreement`, by its name.

    Examples:
        >>> import capstext
        >>> texts = ["fine film", "dull film", "fine cast", "dull cast", "odd plot", "odd plot"] * 5
        >>> labels = ["good", "bad"] * 15
        >>> doubts = capstext.audit(texts, labels, preset="fast", set={"vectors": "none"})
        >>> [conflict.text for conflict in doubts.conflicts]
        ['odd plot']
    """

    checked = 0
    agreement = 0.0
    checked_arcs = 0
    targets: Mapping[str, Entry] = {}
    conflicts: Sequence[Entry] = ()
    pairs: Sequence[Entry] = ()

    def __repr__(self) -> str:
        return f"<capstext audit: {self._summary()}>"

    def _repr_html_(self) -> str:
        parts = [html_paragraph(f"Audit: {self._summary()}")]
        if self:
            parts.append(entries_table(self))
        if self.conflicts:
            parts += html_paragraph("Copies that disagree"), entries_table(list(self.conflicts))
        if self.pairs:
            parts += html_paragraph("Labels that look alike"), entries_table(list(self.pairs))
        return html_block(parts)

    def _summary(self) -> str:
        return (
            f"{len(self):,} of {self.checked + self.checked_arcs:,} labels doubted, "
            f"conflicts {len(self.conflicts):,}, pairs {len(self.pairs):,}"
        )


def rows_of(conflict: Entry) -> list[str]:
    """Name the rows of a conflict's copies, each with its file if the data has several."""
    if not conflict.get("files"):
        return [str(row) for row in conflict.rows]
    return [f"{row} of {file}" for row, file in zip(conflict.rows, conflict.files, strict=True)]

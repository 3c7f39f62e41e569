"""What an audit finds."""

from collections.abc import Sequence

from capstext.data.entry import Entry


class Audit(list[Entry]):
    """The doubtful examples, worst first.

    Attributes:
        conflicts: The texts whose copies have different labels.
        pairs: The labels that the data does not tell apart.
        checked: How many texts or words were judged.
        agreement: The share of them whose own label scored highest.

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
    conflicts: Sequence[Entry] = ()
    pairs: Sequence[Entry] = ()


def rows_of(conflict: Entry) -> list[str]:
    """Name the rows of a conflict's copies, each with its file if the data has several."""
    if not conflict.get("files"):
        return [str(row) for row in conflict.rows]
    return [f"{row} of {file}" for row, file in zip(conflict.rows, conflict.files, strict=True)]

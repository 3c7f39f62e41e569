"""Compare efforts on the entities that training never showed.

Held-out rows come from the user's own file, and so mostly repeat its names. On those, an effort
that has only learned the names by heart looks as good as any.
"""

from collections.abc import Sequence
from typing import NamedTuple

from capstext.storage.manifest import Validation
from capstext.text.printable import printable, some_of

_MIN_TELLING_ENTITIES = 10  # of one kind
_TOO_FEW = "too few"


class NewEntities(NamedTuple):
    rows: list[list[str]]  # each has a title, and then a cell for each effort
    notes: list[str]


def new_recalls(validation: Validation) -> dict[str, float | None]:
    """Give the share of each kind that was found, or None where too few were new to tell."""
    return {
        kind: new.found / new.count if new.count >= _MIN_TELLING_ENTITIES else None
        for kind, new in (validation.new_spans or {}).items()
    }


def new_entities(efforts: Sequence[Validation]) -> NewEntities | None:
    """Tabulate the share that each effort found, if the model finds entities.

    The kinds stay apart: codes are all new and easy, and would hide the few new names.
    """
    counts = next((each.new_spans for each in efforts if each.new_spans), None)
    if not counts:
        return None
    of_efforts = list(filter(None, map(new_recalls, efforts)))
    rows, rare = [], []
    for kind, new in counts.items():
        if of_efforts[0][kind] is None:
            rare.append(kind)
            continue
        shares = (f"{each[kind]:.1%}" for each in of_efforts)
        rows.append([f"Recall of {new.count:,} new {printable(kind)}", *shares])
    notes = ["An entity is new if it has a word that training never showed."]
    if rare:
        title = "Recall of other new entities" if rows else "Recall of new entities"
        rows.append([title, *[_TOO_FEW] * len(of_efforts)])
        notes.append(
            f"Too few of {some_of(rare)} were new to compare the efforts on. Whatever its span F1 "
            "here, quick may miss many more new names than the others."
        )
    return NewEntities(rows, notes)

"""Labels, and sets of them."""

import re
from collections.abc import Iterable, Sequence

from capstext.errors import CapstextError
from capstext.text.printable import some_of
from capstext.text.words import normalise

# Files give text labels. Python lists and data frames keep their integers and booleans.
Label = str | int
# What a row is labelled with. In multi-label data, every one is a tuple.
Answer = Label | tuple[Label, ...]


def members(answer: Answer | None) -> tuple[Label, ...]:
    return answer if isinstance(answer, tuple) else () if answer is None else (answer,)


def sorted_set(labels: Iterable[Label]) -> tuple[Label, ...]:
    return tuple(sorted(set(labels), key=str))


def whole_number(label: str) -> str:
    """Spell 4.0 as 4, since a column of numbers with a gap in it is often saved the first way."""
    return match[1] if (match := re.fullmatch(r"(-?\d+)[.,]0{1,2}", label)) else label


def label_number(label: object, labels: Sequence[Label]) -> int:
    """Find the place of a label that a user typed, in its own letter case or else in any."""
    names, name = [normalise(str(known)) for known in labels], normalise(str(label))
    if name not in names:
        names, name = [known.casefold() for known in names], name.casefold()
    if name not in names:
        names, name = list(map(whole_number, names)), whole_number(name)
    if name not in names:
        raise CapstextError(f"The model has no label {label!r}. It has {some_of(labels, 30)}.")
    return names.index(name)

"""Labels, and sets of them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from capstext.errors import CapstextError, nearest_name
from capstext.text.printable import some_of
from capstext.text.words import normalise

# Files give text labels. Python lists and data frames keep their integers and booleans.
Label = str | int
# What a text or a word is labelled with. If one text of a corpus has a tuple, all of them do.
# Likewise if one has a float, which is a number to be estimated.
Answer = Label | tuple[Label, ...] | float
# What an example is labelled with: a text's answer, or a list of one for each word of a sentence.
ExampleAnswer = Answer | list[Label | None] | None

# The two capsules of a model of numbers.
LOW, HIGH = "low", "high"

_WIDTH_FORMS = re.compile("[\uff00-\uffef]+")  # NFKC elsewhere would also merge m² with m2.
_FINAL_STOP = re.compile(r"(?<=[^\W\d]{2})\.$")  # After one letter, it may be part of a code.


def members(answer: Answer | None) -> tuple[Label, ...]:
    """Return the labels in an answer, however many it has."""
    if isinstance(answer, tuple):
        return answer
    return () if answer is None or isinstance(answer, float) else (answer,)


def sorted_set(labels: Iterable[Label]) -> tuple[Label, ...]:
    return tuple(sorted(set(labels), key=str))


def whole_number(label: str) -> str:
    """Spell 4.0 as 4, since a column of numbers with a gap in it is often saved the first way."""
    match = re.fullmatch(r"(-?\d+)[.,]0{1,2}", label)
    return match[1] if match else label


def label_key(label: object) -> str:
    """Return what a label's spellings share: case, width, spacing and a final full stop aside."""
    narrow = _WIDTH_FORMS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), str(label))
    return whole_number(_FINAL_STOP.sub("", " ".join(normalise(narrow).casefold().split())))


def label_number(label: object, labels: Sequence[Label]) -> int:
    """Find the place of a label that a user typed, in its own letter case or else in any."""
    wanted = str(label)
    names = [str(known) for known in labels]
    # Each step ignores one more way in which two spellings may differ.
    for simplified in normalise, str.casefold, whole_number:
        wanted = simplified(wanted)
        names = [simplified(name) for name in names]
        if wanted in names:
            return names.index(wanted)
    raise CapstextError(
        f"The model has no label {label!r}.{nearest_name(label, labels)} "
        f"It has {some_of(labels, 30)}."
    )

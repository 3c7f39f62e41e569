"""The ids that `# sent_id` gives to the sentences of CoNLL-U."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import count

from capstext.errors import CapstextError
from capstext.formats.tables.conllu import Sentence

_LAST_NUMBER = re.compile(r"[0-9]{1,18}\Z")
_ID_COMMENT = re.compile(r"\s*#\s*sent_id\b")


def ids_from(first: str) -> Iterator[str]:
    """Count on from an id such as `story-001`, or from 1 after a bare prefix such as `story-`."""
    if not first.isprintable() or " " in first or "/" in first:
        raise CapstextError(
            f"{first!r} cannot be a sent_id: UD allows no space in one, and keeps / for parallel "
            "treebanks. Give one such as story-1."
        )
    first = unicodedata.normalize("NFC", first)
    number = _LAST_NUMBER.search(first)
    prefix, digits = (first[: number.start()], number[0]) if number else (first, "1")
    return (prefix + str(each).zfill(len(digits)) for each in count(int(digits)))


def set_id(sentence: Sentence, name: str) -> None:
    """Replace the sentence's id, or add one after its other comments."""
    comment = [f"# sent_id = {name}"]
    for place, line in enumerate(sentence.lines):
        if _ID_COMMENT.match(line[0]):
            sentence.lines[place] = comment
            return
        if not line[0].lstrip().startswith("#"):
            sentence.lines.insert(place, comment)
            return

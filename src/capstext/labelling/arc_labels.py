"""How an audit asks for a treebank's arcs, and how its list writes one: `3 nsubj`."""

import re

from capstext.data.columns import BLANK
from capstext.data.read_options import ReadOptions
from capstext.text.trees import NO_HEAD

KIND, ARC, TAG = "kind", "arc", "tag"  # the field that tells a list's entries apart, and its values
ARC_COLUMNS = "head", "deprel"

_ARC = re.compile(r"([0-9]{1,9}|_)[\s:]+(\S+)")


def wants_only_arcs(options: ReadOptions) -> bool:
    names = {name.casefold() for name in options.tag_columns}
    return "head" in names and names <= set(ARC_COLUMNS)


def for_audit(options: ReadOptions) -> ReadOptions:
    """Read all columns where the arcs are wanted, since the parser that judges them learns tags."""
    return options.with_tag_columns(["all"]) if wants_only_arcs(options) else options


def arc_label(head: int, relation: str | None) -> str:
    return f"{BLANK if head == NO_HEAD else head} {relation or BLANK}"


def read_arc(label: str) -> tuple[int, str | None] | None:
    """Return the head and the relation, or None if this is no arc. A blank takes both away."""
    found = _ARC.fullmatch(label if label not in ("", BLANK) else "_ _")
    if not found:
        return None
    head, relation = found.groups()
    return NO_HEAD if head == BLANK else int(head), None if relation == BLANK else relation

"""An audit's findings, cut to what a page can hold."""

from typing import NamedTuple

from markupsafe import Markup

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.labels import Answer, Label
from capstext.labelling.doubts import Audit, rows_of
from capstext.report import excerpts
from capstext.text.printable import some_of

_MAX_DOUBTS = 300
_MAX_CONFLICTS = 50
_MAX_COPIES = 8
_LONGEST_REASON = 600


class Doubt(NamedTuple):
    place: str
    text: Markup
    label: Answer
    suggested: Answer
    chance: float  # that the label is wrong
    reason: str


class Conflict(NamedTuple):
    """Copies of one text that have different labels."""

    text: str
    rows: str
    labels: list[Answer]


class Doubts(NamedTuple):
    audit: Audit
    listed: list[Doubt]
    conflicts: list[Conflict]


def doubts_of(audit: Audit, corpus: Corpus) -> Doubts:
    listed = [_doubt(entry, corpus) for entry in audit[:_MAX_DOUBTS]]
    return Doubts(audit, listed, list(map(_conflict, audit.conflicts[:_MAX_CONFLICTS])))


def _doubt(entry: Entry, corpus: Corpus) -> Doubt:
    example, token = entry["index"], entry.get("token")
    return Doubt(
        place=excerpts.place(corpus, example, token),
        text=excerpts.plain(corpus, example, token),
        label=_answer(entry.label),
        suggested=_answer(entry.suggested),
        chance=entry.score,
        reason=excerpts.shortened(entry.reason, _LONGEST_REASON),
    )


def _conflict(entry: Entry) -> Conflict:
    text = excerpts.shortened(entry.text, excerpts.LONGEST_TEXT)
    word = f"“{excerpts.shortened(entry.word)}” in: " if "word" in entry else ""
    labels = list(dict.fromkeys(map(_answer, entry.labels)))[:_MAX_COPIES]
    return Conflict(word + text, some_of(rows_of(entry), _MAX_COPIES), labels)


def _answer(labels: Label | list[Label]) -> Answer:
    return tuple(labels) if isinstance(labels, list) else labels

"""An audit's findings, cut to what a page can hold."""

from typing import NamedTuple

from markupsafe import Markup

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.labels import Answer, Label
from capstext.labelling.doubts import Audit, rows_of
from capstext.report import excerpts
from capstext.text.printable import printable, some_of

_MAX_DOUBTS = 300
_MAX_CONFLICTS = 50
_MAX_COPIES = 8
_LONGEST_REASON = 600


class Doubt(NamedTuple):
    place: str
    text: Markup
    whole: str
    label: Answer
    suggested: Answer
    chance: float  # that the label is wrong
    reason: str


class Conflict(NamedTuple):
    """Copies of one text that have different labels."""

    text: Markup
    places: str
    labels: list[Answer]


class Doubts(NamedTuple):
    audit: Audit
    listed: list[Doubt]
    conflicts: list[Conflict]


def doubts_of(audit: Audit, corpus: Corpus) -> Doubts:
    listed = [_doubt(entry, corpus) for entry in audit[:_MAX_DOUBTS]]
    conflicts = [_conflict(entry, corpus) for entry in audit.conflicts[:_MAX_CONFLICTS]]
    return Doubts(audit, listed, conflicts)


def _doubt(entry: Entry, corpus: Corpus) -> Doubt:
    example, token = entry["index"], entry.get("token")
    text = excerpts.plain(corpus, example, token)
    return Doubt(
        place=excerpts.place(corpus, example, token),
        text=text,
        whole=excerpts.whole(corpus, example, token, text),
        label=_answer(entry.label),
        suggested=_answer(entry.suggested),
        chance=entry.score,
        reason=excerpts.shortened(entry.reason, _LONGEST_REASON),
    )


def _conflict(entry: Entry, corpus: Corpus) -> Conflict:
    text = excerpts.start(corpus, entry.text)
    word = f"“{printable(excerpts.shortened(entry.word))}” in: " if "word" in entry else ""
    labels = list(dict.fromkeys(map(_answer, entry.labels)))[:_MAX_COPIES]
    places = f"{corpus.place_name}s {some_of(rows_of(entry), _MAX_COPIES)}"
    return Conflict(word + text, places, labels)


def _answer(labels: Label | list[Label]) -> Answer:
    return tuple(labels) if isinstance(labels, list) else labels

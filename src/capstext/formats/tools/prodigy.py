"""Prodigy saves each question that it asked, with the answer accept, reject or ignore."""

import logging
from collections import defaultdict
from dataclasses import replace

from capstext.errors import CapstextError
from capstext.formats.cells.literals import cell_list
from capstext.formats.cells.objects import marks_in
from capstext.formats.guidance import Guidance
from capstext.formats.tables.records import Record, first_records, records_of, with_records
from capstext.formats.tables.table import Table, cell_text
from capstext.formats.tools.tool import Tool
from capstext.formats.tools.votes import Votes

logger = logging.getLogger(__name__)

_ANSWERS = ("accept", "reject", "ignore")
_MARKS = ("_task_hash", "_input_hash", "_view_id", "_session_id", "_annotator_id")
_QUESTIONS = ("accept", "label", "spans")
# The interface says what was asked. A class may be shown with spans that only highlight it.
_ASKED_IN = {"choice": "accept", "classification": "label", "ner": "spans"}
# With fewer fully marked texts, a model would hardly see a word that is no entity.
_COMPLETE_PER_PARTIAL = 0.1


def _matches(table: Table, guidance: Guidance) -> bool:
    columns = set(table.columns)
    if "answer" not in columns or guidance.options.label_column == "answer":
        return False
    if columns.isdisjoint(_QUESTIONS):
        return False
    answers = {cell_text(record["answer"]) for record in first_records(table)}
    if not columns.isdisjoint(_MARKS):
        return not answers.isdisjoint(_ANSWERS)
    # A rejected label is a wrong one, whichever program asked.
    given = answers - {""}
    return "text" in columns and bool(given) and given <= set(_ANSWERS)


def _read_texts(table: Table, guidance: Guidance) -> Table:
    if not {"answer", "text"} <= set(table.columns):
        raise CapstextError(f"{table.name} lacks Prodigy's text and answer. Export it with db-out.")
    return replace(table, unused=frozenset(table.columns) - {"text"})


def _read(table: Table, guidance: Guidance) -> Table:
    table = _read_texts(table, guidance)
    asked = _settled(table.name, list(records_of(table)))
    views = {_ASKED_IN.get(str(record.get("_view_id"))) for _, record in asked}
    questions = [q for q in _QUESTIONS if q in table.columns and (q in views or None in views)]
    is_binary = questions == ["label"] and len({str(r["label"]) for _, r in asked}) == 1
    counted = ("accept", "reject") if is_binary else ("accept",)
    kept = [(number, record) for number, record in asked if record["answer"] in counted]
    if len(kept) < len(asked):
        kinds = "ignored" if is_binary else "rejected or ignored"
        logger.warning("%s: left out %d %s records.", table.name, len(asked) - len(kept), kinds)
    for _, record in kept:
        _complete(record, is_binary)
    records = kept if is_binary else _merged(kept)
    partly_marked = _partly_marked(table.name, records)
    table = replace(table, questions=tuple(questions), partly_marked=partly_marked)
    return with_records(table, records)


def _partly_marked(name: str, records: list[tuple[int, Record]]) -> frozenset[int]:
    """Find the answers about single spans, if enough other texts show what is no entity."""
    partial = frozenset(number for number, record in records if _is_about_one_span(record))
    complete = sum(record.get("spans") is not None for _, record in records) - len(partial)
    if complete >= _COMPLETE_PER_PARTIAL * len(partial):
        return partial
    logger.warning(
        "%s: nearly all of these are answers about single spans, so a text may have unmarked "
        "ones. Those are learned as no entity. Complete some with ner.silver-to-gold.",
        name,
    )
    return frozenset()


def _is_about_one_span(record: Record) -> bool:
    # Without a span, the question was whether the text has no entity at all.
    return record.get("_view_id") == "ner" and bool(record.get("spans"))


def _settled(name: str, records: list[tuple[int, Record]]) -> list[tuple[int, Record]]:
    """Keep the commonest answer to each task that several annotators answered."""
    tasks: defaultdict[str, list[tuple[int, Record]]] = defaultdict(list)
    for number, record in records:
        if record.get("_task_hash") is not None and record["answer"] != "ignore":
            task = record["_task_hash"], record["text"], record.get("label")
            tasks[repr(task)].append((number, record))
    votes = Votes()
    outvoted: set[int] = set()
    for given in tasks.values():
        if len({str(r.get("_annotator_id") or r.get("_session_id")) for _, r in given}) > 1:
            answers = [_answer(record) for _, record in given]
            kept, _ = given[answers.index(votes.settle("the answer", answers) or [])]
            outvoted.update(number for number, _ in given if number != kept)
    votes.report(name)
    return [(number, record) for number, record in records if number not in outvoted]


def _answer(record: Record) -> list[object]:
    spans = [mark[:3] for mark in marks_in(record.get("spans")) or ()]
    return [record["answer"], *(cell_list(record.get("accept")) or ()), *spans]


def _complete(record: Record, is_binary: bool) -> None:
    if is_binary:  # Every text was asked about one label, so a rejection is an example too.
        record["label"] = {record["label"]: record["answer"] == "accept"}
    if "spans" in record:
        spans = cell_list(record["spans"]) or []  # A span may have been answered by itself.
        record["spans"] = [
            s for s in spans if not isinstance(s, dict) or s.get("answer") in (None, "accept")
        ]
    if chosen := cell_list(record.get("accept")):
        options = [o for o in cell_list(record.get("options")) or () if isinstance(o, dict)]
        names = {o["id"]: o.get("text", o["id"]) for o in options if type(o.get("id")) is int}
        record["accept"] = [names.get(id, id) if type(id) is int else id for id in chosen]


def _merged(records: list[tuple[int, Record]]) -> list[tuple[int, Record]]:
    """Gather what was accepted for one text in separate questions of yes or no."""
    firsts: dict[tuple[str, str], Record] = {}
    merged = []
    for number, record in records:
        key = "spans" if record.get("_view_id") == "ner" else "label"
        given = record.get(key)
        first = firsts.setdefault((key, cell_text(record["text"])), record) if given else record
        known = _listed(first.get(key))
        if new := [each for each in _listed(given) if each not in known]:
            first[key] = [*known, *new]
        else:
            merged.append((number, record))
    return merged


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


PRODIGY = Tool("prodigy", _matches, _read).with_unlabelled(read=_read_texts)

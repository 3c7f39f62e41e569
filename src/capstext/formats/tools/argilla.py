"""Argilla keeps people's responses to each question apart from a model's suggestions."""

import re
from dataclasses import replace

from capstext.errors import CapstextError
from capstext.formats.cells.literals import cell_list, cell_value
from capstext.formats.guidance import Guidance
from capstext.formats.tables.records import Record, records_of, with_records
from capstext.formats.tables.table import Table
from capstext.formats.tools.tool import Tool
from capstext.formats.tools.votes import Votes

_BOOKKEEPING = re.compile(
    r"id|status|_server_id|external_id|metadata|vectors|responses|suggestions|metrics|inputs"
    r"|(annotation|prediction)(_agent)?|.+[.-](responses|suggestion)([.-].+)?"
)


def _is_nested(table: Table) -> bool:
    return {"fields", "responses"} <= set(table.columns)


def _flat_questions(table: Table) -> list[str]:
    """List the questions of a flat export. Argilla 1 has their responses under their own names."""
    names = set(table.columns)
    return [
        *(n.removesuffix(".responses") for n in table.columns if n.endswith(".responses")),
        *(n for n in table.columns if {f"{n}-suggestion", f"{n}-suggestion-metadata"} <= names),
    ]


def _matches(table: Table, guidance: Guidance) -> bool:
    is_classic = {"annotation", "annotation_agent", "prediction_agent"} <= set(table.columns)
    has_suggestions = any(name.endswith(".suggestion.agent") for name in table.columns)
    return _is_nested(table) or bool(_flat_questions(table)) or is_classic or has_suggestions


def _bookkeeping(table: Table) -> frozenset[str]:
    return frozenset(filter(_BOOKKEEPING.fullmatch, table.columns))


def _read_texts(table: Table, guidance: Guidance) -> Table:
    if not _is_nested(table):
        return replace(table, unused=_bookkeeping(table).union(_flat_questions(table)))
    fields = ((number, _fields(record)) for number, record in records_of(table))
    return with_records(
        replace(table, unused=_bookkeeping(table)), fields, every_key=guidance.every_key
    )


def _read(table: Table, guidance: Guidance) -> Table:
    table = replace(table, unused=_bookkeeping(table))
    is_nested = _is_nested(table)
    flat = _flat_questions(table)
    if not is_nested and not flat:
        kept_records = ((n, _unless_discarded(record)) for n, record in records_of(table))
        return with_records(replace(table, questions=("annotation",)), kept_records)
    votes = Votes()
    records = []
    questions = dict.fromkeys(flat)  # an ordered set
    for number, record in records_of(table):
        given = _nested(record) if is_nested else {name: _flat(record, name) for name in flat}
        kept = _fields(record) if is_nested else record
        for name, responses in given.items():
            values = [
                response["value"]
                for response in responses
                if isinstance(response, dict) and response.get("value") is not None
                if _is_submitted(response, record)
            ]
            questions[name] = None
            kept[name] = votes.settle(name, values)
            if f"{name}.responses" in kept:
                kept[f"{name}.responses"] = kept[name]
        records.append((number, kept))
    if not questions:
        raise CapstextError(f"{table.name} has no responses. Suggestions are not read as labels.")
    if all(record.get(name) is None for _, record in records for name in questions):
        raise CapstextError(
            f"{table.name} has no submitted responses: those of a pending record may be drafts. "
            "Complete the records, or export them with to_datasets, which marks each response. "
            'If they are final, set each record\'s status to "completed".'
        )
    votes.report(table.name)
    return with_records(replace(table, questions=tuple(questions)), records)


def _is_submitted(response: Record, record: Record) -> bool:
    """Tell a final response from a draft or a discarded one. Some exports mark only the record."""
    status = response.get("status")
    if status is not None:
        return bool(status == "submitted")
    return record.get("status") not in ("pending", "discarded")


def _unless_discarded(record: Record) -> Record:
    return {**record, "annotation": None} if record.get("status") == "Discarded" else record


def _fields(record: Record) -> Record:
    fields = cell_value(record["fields"])
    return {"id": record.get("id"), **(fields if isinstance(fields, dict) else {})}


def _nested(record: Record) -> dict[str, list[object]]:
    responses = cell_value(record["responses"])
    if isinstance(responses, dict):
        return {name: cell_list(each) or [] for name, each in responses.items()}
    # Argilla 1 and the server list a response for each person, with a value for each question.
    given: dict[str, list[object]] = {}
    for response in cell_list(responses) or ():
        if not isinstance(response, dict) or not isinstance(response.get("values"), dict):
            continue
        for name, value in response["values"].items():
            if isinstance(value, dict):
                given.setdefault(name, []).append({**value, "status": response.get("status")})
    return given


def _flat(record: Record, name: str) -> list[object]:
    if f"{name}.responses" not in record:
        return cell_list(record[name]) or []
    values = cell_list(record[f"{name}.responses"]) or []
    states = cell_list(record.get(f"{name}.responses.status")) or [None] * len(values)
    return [{"value": value, "status": state} for value, state in zip(values, states, strict=False)]


ARGILLA = Tool("argilla", _matches, _read).with_unlabelled(read=_read_texts)

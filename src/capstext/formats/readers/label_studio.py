"""Label Studio exports tasks with their annotations, or a flat row for each annotation."""

import logging
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice
from typing import Any

from capstext.errors import CapstextError
from capstext.formats.encoded import labels_in, marks_in
from capstext.formats.parsing.literals import cell_list, cell_value
from capstext.formats.records import Record, Votes, records_of, with_records
from capstext.formats.request import Request
from capstext.formats.source import Tool
from capstext.formats.table import SAMPLE_SIZE, Table, cell_text

logger = logging.getLogger(__name__)

_BOOKKEEPING = frozenset(
    {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
)
_CLASS_TYPES = ("choices", "taxonomy", "rating")


def _is_flat(table: Table) -> bool:
    return {"annotation_id", "annotator"} <= set(table.columns) and "data" not in table.columns


def _is_stored(table: Table) -> bool:
    """Tell whether each record is an annotation that holds its task, as in a cloud storage."""
    return {"task", "result", "completed_by"} <= set(table.columns)


def _stored_tasks(table: Table) -> Table:
    tasks: dict[str, tuple[int, Record]] = {}
    for number, annotation in records_of(table):
        task = cell_value(annotation["task"])
        if not isinstance(task, dict) or "data" not in task:
            raise CapstextError(
                f"{table.where(number)}: the annotation lacks its text. Export the project as JSON."
            )
        new: Record = {"data": task["data"], "annotations": []}
        _, known = tasks.setdefault(repr((task.get("id"), task["data"])), (number, new))
        known["annotations"].append(annotation)
    return with_records(table, tasks.values())


def _matches(table: Table, request: Request) -> bool:
    if _is_stored(table):
        return True
    if "data" not in table.columns:
        return _is_flat(table) and not {"lead_time", "created_at"}.isdisjoint(table.columns)
    tasks = [dict(zip(table.columns, cells, strict=True)) for cells in table.sample() if cells]
    if not all(isinstance(cell_value(task["data"]), dict) for task in tasks):
        return False
    is_marked = any("result" in each for task in tasks for each in _annotations(task, True))
    # Tasks that nobody has opened yet are what is left to predict.
    is_bare = set(table.columns) <= {"id", "data", "meta"} or "predictions" in table.columns
    is_export = {"annotations", "predictions"} <= set(table.columns)
    return is_marked or is_export or (is_bare and request.predicting)


def _annotations(task: Record, with_predictions: bool = False) -> list[Record]:
    keys = ("annotations", "completions", *(["predictions"] if with_predictions else []))
    return [each for key in keys for each in _objects(task.get(key))]


def _objects(value: Any) -> list[Record]:
    return [each for each in cell_list(value) or () if isinstance(each, dict)]


def _read(table: Table, request: Request) -> Table:
    if _is_stored(table):
        table = _stored_tasks(table)
    if "data" not in table.columns:
        return _read_flat(table, request)
    tasks = [dict(zip(table.columns, cells, strict=True)) for cells in table.sample() if cells]
    results = (r for t in tasks for a in _annotations(t, True) for r in _objects(a.get("result")))
    table.text_tag = next((str(r["to_name"]) for r in results if "to_name" in r), None)
    if request.predicting:
        return with_records(table, ((n, _data(task)) for n, task in records_of(table)))
    spellings: dict[str, str] = {}
    answered = [(n, _data(task), _answers(task, spellings)) for n, task in records_of(table)]
    given = [pair for _, _, each in answered for answers in each for pair in answers.items()]
    questions = {name: None for name, _ in given}
    if not questions:
        raise CapstextError(
            f"{table.name} has no annotation with choices or with spans of text. "
            "Predictions, drafts and skipped tasks are not read as labels."
        )
    of_spans = {name for name, answer in given if marks_in(answer)}
    votes, records = Votes(), []
    for number, data, each in answered:
        record = {f"data.{key}" if key in questions else key: value for key, value in data.items()}
        for name in questions:
            # An annotator who marks no span has said that there is none.
            answers = [a.get(name, []) for a in each if name in a or name in of_spans]
            record[name] = votes.settle(name, answers)
        records.append((number, record))
    votes.report(table.name)
    return with_records(table, records, questions=tuple(questions))


def _data(task: Record) -> Record:
    data = cell_value(task["data"])
    return data if isinstance(data, dict) else {"text": data}


def _answers(task: Record, spellings: dict[str, str]) -> list[dict[str, list[Any]]]:
    """Return each annotator's answers by question. One marked as ground truth overrules."""
    kept = [a for a in _annotations(task) if not (a.get("was_cancelled") or a.get("skipped"))]
    found = []
    for annotation in [a for a in kept if a.get("ground_truth")] or kept:
        answers = defaultdict(list)
        for result in _objects(annotation.get("result")):
            name, value = str(result.get("from_name")).strip(), result.get("value")
            name = spellings.setdefault(name.casefold(), name)
            if not isinstance(value, dict):
                continue
            value = {key: part for key, part in value.items() if part is not None}
            if result.get("type") == "labels" and marks_in([value]):
                answers[name].append(value)
            elif result.get("type") in _CLASS_TYPES and "start" not in value:
                answers[name] += labels_in(value) or []
        found.append(dict(answers))
    return found


def _read_flat(table: Table, request: Request) -> Table:
    table = replace(table, unused=_BOOKKEEPING)
    if request.predicting or "annotation_id" not in table.columns:
        return table
    rows = [(number, list(cells)) for number, cells in table.rows]
    filled = [cells for _, cells in rows if cells]
    annotation = table.columns.index("annotation_id")
    if "id" in table.columns:
        task = table.columns.index("id")
        rows_of_task = Counter(cell_text(cells[task]) for cells in filled)
        if repeated := sum(count > 1 for key, count in rows_of_task.items() if key):
            logger.warning(
                "%s: %d of the tasks have several annotations, and each is read as an example. "
                "Export JSON to use the commonest answer.",
                table.name,
                repeated,
            )
    for place in range(len(table.columns)):
        given = islice((cells[place] for cells in filled if cell_text(cells[place])), SAMPLE_SIZE)
        if any(map(marks_in, given)):
            for cells in filled:
                if cell_text(cells[annotation]) and not cell_text(cells[place]):
                    cells[place] = []  # Annotated, and found to have no spans.
    return replace(table, rows=rows)


LABEL_STUDIO = Tool("label-studio", _matches, _read)

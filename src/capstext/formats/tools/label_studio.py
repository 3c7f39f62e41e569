"""Label Studio exports tasks with their annotations, or a flat row for each annotation."""

from collections import defaultdict
from dataclasses import replace

from capstext.errors import CapstextError
from capstext.formats.cells.literals import cell_list, cell_value
from capstext.formats.cells.objects import labels_in, marks_in
from capstext.formats.guidance import Guidance
from capstext.formats.tables.records import Record, first_records, records_of, with_records
from capstext.formats.tables.table import Table, cell_text
from capstext.formats.tools.label_studio_flat import flat_texts, read_flat, refuse_html_spans
from capstext.formats.tools.tool import Tool
from capstext.formats.tools.votes import Votes

_CLASS_TYPES = ("choices", "taxonomy", "rating", "number")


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


def _matches(table: Table, guidance: Guidance) -> bool:
    if _is_stored(table):
        return True
    if "data" not in table.columns:
        return _is_flat(table) and not {"lead_time", "created_at"}.isdisjoint(table.columns)
    if not _has_tasks(table):
        return False
    is_export = {"annotations", "predictions"} <= set(table.columns)
    return is_export or any("result" in each for each in _first_answers(table))


def _matches_unopened(table: Table, guidance: Guidance) -> bool:
    """Also accept tasks that nobody has opened yet, since those are what is left to predict."""
    is_bare = set(table.columns) <= {"id", "data", "meta"} or "predictions" in table.columns
    return _matches(table, guidance) or (is_bare and "data" in table.columns and _has_tasks(table))


def _has_tasks(table: Table) -> bool:
    return all(isinstance(cell_value(task["data"]), dict) for task in first_records(table))


def _annotations(task: Record) -> list[Record]:
    return _objects(task.get("annotations")) + _objects(task.get("completions"))


def _first_answers(table: Table) -> list[Record]:
    """List the annotations and the predictions of the first tasks."""
    tasks = first_records(table)
    return [
        each for task in tasks for each in _annotations(task) + _objects(task.get("predictions"))
    ]


def _objects(value: object) -> list[Record]:
    return [each for each in cell_list(value) or () if isinstance(each, dict)]


def _note_controls(table: Table) -> list[Record]:
    """Note in the table what the project calls its text and controls. Return the first results."""
    results = [each for answer in _first_answers(table) for each in _objects(answer.get("result"))]
    table.text_tag = next((str(each["to_name"]) for each in results if "to_name" in each), None)
    table.control_types = {
        str(result.get("from_name")).strip(): result["type"]
        for result in results
        if result.get("type") in _CLASS_TYPES
    }
    return results


def _read_texts(table: Table, guidance: Guidance) -> Table:
    if _is_stored(table):
        table = _stored_tasks(table)
    if "data" not in table.columns:
        return flat_texts(table)
    _note_controls(table)
    texts = ((number, _data(task)) for number, task in records_of(table))
    return with_records(table, texts, every_key=guidance.every_key)


def _read(table: Table, guidance: Guidance) -> Table:
    if _is_stored(table):
        table = _stored_tasks(table)
    if "data" not in table.columns:
        return read_flat(table, guidance)
    results = _note_controls(table)
    spellings: dict[str, str] = {}
    answered = [(n, _data(task), _answers(task, spellings)) for n, task in records_of(table)]
    given = [pair for _, _, each in answered for answers in each for pair in answers.items()]
    questions = {name: None for name, _ in given}
    if not questions:
        refuse_html_spans(table.name, (result.get("value") for result in results))
        raise CapstextError(
            f"{table.name} has no annotation with choices, a number or spans of text. "
            "Predictions, drafts and skipped tasks are not read as labels."
        )
    of_spans = {name for name, answer in given if marks_in(answer)}
    votes = Votes()
    records = []
    for number, data, each in answered:
        record = {f"data.{key}" if key in questions else key: value for key, value in data.items()}
        for name in questions:
            # An annotator who marks no span has said that there is none.
            answers = [a.get(name, []) for a in each if name in a or name in of_spans]
            record[name] = votes.settle(name, answers)
        records.append((number, record))
    votes.report(table.name)
    return with_records(replace(table, questions=tuple(questions)), records)


def _data(task: Record) -> Record:
    data = cell_value(task["data"])
    return data if isinstance(data, dict) else {"text": data}


def _is_set(annotation: Record, *flags: str) -> bool:
    """Tell whether any of the flags is true, which a CSV file spells out."""
    return any(cell_text(annotation.get(flag)).casefold() in ("true", "1") for flag in flags)


def _answers(task: Record, spellings: dict[str, str]) -> list[dict[str, list[object]]]:
    """Return each annotator's answers by question. One marked as ground truth overrules."""
    kept = [a for a in _annotations(task) if not _is_set(a, "was_cancelled", "skipped")]
    found = []
    for annotation in [a for a in kept if _is_set(a, "ground_truth")] or kept:
        answers: dict[str, list[object]] = defaultdict(list)
        for result in _objects(annotation.get("result")):
            value = result.get("value")
            name = str(result.get("from_name")).strip()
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


LABEL_STUDIO = Tool("label-studio", _matches, _read).with_unlabelled(
    matches=_matches_unopened, read=_read_texts
)

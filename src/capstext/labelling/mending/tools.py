"""Find the answers in the exports of annotation tools.

Where several people answered, the answers that were read as the text's label are corrected, and
the others stay. So do predictions, suggestions, drafts and skipped tasks.
"""

from collections.abc import Callable
from functools import cached_property

from capstext.data.labels import label_key, members
from capstext.formats.cells.literals import cell_list
from capstext.formats.cells.objects import labels_in
from capstext.formats.examples.span_offsets import Counting
from capstext.formats.tables.records import Record
from capstext.formats.tables.table import cell_text
from capstext.labelling.mending.cells import CellMender, check_relations
from capstext.labelling.mending.changes import CannotMend, LabelChange, TagChange
from capstext.labelling.mending.draft import Draft
from capstext.labelling.mending.labels import holds_old_answer, new_labels, placed, with_labels
from capstext.labelling.mending.spans import (
    NewSpans,
    changed_spans,
    commonest,
    mark_of,
    span_items,
    with_spans,
)

Results = list[Record]  # What one Label Studio annotation says.


class RowPerPerson(CellMender):
    """Each person who answered has a row, with the text's id."""

    def relabel(self, change: LabelChange) -> None:
        for row in self._rows_of_text(change.row):
            if holds_old_answer(self.draft.get(row, self.field), change, self.separator):
                self.relabel_row(row, change)

    def retag(self, change: TagChange) -> None:
        self.retag_commonest(self._rows_of_text(change.row), change)

    def _rows_of_text(self, row: int) -> list[int]:
        rows = self.draft.rows_like(row, "id") if self.draft.has("id") else [row]
        return [other for other in rows if self.text(other) == self.text(row)]


class LabelStudioRows(RowPerPerson):
    usual_counting = Counting(is_utf16=True)


class Doccano(RowPerPerson):
    def retag(self, change: TagChange) -> None:
        # A member who never opened the text has an empty list for it.
        rows = [row for row in self._rows_of_text(change.row) if self.draft.get(row, self.field)]
        self.retag_commonest(rows or [change.row], change)


class LabelStudioTasks(CellMender):
    """A record is a task with its annotations or, in cloud storage, one annotation."""

    usual_counting = Counting(is_utf16=True)

    def relabel(self, change: LabelChange) -> None:
        def relabelled(results: Results) -> Results:
            own = [result for result in results if self._is_own(result)]
            given = [label for result in own for label in labels_in(_value(result)) or ()]
            if not own or not holds_old_answer(given, change):
                return results
            labels = new_labels(change)
            own[0]["value"] |= with_labels(_value(own[0]), labels)
            dropped = own[1:] if labels or change.new == () else own
            return [result for result in results if all(result is not x for x in dropped)]

        self._revise_results(change.row, relabelled)

    def retag(self, change: TagChange) -> None:
        answers = self._answers(change.row)
        winners = [answers[place] for place in commonest(answers)]

        def retagged(results: Results) -> Results:
            own = self._own_spans(results)
            if own not in winners:
                return results
            new = changed_spans(own, self.span_change(change.row, change, own), self._new_spans)
            check_relations(own, new, results)
            # Other results keep their places, and the spans take those of the old ones in turn.
            spans = iter(new)
            kept = (next(spans, None) if result in own else result for result in results)
            return [*filter(None, kept), *spans]

        self._revise_results(change.row, retagged)

    def text(self, row: int) -> object:
        data = "data" if self.draft.has("data") else "task.data"
        return self.draft.get(
            row, f"{data}.{self.read_options.text_columns[0].removeprefix('data.')}"
        )

    def span_items(self, row: int) -> list[object]:
        return [span for answer in self._answers(row) for span in answer]

    def _answers(self, row: int) -> list[Results]:
        """List each annotator's spans."""
        answers = []

        def noted(results: Results) -> Results:
            answers.append(self._own_spans(results))
            return results

        self._revise_results(row, noted)
        return answers

    def _own_spans(self, results: Results) -> Results:
        return [result for result in results if self._is_own(result) and mark_of(result)]

    def _is_own(self, result: object) -> bool:
        if not isinstance(result, dict) or not isinstance(result.get("value"), dict):
            return False
        return label_key(result.get("from_name")) == label_key(self.field)

    def _revise_results(self, row: int, revise: Callable[[Results], Results]) -> None:
        draft = self.draft

        def revised(annotations: list[Record] | None) -> object:
            kept = [each for each in annotations or () if not _is_skipped(each)]
            for annotation in [each for each in kept if each.get("ground_truth")] or kept:
                if isinstance(annotation.get("result"), list):
                    annotation["result"] = revise(annotation["result"])
            return annotations

        for field in filter(draft.has, ("annotations", "completions")):
            draft.revise(row, field, revised)
        if draft.has("data"):
            return
        for other in draft.rows_like(row, "task.id"):  # Each record is one annotation.
            if not (draft.has("was_cancelled") and draft.get(other, "was_cancelled")):
                draft.revise(other, "result", revise)

    @cached_property
    def _new_spans(self) -> NewSpans:
        draft = self.draft
        fields = [f"{name}.result" for name in ("annotations", "completions") if draft.has(name)]
        lists = (results or () for field in fields or ["result"] for results in draft.values(field))
        return NewSpans(result for results in lists for result in results if self._is_own(result))


def _is_skipped(annotation: Record) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _value(result: Record) -> Record:
    # Parquet gives every result the keys of all the others.
    return {key: part for key, part in result["value"].items() if part is not None}


class Prodigy(CellMender):
    """A record is a question, such as whether one label applies, and its answer."""

    def relabel(self, change: LabelChange) -> None:
        draft = self.draft
        rows = draft.rows_like(change.row, "text")
        accepted = [row for row in rows if draft.get(row, "answer") == "accept"]
        if self.field == "label" and self._only_label is not None:
            self._answer_again(self._same_task(change.row), change)
        elif self.field == "label" and isinstance(change.old, tuple):
            self._relabel_questions(rows, accepted, change)
        else:
            for row in self._same_task(change.row):
                if row in accepted and holds_old_answer(self._chosen(row), change):
                    self._choose(row, change)

    def retag(self, change: TagChange) -> None:
        draft = self.draft
        rows = [row for row in self._same_task(change.row) if draft.get(row, "answer") == "accept"]
        self.retag_commonest(rows, change)

    def _same_task(self, row: int) -> list[int]:
        """List a row, and those in which other annotators answered the same question."""
        draft = self.draft
        people = list(filter(draft.has, ("_annotator_id", "_session_id")))
        if not people or not draft.has("_task_hash"):
            return [row]
        rows = [x for x in draft.rows_like(row, "_task_hash") if self.text(x) == self.text(row)]
        annotators = {str([draft.get(other, name) for name in people]) for other in rows}
        return rows if len(annotators) > 1 else [row]

    def _options(self, row: int) -> dict[int, str]:
        """Return the texts of a row's options that are chosen by number."""
        options = cell_list(self.draft.get(row, "options")) if self.draft.has("options") else None
        numbered = (x for x in options or () if isinstance(x, dict) and type(x.get("id")) is int)
        return {option["id"]: str(option.get("text", option["id"])) for option in numbered}

    def _chosen(self, row: int) -> object:
        value = self.draft.get(row, self.field)
        names = self._options(row)
        return [names.get(each, each) for each in value] if names and value else value

    def _choose(self, row: int, change: LabelChange) -> None:
        numbers = {label_key(name): number for number, name in self._options(row).items()}
        if change.new is None:
            self._answer(row, "ignore")
        elif numbers:
            names = with_labels(self._chosen(row), new_labels(change))
            chosen = [numbers.get(label_key(name), name) for name in names]
            self.draft.revise(row, self.field, lambda _: chosen)
        else:
            self.relabel_row(row, change)

    def _answer_again(self, rows: list[int], change: LabelChange) -> None:
        if {label_key(label) for label in members(change.new)} - {self._only_label}:
            raise CannotMend("its questions are all about one label")
        answer = "accept" if change.new else "reject"
        if change.new is None:
            answer = "ignore"
        for row in rows:
            if self.draft.get(row, "answer") != "ignore":
                self._answer(row, answer)

    def _relabel_questions(self, rows: list[int], accepted: list[int], change: LabelChange) -> None:
        """Change the labels of a text that was asked about each of them separately."""
        draft = self.draft
        asked = {row: label_key(draft.get(row, "label")) for row in rows}
        old = list(dict.fromkeys(asked[row] for row in accepted))
        places = placed(old, new_labels(change))
        successors = {old[place]: label for place, label in places if place is not None}
        for row in accepted:
            successor = successors.get(asked[row])
            if successor is None:
                self._answer(row, "ignore" if change.new is None else "reject")
            elif successor != asked[row]:
                draft.put(row, draft.table.columns.index("label"), successor)
        for label in (label for place, label in places if place is None):
            declined = [row for row in rows if asked[row] == label_key(label)]
            if not declined:
                raise CannotMend(f"no record asks whether row {change.row} is {label!r}")
            for row in declined:
                self._answer(row, "accept")

    def _answer(self, row: int, answer: str) -> None:
        self.draft.revise(row, "answer", lambda _: answer)

    @cached_property
    def _only_label(self) -> str | None:
        labels = {label_key(cell_text(label)) for label in self.draft.values("label")}
        return min(labels) if len(labels) == 1 else None


class Argilla(CellMender):
    """Each question has a list of responses, in one of four layouts."""

    def relabel(self, change: LabelChange) -> None:
        def relabelled(value: object) -> object:
            return self.relabelled(value, change) if holds_old_answer(value, change) else value

        self._revise_responses(change.row, relabelled)

    def retag(self, change: TagChange) -> None:
        answers = self._answers(change.row)
        winners = [answers[place] for place in commonest(answers)]

        def retagged(value: object) -> object:
            items = span_items(value)
            if items not in winners:
                return value
            patterns = NewSpans([*items, {"start": 0, "end": 1, "label": "label"}])
            return with_spans(value, self.span_change(change.row, change, items), patterns)

        if self.field == "annotation":
            self.retag_row(change.row, change)
        else:
            self._revise_responses(change.row, retagged)

    def span_items(self, row: int) -> list[object]:
        return [span for answer in self._answers(row) for span in answer]

    def _answers(self, row: int) -> list[list[object]]:
        """List each person's spans."""
        answers = []

        def noted(value: object) -> object:
            answers.append(span_items(value))
            return value

        self._revise_responses(row, noted)
        return answers

    def text(self, row: int) -> object:
        name = self.read_options.text_columns[0]
        return self.draft.get(row, name if self.draft.has(name) else f"fields.{name}")

    def _revise_responses(self, row: int, revise: Callable[[object], object]) -> None:
        draft = self.draft
        question = self.field.removesuffix(".responses")

        def revise_answer(answer: object, status: str | None) -> None:
            if not isinstance(answer, dict) or answer.get("value") is None:
                return
            if status in (None, "submitted"):
                answer["value"] = revise(answer["value"])

        def revised(responses: Record | list[Record] | None) -> object:
            listed = responses.get(question) if isinstance(responses, dict) else responses
            for each in listed or ():
                answer = each["values"].get(question) if each.get("values") else each
                revise_answer(answer, each.get("status"))
            return responses

        def revised_values(values: list[object] | None) -> list[object] | None:
            if not values:
                return values
            states = f"{question}.responses.status"
            known = draft.get(row, states) if draft.has(states) else None
            answers = [{"value": value} for value in values]
            for answer, status in zip(answers, known or [None] * len(values), strict=False):
                revise_answer(answer, status)
            return [answer["value"] for answer in answers]

        if draft.has("fields") and draft.has("responses"):
            draft.revise(row, "responses", revised)
        elif draft.has(f"{question}.responses"):
            draft.revise(row, f"{question}.responses", revised_values)
        else:
            draft.revise(row, question, revise if question == "annotation" else revised)


def mender_for(tool: str, draft: Draft) -> CellMender:
    if tool == "label-studio":
        has_tasks = draft.has("data") or draft.has("result")
        return LabelStudioTasks(draft) if has_tasks else LabelStudioRows(draft)
    return {"prodigy": Prodigy, "argilla": Argilla, "doccano": Doccano}.get(tool, CellMender)(draft)

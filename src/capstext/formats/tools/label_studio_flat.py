"""Label Studio's CSV and JSON-MIN exports have a row for each annotation of a task."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from capstext.errors import CapstextError
from capstext.formats.cells.literals import cell_list, cell_value
from capstext.formats.cells.objects import labels_in, marks_in
from capstext.formats.columns.column import Column
from capstext.formats.guidance import Guidance
from capstext.formats.tables.table import SAMPLE_SIZE, Cells, Table, cell_text
from capstext.formats.tools.votes import Votes, answer_key

_BOOKKEEPING = frozenset(
    {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
)

_Row = tuple[int, list[object]]


def flat_texts(table: Table) -> Table:
    controls = _control_types(table)  # This first, as taking a sample renews the table's rows.
    return replace(table, unused=_BOOKKEEPING, control_types=controls)


def read_flat(table: Table, guidance: Guidance) -> Table:
    table = flat_texts(table)
    if "annotation_id" not in table.columns:
        return table
    rows = [(number, list(cells)) for number, cells in table.rows if cells]
    annotation = table.columns.index("annotation_id")
    html_spans: list[object] = []
    for place, name in enumerate(table.columns):
        filled = (cells[place] for _, cells in rows if cell_text(cells[place]))
        sample = list(islice(filled, SAMPLE_SIZE))
        control = _control_type(sample[0]) if sample else None
        if any(map(marks_in, sample)):
            for _, cells in rows:
                if cell_text(cells[annotation]) and not cell_text(cells[place]):
                    cells[place] = []  # Annotated, and found to have no spans.
        elif control:
            table.control_types[name] = control
            for _, cells in rows:
                cells[place] = _plain_labels(cells[place])
        elif sample:
            html_spans += filter(_is_html_span, cell_list(sample[0]) or ())
    if not guidance.options.label_column:
        refuse_html_spans(table.name, html_spans)
    return replace(table, rows=_settled(table, rows) if "id" in table.columns else rows)


def refuse_html_spans(name: str, values: Iterable[object]) -> None:
    if any(map(_is_html_span, values)):
        raise CapstextError(
            f"{name} has spans on HTML, whose ends are XPaths and not places in a text. "
            "Label the plain text, with a Text tag in place of HyperText."
        )


def _is_html_span(value: object) -> bool:
    if not isinstance(value, dict) or "startOffset" not in value:
        return False
    start = value.get("start")
    return isinstance(start, str) and not start.isdecimal()  # A number counts paragraphs.


def _control_types(table: Table) -> dict[str, str]:
    controls = {}
    for row in table.sample():
        for name, cell in zip(table.columns, row, strict=False):
            if control := _control_type(cell):
                controls[name] = control
    return controls


def _control_type(cell: object) -> str | None:
    """Name the control of a rating, a number or a taxonomy. Choices are written as plain labels."""
    first = (cell_list(cell) or [cell_value(cell)])[0]
    if isinstance(first, dict) and set(first) in ({"rating"}, {"number"}, {"taxonomy"}):
        return str(next(iter(first)))
    return None


def _plain_labels(cell: object) -> object:
    """Turn `[{"rating": 3}]` into 3, and a taxonomy into its path, or a list of several."""
    labels = labels_in(cell_value(cell)) if _control_type(cell) else None
    if not labels:
        return cell
    return labels[0] if len(labels) == 1 else labels


def _settled(table: Table, rows: list[_Row]) -> list[_Row]:
    """Give each task one row, with its annotators' commonest answer to each question."""
    own = [place for place, name in enumerate(table.columns) if name not in _BOOKKEEPING]
    if not own:
        return rows
    identifier = table.columns.index("id")
    text = _text_column(table, rows, own)
    tasks: dict[tuple[str | int, str], list[_Row]] = {}
    for number, cells in rows:
        # The exports of two projects may have been joined, so an id alone is not enough.
        key = cell_text(cells[identifier]) or number, cell_text(cells[text])
        tasks.setdefault(key, []).append((number, cells))
    votes = Votes()
    settled = [_one_row(table, annotations, own, votes) for annotations in tasks.values()]
    votes.report(table.name)
    return sorted(settled, key=lambda row: row[0])


def _text_column(table: Table, rows: list[_Row], places: list[int]) -> int:
    if "text" in table.columns:
        return table.columns.index("text")
    sample: list[Cells] = [cells for _, cells in rows[:SAMPLE_SIZE]]
    columns = [Column(place, table.columns[place], sample) for place in places]
    plain = [c for c in columns if not (c.spans or c.objects or c.lists)] or columns
    return max(plain, key=lambda column: column.words * len(column.values)).index


def _one_row(table: Table, annotations: list[_Row], places: list[int], votes: Votes) -> _Row:
    """Return the settled answers, under the number of the annotation that agrees most."""
    if len(annotations) == 1:
        return annotations[0]
    answers = {}
    for place in places:
        given = [c[place] for _, c in annotations if c[place] == [] or cell_text(c[place])]
        if given:
            answers[place] = votes.settle(table.columns[place], given)

    def agreement(row: _Row) -> int:
        return sum(answer_key(row[1][p]) == answer_key(answer) for p, answer in answers.items())

    number, cells = max(annotations, key=agreement)
    return number, [answers.get(place, cell) for place, cell in enumerate(cells)]

"""Read labelled examples from two Python lists: texts, tokens or fields, and their answers."""

from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.data.values import is_table
from capstext.errors import CapstextError
from capstext.formats.cells.objects import marks_in
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.examples.classified import read_texts
from capstext.formats.examples.table import Weights, read_table
from capstext.formats.examples.tagged import read_tagged
from capstext.formats.examples.weights import with_weights
from capstext.formats.guidance import Guidance
from capstext.formats.tables.frames import check_types, read_labels, read_values
from capstext.formats.tables.table import (
    SAMPLE_SIZE,
    Cells,
    Table,
    cell_text,
)


def read_lists(inputs: object, answers: object, guidance: Guidance, weights: Weights) -> Corpus:
    if is_table(inputs):
        raise CapstextError(
            "Pass a data frame alone and name its label_column, or pass one of its "
            "columns as the texts."
        )
    guidance.refuse_weight_column("A list of texts")
    texts = read_values(inputs, "the texts")
    labels = read_labels(answers)
    if len(texts) != len(labels):
        raise CapstextError(
            f"There are {len(texts)} texts but {len(labels)} labels. Give one label per text."
        )
    rows = list(enumerate(zip(texts, labels, strict=True), 1))
    table = Table(name="the data", columns=["", ""], rows=rows, unit="item")
    if cells := _cells_of(texts, labels, guidance):
        return _from_cells(cells, labels, guidance, weights)
    check_types(table, [0], [1])
    tokenized = any(isinstance(text, list | tuple) for text in texts)
    tag_lists = any(isinstance(label, list | tuple) for label in labels)
    # An array of one column, such as frame[["text"]].values, holds whole texts and not tokens.
    if all(isinstance(text, list) and len(text) == 1 for text in texts):
        tokenized = not any(" " in cell_text(text) for text in texts)
    spans = any(marks_in(label) for label in labels[:SAMPLE_SIZE])
    if guidance.task == "tag" or (guidance.task is None and (spans or (tokenized and tag_lists))):
        chosen = ChosenColumns("sentence", [0], 1, has_spans=spans, has_token_lists=tokenized)
        corpus = read_tagged(table, chosen, ReadOptions(task="tag"), keep_types=True)
    else:
        chosen = ChosenColumns("text", [0], 1, is_task_guessed=guidance.task is None)
        corpus = read_texts(table, chosen, ReadOptions(task="classify"), guidance, keep_types=True)
    return corpus if weights is None else with_weights(corpus, weights, range(1, len(texts) + 1))


def _cells_of(texts: list[object], labels: list[object], guidance: Guidance) -> list[Cells] | None:
    """Return each text's fields, if they are given as pairs or the like, and not as its tokens."""
    rows = [text for text in texts if isinstance(text, list | tuple)]
    widths = set(map(len, rows))
    if guidance.task == "tag" or len(rows) < len(texts) or len(widths) != 1 or widths == {1}:
        return None
    hints = guidance.hints
    if hints.task:
        is_whole = widths == {len(hints.text_columns) + len(hints.feature_columns)}
        return list(rows) if hints.reads_rows and is_whole else None
    has_prose = any(" " in cell_text(cell) for row in rows[:SAMPLE_SIZE] for cell in row)
    has_tags = guidance.task is None and any(isinstance(label, list | tuple) for label in labels)
    return list(rows) if has_prose and not has_tags else None


def _from_cells(
    cells: list[Cells], labels: list[object], guidance: Guidance, weights: Weights
) -> Corpus:
    width = len(cells[0])
    fields = width - len(guidance.hints.feature_columns)
    rows = [[*row, label] for row, label in zip(cells, labels, strict=True)]
    table = Table(name="the data", columns=[""] * (width + 1), rows=enumerate(rows, 1), unit="item")
    chosen = ChosenColumns("text", list(range(fields)), width, features=tuple(range(fields, width)))
    return read_table(table, chosen, guidance, weights, keep_types=True)

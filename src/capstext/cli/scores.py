"""Scores as text for people to read."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from heapq import nlargest

from rich.cells import cell_len

from capstext.config.effort import DEFAULT_EFFORT, Effort
from capstext.data.columns import BLANK
from capstext.data.entry import Entry
from capstext.data.labels import Label
from capstext.inference.headline import commonest_confusions, headline
from capstext.inference.new_entities import NewEntities
from capstext.inference.scores import EffortFigures, validation_rows
from capstext.metrics import Evaluation, LabelScores
from capstext.outputs.number import Number
from capstext.storage.manifest import Validation
from capstext.text.printable import printable

_GAP = "  "  # before each column of a table
_NOTE_WIDTH = 78
_MAX_MATRIX_LABELS = 20
_MAX_MATRIX_HEAD_LENGTH = 80
_LISTED_CONFUSIONS = 20
_LISTED_TAGS = 20


def under_titles(texts: Mapping[str, str]) -> str:
    """Put what is said of each target under its name."""
    titles = {name: printable(name) for name in texts}
    return "\n\n".join(
        f"{title}\n{'=' * cell_len(title)}\n{texts[name]}" for name, title in titles.items()
    )


def validation_text(validation: Validation, unit: str) -> str:
    rows = validation_rows(validation)
    return f"Scores on {validation.count:,} {unit} ({validation.method})\n{aligned(rows)}"


def efforts_text(
    efforts: Mapping[Effort, EffortFigures], score_name: str, unit: str, new: NewEntities | None
) -> str:
    rows = [["--effort", capitalised(score_name), f"{unit.capitalize()}s a second on one core"]]
    for effort, (score, rate) in efforts.items():
        name = f"{effort} (the default)" if effort == DEFAULT_EFFORT else effort
        rows.append([name, f"{score:.1%}", f"{rate:,.10g}"])
    if not new:
        return aligned(rows)
    # The efforts become the columns, since there may be many kinds of entity.
    names, scores, rates = map(list, zip(*rows, strict=True))
    notes = textwrap.fill(" ".join(new.notes), _NOTE_WIDTH)
    return f"{aligned([names, scores, *new.rows, rates])}\n{textwrap.indent(notes, _GAP)}"


def evaluation_text(result: Evaluation, unit: str) -> str:
    unseen = f", {result.unseen_count:,} of them unseen" if result.unseen_count else ""
    sections = (
        f"Scores on {result.count:,} {unit}{unseen}\n{aligned(headline(result))}",
        _raw(result),
        _per_column(result),
        _spans(result),
        _relations(result),
        _labels(result),
        _confusion(result),
        _coverage(result),
    )
    return "\n\n".join(filter(None, sections))


def comparison_text(found: Entry, other: str, unit: str) -> str:
    low, high = found.interval
    metric = capitalised(found.metric)
    rows = [
        [f"{metric} of this model", f"{found.score:.1%}"],
        [f"{metric} of the other", f"{found.other_score:.1%}"],
        ["Difference, in points", f"{100 * found.difference:+.1f}"],
        ["95% interval", f"{100 * low:+.1f} to {100 * high:+.1f}"],
        [f"{unit.capitalize()}s that got better", f"{found.examples_better:,}"],
        [f"{unit.capitalize()}s that got worse", f"{found.examples_worse:,}"],
    ]
    if low > 0:
        verdict = "is better"
    elif high < 0:
        verdict = "is worse"
    else:
        verdict = "is not clearly different"
    text = f"Against {printable(other)}, this model {verdict}\n{aligned(rows)}\n\n"
    worse = [
        [str(each.label), f"{each.f1:.1%}", f"{each.other_f1:.1%}", f"{each.count:,}"]
        for each in found.worse_labels
    ]
    head = ["Labels that got worse", "F1", "The other's", "Count"]
    if found.metric == Number.score_name:
        return text.rstrip()
    return text + (aligned([head, *worse]) if worse else "No label got worse.")


def _raw(result: Evaluation) -> str:
    rows = [[name, f"{f1:.2%}"] for name, f1 in (result.raw or {}).items()]
    return aligned([["From raw text", "F1"], *rows]) if rows else ""


def _per_column(result: Evaluation) -> str:
    if not result.per_column:
        return ""
    parts = result.per_column, result.per_column_known or {}, result.per_column_unseen or {}
    rows = [["Column", "All words", "Known", "Unseen"]]
    for name in result.per_column:
        rows.append([name, *(_percentage(part.get(name)) for part in parts)])
    return aligned(rows)


def _percentage(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _spans(result: Evaluation) -> str:
    if not result.per_span_label:
        return ""
    return aligned(_label_rows("Span", result.per_span_label.items()))


def _relations(result: Evaluation) -> str:
    if not result.per_relation:
        return ""
    return aligned(_label_rows("Relation", result.per_relation.items()))


def _labels(result: Evaluation) -> str:
    if not result.per_label:
        return ""
    if not result.per_column:
        return aligned(_label_rows("Label", result.per_label.items()))
    # Joint tags are long, and there may be thousands.
    tags = nlargest(_LISTED_TAGS, result.per_label.items(), key=lambda item: item[1].count)
    is_cut = len(tags) < len(result.per_label)
    title = "Commonest tags (--json has all)" if is_cut else "Label"
    return _names_last(_label_rows(title, tags))


def _label_rows(title: str, scored: Iterable[tuple[Label, LabelScores]]) -> list[list[str]]:
    rows = [[title, "Precision", "Recall", "F1", "Count"]]
    for label, scores in scored:
        shares = scores.precision, scores.recall, scores.f1
        rows.append([str(label), *map(_percentage, shares), f"{scores.count:,}"])
    return rows


def _coverage(result: Evaluation) -> str:
    if not result.coverage:
        return ""
    rows = [["--min-confidence", "Answered", "Accuracy"]]
    for each in result.coverage:
        accuracy = _percentage(each.accuracy if each.coverage else None)
        rows.append([f"{each.min_confidence:g}", _percentage(each.coverage), accuracy])
    return aligned(rows)


def _confusion(result: Evaluation) -> str:
    matrix = result.confusion
    if not matrix:
        return ""
    if len(matrix) <= _MAX_MATRIX_LABELS:
        names = [str(label) for label in matrix]
        heads = names
        if sum(map(len, names)) > _MAX_MATRIX_HEAD_LENGTH:  # numbers let a row fit on a line
            heads = [str(number) for number in range(1, len(names) + 1)]
            names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
        rows = [
            [name, *map(str, row.values())]
            for name, row in zip(names, matrix.values(), strict=True)
        ]
        title = "Confusion matrix (rows: true, columns: predicted)\n"
        return title + aligned([["", *heads], *rows])
    title = "Commonest confusions (true -> predicted; --json has the whole matrix)\n"
    if result.per_column:
        return title + _names_last(_commonest_differences(result))
    errors = commonest_confusions(result, _LISTED_CONFUSIONS)
    return title + aligned([[f"{true} -> {guess}", str(count)] for true, guess, count in errors])


def _commonest_differences(result: Evaluation) -> list[list[str]]:
    counts = Counter[str]()
    for true, guess, count in commonest_confusions(result, result.count):
        counts[_difference(str(true), str(guess))] += count
    return [[name, str(count)] for name, count in counts.most_common(_LISTED_CONFUSIONS)]


def _difference(true: str, guess: str) -> str:
    """Name two joint tags by their first values or, if those agree, by what else does not."""
    true_first, *true_rest = true.split(" ")
    guess_first, *guess_rest = guess.split(" ")
    if true_first != guess_first:
        return f"{true_first} -> {guess_first}"
    only_true, only_guessed = [], []
    for true_value, guess_value in zip(true_rest, guess_rest, strict=False):
        if true_value != guess_value:
            only_true.append(_features_not_in(true_value, guess_value))
            only_guessed.append(_features_not_in(guess_value, true_value))
    return f"{true_first}: {' '.join(only_true)} -> {' '.join(only_guessed)}"


def _features_not_in(value: str, other: str) -> str:
    """Keep the parts of a value such as `Case=Nom|Number=Sing` that the other lacks."""
    others = other.split("|")
    return "|".join(feature for feature in value.split("|") if feature not in others) or BLANK


def _names_last(rows: list[list[str]]) -> str:
    """Lay out a table with its first column moved to the end, where long names push nothing."""
    figures = aligned([["", *row[1:]] for row in rows]).splitlines()
    lines = []
    for line, row in zip(figures, rows, strict=True):
        lines.append(f"{line.removeprefix(_GAP)}{_GAP}{printable(row[0])}")
    return "\n".join(lines)


def aligned(rows: list[list[str]]) -> str:
    """Lay out a table, with the first column aligned left and the others right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line = ""
        for place, cell in enumerate(row):
            padding = " " * (widths[place] - cell_len(cell))  # some characters are twice as wide
            line += _GAP + (cell + padding if place == 0 else padding + cell)
        lines.append(line)
    return "\n".join(lines)


def capitalised(name: str) -> str:
    """Raise the first letter alone, since `str.capitalize` would lower the F of "micro F1"."""
    return name[0].upper() + name[1:]

"""Scores as text for people to read."""

from collections import Counter
from collections.abc import Mapping
from heapq import nlargest
from operator import add
from statistics import fmean
from typing import Any

from rich.cells import cell_len

from capstext.data.columns import BLANK
from capstext.data.entry import Entry
from capstext.metrics import Evaluation, LabelScores, commonest_confusions, headline
from capstext.storage.manifest import Validation
from capstext.text.printable import printable

_MAX_MATRIX_LABELS = 20
_LISTED_CONFUSIONS = _LISTED_TAGS = 20


def validation_text(validation: Validation, unit: str) -> str:
    rows = headline(validation)
    if validation.fold_accuracies:
        rows[0] = ["Accuracy, mean of folds", f"{fmean(validation.fold_accuracies):.1%}"]
    if validation.interval:
        low, high = validation.interval
        rows.insert(1, ["95% interval", f"{low:.1%} to {high:.1%}"])
    text = f"Scores on {validation.count:,} {unit} ({validation.method})\n{aligned(rows)}"
    if not validation.candidates:
        return text
    compared = [[name, f"{score:.1%}"] for name, score in validation.candidates.items()]
    return f"Presets compared, of which the best is saved\n{aligned(compared)}\n\n{text}"


def evaluation_text(result: Evaluation, unit: str) -> str:
    unseen = f", {result.unseen_count:,} of them unseen" if result.unseen_count else ""
    sections = (
        f"Scores on {result.count:,} {unit}{unseen}\n{aligned(headline(result))}",
        _raw(result),
        _per_column(result),
        _per_label("Span", result.per_span_label or {}),
        _commonest_tags(result) if result.per_column else _per_label("Label", result.per_label),
        _confusion(result),
        _coverage(result),
    )
    return "\n\n".join(filter(None, sections))


def comparison_text(found: Entry, other: str, unit: str) -> str:
    (low, high), metric = found.interval, found.metric[0].upper() + found.metric[1:]
    rows = [
        [f"{metric} of this model", f"{found.score:.1%}"],
        [f"{metric} of the other", f"{found.other_score:.1%}"],
        ["Difference, in points", f"{100 * found.difference:+.1f}"],
        ["95% interval", f"{100 * low:+.1f} to {100 * high:+.1f}"],
        [f"{unit.capitalize()}s that got better", f"{found.examples_better:,}"],
        [f"{unit.capitalize()}s that got worse", f"{found.examples_worse:,}"],
    ]
    verdict = "is better" if low > 0 else "is worse" if high < 0 else "is not clearly different"
    text = f"Against {printable(other)}, this model {verdict}\n{aligned(rows)}\n\n"
    worse = [
        [str(each.label), f"{each.f1:.1%}", f"{each.other_f1:.1%}", f"{each.count:,}"]
        for each in found.worse_labels
    ]
    head = ["Labels that got worse", "F1", "The other's", "Count"]
    return text + (aligned([head, *worse]) if worse else "No label got worse.")


def _raw(result: Evaluation) -> str:
    rows = [[name, f"{f1:.2%}"] for name, f1 in (result.raw or {}).items()]
    return aligned([["From raw text", "F1"], *rows]) if rows else ""


def _per_column(result: Evaluation) -> str:
    parts = result.per_column, result.per_column_known, result.per_column_unseen
    rows = [
        [name, *(f"{part[name]:.1%}" if part and name in part else "-" for part in parts)]
        for name in result.per_column or ()
    ]
    return aligned([["Column", "All words", "Known", "Unseen"], *rows]) if rows else ""


def _commonest_tags(result: Evaluation) -> str:
    """Tabulate a few of the joint tags, of which there may be thousands."""
    tags = nlargest(_LISTED_TAGS, result.per_label.items(), key=lambda item: item[1].count)
    is_cut = len(tags) < len(result.per_label)
    title = "Commonest tags (--json has all)" if is_cut else "Label"
    return _names_last(_label_rows(title, dict(tags)))


def _per_label(title: str, scores: Mapping[Any, LabelScores]) -> str:
    return aligned(_label_rows(title, scores)) if scores else ""


def _label_rows(title: str, scores: Mapping[Any, LabelScores]) -> list[list[str]]:
    rows = [
        [str(label), f"{s.precision:.1%}", f"{s.recall:.1%}", f"{s.f1:.1%}", f"{s.count:,}"]
        for label, s in scores.items()
    ]
    return [[title, "Precision", "Recall", "F1", "Count"], *rows]


def _coverage(result: Evaluation) -> str:
    rows = [
        [f"{c.min_confidence:g}", f"{c.coverage:.1%}", f"{c.accuracy:.1%}" if c.coverage else "-"]
        for c in result.coverage
    ]
    return aligned([["--min-confidence", "Answered", "Accuracy"], *rows])


def _confusion(result: Evaluation) -> str:
    matrix = result.confusion
    if not matrix:  # multi-label data has none
        return ""
    if len(matrix) <= _MAX_MATRIX_LABELS:
        heads = names = [str(label) for label in matrix]
        if sum(map(len, names)) > 80:  # number the columns, so that a row fits on a line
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
    (first, *rest), (other_first, *other_rest) = true.split(" "), guess.split(" ")
    if first != other_first:
        return f"{first} -> {other_first}"
    pairs = [(a.split("|"), b.split("|")) for a, b in zip(rest, other_rest, strict=False) if a != b]
    sides = (
        " ".join("|".join(x for x in own if x not in other) or BLANK for own, other in side)
        for side in (pairs, [(b, a) for a, b in pairs])
    )
    return f"{first}: {' -> '.join(sides)}"


def _names_last(rows: list[list[str]]) -> str:
    """Lay out a table with its first column moved to the end, where long names push nothing."""
    numbers = aligned([["", *row[1:]] for row in rows]).splitlines()
    lines = (f"{own[2:]}  {printable(row[0])}" for own, row in zip(numbers, rows, strict=True))
    return "\n".join(lines)


def aligned(rows: list[list[str]]) -> str:
    """Lay out a table, with the first column aligned left and the others right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        left, *gaps = (" " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True))
        lines.append("  ".join(["", row[0] + left, *map(add, gaps, row[1:])]))
    return "\n".join(lines)

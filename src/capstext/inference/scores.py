"""Scores as people and Python callers get them, from `evaluate` and from training."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any, NamedTuple, Self

from capstext.config.effort import DEFAULT_EFFORT, EFFORTS, Effort
from capstext.data.entry import Entry, as_entries
from capstext.data.intervals import fold_interval
from capstext.data.units import UNITS
from capstext.inference.headline import headline, main_score
from capstext.inference.new_entities import NewEntities, new_entities
from capstext.metrics import Evaluation
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest, Validation
from capstext.text.html_tables import html_block, html_paragraph, html_table
from capstext.text.printable import printable, some_of

_LABEL_LENGTH = 40


class ScoresEntry(Entry):
    """A dictionary of scores, whose keys are also attributes. A notebook shows it as tables.

    Examples:
        >>> import capstext
        >>> model = capstext.load("messages")
        >>> texts = ["I forgot my password", "Where is my parcel?"]
        >>> scores = model.evaluate(texts, ["account", "delivery"])
        >>> scores.accuracy, scores["per_label"]["account"]["recall"]
        (1.0, 1.0)
        >>> scores
        <capstext scores: accuracy 100.0% on 2 texts>
    """

    _summary: str
    _headline: list[list[str]]

    @classmethod
    def of_evaluation(cls, scores: Evaluation, against: Entry | None, rows_name: str) -> Self:
        entry = cls(as_entries(scores.to_dict()))
        if against:
            entry["against"] = against
        entry._summary = f"{main_score(scores)} on {scores.count:,} {rows_name}"
        entry._headline = headline(scores)
        return entry

    @classmethod
    def of_validation(cls, scores: Validation, rows_name: str) -> Self:
        entry = cls(as_entries(scores.to_dict()))
        entry._summary = validation_summary(scores, rows_name)
        entry._headline = validation_rows(scores)
        return entry

    def __repr__(self) -> str:
        against = f"; {_gain(self.against)}" if "against" in self else ""
        return f"<capstext scores: {self._summary}{against}>"

    def _repr_html_(self) -> str:
        parts = [html_paragraph(f"Scores: {self._summary}")]
        if "against" in self:
            parts.append(html_paragraph(f"{_gain(self.against)}."))
        parts.append(html_table(["Score", "Value"], self._headline))
        if per_label := self.get("per_span_label") or self.get("per_label"):
            head = ["Label", "Precision", "Recall", "F1", "Count"]
            parts.append(html_table(head, _label_rows(per_label)))
        return html_block(parts)


def validation_rows(scores: Validation) -> list[list[str]]:
    """Name and format held-out scores. Those that matter most lead, each with its interval."""
    if scores.number:
        return headline(scores)
    main, *others = headline(scores)
    is_accuracy = scores.span_f1 is None and scores.micro_f1 is None
    if is_accuracy and scores.fold_accuracies:
        main = ["Accuracy, mean of folds", f"{fmean(scores.fold_accuracies):.1%}"]
    rows = [main, *_interval_rows(scores.interval if is_accuracy else scores.f1_interval), *others]
    if weakest := scores.weakest:
        title = f"Recall of {str(weakest.label)[:_LABEL_LENGTH]}, the weakest label"
        interval = fold_interval([weakest.recall] * 2, weakest.count, 0)  # which is Wilson's
        rows[:0] = [[title, f"{weakest.recall:.1%}"], *_interval_rows(interval)]
    return rows


def _interval_rows(interval: tuple[float, float] | None) -> list[list[str]]:
    return [["95% interval", f"{interval[0]:.1%} to {interval[1]:.1%}"]] if interval else []


def leading_scores(scores: Validation) -> str:
    """Give the held-out scores that matter most, for use in a sentence."""
    if weakest := scores.weakest:
        label = str(weakest.label)[:_LABEL_LENGTH]
        return f"recall of {label!r} {weakest.recall:.1%} and {main_score(scores)}"
    return main_score(scores)


def validation_summary(scores: Validation, rows_name: str) -> str:
    """Give those scores, and what they rest on."""
    return f"{leading_scores(scores)} on {scores.count:,} {rows_name} ({scores.method})"


class EffortFigures(NamedTuple):
    score: float  # on held-out data
    texts_per_second: float


def efforts_of(bundle: Bundle) -> dict[Effort, EffortFigures]:
    """Give each effort's score and speed, which only a model that was just trained knows."""
    efforts = {}
    for effort, rate in (bundle.rates or {}).items():
        validation = bundle.manifest.at(effort).validation
        assert validation
        efforts[effort] = EffortFigures(validation.main_score, float(f"{rate:.2g}"))
    return efforts


def new_entities_of(manifest: Manifest) -> NewEntities | None:
    """Compare a model's efforts on new entities, in the order of `EFFORTS`."""
    validations = manifest.blend.validations if manifest.blend else {}
    return new_entities([validations[effort] for effort in EFFORTS if validations])


def training_summary(bundle: Bundle) -> list[str]:
    """Sum up a new model in a few lines, for a Python caller."""
    if bundle.targets:
        return [
            line if line.startswith(" ") else f"{printable(rule.name)}: {line}"
            for rule, model in bundle.targets
            for line in training_summary(model)
        ]
    manifest = bundle.manifest
    unit = UNITS[manifest.task]
    if manifest.validation:
        lines = [f"Trained: {validation_summary(manifest.validation, unit.rows_name)}."]
    else:
        lines = ["Trained, with no held-out score."]
    if bundle.shares:
        counts = [f"{label} {count:,}" for label, count, _ in bundle.shares]
        lines.append(f"Texts given each label: {some_of(counts, 20)}.")
    for effort, (score, rate) in efforts_of(bundle).items() if manifest.blend else ():
        default = " (the default)" if effort == DEFAULT_EFFORT else ""
        speed = f"{rate:,.10g} {unit.example_name}s a second on one core"
        lines.append(f'  effort="{effort}"{default}: {score:.1%}, at {speed}')
    if new := new_entities_of(manifest):
        for title, *cells in new.rows:
            figures = (f"{effort} {cell}" for effort, cell in zip(EFFORTS, cells, strict=True))
            lines.append(f"  {title}: {', '.join(figures)}")
        lines += [f"  {note}" for note in new.notes]
    return lines


def _gain(against: Entry) -> str:
    low, high = against.interval
    return (
        f"{100 * against.difference:+.1f} points against the other model "
        f"(95% interval {100 * low:+.1f} to {100 * high:+.1f})"
    )


def _label_rows(per_label: Mapping[Any, Entry]) -> list[list[object]]:
    """List the commonest labels first, since a long table is cut."""
    rows: list[list[object]] = []
    for label, scores in sorted(per_label.items(), key=lambda item: -item[1].count):
        shares = scores.precision, scores.recall, scores.f1
        rows.append([label, *(f"{share:.1%}" for share in shares), f"{scores.count:,}"])
    return rows

"""Explain a model of several targets."""

from html import escape

from capstext.data.entry import Entry
from capstext.data.inputs import Input
from capstext.data.labels import label_number
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.text.printable import printable, some_of


class ExplainedTargets(Entry):
    """One input's explanation for each target, by its name."""

    def to_dict(self) -> dict[str, object]:
        return {name: explanation.to_dict() for name, explanation in self.items()}

    def _repr_html_(self) -> str:
        return "".join(
            f"<p><bdi>{escape(printable(name))}</bdi></p>{explanation._repr_html_()}"
            for name, explanation in self.items()
        )


def explain_targets(
    pipeline: Pipeline, inputs: list[Input], against: object, token: object, only: str | None = None
) -> list[ExplainedTargets]:
    """`against` applies to the targets that have such a label."""
    targets = targets_named(pipeline, only)
    having = [name for name, own in targets.items() if _has_label(own, against)]
    if against is not None and not having:
        whose = "None of the model's targets has a" if only is None else f"{only!r} has no"
        raise CapstextError(f"{whose} label {against!r}.")
    columns = [
        target.explainer.explain(inputs, against if name in having else None, token)
        for name, target in targets.items()
    ]
    rows = zip(*columns, strict=True)
    return [ExplainedTargets(zip(targets, row, strict=True)) for row in rows]


def targets_named(pipeline: Pipeline, name: str | None) -> dict[str, Pipeline]:
    """Return the target of this name, or for None all of a model's several."""
    if name is None:
        return pipeline.targets
    if name not in pipeline.targets:
        known = some_of(list(pipeline.targets)) or "only one, which needs no name"
        raise CapstextError(f"The model has no target {name!r}. It has {known}.")
    return {name: pipeline.targets[name]}


def _has_label(target: Pipeline, label: object) -> bool:
    if label is None or target.manifest.number:
        return False
    try:
        label_number(label, target.output.labels)
    except CapstextError:
        return False
    return True

"""Which of the models answer each target. The page has the same sections for each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.targets import columns_of_targets
from capstext.inference.evaluation import check_one_target
from capstext.inference.pipeline import Pipeline
from capstext.storage.targets import Target
from capstext.text.printable import some_of


@dataclass(frozen=True)
class ReportedTarget:
    name: str | None  # None unless a model has several
    options: ReadOptions  # by which its labels are read
    pipelines: dict[str, Pipeline]  # by the models' names
    rules: dict[str, Target] = field(default_factory=dict)  # of the models of several


def targets_of(models: Mapping[str, Pipeline], options: ReadOptions) -> list[ReportedTarget]:
    """A model of one target joins the others' target of that name."""
    names = list(dict.fromkeys(name for model in models.values() for name in model.targets))
    if not names:
        check_one_target(options)
        return [ReportedTarget(None, options, dict(models))]
    columns = columns_of_targets(options, names)
    own_targets = {
        name: model.targets or {str(model.hints.label_column): model}
        for name, model in models.items()
    }
    for name, own in own_targets.items():
        if not own.keys() & columns.keys():
            raise CapstextError(
                f"The model {name!r} predicts {some_of(list(own))}, but the report is of "
                f"{some_of(list(columns))}. Report on it by itself."
            )
    targets = []
    for target, column in columns.items():
        others = tuple(each for each in names if each not in (target, column))
        targets.append(
            ReportedTarget(
                name=target,
                options=replace(options, label_column=column, other_label_columns=others),
                pipelines={name: own[target] for name, own in own_targets.items() if target in own},
                rules={
                    name: rule
                    for name, model in models.items()
                    for rule, _ in model.bundle.targets
                    if rule.name == target
                },
            )
        )
    return targets

"""An answer to each of several targets. Their columns of probabilities stand side by side."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.errors import CapstextError
from capstext.outputs.number import Number
from capstext.outputs.output import Fields, Output
from capstext.outputs.scores import Decisions, Prediction, Scores
from capstext.storage.manifest import Manifest
from capstext.storage.targets import Target
from capstext.text.bags import Floats, Integers
from capstext.text.printable import some_of


class SeveralTargets(Output):
    """Its scores are probabilities already. Each target's own output does the rest."""

    name = "several targets"

    def __init__(
        self, manifest: Manifest, targets: Sequence[Target], outputs: Mapping[str, Output]
    ) -> None:
        super().__init__(manifest)
        self.targets = targets
        self.outputs = outputs
        if all(isinstance(output, Number) for output in outputs.values()):
            self.users_task = Number.users_task
        ends = np.cumsum([len(output.labels) for output in outputs.values()]).tolist()
        self.columns = dict(zip(outputs, map(slice, [0, *ends], ends), strict=False))
        self.labels = tuple(label for output in outputs.values() for label in output.labels)

    def check_has_probabilities(self, option: str) -> None:
        """Allow the option if any target has them. It leaves numbers alone."""
        if all(isinstance(output, Number) for output in self.outputs.values()):
            next(iter(self.outputs.values())).check_has_probabilities(option)

    def probabilities(self, scores: Scores) -> Floats:
        return scores.network

    def by_target(self, probabilities: Floats) -> dict[str, Floats]:
        """Take the columns apart, for the targets that have labels."""
        return {
            name: probabilities[:, self.columns[name]].astype(np.float32)
            for name, output in self.outputs.items()
            if not isinstance(output, Number)
        }

    def decode(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        parts = {
            name: output.decode(probabilities[:, self.columns[name]], sizes, min_confidence)
            for name, output in self.outputs.items()
        }
        for target in parents_first(self.targets):
            if target.parent:
                _withhold_orphans(parts[target.name], parts[target.parent.name], target)
        first = next(iter(parts.values()))
        confidences = np.min([part.confidences for part in parts.values()], 0)
        return Decisions(
            probabilities, sizes, first.chosen, confidences, _by_name(parts), targets=parts
        )

    def withhold(self, decisions: Decisions, inputs: Iterable[int]) -> None:
        numbers = list(inputs)
        for name, part in decisions.targets.items():
            self.outputs[name].withhold(part, numbers)
        decisions.answers[:] = _by_name(decisions.targets)

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        parts = decisions.targets
        columns = [self.outputs[name].fields(part, inputs) for name, part in parts.items()]
        return [dict(zip(parts, row, strict=True)) for row in zip(*columns, strict=True)]

    def add_top(self, predictions: list[Fields], probabilities: Floats, count: int) -> None:
        self.check_has_probabilities("--top-k")
        for name, output in self.outputs.items():
            if not isinstance(output, Number):
                own = [prediction[name] for prediction in predictions]
                output.add_top(own, probabilities[:, self.columns[name]], count)

    def summary(self, fields: Fields) -> tuple[Prediction, float]:
        parts = {name: output.summary(fields[name]) for name, output in self.outputs.items()}
        answer = {name: own for name, (own, _) in parts.items()}
        return cast("Prediction", answer), min(confidence for _, confidence in parts.values())

    def uncertainty(self, probabilities: Floats, sizes: Integers) -> Floats:
        """Judge each text by the target that the model is most torn about."""
        outputs = {n: each for n, each in self.outputs.items() if not isinstance(each, Number)}
        of_each = [
            output.uncertainty(probabilities[:, self.columns[name]], sizes)
            for name, output in (outputs or self.outputs).items()
        ]
        return np.asarray(np.max(of_each, 0), np.float32)

    def adopted(self, corpus: Corpus) -> Corpus:
        raise CapstextError(
            f"This takes a model of one target, but the model has {some_of(list(self.outputs))}."
        )


def parents_first(targets: Sequence[Target]) -> list[Target]:
    by_name = {target.name: target for target in targets}

    def ancestors(target: Target) -> int:
        return 1 + ancestors(by_name[target.parent.name]) if target.parent else 0

    return sorted(targets, key=ancestors)


def _withhold_orphans(child: Decisions, parent: Decisions, target: Target) -> None:
    """Give no child without its parent, nor under a parent that has no child."""
    assert target.parent
    children = target.parent.children
    for row, (own, above) in enumerate(
        zip(child.chosen.tolist(), parent.chosen.tolist(), strict=True)
    ):
        if parent.answers[row] is None or own not in children[above]:
            child.answers[row] = None


def _by_name(parts: Mapping[str, Decisions]) -> list[Prediction]:
    rows = zip(*(part.answers for part in parts.values()), strict=True)
    return cast("list[Prediction]", [dict(zip(parts, row, strict=True)) for row in rows])

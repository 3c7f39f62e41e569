"""Tags that join a value of each of several columns with spaces."""

from dataclasses import replace

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.errors import CapstextError
from capstext.metrics import Evaluation
from capstext.outputs.output import Fields
from capstext.outputs.scores import Decisions, HeldOut, Outcomes
from capstext.outputs.tags import Tags
from capstext.storage.bundle import Manifest


class JointTags(Tags):
    name = "joint tags"

    @classmethod
    def claim(cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None) -> Fields | None:
        names = draft.columns.joint_names
        if names and any(len(str(tag).split(" ")) != len(names) for tag in draft.labels):
            raise CapstextError(
                f"The --init model's tags join {', '.join(names)}. Give the same with --tag-column."
            )
        return {} if names else None

    def fields(self, decisions: Decisions, inputs: list[Input]) -> list[Fields]:
        sentences = super().fields(decisions, inputs)
        for found in sentences:
            found["columns"] = {
                name: [tag and tag.split(" ")[place] for tag in found["tags"]]
                for place, name in enumerate(self.manifest.columns.joint_names)
            }
        return sentences

    def measure(self, found: Outcomes, scored: HeldOut, least: float | None) -> Evaluation:
        result, names = super().measure(found, scored, least), self.manifest.columns.joint_names
        right = np.zeros(len(names))
        for true, row in result.confusion.items():
            for guess, count in row.items():
                if count:
                    right += count * (np.array(str(true).split(" ")) == str(guess).split(" "))
        accuracies = (right / result.count).tolist()
        return replace(result, per_column=dict(zip(names, accuracies, strict=True)))

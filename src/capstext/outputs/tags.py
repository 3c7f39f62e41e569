"""One tag for each word."""

from capstext.data.inputs import Input
from capstext.data.labels import Label
from capstext.data.units import UNITS
from capstext.errors import CapstextError
from capstext.outputs.output import Fields, Output, rounded
from capstext.outputs.scores import Decisions, Scores
from capstext.text.bags import Floats
from capstext.text.words import normalise


class Tags(Output):
    name, task, teacher_temperature = "tags", "tag", 1.0
    is_worth_an_encoder = False  # spelling says much, and an encoder knows few languages

    def probabilities(self, scores: Scores) -> Floats:
        return self.activate(self.logits(scores))  # an empty sentence has no rows to fill

    def fields(self, decisions: Decisions, inputs: list[Input]) -> list[Fields]:
        columns = decisions.answers, rounded(decisions.confidences)
        tags, confidences = (UNITS[self.task].grouped(rows, decisions.sizes) for rows in columns)
        return [
            {"tokens": source.tokens, "tags": own, "confidences": sure}
            for source, own, sure in zip(inputs, tags, confidences, strict=True)
        ]

    def top(self, probabilities: Floats, count: int) -> list[list[Fields]]:
        raise CapstextError("--top-k lists a classifier's labels, but this is a tagger.")

    def spelling_key(self, label: Label) -> str:
        return normalise(str(label))  # tag sets tell letter cases apart

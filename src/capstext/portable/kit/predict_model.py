"""A classifier or a tagger, from what it is given to its answer."""

from pathlib import Path

import numpy as np

from .predict_answers import Answer, Decoder, Label, activated
from .predict_files import Floats, read_json
from .predict_parts import Encoders, Example, ParsingPart, Part, part_in
from .predict_records import Given, text_in
from .predict_rules import Rules
from .predict_stages import Stages


class Exported:
    """A model of one target. The names of its files start with `prefix`."""

    def __init__(self, folder: Path, prefix: str = "", encoders: Encoders | None = None) -> None:
        self.settings = read_json(folder / f"{prefix}preprocessing.json")
        if "targets" in self.settings:
            raise ValueError("This model has several targets. Open it with load(folder).")
        self.labels: list[Label] = read_json(folder / f"{prefix}labels.json")
        self.rules = Rules(folder, self.settings["modules"])

        self.scorer: Part | Stages
        if "stages" in self.settings["modules"]:
            self.scorer = Stages(folder, self.rules, prefix, encoders)
            self.settings |= self.scorer.settings["answers"]
        elif "parsing" in self.settings["modules"]:
            self.scorer = ParsingPart(folder)
        else:
            self.scorer = part_in(folder, prefix, encoders)
        self.decoder = Decoder(self.labels, self.settings, self.rules)

        self.transitions = None
        if self.settings["scheme"]:
            tags = list(map(str, self.labels))
            self.transitions = self.rules.sequences.Transitions(tags, self.settings["scheme"])
        self.divider = None
        if "divisions" in self.settings["modules"]:
            divisions = read_json(folder / "divisions.json")
            self.divider = self.rules.divisions.Divider(**divisions)
        # For each column that the labels lack, the function that gives a word its value there.
        self.column_fillers = {
            column: getattr(self.rules, name).column_filler((folder / f"{name}.json").read_bytes())
            for column, name in self.settings["column_modules"].items()
        }

    def predict(self, given: Given) -> Answer:
        """Answer a text or a record; or a tagger's line, or its words, which may hold spaces."""
        if self.settings["task"] != "tag":
            logits = self.scorer.logits(text_in(given, self.settings, self.rules))
            return self.decoder.answer(self.decoder.probabilities(logits), is_empty=logits is None)
        chunks = self.chunks(given) if isinstance(given, str) else list(given)
        answer = self._tag(chunks)
        if isinstance(self.scorer, ParsingPart):
            answer.update(self.scorer.tree(chunks))
        return answer

    def chunks(self, line: str) -> list[str]:
        """Split a line at its spaces, and wherever the model has learned that entities end."""
        if not self.divider:
            return line.split()
        tokens = self.rules.words.visible(line).split()
        return [piece for token in tokens for piece in self.divider.pieces(token)]

    def probabilities(self, example: Example) -> Floats | None:
        """Return [1 or words, labels], or None if there are no words."""
        logits = self.scorer.logits(example)
        return None if logits is None else activated(logits, self.settings)

    def _tag(self, tokens: list[str]) -> Answer:
        labels, confidences = self._labels_of_words(tokens)
        names = self.settings["columns"]
        if not names:
            return {"tokens": tokens, "tags": labels, "confidences": confidences}
        rows = self._column_values(tokens, list(map(str, labels)))
        return {
            "tokens": tokens,
            "tags": [" ".join(row) for row in rows],
            "columns": {name: [row[place] for row in rows] for place, name in enumerate(names)},
            "confidences": confidences,
        }

    def _labels_of_words(self, tokens: list[str]) -> tuple[list[Label], list[float]]:
        """Return each word's label, and its confidence."""
        probabilities = self.probabilities(tokens)
        if probabilities is None:
            return [], []
        if self.transitions:
            sizes = np.array([len(tokens)])
            best = self.transitions.likeliest(probabilities * self.decoder.boosts, sizes)
            lattice = self.rules.sequences.Lattice(self.transitions, probabilities, sizes)
            confidences = lattice.marginals[np.arange(len(tokens)), best]
        else:
            best, confidences = probabilities.argmax(1), probabilities.max(1)
        return [self.labels[number] for number in best], confidences.tolist()

    def _column_values(self, tokens: list[str], labels: list[str]) -> list[list[str]]:
        """Divide each label into its columns, and fill those that the labels lack."""
        names = self.settings["columns"]
        has_label_columns = len(names) > len(self.column_fillers)
        rows = []
        for place, (token, label) in enumerate(zip(tokens, labels, strict=True)):
            values = label.split(" ") if has_label_columns else []
            for column, fill in self.column_fillers.items():
                is_first = place == 0
                value = fill(self.rules.words.visible(token), label, is_first)
                values.insert(names.index(column), value or "_")
            rows.append(values)
        return rows

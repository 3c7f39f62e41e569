"""A model of several targets: section 7 of README.md."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .predict_answers import Answer, Decoder
from .predict_files import Floats, read_json
from .predict_model import Exported
from .predict_parts import Encoders
from .predict_records import Given, reading_of, text_in
from .predict_rules import Rules


class SeveralTargets:
    """A model with an answer for each target. An encoder that they share reads a text once."""

    def __init__(self, folder: Path) -> None:
        self.settings = read_json(folder / "preprocessing.json")
        self.rules = Rules(folder, self.settings["modules"])
        self._targets = {target["name"]: target for target in self.settings["targets"]}
        self._reading = self.settings["rows"] and reading_of(self.settings["rows"], self.rules)
        encoders: Encoders = {}
        self._networks = {
            name: Exported(folder, target["prefix"], encoders)
            for name, target in self._targets.items()
            if not target["link"]
        }
        self._decoders = {
            name: Decoder(target["labels"], target["answers"], self.rules)
            if target["link"]
            else self._networks[name].decoder
            for name, target in self._targets.items()
        }
        linked = (name for name in self._targets if name not in self._networks)
        self._link_tables = {name: self._link_table(name) for name in linked}
        children = (name for name, target in self._targets.items() if target["parent"])
        self._children = sorted(children, key=self._ancestors)

    def predict(self, given: Given) -> dict[str, Answer]:
        """Answer a text or a record."""
        text = text_in(given, self.settings, self.rules)
        logits = {name: network.scorer.logits(text) for name, network in self._networks.items()}
        found = {name: self._decoders[name].probabilities(own) for name, own in logits.items()}
        for name in self._link_tables:
            found[name] = self._following(name, text, found)

        withheld = set()
        for name in self._children:
            parent, decoder = self._targets[name]["parent"], self._decoders[name]
            own = parent["children"][self._decoders[parent["name"]].best(found[parent["name"]])]
            allowed = self.rules.links.allowed_table([own], len(decoder.labels))
            (found[name],) = self.rules.links.within_parents(
                found[name][None], allowed, decoder.boosts
            )
            if parent["name"] in withheld or decoder.best(found[name]) not in own:
                withheld.add(name)

        is_empty = next(iter(logits.values())) is None
        answers = {
            name: decoder.answer(found[name], is_empty=is_empty)
            for name, decoder in self._decoders.items()
        }
        for name in withheld:
            answers[name]["label"] = None
        return answers

    def _link_table(self, name: str) -> Floats:
        """Give each label's probability by the source's label and the feature's value."""
        link, rules = self._targets[name]["link"], self.rules.links
        sources, labels = (len(self._decoders[each].labels) for each in (link["source"], name))
        values = 0
        if link["feature"] is not None:
            values = len(self._reading.features[link["feature"]].values)
        table: Floats = rules.chances(rules.count_table(link["counts"], sources, values, labels))[0]
        return table

    def _following(self, name: str, text: str, found: Mapping[str, NDArray[np.floating]]) -> Floats:
        link, table = self._targets[name]["link"], self._link_tables[name]
        value = 0
        if link["feature"] is not None:
            marks = self._reading.encoded_features([text])[link["feature"]]
            (value,) = self.rules.links.value_numbers(marks[:, : table.shape[1] - 1])
        return np.asarray(found[link["source"]] @ table[:, value], np.float32)

    def _ancestors(self, name: str) -> int:
        parent = self._targets[name]["parent"]
        return 1 + self._ancestors(parent["name"]) if parent else 0

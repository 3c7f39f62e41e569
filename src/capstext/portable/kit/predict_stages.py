"""Weigh a model's several parts: section 4 of README.md."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from .predict_answers import activated
from .predict_files import Floats, read_json
from .predict_parts import Encoders, Example, part_in
from .predict_rules import Rules


class Stages:
    """A model of several parts, of which each reads only what the cheaper ones doubt."""

    def __init__(self, folder: Path, rules: Rules, prefix: str, encoders: Encoders | None) -> None:
        self.settings = read_json(folder / f"{prefix}stages.json")
        self._rules = rules
        self._stages = [SimpleNamespace(**stage) for stage in self.settings["stages"]]
        self._parts = [part_in(folder, prefix + stage.prefix, encoders) for stage in self._stages]
        self._known_words = frozenset(self.settings["known_words"])
        self._log_frequencies = np.array(self.settings["log_frequencies"], np.float32)
        self._scales = np.array(self.settings["scales"], np.float32)
        self._offsets = np.array(self.settings["offsets"], np.float32)

    def logits(self, example: Example) -> Floats | None:
        """Return [1 or words, labels], or None if the first part finds no words."""
        unseen = None
        if self._parts[0].settings["task"] == "tag":
            unseen = self._rules.stages.unseen_words(example, self._known_words)
        of_parts: list[Floats] = []
        for stage, part in zip(self._stages, self._parts, strict=True):
            own = part.logits(example)
            if own is not None:
                of_parts.append(own - np.array(stage.log_label_weights, np.float32))
            elif of_parts:  # this part's tokeniser drops every word
                of_parts.append(np.array([stage.empty_logits], np.float32))
            else:
                return None
            logits = self._rules.stages.stage_logits(stage, of_parts, unseen, self._log_frequencies)
            may_stop = self.settings["effort"] == "balanced"
            if may_stop and self._doubt(logits, unseen) <= stage.max_doubt:
                break
        calibrated: Floats = logits * self._scales[logits.argmax(1), None] + self._offsets
        return calibrated

    def _doubt(self, logits: Floats, unseen: NDArray[np.bool_] | None) -> np.float32:
        rules, answers = self._rules.stages, self.settings["answers"]
        if "number" in answers:  # no part can tell which of its numbers are good
            return np.float32(1)
        errors_of = rules.set_errors if answers["thresholds"] else rules.label_errors
        errors = errors_of(activated(logits, answers)).sum(keepdims=True)
        return np.float32(rules.doubts_from(errors, np.array([len(logits)]), unseen)[0])

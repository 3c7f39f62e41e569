"""Run the product's own training and scoring, but encode each text only once for all trials."""

import pickle
import uuid
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.datasets import Examples
from capstext.families.few_shot import FewShotClassifier
from capstext.families.frozen import load_frozen
from capstext.families.sources import Sources
from capstext.formats.labelled import read_corpus
from capstext.inference.model import Model, pipeline_of
from capstext.training.plan import Run
from capstext.training.routes import Request, train_bundle
from capstext.training.state_cache import StateCache


class SavedStates(StateCache):
    """Word states that outlive the process. Delete their folder if the encoders change."""

    def __init__(self, sources: Sources, folder: Path) -> None:
        super().__init__(sources)
        for path in folder.glob("*.pickle"):
            self._states |= pickle.loads(path.read_bytes())
        self._folder, self._saved = folder, set(self._states)

    def save(self) -> None:
        if new := {key: self._states[key].copy() for key in self._states.keys() - self._saved}:
            self._folder.mkdir(parents=True, exist_ok=True)
            partial = self._folder / uuid.uuid4().hex
            partial.write_bytes(pickle.dumps(new))
            partial.rename(partial.with_suffix(".pickle"))
            self._saved |= new.keys()


@dataclass
class Bench:
    data: Path
    work: Path
    split: str

    @cached_property
    def run(self) -> Run:
        family = FewShotClassifier()
        sources = load_frozen(family.encoders[None].english, family.layers, in_int8=family.in_int8)
        return Run(sources=sources, states=SavedStates(sources, self.work / "states"))

    @property
    def trial(self) -> Run:
        return replace(self.run, is_trial=True)

    def save(self) -> None:
        if "run" in vars(self):
            self.run.states.save()

    def train(self, examples: Examples, preset: str, seed: int, **others: object) -> Model:
        nothing: Any = dict.fromkeys(("dev", "folds", "teacher", "init_model"))
        corpus = read_corpus(examples.inputs, examples.labels)
        settings = {"preset": preset, "seed": seed, **others}
        request = Request(corpus=corpus, settings=settings, unlabelled=[], **nothing)
        if preset != "few-shot":
            return Model(train_bundle(request, Run()))
        model = Model(train_bundle(request, self.run))
        pipeline_of(model).scorer.transformer = self.run.states
        return model

    def off_topic(self) -> list[str]:
        part = "valid" if self.split == "dev" else "test"
        path = self.data / "few-shot" / "off-topic" / part / "seq.in"
        return path.read_text("utf-8").strip("\n").split("\n")

"""Run the product's own training and scoring, but encode each text only once for all trials."""

import pickle
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.datasets import Examples
from capstext.families.few_shot import FewShotClassifier
from capstext.families.frozen import load_frozen
from capstext.families.sources import Sources
from capstext.formats.labelled import read_corpus
from capstext.inference.model import Model
from capstext.inference.pipeline import Pipeline
from capstext.training import steps
from capstext.training.fitting.pretrained import FrozenEncoder
from capstext.training.fitting.state_cache import StateCache
from capstext.training.job import Job, RunOptions
from capstext.training.planning.plan import make_plan
from capstext.training.planning.training_data import prepare_data
from capstext.training.recipes import choose_recipe
from capstext.training.train import train_model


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
    def encoder(self) -> FrozenEncoder:
        family = FewShotClassifier()
        sources = load_frozen(family.encoders[None].english, family.layers, in_int8=family.in_int8)
        return FrozenEncoder(sources, SavedStates(sources, self.work / "states"))

    def save(self) -> None:
        if "encoder" in vars(self):
            self.encoder.states.save()

    def train(self, examples: Examples, preset: str, seed: int) -> Model:
        corpus = read_corpus(examples.inputs, examples.labels)
        job = Job(corpus=corpus, settings={"preset": preset, "seed": seed})
        if preset != "few-shot":
            return Model(train_model(job, RunOptions()))
        data = prepare_data(job)
        plan = make_plan(job, data, choose_recipe(job, data).config)
        bundle = steps.finish(steps.start(plan, self.encoder, RunOptions()))
        return Model(Pipeline(bundle, transformer=self.encoder.states))

    def off_topic(self) -> list[str]:
        part = "valid" if self.split == "dev" else "test"
        path = self.data / "few-shot" / "off-topic" / part / "seq.in"
        return path.read_text("utf-8").strip("\n").split("\n")

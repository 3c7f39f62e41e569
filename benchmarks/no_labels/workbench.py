"""Call `capstext.train` as a user does, but load each encoder and encode each text only once."""

from pathlib import Path
from unittest.mock import patch

import capstext
from benchmarks.labelling.encodings import SavedStates
from benchmarks.no_labels.sets import TASKS, Task
from capstext.families import frozen
from capstext.inference.model import Model, pipeline_of
from capstext.inference.parts import LoadedParts
from capstext.inference.pipeline import Pipeline


class _KeptStates(SavedStates):
    def release(self) -> None:
        """Keep everything for the next trial."""


class Workbench:
    def __init__(self, data: Path, work: Path, split: str) -> None:
        self.data = data
        self.work = work
        self.split = split
        self._load_frozen = frozen.load_frozen
        self._sources = {}  # by the name that was asked for
        self._states: dict[str, _KeptStates] = {}  # by the name that a model records

    def task(self, name: str) -> Task:
        return TASKS[name](self.data, self.split)

    def train(self, *data, **options) -> Model:
        with (
            patch.object(frozen, "load_frozen", self._loaded),
            patch("capstext.training.fitting.pretrained.StateCache", self._states_of),
        ):
            bundle = pipeline_of(capstext.train(*data, **options)).bundle
        names = [part.manifest.config.encoder for part in bundle.parts]
        encoders = [self._states[name] for name in names if name]
        return Model(Pipeline(bundle, parts=LoadedParts(bundle, 1, encoders)))

    def save(self) -> None:
        for states in self._states.values():
            states.save()

    def _loaded(self, source, *layers, **options):
        if source not in self._sources:
            self._sources[source] = self._load_frozen(source, *layers, **options)
        return self._sources[source]

    def _states_of(self, sources) -> _KeptStates:
        if sources.name not in self._states:
            names = (name.partition("@")[0] for name in sources.name.split(","))
            folder = "+".join(Path(name).name for name in names)
            self._states[sources.name] = _KeptStates(sources, self.work / "states-of" / folder)
        return self._states[sources.name]

"""Open, run and save a capstext model as a component of spaCy."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar, Self

import msgpack
from spacy.tokens import Doc
from spacy.util import minibatch

from capstext.config import Task
from capstext.config.effort import checked_effort
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.paths import as_path
from capstext.runtime.keywords import naming_keywords
from capstext.storage.entries import is_model_file
from capstext.storage.folder import write_model


class SpacyComponent(ABC):
    """What spaCy asks of a component. The methods' parameters are those of its own `Pipe`."""

    task: ClassVar[Task]

    @naming_keywords
    def __init__(self, name: str, source: str | None, effort: str) -> None:
        self.name = name
        self._effort = checked_effort(effort)
        self._model: Pipeline | None = None
        self._problem = 'Name a model with config={"model": FOLDER} in add_pipe.'
        # When a saved pipeline is opened, the model's first folder may be gone. Its copy follows.
        with suppress(CapstextError):
            if source is not None:
                self.from_disk(source)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(str, self._model.output.labels)) if self._model else ()

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """Annotate documents, `batch_size` at a time."""
        for docs in minibatch(stream, batch_size):  # type: ignore[no-untyped-call]
            self._annotate(docs)
            yield from docs

    @naming_keywords
    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Save a copy of the model in a folder. No part of it can be excluded."""
        write_model(self._loaded().bundle, as_path(path))

    @naming_keywords
    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """Open a model's folder."""
        try:
            model = Pipeline.open(path, effort=self._effort)
            if model.unit.task != self.task:
                raise CapstextError(f"The task of {path} is {model.unit.task}, not {self.task}.")
        except CapstextError as error:
            self._problem = str(error)
            raise
        self._model = model
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Pack the files of the model's folder."""
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        return bytes(msgpack.packb(files))

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Open what `to_bytes` packed."""
        files = msgpack.unpackb(content)
        with TemporaryDirectory() as folder:
            for name in filter(is_model_file, files):
                Path(folder, name).write_bytes(files[name])
            self.from_disk(folder)
            # Read the parts that this effort does without, which saving needs, before they go.
            bundle = self._loaded().bundle
            for model in bundle, *(target.model for target in bundle.targets):
                list(model.later_parts)
        return self

    def _loaded(self) -> Pipeline:
        if self._model is None:
            raise CapstextError(self._problem)
        return self._model

    @abstractmethod
    def _annotate(self, docs: list[Doc]) -> None:
        """Write the model's answers into the documents."""

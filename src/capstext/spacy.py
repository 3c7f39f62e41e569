"""spaCy components, which spaCy finds by entry point: `nlp.add_pipe("capstext_tagger", ...)`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

import msgpack
from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, MorphAnalysis, Span, Token
from spacy.training import Example
from spacy.util import minibatch
from spacy.vocab import Vocab

from capstext.config import Task
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.paths import as_path
from capstext.storage.folder import is_model_file, write_model

_UNNAMED = "ENTITY"
_GETTERS: dict[str, Any] = {
    **dict.fromkeys(["tag", "pos", "lemma"], getattr),
    "morph": lambda token, _: token.morph.key,
}


class _Component:
    task: ClassVar[Task]

    def __init__(self, name: str, source: str | None) -> None:
        self.name = name
        self._model: Pipeline | None = None
        self._problem = 'Name a model with config={"model": FOLDER} in add_pipe.'
        # When a saved pipeline is opened, the model's first folder may be gone. Its copy follows.
        with suppress(CapstextError):
            if source is not None:
                self.from_disk(source)

    def _loaded(self) -> Pipeline:
        if self._model is None:
            raise CapstextError(self._problem)
        return self._model

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(str, self._model.output.labels)) if self._model else ()

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):  # type: ignore[no-untyped-call]
            self._annotate(docs)
            yield from docs

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        write_model(self._loaded().bundle, as_path(path))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        try:
            model = Pipeline.open(path)
            if model.unit.task != self.task:
                raise CapstextError(f"The task of {path} is {model.unit.task}, not {self.task}.")
        except CapstextError as error:
            self._problem = str(error)
            raise
        self._model = model
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            return bytes(msgpack.packb({f.name: f.read_bytes() for f in Path(folder).iterdir()}))

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> Self:
        files = msgpack.unpackb(content)
        with TemporaryDirectory() as folder:
            for name in filter(is_model_file, files):
                Path(folder, name).write_bytes(files[name])
            return self.from_disk(folder)

    def _annotate(self, docs: list[Doc]) -> None:
        raise NotImplementedError


class _Classifier(_Component):
    task = "classify"

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """Give the scores of spaCy's own text categorisers."""
        is_multi_label = bool(self._loaded().manifest.multi_label)
        return Scorer.score_cats(examples, "cats", labels=self.labels, multi_label=is_multi_label)

    def _annotate(self, docs: list[Doc]) -> None:
        model = self._loaded()
        blocks = model.decide(model.unit.checked([doc.text for doc in docs], model.split))
        rows = (row for block in blocks for row in block.probabilities.tolist())
        for doc, row in zip(docs, rows, strict=True):
            doc.cats.update(zip(map(str, model.output.labels), row, strict=True))


class _Tagger(_Component):
    task = "tag"

    @property
    def labels(self) -> tuple[str, ...]:
        """Return what `tag_` may be, or as spaCy's own recogniser does, the types of entity."""
        if not self._model:
            return ()
        manifest, tags = self._model.manifest, super().labels
        if manifest.scheme:
            return tuple(sorted({tag[2:] or _UNNAMED for tag in tags if tag != "O"}))
        names = [name.casefold() for name in manifest.label_columns]
        if len(names) < 2:
            return tags
        found = (_tag_among(dict(zip(names, tag.split(" "), strict=True))) for tag in tags)
        return tuple(sorted(set(filter(None, found))))

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """Give the scores of spaCy's own components, for the fields that this model fills."""
        if self._loaded().manifest.scheme:
            return get_ner_prf(examples)
        examples, probe = list(examples), self(Doc(Vocab(), ["a"]))
        scores: dict[str, Any] = {}
        for field, getter in _GETTERS.items():
            if probe.has_annotation(field.upper()):
                scores |= Scorer.score_token_attr(examples, field, getter=getter)
        return scores

    def _annotate(self, docs: list[Doc]) -> None:
        model = self._loaded()
        sentences = [
            words
            for doc in docs
            for sentence in (doc.sents if doc.has_annotation("SENT_START") else [doc])
            if (words := [token for token in sentence if not token.is_space])
        ]
        found = model.annotate(model.inputs([token.text for token in words] for words in sentences))
        manifest, entities = model.manifest, {id(doc): list[Span]() for doc in docs}
        is_universal = all(str(label) in UNIVERSAL_TAGS for label in manifest.labels)
        for words, fields in zip(sentences, found, strict=True):
            doc, tags = words[0].doc, list(map(str, fields["tags"]))
            if "spans" in fields:
                entities[id(doc)] += (_span(words, each) for each in fields["spans"])
                continue
            columns = fields.get("columns", {manifest.columns.tag_column or "": tags})
            for place, token in enumerate(words):
                _tag(token, {name.casefold(): values[place] for name, values in columns.items()})
                if is_universal and "columns" not in fields:
                    token.pos_ = tags[place]
        for doc in docs if manifest.scheme else ():
            doc.ents = entities[id(doc)]


def _span(words: list[Token], found: dict[str, Any]) -> Span:
    first, last = words[found["token_start"]], words[found["token_end"] - 1]
    return Span(first.doc, first.i, last.i + 1, found["label"] or _UNNAMED)


def _tag(token: Token, values: dict[str, str]) -> None:
    if (features := values.pop("feats", None)) is not None:
        token.morph = MorphAnalysis(token.vocab, features)
    if (lemma := values.pop("lemma", None)) is not None:
        token.lemma_ = lemma
    if values.get("upos") in UNIVERSAL_TAGS:
        token.pos_ = values["upos"]
    if tag := _tag_among(values):
        token.tag_ = tag


def _tag_among(values: dict[str, str]) -> str | None:
    """Return the column that goes in `tag_`."""
    others = (value for name, value in values.items() if name not in ("feats", "lemma"))
    return values.get("xpos", next(others, None))


@Language.factory(
    "capstext_classifier",
    default_config={"model": None},
    assigns=["doc.cats"],
    default_score_weights={"cats_score": 1.0},
)
def make_classifier(nlp: Language, name: str, model: str | None) -> Any:
    return _Classifier(name, model)


@Language.factory(
    "capstext_tagger",
    default_config={"model": None},
    assigns=["token.tag", "token.pos", "token.morph", "token.lemma", "doc.ents"],
    default_score_weights={"tag_acc": 0.5, "ents_f": 0.5},  # a model gives one of the two
)
def make_tagger(nlp: Language, name: str, model: str | None) -> Any:
    return _Tagger(name, model)

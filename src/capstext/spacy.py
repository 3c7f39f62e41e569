"""spaCy components, which spaCy finds by entry point: `nlp.add_pipe("capstext_tagger", ...)`."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import ClassVar, NamedTuple, Self

import msgpack
import numpy as np
from spacy.attrs import DEP, HEAD, SENT_START
from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, MorphAnalysis, Span, Token
from spacy.training import Example
from spacy.util import minibatch
from spacy.vocab import Vocab

from capstext.components.parser import HEADS, RELATIONS
from capstext.config import Task
from capstext.config.effort import DEFAULT_EFFORT, checked_effort
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.inference.records import InputColumns
from capstext.outputs.output import Fields, Output
from capstext.outputs.targets import SeveralTargets
from capstext.paths import as_path
from capstext.runtime.keywords import naming_keywords
from capstext.storage.entries import is_model_file
from capstext.storage.folder import write_model
from capstext.text.printable import some_of
from capstext.text.segmenter import Segmenter
from capstext.text.trees import ROOT

logger = logging.getLogger(__name__)

_UNNAMED = "ENTITY"  # the label of a span whose tags name no type
_SCORED_ATTRIBUTES = "tag", "pos", "lemma", "morph"
_ROOT_RELATION, _SPACE_RELATION = "ROOT", "dep"  # as spaCy's own parser names them

Doc.set_extension("capstext_row", default=None, force=True)
Doc.set_extension("capstext_numbers", default=None, force=True)


class _Component(ABC):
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


class _Classifier(_Component):
    task = "classify"
    _has_warned = False

    @property
    def labels(self) -> tuple[str, ...]:
        """Return the keys of `doc.cats`."""
        targets = _targets_of(self._model) if self._model else []
        return tuple(key for target in targets for key in target.cats)

    def score(self, examples: Iterable[Example], **_: object) -> Mapping[str, object]:
        """Give the scores of spaCy's own text categorisers, and each number's mean error."""
        examples, targets = list(examples), _targets_of(self._loaded())
        of_labels = [
            Scorer.score_cats(examples, "cats", labels=cats, multi_label=output.gives_sets)
            for _, output, _, cats in targets
            if cats
        ]
        scores: dict[str, object] = of_labels[0] if len(of_labels) == 1 else {}
        if len(of_labels) > 1:
            by_label = (item for each in of_labels for item in each["cats_f_per_type"].items())
            scores["cats_f_per_type"] = dict(by_label)
            scores["cats_score"] = fmean(each["cats_score"] for each in of_labels)
        if numbers := [target.name for target in targets if not target.cats]:
            scores["mean_error"] = {name: _mean_error(examples, name) for name in numbers}
        return scores

    def _annotate(self, docs: list[Doc]) -> None:
        model = self._loaded()
        targets, done = _targets_of(model), 0
        for block in model.decide(model.examples(self._rows_of(docs))):
            own = docs[done : done + len(block.sizes)]
            done += len(own)
            for name, output, key, cats in targets:
                decisions = block if key is None else block.targets[key]
                if cats:
                    for doc, row in zip(own, decisions.probabilities.tolist(), strict=True):
                        doc.cats.update(zip(cats, row, strict=True))
                else:
                    for doc, fields in zip(own, output.fields(decisions, ()), strict=True):
                        doc._.capstext_numbers = {**(doc._.capstext_numbers or {}), name: fields}

    def _rows_of(self, docs: list[Doc]) -> list[str]:
        """Read each document's text as the main field, beside the cells of its `_.capstext_row`."""
        manifest = self._loaded().manifest
        columns = InputColumns.of(manifest)
        if not manifest.rows or len(columns.names) == 1:
            return [doc.text for doc in docs]
        main = columns.fields[manifest.rows.main_field]
        if not self._has_warned and any(doc._.capstext_row is None for doc in docs):
            self._has_warned = True
            logger.warning(
                "A document's text is read as the column %r. The model also reads %s, which stay "
                "blank unless doc._.capstext_row holds them.",
                main,
                some_of([name for name in columns.names if name != main]),
            )
        return [
            doc.text
            if doc._.capstext_row is None
            else columns.row_of(*columns.cells_in([{**doc._.capstext_row, main: doc.text}]))
            for doc in docs
        ]


class _Target(NamedTuple):
    name: str
    output: Output
    key: str | None  # in the decisions of a model of several
    cats: tuple[str, ...]  # its labels' keys in `doc.cats`. A number has none.


def _targets_of(model: Pipeline) -> list[_Target]:
    def cats_of(output: Output, prefix: str) -> tuple[str, ...]:
        return () if output.manifest.number else tuple(f"{prefix}{each}" for each in output.labels)

    if isinstance(model.output, SeveralTargets):
        outputs = model.output.outputs.items()
        return [_Target(name, own, name, cats_of(own, f"{name}:")) for name, own in outputs]
    name = model.manifest.columns.label_column or "value"
    return [_Target(name, model.output, None, cats_of(model.output, ""))]


def _mean_error(examples: list[Example], name: str) -> float | None:
    errors = [
        abs(example.predicted._.capstext_numbers[name]["value"] - truth["value"])
        for example in examples
        if (truth := (example.reference._.capstext_numbers or {}).get(name))
    ]
    return fmean(errors) if errors else None


class _Tagger(_Component):
    task = "tag"

    @property
    def labels(self) -> tuple[str, ...]:
        """Return what `tag_` may be, or as spaCy's own recogniser does, the types of entity."""
        if not self._model:
            return ()
        manifest = self._model.manifest
        tags = super().labels
        if manifest.scheme:
            types = {tag[len("B-") :] or _UNNAMED for tag in tags if tag != "O"}
            return tuple(sorted(types))
        columns = [name.casefold() for name in manifest.label_columns]
        if len(columns) < 2:
            return tags
        # Each tag joins a value for each column.
        found = {_fine_tag(dict(zip(columns, tag.split(" "), strict=True))) for tag in tags}
        return tuple(sorted(tag for tag in found if tag))

    def score(self, examples: Iterable[Example], **_: object) -> Mapping[str, object]:
        """Give the scores of spaCy's own components, for the fields that this model fills."""
        if self._loaded().manifest.scheme:
            return get_ner_prf(examples)
        examples = list(examples)
        probe = self(Doc(Vocab(), ["a"]))
        scores: dict[str, object] = {}
        for attribute in _SCORED_ATTRIBUTES:
            if probe.has_annotation(attribute.upper()):
                scores |= Scorer.score_token_attr(examples, attribute, getter=_attribute_number)
        if self._loaded().parser:
            scores |= Scorer.score_deps(
                examples, "dep", getter=_relation, ignore_labels=("p", "punct")
            )
        return scores

    def _annotate(self, docs: list[Doc]) -> None:
        model = self._loaded()
        if model.parser:
            _mark_sentences(docs, model.segmenter)
        sentences = [words for doc in docs for words in _sentences_of(doc)]
        texts = [[token.text for token in words] for words in sentences]
        tagged = list(zip(sentences, model.annotate(model.inputs(texts)), strict=True))
        if model.manifest.scheme:
            _set_entities(docs, tagged)
        else:
            _set_tags(model, tagged)
        if model.parser:
            _set_trees(tagged)


def _attribute_number(token: Token, attribute: str) -> int:
    """Return the number by which spaCy knows the attribute's value."""
    value = getattr(token, attribute)
    return int(value.key if attribute == "morph" else value)


def _relation(token: Token, attribute: str) -> str:
    return token.dep_.lower()


def _mark_sentences(docs: list[Doc], segmenter: Segmenter) -> None:
    """Split the documents that no earlier component has, since each tree becomes a sentence."""
    for doc in docs:
        if not len(doc) or doc.has_annotation("SENT_START"):
            continue
        (sentences,) = segmenter.sentences([doc.text], wrapped=True)
        starts = {sentence.start for sentence in sentences[1:]}
        starts.update(token.idx for token in doc[2:] if token.nbor(-1).text.count("\n") > 1)
        marks = [1 if token.idx in starts or not token.i else -1 for token in doc]
        _set_attributes(doc, {SENT_START: marks})


def _sentences_of(doc: Doc) -> Iterator[list[Token]]:
    """Give each sentence's tokens, less white space. An unsplit document is one sentence."""
    sentences = doc.sents if doc.has_annotation("SENT_START") else [doc[:]]
    for sentence in sentences:
        words = [token for token in sentence if not token.is_space]
        if words:
            yield words


def _set_entities(docs: list[Doc], tagged: Iterable[tuple[list[Token], Fields]]) -> None:
    entities: dict[int, list[Span]] = {id(doc): [] for doc in docs}
    for words, prediction in tagged:
        doc = words[0].doc
        for span in prediction["spans"]:
            first = words[span["token_start"]]
            last = words[span["token_end"] - 1]
            entities[id(doc)].append(Span(doc, first.i, last.i + 1, span["label"] or _UNNAMED))
    for doc in docs:
        doc.ents = entities[id(doc)]


def _set_tags(model: Pipeline, tagged: Iterable[tuple[list[Token], Fields]]) -> None:
    only_column = model.manifest.columns.tag_column or ""
    are_universal = all(str(label) in UNIVERSAL_TAGS for label in model.manifest.labels)
    for words, prediction in tagged:
        tags = [str(tag) for tag in prediction["tags"]]
        columns = prediction.get("columns", {only_column: tags})
        for place, token in enumerate(words):
            _set_columns(token, {name.casefold(): cells[place] for name, cells in columns.items()})
            if are_universal and "columns" not in prediction:
                token.pos_ = tags[place]


def _set_trees(tagged: list[tuple[list[Token], Fields]]) -> None:
    """Set each document's arcs at once, since spaCy checks its whole tree at each `token.head`."""
    for doc, sentences in groupby(tagged, lambda pair: pair[0][0].doc):
        arcs: dict[int, tuple[int, str]] = {}  # by a token's place: its head's, and the relation
        for words, prediction in sentences:
            for word, head, relation in zip(
                words, prediction[HEADS], prediction[RELATIONS], strict=True
            ):
                is_root = head == ROOT
                arcs[word.i] = (
                    (word.i, _ROOT_RELATION) if is_root else (words[head - 1].i, relation)
                )
        arcs |= _arcs_of_spaces(doc)
        distances = [arcs[place][0] - place for place in range(len(doc))]
        relations = [doc.vocab.strings.add(arcs[place][1]) for place in range(len(doc))]
        _set_attributes(doc, {HEAD: distances, DEP: relations})


def _set_attributes(doc: Doc, columns: dict[int, list[int]]) -> None:
    """spaCy's arrays hold a negative number as one that has wrapped around."""
    rows = [[value % 2**64 for value in row] for row in zip(*columns.values(), strict=True)]
    doc.from_array(list(columns), np.array(rows, np.uint64))  # type: ignore[arg-type]


def _arcs_of_spaces(doc: Doc) -> dict[int, tuple[int, str]]:
    """Hang white space on the word before it, or where it starts a sentence, on the first word."""
    arcs = {}
    head = next(token for token in doc if not token.is_space)
    for sentence in doc.sents:
        head = next((token for token in sentence if not token.is_space), head)
        for token in sentence:
            if token.is_space:
                arcs[token.i] = head.i, _SPACE_RELATION
            else:
                head = token
    return arcs


def _set_columns(token: Token, values: dict[str, str]) -> None:
    """Fill a token's attributes from its value in each of a treebank's columns."""
    if "feats" in values:
        token.morph = MorphAnalysis(token.vocab, values["feats"])
    if "lemma" in values:
        token.lemma_ = values["lemma"]
    if values.get("upos") in UNIVERSAL_TAGS:
        token.pos_ = values["upos"]
    if tag := _fine_tag(values):
        token.tag_ = tag


def _fine_tag(values: dict[str, str]) -> str | None:
    """Return the value for `tag_`: XPOS, or else the first that has no attribute of its own."""
    others = (value for name, value in values.items() if name not in ("feats", "lemma"))
    return values.get("xpos", next(others, None))


@Language.factory(
    "capstext_classifier",
    default_config={"model": None, "effort": DEFAULT_EFFORT},
    assigns=["doc.cats", "doc._.capstext_numbers"],
    default_score_weights={"cats_score": 1.0},
)
def make_classifier(
    nlp: Language, name: str, model: str | None, effort: str = DEFAULT_EFFORT
) -> _Classifier:
    """Make the component that fills `doc.cats` with each label's probability.

    With several targets, each key is `target:label`. A number and its interval go into
    `doc._.capstext_numbers`, under the name of their column. For a model of several columns, the
    document is the main field, and `doc._.capstext_row` is a dict of the others.

    Args:
        nlp: The pipeline, which spaCy passes.
        name: The component's name in it, which spaCy passes too.
        model: A saved model's folder, or "hf:OWNER/NAME". Give it in `config`.
        effort: "quick", "balanced" or "best", for a model of several parts. Likewise in `config`.

    Examples:
        >>> import spacy
        >>> nlp = spacy.blank("en")
        >>> component = nlp.add_pipe("capstext_classifier", config={"model": "messages"})
        >>> cats = nlp("I forgot my password").cats
        >>> max(cats, key=cats.get)
        'account'
    """
    return _Classifier(name, model, effort)


@Language.factory(
    "capstext_tagger",
    default_config={"model": None, "effort": DEFAULT_EFFORT},
    assigns=[
        "token.tag",
        "token.pos",
        "token.morph",
        "token.lemma",
        "token.head",
        "token.dep",
        "token.is_sent_start",
        "doc.sents",
        "doc.ents",
    ],
    default_score_weights={"tag_acc": 0.5, "ents_f": 0.5},  # a model gives one of the two
)
def make_tagger(
    nlp: Language, name: str, model: str | None, effort: str = DEFAULT_EFFORT
) -> _Tagger:
    """Make the component that fills `tag_`, `pos_`, `morph` and `lemma_`, or else `doc.ents`.

    A model with a parser also fills `head` and `dep_`, and finds the sentences if none are marked.

    Args:
        nlp: The pipeline, which spaCy passes.
        name: The component's name in it, which spaCy passes too.
        model: A saved model's folder, or "hf:OWNER/NAME". Give it in `config`.
        effort: "quick", "balanced" or "best", for a model of several parts. Likewise in `config`.

    Examples:
        >>> import spacy
        >>> nlp = spacy.blank("en")
        >>> component = nlp.add_pipe("capstext_tagger", config={"model": "tagger"})
        >>> [token.pos_ for token in nlp("The dog chased a ball")]
        ['DET', 'NOUN', 'VERB', 'DET', 'NOUN']
    """
    return _Tagger(name, model, effort)

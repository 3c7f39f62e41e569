"""Take sentences out of spaCy's documents, and put a tagger's answers into their tokens."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
from spacy.attrs import DEP, HEAD, SENT_START
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, MorphAnalysis, Span, Token

from capstext.components.parser import HEADS, RELATIONS
from capstext.inference.pipeline import Pipeline
from capstext.outputs.output import Fields
from capstext.text.segmenter import Segmenter
from capstext.text.trees import ROOT

UNNAMED = "ENTITY"  # the label of a span whose tags name no type
_ROOT_RELATION, _SPACE_RELATION = "ROOT", "dep"  # as spaCy's own parser names them


def mark_sentences(docs: list[Doc], segmenter: Segmenter) -> None:
    """Split the documents that no earlier component has, since each tree becomes a sentence."""
    for doc in docs:
        if not len(doc) or doc.has_annotation("SENT_START"):
            continue
        (sentences,) = segmenter.sentences([doc.text], wrapped=True)
        starts = {sentence.start for sentence in sentences[1:]}
        starts.update(token.idx for token in doc[2:] if token.nbor(-1).text.count("\n") > 1)
        marks = [1 if token.idx in starts or not token.i else -1 for token in doc]
        _set_attributes(doc, {SENT_START: marks})


def sentences_of(doc: Doc) -> Iterator[list[Token]]:
    """Give each sentence's tokens, less white space. An unsplit document is one sentence."""
    sentences = doc.sents if doc.has_annotation("SENT_START") else [doc[:]]
    for sentence in sentences:
        words = [token for token in sentence if not token.is_space]
        if words:
            yield words


def set_entities(docs: list[Doc], tagged: Iterable[tuple[list[Token], Fields]]) -> None:
    entities: dict[int, list[Span]] = {id(doc): [] for doc in docs}
    for words, prediction in tagged:
        doc = words[0].doc
        for span in prediction["spans"]:
            first = words[span["token_start"]]
            last = words[span["token_end"] - 1]
            entities[id(doc)].append(Span(doc, first.i, last.i + 1, span["label"] or UNNAMED))
    for doc in docs:
        doc.ents = entities[id(doc)]


def set_tags(model: Pipeline, tagged: Iterable[tuple[list[Token], Fields]]) -> None:
    only_column = model.manifest.columns.tag_column or ""
    are_universal = all(str(label) in UNIVERSAL_TAGS for label in model.manifest.labels)
    for words, prediction in tagged:
        tags = [str(tag) for tag in prediction["tags"]]
        columns = prediction.get("columns", {only_column: tags})
        for place, token in enumerate(words):
            _set_columns(token, {name.casefold(): cells[place] for name, cells in columns.items()})
            if are_universal and "columns" not in prediction:
                token.pos_ = tags[place]


def set_trees(tagged: list[tuple[list[Token], Fields]]) -> None:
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
    if tag := fine_tag(values):
        token.tag_ = tag


def fine_tag(values: dict[str, str]) -> str | None:
    """Return the value for `tag_`: XPOS, or else the first that has no attribute of its own."""
    others = (value for name, value in values.items() if name not in ("feats", "lemma"))
    return values.get("xpos", next(others, None))

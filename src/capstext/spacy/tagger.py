"""The component that gives tokens their tags, entities and trees."""

from collections.abc import Iterable, Mapping

from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Token
from spacy.training import Example
from spacy.vocab import Vocab

from capstext.spacy.component import SpacyComponent
from capstext.spacy.tokens import (
    UNNAMED,
    fine_tag,
    mark_sentences,
    sentences_of,
    set_entities,
    set_tags,
    set_trees,
)

_SCORED_ATTRIBUTES = "tag", "pos", "lemma", "morph"


class Tagger(SpacyComponent):
    task = "tag"

    @property
    def labels(self) -> tuple[str, ...]:
        """Return what `tag_` may be, or as spaCy's own recogniser does, the types of entity."""
        if not self._model:
            return ()
        manifest = self._model.manifest
        tags = super().labels
        if manifest.scheme:
            types = {tag[len("B-") :] or UNNAMED for tag in tags if tag != "O"}
            return tuple(sorted(types))
        columns = [name.casefold() for name in manifest.label_columns]
        if len(columns) < 2:
            return tags
        # Each tag joins a value for each column.
        found = {fine_tag(dict(zip(columns, tag.split(" "), strict=True))) for tag in tags}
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
            mark_sentences(docs, model.segmenter)
        sentences = [words for doc in docs for words in sentences_of(doc)]
        texts = [[token.text for token in words] for words in sentences]
        tagged = list(zip(sentences, model.annotate(model.inputs(texts)), strict=True))
        if model.manifest.scheme:
            set_entities(docs, tagged)
        else:
            set_tags(model, tagged)
        if model.parser:
            set_trees(tagged)


def _attribute_number(token: Token, attribute: str) -> int:
    """Return the number by which spaCy knows the attribute's value."""
    value = getattr(token, attribute)
    return int(value.key if attribute == "morph" else value)


def _relation(token: Token, attribute: str) -> str:
    return token.dep_.lower()

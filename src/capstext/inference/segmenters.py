"""Put a tagger's segmenter into its bundle, and take it out again."""

import json
from collections.abc import Container
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, Field

from capstext.storage.bundle import Bundle
from capstext.text.divisions import Divider
from capstext.text.expansions import Expansions, Rule
from capstext.text.gaps import GapModel, Lexicon
from capstext.text.segmenter import Learned, Segmenter

_PREFIX = "segmenter."
_MODELS = "tokens", "sentences"
_Model = tuple[list[str], str, Annotated[int, Field(gt=0, le=32)]]


class _Facts(BaseModel, defer_build=True):
    """The shape of segmenter.json."""

    characters: int = 0
    expansions: tuple[list[Rule], dict[str, int], dict[str, float]] | None = None
    atoms: tuple[bool, bool] | None = None
    tokens: _Model | None = None
    sentences: _Model | None = None
    inner_stops: frozenset[str] = frozenset()
    divisions: tuple[list[str], list[str]] | None = None


def with_segmenter(bundle: Bundle, segmenter: Segmenter) -> Bundle:
    facts: dict[str, Any] = {"characters": segmenter.characters}
    arrays: dict[str, Any] = {}
    if segmenter.inner_stops:
        facts["inner_stops"] = sorted(segmenter.inner_stops)
    if divider := segmenter.divider:
        facts["divisions"] = sorted(divider.contexts), sorted(divider.whole)
    if expansions := segmenter.expansions:
        facts["expansions"] = expansions.rules, expansions.seen, expansions.chances
    if learned := segmenter.learned:
        facts["atoms"] = learned.is_fine, learned.joins_spaces
        arrays |= {"keys": learned.lexicon.keys, "tags": learned.lexicon.tags}
        for name, model in zip(_MODELS, (learned.tokens, learned.sentences), strict=True):
            if model:
                facts[name] = model.templates, model.rule, model.bits
                arrays |= {f"{name}.used": model.used, f"{name}.weights": model.weights}
    named = {_PREFIX + name: array for name, array in arrays.items()}
    return replace(bundle, arrays=bundle.arrays | named, segmenter_json=json.dumps(facts))


def segmenter_of(bundle: Bundle, known: Container[str]) -> Segmenter:
    """Build the segmenter and try it, so that a damaged one fails as its model is opened."""
    if not bundle.segmenter_json:
        return Segmenter(known)
    facts, learned, expansions = _Facts.model_validate_json(bundle.segmenter_json), None, None

    def array(name: str) -> Any:
        return bundle.arrays[_PREFIX + name]

    def model(name: str) -> GapModel | None:
        if (own := getattr(facts, name)) is None:
            return None
        templates, rule, bits = own
        return GapModel(templates, rule, bits, array(f"{name}.used"), array(f"{name}.weights"))

    if facts.expansions:
        rules, seen, chances = facts.expansions
        if not all(0 <= number < len(rules) for number in seen.values()):
            raise ValueError("a token's rule is missing")
        expansions = Expansions(rules, seen, chances, known)
    if facts.atoms:
        tokens, sentences = map(model, _MODELS)
        learned = Learned(Lexicon(array("keys"), array("tags")), tokens, sentences, *facts.atoms)
    divider = Divider(*facts.divisions) if facts.divisions else None
    segmenter = Segmenter(
        known, learned, expansions, facts.characters, inner_stops=facts.inner_stops, divider=divider
    )
    segmenter.sentences(["a, b"])
    return segmenter

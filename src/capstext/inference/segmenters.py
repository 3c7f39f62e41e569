"""Put a tagger's segmenter into its bundle, and take it out again."""

import json
from collections.abc import Container
from dataclasses import replace
from typing import Any

from capstext.storage.bundle import Bundle
from capstext.text.expansions import Expansions, Rule
from capstext.text.gaps import GapModel, Lexicon
from capstext.text.segmenter import Learned, Segmenter

_PREFIX = "segmenter."
_MODELS = "tokens", "sentences"


def with_segmenter(bundle: Bundle, segmenter: Segmenter) -> Bundle:
    facts: dict[str, Any] = {"characters": segmenter.characters}
    arrays: dict[str, Any] = {}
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
    facts, learned, expansions = json.loads(bundle.segmenter_json or "{}"), None, None

    def array(name: str) -> Any:
        return bundle.arrays[_PREFIX + name]

    def model(name: str) -> GapModel:
        templates, rule, bits = facts[name]
        return GapModel(templates, rule, bits, array(f"{name}.used"), array(f"{name}.weights"))

    if "expansions" in facts:
        rules, seen, chances = facts["expansions"]
        expansions = Expansions([Rule(*rule) for rule in rules], seen, chances, known)
    if "atoms" in facts:
        tokens, sentences = (model(name) if name in facts else None for name in _MODELS)
        learned = Learned(Lexicon(array("keys"), array("tags")), tokens, sentences, *facts["atoms"])
    return Segmenter(known, learned, expansions, facts.get("characters", 0))

"""A segmenter's files."""

import json
from collections.abc import Container
from dataclasses import fields
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat, PositiveInt

from capstext.storage.arrays import Arrays, packed, unpacked
from capstext.storage.component_files import ComponentFiles
from capstext.text.divisions import Divider
from capstext.text.expander import Expander
from capstext.text.expansions import ExpansionRule, Expansions
from capstext.text.gaps import GapModel, Lexicon
from capstext.text.readings import Inventory, Joint, Reading
from capstext.text.segmenter import Learned, Segmenter

NAME = "segmenter"
_FACTS = "segmenter.json"
_ARRAYS = "segmenter.safetensors"
# A gap model's templates, its rule, and the bits of its hashes.
_Model = tuple[list[str], str, Annotated[int, Field(gt=0, le=32)]]


_Anchors = dict[str, list[tuple[int, Annotated[float, Field(ge=0, le=1)]]]]


class _ExpanderFacts(BaseModel, defer_build=True):
    """An `Inventory`, and the weights that choose among its readings."""

    joints: list[Joint]
    seen: dict[str, Annotated[list[tuple[Reading, PositiveInt]], Field(min_length=1)]]
    tags: dict[str, int]
    before: _Anchors
    after: _Anchors
    weights: dict[str, FiniteFloat]

    def expander(self) -> Expander:
        inventory = Inventory(self.joints, self.seen, self.tags, self.before, self.after)
        numbers = {
            number
            for anchors in (*self.before.values(), *self.after.values())
            for number, _ in anchors
        }
        divided = [(key, each) for key, own in self.seen.items() for each, _ in own if each]
        numbers.update(number for _, reading in divided for _, number in reading)
        if not numbers <= set(range(len(self.joints))):
            raise ValueError("a token's joint is missing")
        if not all(all(inventory.words(key, reading)) for key, reading in divided):
            raise ValueError("a token has an empty word")
        return Expander(inventory, self.weights)


class _Facts(BaseModel, defer_build=True):
    """The shape of segmenter.json."""

    characters: int = 0
    expansions: tuple[list[ExpansionRule], dict[str, int], dict[str, float]] | None = None
    expander: _ExpanderFacts | None = None
    atoms: tuple[bool, bool] | None = None
    tokens: _Model | None = None
    sentences: _Model | None = None
    inner_stops: frozenset[str] = frozenset()
    divisions: tuple[list[str], list[str]] | None = None


def save(segmenter: Segmenter) -> ComponentFiles:
    facts: dict[str, object] = {"characters": segmenter.characters}
    arrays: Arrays = {}
    if segmenter.inner_stops:
        facts["inner_stops"] = sorted(segmenter.inner_stops)
    if divider := segmenter.divider:
        facts["divisions"] = sorted(divider.contexts), sorted(divider.whole)
    expansions = segmenter.expansions
    if isinstance(expansions, Expander):
        inventory = expansions.inventory
        tables = {each.name: getattr(inventory, each.name) for each in fields(inventory)}
        facts["expander"] = tables | {"weights": expansions.weights}
    elif expansions:
        facts["expansions"] = expansions.rules, expansions.seen, expansions.chances
    if learned := segmenter.learned:
        facts["atoms"] = learned.is_fine, learned.joins_spaces
        arrays |= {"keys": learned.lexicon.keys, "tags": learned.lexicon.tags}
        gap_models = {"tokens": learned.tokens, "sentences": learned.sentences}
        for name, model in gap_models.items():
            if model:
                facts[name] = model.templates, model.rule, model.bits
                arrays |= {f"{name}.used": model.used, f"{name}.weights": model.weights}
    text = json.dumps(facts, separators=(",", ":"))
    return ComponentFiles(NAME, {_FACTS: text.encode(), _ARRAYS: packed(arrays)})


def read(saved: ComponentFiles, known: Container[str]) -> Segmenter:
    """Build the segmenter and try it, so that a damaged one fails as its model is opened.

    `known` are the model's training words.
    """
    facts = _Facts.model_validate_json(saved.files[_FACTS])
    arrays = unpacked(saved.files[_ARRAYS])

    def gap_model(name: str, shape: _Model | None) -> GapModel | None:
        if shape is None:
            return None
        templates, rule, bits = shape
        return GapModel(templates, rule, bits, arrays[f"{name}.used"], arrays[f"{name}.weights"])

    learned = None
    expansions: Expander | Expansions | None = facts.expander.expander() if facts.expander else None
    if facts.expansions:
        rules, seen, chances = facts.expansions
        if not all(0 <= number < len(rules) for number in seen.values()):
            raise ValueError("a token's rule is missing")
        expansions = Expansions(rules, seen, chances, known)
    if facts.atoms:
        is_fine, joins_spaces = facts.atoms
        learned = Learned(
            lexicon=Lexicon(arrays["keys"], arrays["tags"]),
            tokens=gap_model("tokens", facts.tokens),
            sentences=gap_model("sentences", facts.sentences),
            is_fine=is_fine,
            joins_spaces=joins_spaces,
        )
    divider = Divider(*facts.divisions) if facts.divisions else None
    segmenter = Segmenter(
        known, learned, expansions, facts.characters, inner_stops=facts.inner_stops, divider=divider
    )
    segmenter.sentences(["a, b"])
    return segmenter


def exported_divisions(saved: ComponentFiles) -> bytes | None:
    """Return all that an export takes of a segmenter: where it divides words, if it does."""
    divider = read(saved, known=()).divider
    if not divider:
        return None
    divisions = {"contexts": sorted(divider.contexts), "whole": sorted(divider.whole)}
    return json.dumps(divisions).encode()

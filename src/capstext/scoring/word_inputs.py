"""A featuriser's place in a saved model."""

from dataclasses import replace
from typing import Any

import numpy as np

from capstext.storage.manifest import Manifest
from capstext.storage.network import SavedNetwork
from capstext.text.feature_names import spelling, whole_word
from capstext.text.features import FeatureIndex
from capstext.text.featuriser import Featuriser
from capstext.text.pieces import EncoderPieces
from capstext.text.pretrained import PieceLookup, Pretrained
from capstext.text.word_lookup import WordLookup


def with_featuriser(saved: SavedNetwork, featuriser: Featuriser) -> SavedNetwork:
    indexes = {name: getattr(featuriser, name) for name in ("spellings", "ngrams", "forms")}
    vocabulary = saved.vocabulary | {name: index.names for name, index in indexes.items() if index}
    arrays, tokenizer_json = dict(saved.arrays), None
    if featuriser.pretrained:
        lookup = featuriser.pretrained.lookup
        arrays["pretrained.table"] = featuriser.pretrained.table
        if isinstance(lookup, PieceLookup):
            arrays["pretrained.piece_rows"], tokenizer_json = lookup.rows, lookup.tokenizer_json
        else:
            vocabulary["pretrained"] = lookup.words
    if pieces := featuriser.pieces:
        arrays["pretrained.scales"] = pieces.scales
        arrays["pretrained.longest"] = np.array([pieces.longest])
        arrays["pretrained.widths"] = np.array(pieces.widths)
    return replace(saved, arrays=arrays, vocabulary=vocabulary, tokenizer_json=tokenizer_json)


def new_featuriser(manifest: Manifest, pretrained: Pretrained | None) -> Featuriser:
    """Make one that has learned nothing yet."""
    return Featuriser(
        manifest.runtime.word_style,
        pretrained,
        averages_pieces=manifest.runtime.averages_pieces,
        tokenises_whole_text=manifest.runtime.tokenises_whole_text,
        max_length=manifest.config.max_length,
        masks_identifiers=manifest.config.mask_identifiers,
    )


def featuriser_of(saved: SavedNetwork) -> Featuriser:
    manifest, names = saved.manifest, saved.vocabulary
    featuriser = new_featuriser(manifest, _pretrained_of(saved))
    extractors = {"spellings": spelling, "ngrams": featuriser.ngrams_of, "forms": whole_word}
    kinds = extractors.keys() & names
    indexes: dict[str, Any] = {kind: FeatureIndex(extractors[kind], names[kind]) for kind in kinds}
    return replace(featuriser, **indexes)


def _pretrained_of(saved: SavedNetwork) -> Pretrained | None:
    arrays = saved.arrays
    if (table := arrays.get("pretrained.table")) is None:
        return None
    if saved.tokenizer_json is None:
        return Pretrained(WordLookup(saved.vocabulary["pretrained"]), table)
    lookup = PieceLookup(saved.tokenizer_json, arrays["pretrained.piece_rows"])
    if saved.encoder_graph is None:
        return Pretrained(lookup, table)
    longest = arrays["pretrained.longest"].item()
    widths = arrays.get("pretrained.widths", np.empty(0)).tolist()
    return EncoderPieces(lookup, table, arrays["pretrained.scales"], longest, widths)

"""A featuriser's place in a saved model."""

from collections.abc import Callable, Sequence
from dataclasses import replace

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
    """Add what a featuriser has learned to the saved network. `featuriser_of` reads it back."""
    vocabulary = dict(saved.vocabulary)
    arrays = dict(saved.arrays)
    tokenizer_json = None
    indexes = {
        "spellings": featuriser.spellings,
        "ngrams": featuriser.ngrams,
        "forms": featuriser.forms,
    }
    vocabulary |= {kind: index.names for kind, index in indexes.items() if index}
    if featuriser.pretrained:
        lookup = featuriser.pretrained.lookup
        arrays["pretrained.table"] = featuriser.pretrained.table
        if isinstance(lookup, PieceLookup):
            arrays["pretrained.piece_rows"] = lookup.rows
            tokenizer_json = lookup.tokenizer_json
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
    untrained = new_featuriser(saved.manifest, _pretrained_of(saved))

    def index_of(kind: str, features: Callable[[str], Sequence[str]]) -> FeatureIndex | None:
        names = saved.vocabulary.get(kind)
        return None if names is None else FeatureIndex(features, names)

    return replace(
        untrained,
        spellings=index_of("spellings", spelling),
        ngrams=index_of("ngrams", untrained.ngrams_of),
        forms=index_of("forms", whole_word),
    )


def _pretrained_of(saved: SavedNetwork) -> Pretrained | None:
    arrays = saved.arrays
    table = arrays.get("pretrained.table")
    if table is None:
        return None
    if saved.tokenizer_json is None:
        return Pretrained(WordLookup(saved.vocabulary["pretrained"]), table)
    lookup = PieceLookup(saved.tokenizer_json, arrays["pretrained.piece_rows"])
    if saved.encoder_graph is None:
        return Pretrained(lookup, table)
    longest = arrays["pretrained.longest"].item()
    widths = arrays.get("pretrained.widths", np.empty(0)).tolist()
    return EncoderPieces(lookup, table, arrays["pretrained.scales"], longest, widths)

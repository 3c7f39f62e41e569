"""Keep e-mail addresses, long numbers and codes out of what a model saves."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from capstext.data.corpus import Corpus
from capstext.storage.bundle import Bundle
from capstext.storage.network import SavedNetwork
from capstext.text.feature_names import Extractor, character_ngrams, spelling
from capstext.text.identifiers import masked
from capstext.text.masking import masked_inputs

logger = logging.getLogger(__name__)

# No word gives a feature that starts so, since each is cut from a word between other marks.
_FORGOTTEN = "\x03\x02"
_START, _END = "\x02", "\x03"  # around the feature that is a whole word
_OUTLINES = "\x04", "\x05", "\x06"  # start the features of shape and length, which masks keep
_AT_SIGNS = frozenset("@\uff20")
_ADDRESS_SIGNS = _AT_SIGNS | frozenset("._+-")


def without_identifiers(corpus: Corpus) -> Corpus:
    """Return the corpus with each identifier replaced by its shape."""
    unit = corpus.unit
    shapes = masked_inputs(unit.chunks(corpus.inputs))
    return replace(corpus, inputs=[unit.example_of(list(chunks)) for chunks in shapes])


def forgetting_identifiers(model: Bundle) -> Bundle:
    """Strike out the identifiers that a model lists, before training continues from it.

    Their rows stay, under names that nothing matches, so that the other rows keep their numbers.
    """
    lists_words = any(model.network.vocabulary.values())
    if model.manifest.config.mask_identifiers or not lists_words:
        return model
    logger.warning(
        "The --init model read identifiers as they are, so the new one may still list parts of "
        "its e-mail addresses and numbers. To share a model, train it from the data alone."
    )
    vocabulary = dict(model.network.vocabulary)
    parts = _words_within_identifiers(model.network)
    telling = {
        "spellings": _features_only_of(parts, vocabulary.get("spellings", ()), spelling),
        "ngrams": _features_only_of(parts, vocabulary.get("ngrams", ()), character_ngrams),
        "forms": parts,
    }
    for kind in vocabulary.keys() & telling.keys():
        vocabulary[kind] = [
            f"{_FORGOTTEN}{row}" if name in telling[kind] or masked(name) != name else name
            for row, name in enumerate(vocabulary[kind])
        ]
    if "words" in vocabulary:
        vocabulary["words"] = sorted(set(map(masked, vocabulary["words"])))
    return model.with_network(replace(model.network, vocabulary=vocabulary))


def _word_of(name: str) -> str | None:
    """Return the word, if this feature is a whole one."""
    return name[1:-1] if name.startswith(_START) and name.endswith(_END) else None


def _words_within_identifiers(network: SavedNetwork) -> set[str]:
    """Find the words that a classifier has met only as parts of an address or a spaced number.

    It reads `ann.lee@mail.com` as seven words, but its pairs of words show what stood beside each.
    """
    if "votes.pairs" not in network.arrays:
        return set()
    words = {row: _word_of(name) or "" for row, name in enumerate(network.vocabulary["ngrams"], 1)}
    signs = _ADDRESS_SIGNS if _AT_SIGNS.intersection(words.values()) else frozenset()
    joined_left, joined_right, free_left, free_right = (set[str]() for _ in range(4))
    for key in network.arrays["votes.pairs"].tolist():  # as `pair_keys` makes them
        first, second = words.get(key >> 32, ""), words.get(key & 0xFFFFFFFF, "")
        both = f"{first} {second}"
        is_number = first.isdecimal() and second.isdecimal() and masked(both) != both
        (joined_right if is_number or second in signs else free_right).add(first)
        (joined_left if is_number or first in signs else free_left).add(second)
    # A word that has only ever begun or ended a sentence goes too, which costs little.
    found = (joined_left - free_left) | (joined_right - free_right)
    return set(filter(str.isalnum, found))


def _features_only_of(parts: set[str], names: Iterable[str], extract: Extractor) -> set[str]:
    """Find the n-grams or affixes that come from identifiers and their `parts` alone."""
    words = set(filter(None, map(_word_of, names)))
    secret = {word for word in words if word in parts or masked(word) != word}
    of_secrets = set(chain.from_iterable(map(extract, secret)))
    of_others = set(chain.from_iterable(map(extract, words - secret)))
    return {name for name in of_secrets - of_others if not name.startswith(_OUTLINES)}

"""Keep e-mail addresses, long numbers and codes out of what a model saves."""

import logging
from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.storage.bundle import Bundle
from capstext.text.identifiers import masked
from capstext.text.masking import masked_inputs

logger = logging.getLogger(__name__)

# No word gives a feature that starts so, since each is cut from a word between other marks.
_FORGOTTEN = "\x03\x02"


def without_identifiers(corpus: Corpus) -> Corpus:
    """Return the corpus with each identifier replaced by its shape."""
    unit = corpus.unit
    shapes = masked_inputs(unit.chunks(corpus.inputs))
    return replace(corpus, inputs=[unit.example_of(list(chunks)) for chunks in shapes])


def forgetting_identifiers(model: Bundle) -> Bundle:
    """Strike out the identifiers that a model lists whole, before training continues from it.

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
    for kind in vocabulary.keys() & {"spellings", "ngrams", "forms"}:
        vocabulary[kind] = [
            name if masked(name) == name else f"{_FORGOTTEN}{row}"
            for row, name in enumerate(vocabulary[kind])
        ]
    if "words" in vocabulary:
        vocabulary["words"] = sorted(set(map(masked, vocabulary["words"])))
    return model.with_network(replace(model.network, vocabulary=vocabulary))

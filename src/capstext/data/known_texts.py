"""What a model keeps in order to know its training texts again, and the warning that it gives."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.data.near_copies import Hashes, Sketches

logger = logging.getLogger(__name__)

Arrays = Mapping[str, NDArray[Any]]

_TEXTS = "text_hashes"
_WORDINGS, _BANDS, _PARITIES = "near_copies.wordings", "near_copies.bands", "near_copies.parities"


def known_texts(
    corpus: Corpus, earlier: Arrays | None = None, taught: Hashes | None = None
) -> dict[str, NDArray[Any]]:
    """Return the arrays by which a model knows these texts, and those of a model it continues.

    `taught` are the masked hashes of the texts that a student's teacher labelled.
    """
    prints = corpus.fingerprints
    texts, wordings = corpus.masked_hashes(), prints.wordings.ravel()
    bands, parities = prints.sketches.bands, prints.sketches.parities
    unlabelled = {}
    if taught is not None:
        unlabelled["unlabelled_hashes"] = np.setdiff1d(taught, texts)
        texts = np.append(texts, taught)
    # A model of format 1 or 2 hashed its texts with their identifiers, so none of that is kept.
    if earlier and _WORDINGS in earlier:
        texts, wordings = np.append(texts, earlier[_TEXTS]), np.append(wordings, earlier[_WORDINGS])
        bands = np.concatenate([bands, earlier[_BANDS]])
        parities = np.concatenate([parities, earlier[_PARITIES]])
    _, rows = np.unique(np.hstack([bands, parities]), axis=0, return_index=True)
    return {
        **unlabelled,
        _TEXTS: np.unique(texts),
        _WORDINGS: np.unique(wordings),
        _BANDS: bands[rows],
        _PARITIES: parities[rows],
    }


def are_copies(corpus: Corpus, hashes: Hashes) -> NDArray[np.bool_]:
    """Say of each example whether it is among a model's hashes, which may be of any format."""
    return np.isin(corpus.masked_hashes(), hashes) | np.isin(corpus.hashes(), hashes)


def are_near_copies(corpus: Corpus, known: Arrays) -> NDArray[np.bool_]:
    """Say of each example whether it is a copy or a near copy of a known text."""
    is_known = are_copies(corpus, known[_TEXTS])
    if _WORDINGS in known:
        sketches = Sketches(known[_BANDS], known[_PARITIES])
        is_known |= corpus.fingerprints.found_among(known[_WORDINGS], sketches)
    return is_known


def warn_of_overlap(corpus: Corpus, known: Arrays, role: str) -> None:
    count = int(are_near_copies(corpus, known).sum())
    if count:
        near = count - int(np.isin(corpus.hashes(), known[_TEXTS]).sum())
        logger.warning(
            "%d of the %d %s texts are also in the training data%s, so the scores may be too high.",
            count,
            len(corpus),
            role,
            ", or are near copies of texts there" if near else "",
        )

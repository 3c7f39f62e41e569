"""What a model keeps in order to know its training texts again, and the warning that it gives."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.data.near_copies import Hashes, Sketches

logger = logging.getLogger(__name__)

_Array = NDArray[Any]  # of whichever type of number its name implies
Arrays = Mapping[str, _Array]

_TEXTS = "text_hashes"
_UNLABELLED = "unlabelled_hashes"  # those of the texts that only a teacher labelled
_WORDINGS = "near_copies.wordings"
_BANDS = "near_copies.bands"
_PARITIES = "near_copies.parities"


def known_texts(
    corpus: Corpus, earlier: Arrays | None = None, taught: Hashes | None = None
) -> dict[str, _Array]:
    """Return the arrays by which a model knows these texts, and those of a model it continues.

    `taught` are the masked hashes of the texts that a student's teacher labelled.
    """
    fingerprints = corpus.fingerprints
    texts = corpus.masked_hashes()
    wordings = fingerprints.wordings.ravel()
    bands = fingerprints.sketches.bands
    parities = fingerprints.sketches.parities
    unlabelled = {}
    if taught is not None:
        unlabelled[_UNLABELLED] = np.setdiff1d(taught, texts)
        texts = np.append(texts, taught)
    # A model of format 1 or 2 hashed its texts with their identifiers, so none of that is kept.
    if earlier and _WORDINGS in earlier:
        texts = np.append(texts, earlier[_TEXTS])
        wordings = np.append(wordings, earlier[_WORDINGS])
        bands = np.concatenate([bands, earlier[_BANDS]])
        parities = np.concatenate([parities, earlier[_PARITIES]])
    _, distinct = np.unique(np.hstack([bands, parities]), axis=0, return_index=True)
    return {
        **unlabelled,
        _TEXTS: np.unique(texts),
        _WORDINGS: np.unique(wordings),
        _BANDS: bands[distinct],
        _PARITIES: parities[distinct],
    }


def labelled_hashes(known: Arrays) -> Hashes:
    """Return the hashes of the texts whose labels came from the training data."""
    if _UNLABELLED not in known:
        return known[_TEXTS]
    return np.setdiff1d(known[_TEXTS], known[_UNLABELLED])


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
    if not count:
        return
    exact_copies = int(np.isin(corpus.hashes(), known[_TEXTS]).sum())
    logger.warning(
        "%d of the %d %s texts are also in the training data%s, so the scores may be too high.",
        count,
        len(corpus),
        role,
        "" if exact_copies == count else ", or are near copies of texts there",
    )

"""Nearest neighbours in the pretrained vector space."""

import numpy as np

from capstext.text.bags import Floats
from capstext.text.pretrained import Pretrained
from capstext.text.word_lookup import WordLookup
from capstext.text.words import clip, is_plain_word

_QUERIES_AT_ONCE = 512


def nearest_words(
    words: list[str], vocabulary: list[str], pretrained: Pretrained, count: int, extra: int
) -> dict[str, list[str]]:
    """Find neighbours by cosine, in `vocabulary` and the table's `extra` commonest words."""
    known = dict.fromkeys([*vocabulary, *map(str.lower, table_words(pretrained)[:extra])])
    candidates = list(filter(is_plain_word, known))
    if not words or not candidates:
        return {}
    directions = _directions(candidates, pretrained)
    count = min(count + 1, len(candidates))  # a word is its own nearest
    found = {}
    for first in range(0, len(words), _QUERIES_AT_ONCE):
        queries = words[first : first + _QUERIES_AT_ONCE]
        similarities = _directions(queries, pretrained) @ directions.T
        for word, cosines in zip(queries, similarities, strict=True):
            nearest = np.argpartition(cosines, -count)[-count:]
            nearest = nearest[(-cosines[nearest]).argsort(kind="stable")]
            close = (candidates[n] for n in nearest if cosines[n] > 0)
            found[word] = [other for other in close if other != word]
    return found


def _directions(words: list[str], pretrained: Pretrained) -> Floats:
    """Return unit vectors, [words, dimensions], with zeros for a word without a vector."""
    vectors = pretrained.vectors(list(map(clip, words)))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors


def table_words(pretrained: Pretrained) -> list[str]:
    """List the table's words, or those of its pieces that are whole words."""
    lookup = pretrained.lookup
    if isinstance(lookup, WordLookup):
        return lookup.words
    (kept,) = lookup.rows.nonzero()
    pieces = lookup.tokenizer.decode_batch([[piece] for piece in kept.tolist()])
    spelled = [piece.strip() for piece in pieces]
    bags = lookup.bags([word or "." for word in spelled])
    is_whole = (bags.sizes == 1) & (bags.ids[bags.starts] == lookup.rows[kept])
    return [word for word, whole in zip(spelled, is_whole, strict=True) if whole]

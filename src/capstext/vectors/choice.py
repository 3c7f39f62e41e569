"""Choose the pretrained table for a corpus, and cut it down to what the model will carry."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from capstext.errors import CapstextError
from capstext.text.bags import Floats
from capstext.text.pretrained import STEPS_PER_DEVIATION, PieceLookup, Pretrained
from capstext.text.word_lookup import WordLookup
from capstext.vectors.language import ENGLISH, MIN_ENGLISH_SHARE, whole_word_share
from capstext.vectors.sources import read_vectors
from capstext.vectors.table import PieceTable, WordTable

logger = logging.getLogger(__name__)

MULTILINGUAL = "hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_MAX_PIECES_KEPT_WHOLE = 40_000


def load_pretrained(source: str | None, words: Counter[str], extra: int) -> tuple[Pretrained, str]:
    """Load the table for these training words, and the name that the model records for it."""
    wanted = {form for word in words for form in (word, word.lower())}
    table = read_vectors(source or ENGLISH, wanted=wanted, extra=extra)
    if source is None and isinstance(table, PieceTable):
        share = whole_word_share(PieceLookup(table.tokenizer_json), words)
        if share < MIN_ENGLISH_SHARE:
            logger.info(
                "The English table knows only %.0f%% of this text as whole words, so a "
                "multilingual one is used. --vectors %s would keep the English one.",
                100 * share,
                ENGLISH,
            )
            table = read_vectors(MULTILINGUAL, wanted=wanted, extra=extra)
    if isinstance(table, WordTable):
        return _from_words(table, words), table.source
    return _from_pieces(table, words), table.source


def _from_words(table: WordTable, words: Counter[str]) -> Pretrained:
    lookup = WordLookup(table.words)
    found = lookup.bags(list(words)).ids > 0
    if not found.any():
        raise CapstextError(
            f"{table.source} has a vector for none of the training words. Check that it is for "
            "this language, or pass --vectors none."
        )
    coverage = np.array(list(words.values()))[found].sum() / words.total()
    logger.log(
        logging.INFO if coverage >= 0.5 else logging.WARNING,
        "Vectors: %s, coverage %.1f%% of the training words (%.1f%% of distinct ones); %s kept.",
        table.source,
        100 * coverage,
        100 * found.mean(),
        f"{len(table.words):,}",
    )
    return Pretrained(lookup, _quantised(table.vectors))


def _from_pieces(table: PieceTable, words: Counter[str]) -> Pretrained:
    """Make the table, keeping of a large one only the pieces in the training text's scripts."""
    lookup = PieceLookup(table.tokenizer_json)
    vectors = table.vectors
    kept = np.ones(len(vectors), bool)
    if len(vectors) > _MAX_PIECES_KEPT_WHOLE:
        scripts = _scripts(set("".join(words)))
        pieces = lookup.tokenizer.decode_batch([[piece] for piece in range(len(vectors))])
        foreign = {c for c in set("".join(pieces)) if not _scripts(c) <= scripts}
        kept = np.array([foreign.isdisjoint(piece) for piece in pieces])
        vectors = vectors[kept]
    lookup.rows = np.where(kept, kept.cumsum(), 0).astype(np.int32)  # row 0 is for the rest
    logger.info("Vectors: %s, %s pieces.", table.source, f"{len(vectors):,}")
    return Pretrained(lookup, _quantised(vectors))


def _scripts(characters: Iterable[str]) -> set[str]:
    # A letter's Unicode name starts with its script: LATIN, CYRILLIC, CJK and so on.
    return {unicodedata.name(c, "").partition(" ")[0] for c in characters if c.isalpha()}


def _quantised(vectors: Floats) -> NDArray[np.int8]:
    """Standardise each dimension in place, round, and put a zero row first."""
    vectors -= vectors.mean(0)
    deviations = np.sqrt(np.einsum("rd,rd->d", vectors, vectors) / len(vectors))
    vectors *= STEPS_PER_DEVIATION / np.maximum(deviations, 1e-12)
    table = np.zeros((len(vectors) + 1, vectors.shape[1]), np.int8)
    table[1:] = vectors.round(out=vectors).clip(-127, 127, out=vectors)
    return table

"""Tell English from other languages, by how many words an English tokeniser holds whole."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from capstext.hub import Repository
from capstext.text.pretrained import PieceLookup
from capstext.text.words import clip, is_unspaced, split_chunk
from capstext.vectors.hub import read_tokenizer

ENGLISH = "hf:sentence-transformers/all-MiniLM-L6-v2"

# The share of letters that stand in words the English table holds whole. English text has 0.7
# or more, even in tweets; other languages have 0.45 or less.
MIN_ENGLISH_SHARE = 0.55
# One text strays further. Of English ones, 3 in 100 at most have less than this.
_MIN_SHARE_OF_A_TEXT = 0.4
_MIN_LETTERS = 20  # a shorter text cannot be judged
_MIN_JUDGED_TEXTS = 10
_SAMPLED_TEXTS = 1000
_SAMPLED_CHARACTERS = 500


def is_english(words: Counter[str], advice: str) -> bool:
    """Say whether the words are English, by a tokeniser which is all that this downloads."""
    return whole_word_share(_english_lookup(advice), words) >= MIN_ENGLISH_SHARE


def foreign_share(texts: Sequence[str], advice: str) -> float:
    """Estimate the share of the texts that are not English."""
    lookup = _english_lookup(advice)
    words_of_texts = [
        Counter(word for chunk in text[:_SAMPLED_CHARACTERS].split() for word in split_chunk(chunk))
        for text in texts[:: 1 + len(texts) // _SAMPLED_TEXTS]
    ]
    judged = [words for words in words_of_texts if _letters(words).total() >= _MIN_LETTERS]
    if len(judged) < _MIN_JUDGED_TEXTS:
        return float(whole_word_share(lookup, sum(words_of_texts, Counter())) < MIN_ENGLISH_SHARE)
    shares = np.array([whole_word_share(lookup, words) for words in judged])
    return float((shares < _MIN_SHARE_OF_A_TEXT).mean())


def whole_word_share(lookup: PieceLookup, words: Counter[str]) -> float:
    """Measure the share of the text's letters that stand in words which are one ASCII piece."""
    letters = _letters(words)
    if not letters:
        return 1.0
    piece_counts = lookup.bags([clip(word) for word in letters]).sizes
    is_whole = (piece_counts == 1) & np.array([word.isascii() for word in letters])
    return float(np.array(list(letters.values()))[is_whole].sum() / letters.total())


def _english_lookup(advice: str) -> PieceLookup:
    file = Repository.named(ENGLISH, advice).fetch("tokenizer.json")
    assert file
    tokenizer_json, _ = read_tokenizer(file)
    return PieceLookup(tokenizer_json)


def _letters(words: Counter[str]) -> Counter[str]:
    """Count the letters in all the uses of each word. One of Chinese or Thai counts for three."""
    return Counter(
        {
            word: count * len(word) * (3 if is_unspaced(word) else 1)
            for word, count in words.most_common(50_000)
            if word.isalpha()
        }
    )

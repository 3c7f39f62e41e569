"""The native code cuts and numbers words exactly as the Python that defines them."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from capstext import native
from capstext.text.feature_names import character_ngrams, spelling, syllables
from capstext.text.features import FeatureIndex
from capstext.text.featuriser import Featuriser
from capstext.text.pretrained import PieceLookup
from capstext.text.word_numbers import WordNumbers

pytestmark = pytest.mark.usefixtures("native_code")

PARTS = [
    *"ntsdmNT'_-.9 \t\x1c\0#",
    "n't",
    "'re",
    "'VE",
    "'ll",
    "do",
    "x" * 41,
    *"é’İ雨😀²\x85\ud800",
]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=12).map("".join) | st.text(max_size=8)


def listed(bags):
    return [
        bags.ids[start:][:size].tolist()
        for start, size in zip(bags.starts, bags.sizes, strict=True)
    ]


@settings(max_examples=400)
@given(st.lists(TEXTS, max_size=4))
@example(["Don't n't don't_ can'tt it's it'sx 'S" + "ab" * 30 + "n't", "", "café Cafe cafe’s"])
def test_texts_get_the_same_words_and_numbers(texts):
    featuriser = Featuriser("words")
    ours, defined = featuriser.numbers(), WordNumbers(featuriser.words_of)
    assert type(ours) is not WordNumbers
    assert listed(ours.number_texts(texts)) == listed(defined.number_texts(texts))
    assert ours.words == defined.words


@pytest.mark.parametrize("extract", [character_ngrams, spelling])
@settings(max_examples=200)
@given(words=st.lists(TEXTS.filter(bool), min_size=1, max_size=4))
def test_words_get_the_same_features(extract, words):
    index = FeatureIndex.fit(extract, [(word, 1) for word in words[::2]], 1000)
    numbers = {name: number for number, name in enumerate(index.names, 1)}
    assert listed(index.bags(words)) == [[numbers.get(x, 0) for x in extract(w)] for w in words]


def test_only_a_model_that_learned_syllables_reads_them():
    words = ["đá", "Trà đá", "cà phê sữa"]
    for is_on in False, True:
        index = FeatureIndex.fit(spelling, [(x, 1) for x in words], 1000, with_syllables=is_on)
        found = [[index.names[n - 1] for n in own] for own in listed(index.bags(words))]
        assert found == [[*spelling(word), *syllables(word) * is_on] for word in words]
        assert ("\x02đá\x03" in found[1]) == is_on


@given(st.lists(st.text("abcA9é'\0", max_size=9) | st.just("ab" * 60), min_size=1, max_size=5))
def test_words_get_the_tokenisers_pieces(words):
    pieces = ["[UNK]", "a", "ab", "abb", "b", "c", "9", "'", "##a", "##b", "##ba", "##bab", "##9"]
    tokenizer = Tokenizer(models.WordPiece({x: n for n, x in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    lookup = PieceLookup(tokenizer.to_str())
    assert lookup._lexicon
    expected = [[n + 1 for n in tokenizer.encode(word).ids] or [0] for word in words]
    assert listed(lookup.bags(words)) == expected


def test_a_lexicon_keeps_its_numbers_as_it_grows():
    lexicon, keys = native.core.Lexicon([]), np.arange(50_000) * (2**32 + 7)
    lexicon.keys(keys[::2].copy(), True)
    found = np.frombuffer(lexicon.keys(keys, False), np.int32)
    assert found[::2].tolist() == list(range(1, 25_001)) and not found[1::2].any()

"""The native code cuts and numbers words exactly as the Python that defines them."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from capstext import native
from capstext.text.bags import Bags
from capstext.text.feature_names import character_ngrams, pair_keys, spelling, syllables
from capstext.text.features import FeatureIndex
from capstext.text.featuriser import Featuriser
from capstext.text.identifiers import masked
from capstext.text.masking import masked_texts
from capstext.text.offsets import WordOffsets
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
    "y" * 11,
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


@given(st.lists(st.lists(TEXTS, max_size=4), max_size=3))
def test_tokens_get_the_same_words_and_numbers(sentences):
    featuriser = Featuriser("tokens")
    ours, defined = featuriser.numbers(), WordNumbers(featuriser.words_of)
    assert type(ours) is not WordNumbers
    assert listed(ours.number(sentences)) == listed(defined.number(sentences))
    assert ours.words == defined.words


@given(st.lists(TEXTS, max_size=4).map(" ".join))
def test_words_get_the_same_offsets(text):
    featuriser = Featuriser("words")
    ours, defined = featuriser.offsets(), WordOffsets(featuriser.unclipped_words)
    assert type(ours) is not WordOffsets
    np.testing.assert_array_equal(ours.find(text), defined.find(text))


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"aB1 -.,@٣", "12", "xyz", "%40", "abcdefg"])).map("".join))
@example("a1b2cd")
@example("a" * 14 + "12")
@example("ann%40example")
@example("1 2-3 4 5 6")
def test_no_text_with_an_identifier_is_passed_over(text):
    assert masked_texts([text, "in 1999"])[0].split() == masked(text).split()


def test_a_lexicon_keeps_its_numbers_as_it_grows():
    """Its keys are short, long or not ASCII, and some differ only by a NUL at the end."""
    endings = "", "\0", "é", "x" * 8, "x" * 20
    words = [f"{number}{ending}" for number in range(5000) for ending in endings]
    lexicon = native.core.Lexicon([])
    for _ in range(2):
        assert list(map(lexicon.add, words)) == list(range(1, len(words) + 1))


def test_pairs_are_found_by_the_keys_that_define_them():
    draw = np.random.default_rng(0)
    forms = draw.integers(0, 30, 50, np.int32)
    texts = Bags.of(draw.integers(0, 50, 1000, np.int32), np.full(200, 5))
    keys = pair_keys(forms[texts.ids], texts.starts)
    known = np.unique(keys)[1::2].copy()
    lexicon, found = native.core.Lexicon([]), np.empty(len(keys), np.int32)
    lexicon.add_keys(known)
    lexicon.pairs(texts.arrays(), forms, found)
    numbers = {key: number for number, key in enumerate(known, 1)}
    assert found.tolist() == [numbers.get(key, 0) for key in keys]

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capstext.text.bags import Bags
from capstext.text.feature_names import character_ngrams, spelling
from capstext.text.featuriser import Featuriser
from capstext.text.sums import sum_rows


def words(text):
    return [word for chunk in text.split() for word in Featuriser("words").words_of(chunk)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It’s GOOD, isn't it?!", "it 's good , is n't it ? !"),
        ("it 's good , is n't it", "it 's good , is n't it"),
        ("l'été o'sullivan", "l ' été o ' sullivan"),
        (unicodedata.normalize("NFD", "Café crème"), "café crème"),
        ("हिन्दी किताब।", "हिन्दी किताब ।"),
        ("我爱iPhone15手机。", "我 爱 iphone15 手 机 。"),
        ("コーヒーが", "コ ー ヒ ー が"),
        ("วันนี้", "วั น นี้"),
        ("안녕 하세요", "안녕 하세요"),
        ("ok👍🏽👨‍👩‍👧", "ok 👍🏽 👨‍👩‍👧"),
        ("co\u00adop\u200b", "coop"),
        ("ca\u2060t\u200cs\ufe0f \u2066a\u2069", "cats a"),
        ("می\u2060\u200cروم क्\u200dष ❤\ufe0f", "می\u200cروم क्\u200dष ❤\ufe0f"),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@given(st.text("abN'té-,.7 中วั", max_size=30))
def test_splitting_loses_nothing(text):
    assert "".join(words(text)) == "".join(text.lower().split())


def test_feature_names_stay_as_saved_models_know_them():
    def shown(features):
        return " ".join(features).translate(str.maketrans("\x02\x03\x04\x05\x06", "<>SFL"))

    assert (
        shown(spelling("Ab-12")) == "<ab-12> SXx-d FX L5 <a <ab <ab- <ab-1 2> 12> -12> b-12> ab-12>"
    )
    assert shown(character_ngrams("cat")) == "<cat> <ca cat at> <cat cat>"
    assert shown(character_ngrams("中文")) == "<中文> 中 文 <中 中文 文> <中文 中文>"


@pytest.mark.parametrize(("count", "width"), [(3, 40), (900, 4), (900, 40)])
def test_bags_add_their_rows(count, width):
    draw = np.random.default_rng(0)
    table, sizes = draw.integers(-127, 127, (50, width), np.int8), draw.integers(1, 9, count)
    bags = Bags.of(draw.integers(0, 50, sizes.sum()), sizes)
    expected = [table[ids].sum(0) for ids in np.split(bags.ids, bags.starts[1:])]
    np.testing.assert_array_equal(sum_rows(bags, table), expected)

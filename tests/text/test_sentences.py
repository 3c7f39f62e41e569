import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capstext.text.segmenter import Segmenter
from capstext.text.sentences import split_sentences, split_tokens


@pytest.mark.parametrize(
    ("text", "known", "tokens"),
    [
        ("A well-known (3.14) fact...", (), "A well-known ( 3.14 ) fact ..."),
        (
            "@ann #fun: https://a.org/b?c=1, a@b.org.",
            (),
            "@ann #fun : https://a.org/b?c=1 , a@b.org .",
        ),
        ("Ann’s dog doesn't", (), "Ann ’s dog does n't"),
        ("Dr. Lee, U.S.A.", (), "Dr. Lee , U.S.A."),
        ("मैं हिन्दी बोलता हूँ।", (), "मैं हिन्दी बोलता हूँ ।"),
        ("cafe\u0301, 👍🏽👨‍👩‍👧", (), "cafe\u0301 , 👍🏽 👨‍👩‍👧"),
        ("我爱北京。コーヒーです", {"北京"}, "我 爱 北京 。 コーヒー で す"),
        ("ฉันกินข้าว", {"ฉัน", "กิน", "ข้าว"}, "ฉัน กิน ข้าว"),
        ("a’ chat 's d'fhàg 'e'", {"a'", "'s", "d'"}, "a’ chat 's d' fhàg ' e '"),
        ("don't, Ann's", {"don't", "'s"}, "don't , Ann 's"),
    ],
)
def test_tokens(text, known, tokens):
    assert split_tokens(text, known) == tokens.split()


def test_sentences():
    sentences = ["Dr. J. Lee paid 3.50, e.g. in cash.", '"Why?"', "See Fig. 2!", "好。", "好"]
    assert split_sentences(" ".join(sentences), {"fig."}) == sentences


@pytest.mark.parametrize("end", ["۔ ", "։ ", "። ", "።", ".\u200f ", "\u2029", "?» "])
def test_other_ends_of_sentences(end):
    first, _ = Segmenter().sentences([f"אב גד{end}הו זח"])[0]
    assert "".join(first.words) == f"אבגד{end.strip()}"


@given(st.text() | st.text("aA1.'’-@# \n!好ก\u0301"), st.sampled_from([(), {"a'", "'a", "a."}]))
def test_no_character_is_lost(text, known):
    tokens = [t for sentence in split_sentences(text, known) for t in split_tokens(sentence, known)]
    assert all(tokens)
    assert "".join(tokens) == "".join(text.split())


@pytest.mark.parametrize("unit", ["a", ".", "a.", "a'", "a+", "www.", "1,", "\u0301", "A. "])
def test_time_is_linear(unit):
    start = time.process_time()
    for sentence in split_sentences(unit * 20_000, {"a'"}):
        split_tokens(sentence, {"a'"})
    assert time.process_time() - start < 3

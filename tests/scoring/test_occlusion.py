"""Explanations by occlusion, for the baselines, the paper's networks and taggers."""

import pytest
import toy

import capstext


@pytest.mark.parametrize(
    "settings",
    [{"arch": "cnn"}, {"arch": "lstm"}, {"preset": "paper", "epochs": 2, "max_length": 6}],
    ids=str,
)
def test_a_term_is_the_fall_in_probability_without_the_word(settings):
    model = capstext.train(*toy.texts(90), vectors="none", set=toy.QUICK | settings)
    words = ["We", "saw", "SOUP", "today"]
    empty, result = model.explain(["", " ".join(words)])
    column = model.labels.index(result.label)
    shortened = [" ".join(words[:n] + words[n + 1 :]) for n in range(4)]
    whole, *left = model.predict_proba([" ".join(words), *shortened])[:, column]
    assert (result.method, result.bias, empty.words) == ("occlusion", None, [])
    assert [word.text for word in result.words] == words
    assert result.score == pytest.approx(whole, abs=1e-5)
    assert [word.contribution for word in result.words] == pytest.approx(whole - left, abs=1e-5)

    if "max_length" in settings:
        (long,) = model.explain(["the soup " * 2000])
        assert [word.contribution for word in long.words[6:]] == [0] * 3994
    else:
        with pytest.raises(capstext.CapstextError, match="at most 2,048"):
            model.explain(["the soup " * 2000])


@pytest.mark.parametrize("settings", [{}, {"arch": "lstm"}, {"preset": "paper"}], ids=str)
def test_a_tag_is_explained_by_the_word_that_decides_it(settings):
    model = capstext.train(*toy.sentences(200), set=toy.QUICK | {"epochs": 3} | settings)
    text = "the  dog they find the walk ."
    (result,) = model.explain([text], token=5)
    assert (result.method, result.label, result.token) == ("occlusion", "NOUN", 5)
    assert result.confidence == pytest.approx(model.predict_proba([text])[0][5].max(), abs=1e-5)
    assert [text[word.start : word.end] for word in result.words] == text.split()
    assert max(result.words, key=lambda word: word.contribution).start >= text.index("the walk")
    (listed,) = model.explain([text.split()], token=-2)
    assert [word[3:] for word in listed.words] == [word[3:] for word in result.words]


def test_a_tagger_explains_its_least_certain_word_by_default(tagger):
    sentence = ["the", "dog", "zzz", "qqq", "they", "see", "."]
    result, empty = tagger.explain([sentence, []])
    assert result.token == tagger.predict_proba([sentence])[0].max(1).argmin()
    assert (empty.token, empty.words) == (None, [])
    with pytest.raises(capstext.CapstextError, match="no token 7"):
        tagger.explain([sentence], token=7)

"""Unusual texts, as a trained model meets them."""

import subprocess
import sys
import unicodedata
import weakref
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

import capstext
from capstext import CapstextError
from capstext.config import Config
from capstext.data.summary import Summary
from capstext.families.fast import FastClassifier
from capstext.scoring.word_cache import WordCache
from capstext.text.featuriser import Featuriser


def test_blank_text_is_dropped_in_training_and_gets_label_frequencies():
    texts = [f"soup {n}" for n in range(30)] + [f"goal {n}" for n in range(10)] + ["", " "]
    model = capstext.train(texts, ["a"] * 30 + ["b"] * 12, vectors="none", set=toy.QUICK)
    shares = model.predict_proba(["", "goal", " \n", None, "\u200b"])
    np.testing.assert_allclose(shares[[0, 2, 3, 4]], [[0.75, 0.25]] * 4)
    assert shares[1, 1] > 0.5


@pytest.mark.parametrize("text", ["soup", "😀👍🏽", "qwzx vbnm", "\x00", "\ud800", "x" * 100_000])
def test_odd_texts_give_finite_results(classifier, tagger, text):
    assert classifier.predict_proba([text]).sum() == pytest.approx(1)
    assert tagger.predict_proba([[text, ""]])[0].sum() == pytest.approx(2)


@given(st.text(max_size=40))
def test_any_text_scores_alike_alone_padded_and_decomposed(classifier, text):
    decomposed = unicodedata.normalize("NFD", text)
    together = classifier.predict_proba([text, "the soup " * 40, decomposed])
    np.testing.assert_allclose(together[[0, 2]], classifier.predict_proba([text] * 2), atol=1e-5)


def test_accents_and_apostrophes_have_one_spelling():
    texts = ["le café n't fermé", "l'été là-bas"] * 10
    model = capstext.train(texts, ["a", "b"] * 10, vectors="none", set=toy.QUICK)
    typed = [unicodedata.normalize("NFD", text).replace("'", "’") for text in texts[:2]]
    np.testing.assert_array_equal(model.predict_proba(typed), model.predict_proba(texts[:2]))


@pytest.mark.parametrize(
    ("cues", "filler"),
    [
        (("下雨", "足球"), "我们今天看到了"),
        (("ฝนตก", "ฟุตบอล"), "วันนี้เราเห็น"),
        (("あめ", "サッカー"), "きょうはみた"),
    ],
)
def test_it_learns_scripts_without_spaces(cues, filler):
    cuts = [(start, end) for start in range(5) for end in range(start + 1, 7)]
    texts = [filler[:start] + cue + filler[start:end] for start, end in cuts for cue in cues]
    model = capstext.train(texts, [0, 1] * len(cuts), vectors="none", set=toy.QUICK)
    assert model.predict([filler + cue + filler for cue in cues]) == [0, 1]


@pytest.mark.parametrize("inputs", ["soup", b"soup", None, 3, [3], [["soup"]], {"text": "soup"}])
def test_what_is_not_a_list_of_texts_is_refused(classifier, inputs):
    with pytest.raises(CapstextError, match="Pass"):
        classifier.predict(inputs)


def test_a_tagger_never_reads_a_string_as_characters(tagger):
    with pytest.raises(CapstextError, match="one string"):
        tagger.predict("the dog")
    with pytest.raises(CapstextError, match="Input 2 holds a token that is not text"):
        tagger.predict([["the"], ["the", 3]])
    assert tagger.predict(["they walk the walk."]) == [["PRON", "VERB", "DET", "NOUN", "PUNCT"]]


@pytest.mark.parametrize("container", [tuple, iter, np.array, pd.Series])
def test_any_sequence_of_texts_will_do(classifier, container):
    assert classifier.predict(container(["the soup", "a goal"])) == ["food", "sport"]


def test_a_text_over_the_limit_is_refused(classifier, tagger):
    huge = "word " * 2_000_001
    for model, inputs in (classifier, [huge]), (tagger, [huge]), (tagger, [[huge]]):
        with pytest.raises(CapstextError, match=r"Input 1.*10 MB"):
            model.predict(inputs)
    with pytest.raises(CapstextError, match="10 MB"):
        capstext.train([huge, "b"], ["a", "b"], vectors="none")


def test_a_very_long_text_is_read_to_its_end(classifier):
    start = "the " * 99_990
    short, food, sport = classifier.predict_proba(
        ["rain", start + "soup " * 10, start + "goal " * 10]
    )
    assert food[0] > sport[0] and sport[1] > food[1]
    np.testing.assert_allclose(short, classifier.predict_proba(["rain"])[0], atol=1e-5)


def test_a_very_long_sentence_is_tagged_as_if_whole(tagger):
    phrase = ["they", "walk", "the", "walk", "."]
    _, long = tagger.predict_proba([["the"], phrase * 20_000])
    (short,) = tagger.predict_proba([phrase * 3])
    np.testing.assert_allclose(long[5:-5], np.tile(short[5:10], (19_998, 1)), atol=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_one_long_text_does_not_pad_the_short_ones(classifier_folder):
    # Padded to one length, these inputs would take over 25 GB.
    script = f"""
import capstext
model = capstext.load({str(classifier_folder)!r})
assert len(model.predict(["the soup"] * 1000 + ["goal " * 100_000] + ["rain"] * 1000)) == 2001
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    kilobytes = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True
    ).stdout
    assert int(kilobytes) < 1_000_000


def test_training_reads_a_very_long_text_among_short_ones():
    texts, labels = toy.texts(90)
    settings = toy.QUICK | {"epochs": 1, "holdout": 0}
    model = capstext.train(
        [*texts, "the " * 99_999 + "zebra"], [*labels, "food"], vectors="none", set=settings
    )
    assert model.predict_proba(["zebra"])[0, 0] > model.predict_proba(["qqqqq"])[0, 0]


def test_long_texts_are_learned_from_excerpts_all_over_them():
    cues, filler = {"food": "soup", "weather": "rain"}, ["the", "a", "they", "see"] * 100
    labels = list(cues) * 60
    texts = [" ".join([*filler[: n % 7 + 100], *[cues[x]] * 30]) for n, x in enumerate(labels)]
    settings = toy.QUICK | {"excerpt_words": 40, "ngram_votes": False, "holdout": 0}
    model = capstext.train(texts, labels, vectors="none", set=settings)
    assert model.predict(texts) == labels


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [([200] * 500, None), ([30] * 200_000, None), ([800] * 2000, 160), ([9] * 9999 + [2000], None)],
)
def test_only_many_long_texts_are_cut_to_excerpts(lengths, expected):
    data = Summary(Counter("ab"), Counter(a=sum(lengths)), np.array(lengths))
    assert FastClassifier().resolve(Config(), data).excerpt_words == expected


@pytest.mark.parametrize(("copies", "expected"), [(10, 1), (60, 11 / 601)])
def test_in_long_texts_a_word_that_repeats_weighs_less(copies, expected):
    texts = [f"{'soup ' * copies}rain {number}" for number in range(10)]
    settings = {"epochs": 1, "holdout": 0, "width": 16}
    model = capstext.train(texts, list("ab" * 5), preset="fast", vectors="none", set=settings)
    votes = model._pipeline.scorer.votes
    soup, rain = votes.ngram_table[votes.describe(["soup", "rain"])["form"], -1] ** 0.5
    assert soup / rain == pytest.approx(expected, rel=0.01)


def test_a_dropped_model_is_freed_at_once(classifier_folder):
    model = capstext.load(classifier_folder)
    model.predict(["the soup"])
    cache = weakref.ref(model._pipeline.scorer._cache)
    del model
    assert cache() is None


def test_the_word_cache_is_bounded_and_stays_right():
    described = []

    def describe(words):
        described.extend(words)
        return {"length": np.array([len(word) for word in words])}

    cache = WordCache(Featuriser("words").numbers, describe, capacity=10)
    for length in [*range(1, 40), 39]:
        numbered, tables = cache.look_up([["x" * length, "kept"]])
        assert tables["length"][numbered.ids].tolist() == [length, 4]
        assert numbered.ids.max() <= 12
    assert described.count("kept") < 10


def test_the_word_cache_recovers_from_an_interruption():
    def describe(words):
        if "stop" in words:
            raise KeyboardInterrupt
        return {"length": np.array([len(word) for word in words])}

    cache = WordCache(Featuriser("words").numbers, describe)
    with pytest.raises(KeyboardInterrupt):
        cache.look_up([["one", "stop"]])
    numbered, tables = cache.look_up([["one"]])
    assert tables["length"][numbered.ids].tolist() == [3]


def test_evaluating_against_a_column_of_ids_is_refused(classifier):
    with pytest.raises(capstext.CapstextError, match="3,000 labels that the model lacks"):
        classifier.evaluate(["the soup"] * 3000, [f"id{n}" for n in range(3000)])

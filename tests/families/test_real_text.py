"""The default settings on a slice of real text, scored on rows that are not test data.

Each floor lies about three points under the usual score, so that a loss of five points fails.
"""

import pytest
import toy
from udtools import udeval

import capstext


@pytest.fixture(scope="module")
def questions(public_data):
    lines = (public_data / "trec" / "TREC.train").read_text("latin-1").splitlines()
    return [line.partition(" ")[2] for line in lines], [line.partition(":")[0] for line in lines]


def test_the_default_classifier_on_three_hundred_questions(questions, need_download):
    need_download("sentence-transformers/all-MiniLM-L6-v2")
    need_download("intfloat/e5-base-v2")
    texts, labels = questions
    model = capstext.train(texts[:300], labels[:300])
    assert model.evaluate(texts[1300:1800], labels[1300:1800]).accuracy >= 0.86  # fast gets 0.76


def test_the_fast_classifier_on_a_thousand_questions(questions, need_download):
    need_download("sentence-transformers/all-MiniLM-L6-v2")
    texts, labels = questions
    dev = texts[1000:1300], labels[1000:1300]
    model = capstext.train(texts[:1000], labels[:1000], dev=dev, preset="fast")
    assert model.evaluate(texts[1300:], labels[1300:]).accuracy >= 0.82


@pytest.fixture(scope="module")
def gaelic_folder(public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaelic") / "model"
    capstext.train(public_data / "gd" / "train_10.txt", set={"holdout": 0}, out=folder)
    return folder


def test_the_default_tagger_on_a_tenth_of_the_gaelic_treebank(public_data, gaelic_folder):
    assert capstext.load(gaelic_folder).evaluate(public_data / "gd" / "dev.txt").accuracy >= 0.705


def test_the_official_scorer_agrees_with_evaluate(public_data, gaelic_folder, tmp_path):
    gold, tagged = public_data / "gd" / "gd_arcosg-ud-dev.conllu", tmp_path / "tagged.conllu"
    assert toy.run("predict", gaelic_folder, gold, "--out", tagged).returncode == 0
    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, tagged)))
    accuracy = capstext.load(gaelic_folder).evaluate(gold).accuracy
    assert 0.4 < official["UPOS"].f1 == pytest.approx(accuracy, abs=1e-12)

"""The default settings on a slice of real text, scored on rows that are not test data.

Each floor lies about three points under the usual score, so that a loss of five points fails.
"""

import capstext


def test_the_fast_classifier_on_a_thousand_questions(public_data, need_download):
    need_download("sentence-transformers/all-MiniLM-L6-v2")
    lines = (public_data / "trec" / "TREC.train").read_text("latin-1").splitlines()
    texts = [line.partition(" ")[2] for line in lines]
    labels = [line.partition(":")[0] for line in lines]
    dev = texts[1000:1300], labels[1000:1300]
    model = capstext.train(texts[:1000], labels[:1000], dev=dev, preset="fast")
    assert model.evaluate(texts[1300:], labels[1300:]).accuracy >= 0.82


def test_the_default_tagger_on_a_tenth_of_the_gaelic_treebank(public_data):
    model = capstext.train(public_data / "gd" / "train_10.txt", set={"holdout": 0})
    assert model.evaluate(public_data / "gd" / "dev.txt").accuracy >= 0.705

"""A tagger reads the syllables of words that have spaces inside."""

import runpy
from itertools import product

import numpy as np

import capstext
from capstext.portable.folder import export
from capstext.storage.folder import read_model

ENDS = ["nguyên", "trường", "khoảng", "thuyền", "nghiệp", "chuyện", "phương", "truyền"]
TAGS = {"nhà": "NOUN", "làm": "VERB"}


def test_a_new_word_is_tagged_by_its_middle_syllable_here_and_in_the_kit(tmp_path):
    # No prefix or suffix reaches the middle, and each word occurs once.
    words = [f"{a} {middle} {z}" for a, z, middle in product(ENDS, ENDS, TAGS)]
    known, new = [[word] for word in words[:100]], [[word] for word in words[100:]]
    tags = [[TAGS[word.split()[1]]] for word in words]
    settings = {"holdout": 0, "epochs": 15, "width": 32}
    model = capstext.train(
        known, tags[:100], task="tag", preset="fast", set=settings, out=tmp_path / "model"
    )
    assert model.predict(new) == tags[100:]
    export(read_model(tmp_path / "model"), tmp_path / "kit")
    kit = runpy.run_path(str(tmp_path / "kit/predict.py"))["Exported"](tmp_path / "kit")
    found = [kit.predict(each)["confidences"] for each in new]
    expected = [each.max(1) for each in model.predict_proba(new)]
    np.testing.assert_allclose(found, expected, atol=1e-4)

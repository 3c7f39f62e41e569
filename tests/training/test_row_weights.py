"""Weights for rows, in training."""

import commands
import numpy as np
import pytest
import toy

import capstext
from capstext.sklearn import CapsuleClassifier

# Each text has both labels, so the weights alone decide.
TEXTS, LABELS = ["soup", "soup", "goal", "goal"] * 8, ["a", "b", "a", "b"] * 8
WEIGHTS = [9, 1, 1, 9] * 8
SETTINGS = toy.QUICK | {"vectors": "none", "holdout": 0, "epochs": 15}


@pytest.mark.parametrize("kind", ["network", "n-grams", "margin loss", "linear votes", "tags"])
def test_the_heavier_row_wins(kind, request):
    settings = SETTINGS | {
        "network": {"ngram_votes": False},
        "n-grams": {"learning_rate": 1e-9, "arch": "cnn"},
        "margin loss": {"preset": "paper", "learning_rate": 0.003, "epochs": 30, "dropout": 0},
        "linear votes": {"preset": "few-shot", "vectors": None, "learning_rate": 1e-9},
    }.get(kind, {})
    if kind == "linear votes":
        settings["encoder"] = request.getfixturevalue("encoders")["plain"]
    data = (
        [[[x] for x in column] for column in (TEXTS, LABELS)] if kind == "tags" else (TEXTS, LABELS)
    )
    for weights, expected in (WEIGHTS, ["a", "b"]), ([1, 9, 9, 1] * 8, ["b", "a"]):
        model = capstext.train(
            *data, weights=weights, set=settings, task="tag" if kind == "tags" else None
        )
        assert np.hstack(model.predict(["soup", "goal"])).tolist() == expected


def test_a_row_of_weight_zero_is_left_out():
    options = {"set": SETTINGS | {"epochs": 2}}
    weighted = capstext.train(
        [*TEXTS, "rain"], [*LABELS, "c"], weights=[1e300] * 32 + [0], **options
    )
    plain = capstext.train(TEXTS, LABELS, **options)
    np.testing.assert_allclose(weighted.predict_proba(TEXTS), plain.predict_proba(TEXTS), atol=1e-4)


def test_the_command_and_the_estimator_take_them(tmp_path):
    lines = map("{},{},{}".format, TEXTS, LABELS, WEIGHTS)
    (tmp_path / "a.csv").write_text("\n".join(["text,label,votes", *lines]))
    flags = "--weight-column", "votes", *toy.set_flags(SETTINGS)
    commands.run("train", tmp_path / "a.csv", "--out", tmp_path / "m", *flags)
    estimator = CapsuleClassifier(set=SETTINGS).fit(TEXTS, LABELS, sample_weight=np.array(WEIGHTS))
    for model in capstext.load(tmp_path / "m"), estimator:
        assert model.predict_proba(["soup", "goal"]).diagonal().min() > 0.65

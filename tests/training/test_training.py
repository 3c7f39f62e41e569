"""Training on imperfect data, and the scores that it reports."""

import logging
import random

import numpy as np
import pandas as pd
import pytest
import torch
import toy

import capstext
from capstext import CapstextError
from capstext.config import Config
from capstext.inference.model import Model
from capstext.storage.folder import read_model
from capstext.training import fit_queue
from capstext.training.objectives.softmax import usual_calibration


def train(*data, set=None, **options):
    return capstext.train(*data, vectors="none", set=toy.QUICK | (set or {}), **options)


def test_integer_labels_come_back_as_integers_and_match_a_file(tmp_path):
    texts, names = toy.texts(90)
    numbers = [{"food": 10, "sport": 2, "weather": 0}[name] for name in names]
    train(pd.DataFrame({"Review": texts, "Label": numbers}), out=tmp_path / "model")
    model = capstext.load(tmp_path / "model")
    assert model.labels == [0, 2, 10]
    assert [type(label) for label in model.predict(["soup"])] == [int]
    assert model.evaluate(toy.write_csv(tmp_path / "test.csv", texts, numbers)).accuracy == 1


def test_boolean_labels_match_ones_and_zeros(caplog):
    model = train(["soup", "goal"], [True, False])
    assert model.predict(["soup"])[0] is True
    assert model.evaluate(["soup", "goal"], [1, 0]).accuracy == 1
    assert "lacks" not in caplog.text


def test_a_tiny_hold_out_is_flagged(caplog):
    train(*toy.texts(30))
    assert "only 6 examples. folds=5" in caplog.text


def test_labels_in_another_case_are_the_models_own(classifier):
    result = classifier.evaluate(["the soup", "a goal"], ["FOOD", "Sport"])
    assert (result.accuracy, list(result.per_label)) == (1, ["food", "sport"])


def test_rare_and_unknown_labels_are_counted_and_training_goes_on(caplog):
    texts, labels = toy.texts(90)
    dev = (["new soup", "new goal", "new piano"], ["food", "sport", "music"])
    model = train([*texts, "one poem"], [*labels, "art"], dev=dev)
    assert model.labels == ["art", "food", "sport", "weather"]
    assert "1 of the labels have only one example (art)" in caplog.text
    assert "1 texts have a label that the training data lacks (music)" in caplog.text
    result = model.evaluate(*dev)
    assert result.accuracy == pytest.approx(2 / 3)
    assert result.per_label["music"].recall == 0


def test_two_rows_are_enough_to_train(caplog):
    assert train(["soup", "goal"], ["food", "sport"]).predict(["goal", "soup"]) == ["sport", "food"]
    assert "neither scored nor calibrated" in caplog.text


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((["a", "b"], ["x", "x"]), {}, "only one class"),
        (([], []), {}, "no "),
        ((["text"] * 4002, [*range(2001)] * 2), {}, "limit of 2,000"),
        (toy.texts(30)[::-1], {}, "texts come first"),
        (toy.texts(9), {"folds": "3"}, "^folds must be between 2"),
        (toy.texts(9), {"out": 3}, "Expected a path"),
        (toy.texts(9), {"folds": 1}, "^folds must be between 2"),
        (toy.texts(9), {"folds": 10}, "^folds must be between 2"),
        (toy.texts(9), {"folds": 3, "dev": toy.texts(3)}, "Choose one"),
        (toy.texts(9), {"arch": "tree"}, "arch cannot be 'tree'"),
        (toy.texts(9), {"task": "parse"}, "classify, regress or tag"),
        (toy.texts(9), {"set": {"epoch": 1}}, "no setting 'epoch'.*epochs"),
        (toy.texts(9), {"set": {"dropout": 1}}, "dropout cannot be 1"),
        (toy.texts(9), {"device": "cuda:99"}, 'device="cpu"'),
        (toy.texts(9), {"device": "abacus"}, 'device="cpu"'),
        (toy.texts(9), {"config": "absent.toml"}, "absent.toml"),
        (toy.sentences(9), {"set": {"ngram_votes": True}}, "setting of the fast classifier"),
    ],
)
def test_mistakes_are_explained(data, options, message):
    with pytest.raises(CapstextError, match=message):
        train(*data, **options)


def test_flags_override_set_which_overrides_the_file(tmp_path):
    (tmp_path / "c.toml").write_text("seed = 1\nepochs = 9\ndropout = 0.2\ndilations = [3]\n")
    options = {"config": tmp_path / "c.toml", "set": {"seed": 2, "epochs": 1}, "seed": 3}
    train(*toy.texts(30), out=tmp_path / "model", **options)
    config = read_model(tmp_path / "model").manifest.config
    assert (config.seed, config.epochs, config.dropout, config.dilations) == (3, 1, 0.2, (3,))


def test_rows_sorted_by_label_train_as_well():
    rows = sorted(zip(*toy.texts(300), strict=True), key=lambda row: row[1])
    model = train(*zip(*rows, strict=True), set={"ngram_votes": False, "epochs": 4})
    assert model.evaluate(*toy.texts(90, seed=1)).accuracy >= 0.95


def test_texts_shared_with_the_training_data_are_counted(classifier, caplog):
    texts, labels = toy.texts(150)
    classifier.evaluate([texts[0].upper(), texts[1], "new soup"], [*labels[:2], "food"])
    assert "2 of the 3 evaluation texts are also in the training data" in caplog.text
    train(texts[:30], labels[:30], dev=(texts[25:40], labels[25:40]))
    assert "5 of the 15 dev texts" in caplog.text


@pytest.mark.parametrize("options", [{}, {"folds": 4}])
def test_scores_come_from_unseen_rows_and_the_model_then_learns_them_all(options, tmp_path, caplog):
    # Each text is its own word with an arbitrary label, so only memory can get it right.
    draw = random.Random(0)
    texts = ["".join(draw.choices("abcdefghijklmnop", k=9)) for _ in range(200)]
    labels = [draw.choice("xxy") for _ in texts]
    model = train(texts, labels, out=tmp_path / "model", set={"epochs": 15}, **options)
    validation = read_model(tmp_path / "model").manifest.validation
    assert validation.count == (200 if options else 40)
    assert validation.accuracy < 0.75
    assert "no better than always giving the majority class" in caplog.text
    assert model.evaluate(texts, labels).accuracy >= 0.98
    if options:
        low, high = validation.interval
        assert low < np.mean(validation.fold_accuracies) < high < low + 0.4
        assert len(validation.fold_accuracies) == 4


def test_probabilities_are_calibrated_under_label_noise():
    def noisy(count, seed):
        texts, labels = toy.texts(count, seed)
        draw = random.Random(seed)
        return texts, [draw.choice(sorted(toy.CUES)) if draw.random() < 0.45 else x for x in labels]

    model = train(*noisy(600, 1), dev=noisy(600, 2), set={"epochs": 15})
    result = model.evaluate(*noisy(3000, 3))
    assert 0.55 < result.accuracy < 0.75
    confidence = model.predict_proba(noisy(3000, 3)[0]).max(1).mean()
    assert confidence == pytest.approx(result.accuracy, abs=0.05)
    bundle = model._pipeline.bundle
    uncalibrated = bundle.manifest.changed(calibration=usual_calibration(Config(), 3))
    raw = Model(bundle.with_manifest(uncalibrated))
    assert result.calibration_error < 0.7 * raw.evaluate(*noisy(3000, 3)).calibration_error


def test_untagged_words_are_left_out_of_the_loss_and_the_score():
    sentences, tags = toy.sentences(100)
    hidden = [["_" if tag == "PUNCT" else tag for tag in row] for row in tags]
    model = train(sentences, hidden)
    assert model.labels == ["DET", "NOUN", "PRON", "VERB"]
    result = model.evaluate([["The", "zebra", "."]], [["DET", "NOUN", "_"]])
    assert (result.count, result.unseen_count, result.unseen_accuracy) == (2, 1, 1)


@pytest.mark.parametrize("make", [toy.texts, toy.sentences])
def test_the_same_seed_gives_the_same_model_in_turn_or_side_by_side(
    make, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(fit_queue, "_WORDS_WORTH_A_PROCESS", 0)
    caplog.set_level(logging.DEBUG, "capstext")
    state, usual_threads = torch.get_rng_state(), torch.get_num_threads()
    try:
        for name, seed, threads in ("first", 1, 1), ("again", 1, 2), ("other", 2, 1):
            torch.set_num_threads(threads)
            with torch.no_grad():
                train(*make(60), seed=seed, out=tmp_path / name)
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(usual_threads)
    first, again, other = (toy.read_files(tmp_path / name) for name in ("first", "again", "other"))
    assert first == again
    assert len({record.process for record in caplog.records}) == 2
    assert first["weights.safetensors"] != other["weights.safetensors"]
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("make", [toy.texts, toy.sentences])
def test_a_compiled_network_trains(make):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    with (
        torch._dynamo.config.patch(recompile_limit=64),
        torch.compiler.set_stance(force_backend=backend),
    ):
        model = train(*make(150), set={"compile": True, "holdout": 0, "ngram_votes": False})
    assert graphs
    assert model.evaluate(*make(60, seed=1)).accuracy >= 0.9


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("arch", ["capsule", "cnn", "lstm"])
@pytest.mark.parametrize("make", [toy.texts, toy.sentences])
def test_a_model_trained_on_a_gpu_loads_on_the_cpu(make, arch, tmp_path):
    train(*make(300), arch=arch, device="cuda", out=tmp_path / "model")
    assert capstext.load(tmp_path / "model").evaluate(*make(60, seed=1)).accuracy >= 0.95

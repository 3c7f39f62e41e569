"""Two-phase training, early stopping and the word-order probe."""

import json
import math
from copy import deepcopy

import pytest
import torch
import toy

import capstext
from capstext.storage.folder import read_model
from capstext.training.fitting import loop


@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("make", [toy.texts, toy.sentences])
def test_the_second_phase_restarts_only_the_routing_matrices(monkeypatch, tmp_path, preset, make):
    states, restart = [], loop.Loop._restart_routing

    def watched(self):
        states.append(deepcopy(self._network.state_dict()))
        restart(self)
        states.append(deepcopy(self._network.state_dict()))

    monkeypatch.setattr(loop.Loop, "_restart_routing", watched)
    settings = {"two_phase": True, "epochs": 2, "patience": 0, "refit": False, "width": 16}
    capstext.train(*make(40), preset=preset, vectors="none", set=settings, out=tmp_path)
    ended, restarted = states
    changed = [name for name in ended if not torch.equal(ended[name], restarted[name])]
    assert changed == ["head.classes.weight"]
    assert [epoch.phase for epoch in read_model(tmp_path).manifest.history] == [1, 1, 2, 2]


def test_two_phases_need_capsules():
    with pytest.raises(capstext.CapstextError, match='needs arch="capsule"'):
        capstext.train(*toy.texts(9), arch="cnn", vectors="none", set={"two_phase": True})


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    texts, labels = toy.texts(90, seed=1)
    dev = texts, labels[1:] + labels[:1]  # the better it learns, the worse it does here
    options = {"preset": "paper", "arch": "cnn", "vectors": "none", "set": {"batch_size": 10}}
    model = capstext.train(*toy.texts(90), dev=dev, out=tmp_path, **options)
    manifest = read_model(tmp_path).manifest
    accuracies = [epoch.dev_accuracy for epoch in manifest.history]
    assert len(accuracies) < manifest.config.epochs
    assert model.evaluate(*dev).accuracy == pytest.approx(max(accuracies)) != accuracies[-1]


def test_shuffling_does_not_change_which_words_are_cut():
    settings = {"kernel_widths": [1], "max_length": 11, "epochs": 20, "learning_rate": 0.01}
    model = capstext.train(
        *toy.texts(150), preset="paper", arch="cnn", vectors="none", set=settings
    )
    texts, labels = toy.texts(30, seed=1)
    result = model.evaluate([text + " the" * 60 for text in texts], labels, shuffle_words=True)
    assert result.shuffled_accuracy == result.accuracy > 0.9


def test_shuffling_costs_only_where_order_matters(classifier, tmp_path):
    bag = classifier.evaluate(*toy.texts(90, seed=1), shuffle_words=True)
    assert bag.shuffled_accuracy == bag.accuracy == 1

    fillers = [f"{n} " + " ".join(toy.FILLERS[n % 9 :][: n % 4]) for n in range(100)]
    texts = [f"{start} {end}" for end in ("dog man", "man dog") for start in fillers]
    data = toy.write_csv(tmp_path / "d.csv", texts, ["usual"] * 100 + ["news"] * 100)
    capstext.train(data, vectors="none", set=toy.QUICK, out=tmp_path / "m")
    result = json.loads(
        toy.run("evaluate", tmp_path / "m", data, "--shuffle-words", "--json").stdout
    )
    assert result["accuracy"] == 1 and 0.35 < result["shuffled_accuracy"] < 0.7


def test_a_taggers_tags_move_with_their_words(tagger):
    words, tags = ["the", "dog", "they", "see", "."], ["DET", "NOUN", "PRON", "VERB", "PUNCT"]
    assert tagger.evaluate([words * 6], [tags * 6], shuffle_words=True).shuffled_accuracy > 0.7


def test_the_classifier_can_learn_by_cross_entropy(tmp_path):
    def first_loss(**loss):
        settings = {"epochs": 1, "branches": 1, "width": 8, "learning_rate": 1e-9} | loss
        capstext.train(*toy.texts(30), preset="paper", vectors="none", set=settings, out=tmp_path)
        return read_model(tmp_path).manifest.history[0].loss

    # The three capsules start with almost no length.
    assert first_loss() == pytest.approx(0.9**2, abs=0.03)
    assert first_loss(margin_loss=False) == pytest.approx(math.log(3), abs=0.03)

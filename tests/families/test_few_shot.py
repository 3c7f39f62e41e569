"""The few-shot preset. The contract suite holds it to all that any model must do."""

import json
from functools import partial

import numpy as np
import pytest
import safetensors.numpy
import tiny_encoder
import torch
import toy
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import capstext
from capstext import CapstextError
from capstext.data.read_options import ReadOptions
from capstext.families import few_shot
from capstext.families.frozen import load_frozen
from capstext.nn.linear_votes import LinearVotes
from capstext.report.page import build_page
from capstext.runtime.parallel import Workers
from capstext.scoring.encoder_session import EncoderSession
from capstext.sklearn import CapsuleClassifier
from capstext.study.plan import StudyOptions, plan
from capstext.study.spec import read_spec
from capstext.study.trial import run_trial
from capstext.training.label_names import name_of


@pytest.fixture
def quick(encoders):
    return {"preset": "few-shot", "encoder": encoders["plain"], "epochs": 1}


@pytest.mark.parametrize(
    ("name", "padding"),
    [
        ("bert", 0),
        ("roberta", 1),
        ("roberta", 0),
        ("camembert", 3),
        ("mpnet", 0),
        ("my-e5-small", 0),
    ],
)
def test_the_states_are_those_of_transformers(name, padding, tmp_path):
    import transformers

    kind = name if "e5" not in name else "bert"
    # Large weights make attention, and so the positions, matter.
    changes = {
        "num_hidden_layers": 3,
        "initializer_range": 0.3,
        "pad_token_id": padding,
    }
    folder = tiny_encoder.write(tmp_path / name, kind, **changes)
    sources = load_frozen(str(folder), lambda depth: (depth - 1,))
    words = " ".join(toy.texts(9)[0]).split()[:24]
    tokenizer = sources.pretrained.lookup.tokenizer
    ids = tokenizer.encode(("query: " if "e5" in name else " ") + " ".join(words)).ids
    peer = transformers.AutoModel.from_pretrained(folder, output_hidden_states=True)
    with torch.no_grad():
        vectors = peer.get_input_embeddings()(torch.tensor([ids]))
        expected = peer(inputs_embeds=vectors).hidden_states[2][0, -25:-1]
    session = EncoderSession(sources.encoder.graph, sources.encoder.weights, sources.pretrained, 1)
    found = session(sources.pretrained.of_words(words + words + words[:2]), np.array([24, 26]))
    np.testing.assert_allclose(found[:24], expected, atol=0.15)
    assert np.abs(found[:24] - expected.numpy()).mean() < 0.02


def test_int8_keeps_the_states_despite_a_huge_feature(tmp_path):
    folder = tiny_encoder.write(tmp_path, "bert", initializer_range=0.1)
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    next(array for key, array in weights.items() if "embeddings.LayerNorm.bias" in key)[3] = 8
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    words, states = " ".join(toy.texts(9)[0]).split()[:30], []
    for in_int8 in False, True:
        found = load_frozen(str(folder), lambda depth: (depth,), in_int8=in_int8)
        session = EncoderSession(found.encoder.graph, found.encoder.weights, found.pretrained, 1)
        states.append(session(found.pretrained.of_words(words), np.array([9, 9, 12])))
    assert 0 < (states[1] - states[0]).std() < 0.05 * states[0].std(0).mean()
    alone = session(found.pretrained.of_words(words[:9]), np.array([9]))
    np.testing.assert_array_equal(alone, states[1][:9])


def test_encoders_that_cannot_serve_are_refused(encoders, tmp_path):
    other = tiny_encoder.write(tmp_path, "bert", hidden_act="relu")
    for encoder, message in (
        ("{bert},{roberta}".format(**encoders), "share their"),
        (str(other), "accurate"),
    ):
        with pytest.raises(CapstextError, match=message):
            capstext.train(*toy.texts(9), preset="few-shot", set={"encoder": encoder})


def test_too_many_words_are_refused_before_any_download(monkeypatch):
    monkeypatch.setattr(few_shot, "MAX_WORDS", 50)
    with pytest.raises(CapstextError, match="limit of 50"):
        capstext.train(*toy.texts(30), preset="few-shot", set={"encoder": "./absent"})


@pytest.mark.parametrize("rows", [9, 60])
def test_the_votes_are_shrunk_discriminant_analysis(rows):
    labels = np.arange(rows) % 3
    means = torch.tensor(np.random.default_rng(0).normal(size=(rows, 20)) + labels[:, None]).float()
    votes = LinearVotes([8, 12], 3)
    votes.fit(means, torch.eye(3)[labels], torch.zeros(3, 20), torch.zeros(3, dtype=torch.bool))
    directions = votes.directions(means).numpy()

    class Shrunk:
        def fit(self, x):
            self.covariance_ = 3 * (x - x.mean(0)).T @ (x - x.mean(0)) / 1.5 + np.eye(20)

    peer = LinearDiscriminantAnalysis(solver="lsqr", covariance_estimator=Shrunk())
    expected = peer.fit(directions, labels).predict_proba(directions)
    np.testing.assert_allclose(softmax(votes(means).numpy(), 1), expected, atol=1e-4)


def test_a_label_that_a_fold_lacks_wins_no_vote():
    means = torch.randn(60, 200, generator=torch.Generator().manual_seed(0))
    votes = LinearVotes([200], 3)
    votes.fit(means[:4], torch.eye(3)[[0, 0, 1, 1]], means[:3], torch.zeros(3, dtype=torch.bool))
    assert set(votes(means[4:]).argmax(1).tolist()) == {0, 1}


@pytest.mark.parametrize(
    ("label", "name"),
    [
        *(("card_lost", "card lost"), ("CardLost", "card lost"), ("ATM-fee", "atm fee")),
        *(
            ("天气", "天气"),
            ("5 stars", "5 stars"),
            ("cat", "cat"),
            ("lost_IDs", "lost ids"),
            ("Ärger", "ärger"),
        ),
        *((code, "") for code in (3, True, "0", "B", "LABEL_1", "class 2", "-1")),
    ],
)
def test_only_words_are_names(label, name):
    assert name_of(label) == name


def test_a_labels_name_is_evidence(quick):
    # The texts say nothing of the labels, so only their names can.
    texts, labels = ["we saw a", "the some"] * 4, ["soup"] * 4 + ["rain"] * 4
    settings = quick | {"holdout": 0, "learning_rate": 1e-9}
    estimator = CapsuleClassifier(set=settings).fit(texts, labels)
    for model in capstext.train(texts, labels, set=settings), estimator.model_:
        votes = next(model._pipeline.scorer.score(["rain", "soup"])).votes
        assert model.labels == ["rain", "soup"] and votes[0, 0] - votes[0, 1] > 0.02
        assert votes[1, 1] - votes[1, 0] > 0.02


def test_two_examples_of_a_label_train_and_each_is_encoded_once(quick, monkeypatch):
    read, states = [], EncoderSession.states
    monkeypatch.setattr(EncoderSession, "states", lambda *x: read.append(len(x[1])) or states(*x))
    texts = ["the soup", "some soup", "a goal", "the goal"]
    model = capstext.train(texts, [0, 0, 1, 1], set=quick)
    validation = model._pipeline.manifest.validation
    assert (validation.count, len(validation.fold_accuracies)) == (4, 4)
    assert validation.interval[1] - validation.interval[0] > 0.4
    assert sum(read) == 4 + 1  # and a stand-in for the names that the labels lack
    assert model.predict(["soup", "goal"]) == [0, 1]


def test_terms_add_up_and_agree_with_the_probabilities(few_shot_classifier):
    texts = ["we saw SOUP, again", "", "a goal " * 1100, "rain"]
    probabilities = few_shot_classifier.predict_proba(texts)
    for result, row in zip(few_shot_classifier.explain(texts), probabilities, strict=True):
        assert result.method == "routing" and result.confidence == pytest.approx(
            row.max(), abs=1e-4
        )
        total = result.bias + sum(word.contribution for word in result.words)
        assert total == pytest.approx(result.score, abs=1e-3)
    words = few_shot_classifier.explain(["we saw some soup today"])[0].words
    assert max(words, key=lambda word: word.contrast).text == "soup"


def test_it_gives_several_labels(quick):
    settings = quick | {"epochs": 30, "dropout": 0.1, "learning_rate": 0.01, "scored_examples": 0}
    model = capstext.train(*toy.mixed_texts(300), set=settings)
    assert model.evaluate(*toy.mixed_texts(200, seed=1)).micro_f1 > 0.9


def test_init_keeps_the_preset_and_what_the_new_data_lacks(few_shot_classifier):
    texts = [f"{filler} {cue}" for cue in ("dog", "soup") for filler in toy.FILLERS]
    labels = [label for label in ("pets", "food") for _ in toy.FILLERS]
    settings = {"epochs": 3, "holdout": 0, "fade_labels": True}
    model = capstext.train(texts, labels, init=few_shot_classifier, set=settings)
    assert model._pipeline.manifest.config.preset == "few-shot"
    assert model.predict(["the dog", "rain", "tennis"]) == ["pets", "weather", "sport"]


def test_a_few_more_rows_leave_the_votes_as_good(few_shot_classifier):
    settings, (texts, _) = {"epochs": 1, "holdout": 0}, toy.texts(300, seed=1)
    model = capstext.train(*toy.texts(6, seed=2), init=few_shot_classifier, set=settings)
    old, new = (next(m._pipeline.scorer.score(texts)).votes for m in (few_shot_classifier, model))
    assert np.abs(new - old).mean() < 0.15 * np.abs(old).mean()


def test_a_labels_only_example_is_not_held_out(quick):
    texts, labels = ["soup", "bread", "goal", "match", "rain"], ["a", "a", "b", "b", "c"]
    assert capstext.train(texts, labels, set=quick)._pipeline.manifest.validation.count == 4
    assert capstext.train(["soup", "\u200b"], ["a", "b"], set=quick).predict(["soup"])[0] in "ab"


def test_two_folds_get_wilsons_interval(quick):
    texts, labels = toy.texts(200)
    noisy = [label if number % 7 else "food" for number, label in enumerate(labels)]
    model = capstext.train(texts, noisy, set=quick | {"holdout": 0.5})
    low, high = model._pipeline.manifest.validation.interval
    assert 0.06 < high - low < 0.14


def test_it_has_a_report(few_shot_classifier, tmp_path):
    few_shot_classifier.save(tmp_path / "m")
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(12, seed=1))
    assert "few-shot" in build_page([tmp_path / "m"], data, ReadOptions())


def test_a_trial_of_a_study_runs_it(quick, tmp_path):
    toy.write_csv(tmp_path / "data.csv", *toy.texts(60))
    settings = "\n".join(f"{key} = {json.dumps(value)}" for key, value in quick.items())
    (tmp_path / "a.toml").write_text(f'data = "data.csv"\nfolds = 2\n[settings]\n{settings}')
    job = plan(read_spec(tmp_path / "a.toml"), tmp_path, StudyOptions())[0].job
    with Workers(1) as workers:
        record = workers.submit(partial(run_trial, job.trial, job.parts, job.sources)).result()
    assert (record.error, record.config.preset, record.test.count) == (None, "few-shot", 30)

"""What every architecture must do, for both tasks and both kinds of word input."""

import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import tiny_encoder
import torch
import toy

import capstext
from capstext.families.sources import StoredTransformer
from capstext.formats.labelled import read_corpus
from capstext.outputs.scores import Scores
from capstext.portable.folder import export
from capstext.scoring.choice import scorer_of
from capstext.storage.folder import read_model
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.networks import restore_network

PAPER = {"preset": "paper", "learning_rate": 0.003, "epochs": 6, "patience": 0}
# With a matrix for each position and frozen vectors, the paper's classifier memorises a thousand
# texts and misses a twentieth of new ones. So it gets many texts, for few epochs.
MANY_TEXTS = PAPER | {"epochs": 2, "batch_size": 32, "warm_up_steps": 50, "dropout": 0.1}
MANY_TEXTS |= {"branches": 2, "primary_capsules": 4, "count": 6000}
CASES = [
    *product(["classify", "tag"], ["capsule", "cnn", "lstm"], ["none", "file"], [{}]),
    ("classify", "capsule", "none", {"routing_iterations": 3, "dilations": [2]}),
    ("classify", "capsule", "none", {"routing_iterations": 1, "dilations": []}),
    ("classify", "attention", "none", {}),
    ("tag", "capsule", "none", {"routing_iterations": 3, "primary_capsules": 3}),
    *product(
        ["classify"], ["capsule", "cnn", "lstm"], ["none"], [PAPER | {"count": 1200, "epochs": 4}]
    ),
    *product(["tag"], ["capsule", "cnn", "lstm"], ["none"], [PAPER]),
    ("classify", "capsule", "file", MANY_TEXTS | {"branch_capsules": True, "two_phase": True}),
    (
        "classify",
        "capsule",
        "file",
        MANY_TEXTS | {"branches": 1, "depth": 1, "learn_vectors": True, "count": 2400},
    ),
    ("tag", "capsule", "file", PAPER | {"window": 7, "depth": 1, "routing_iterations": 1}),
    ("classify", "capsule", "bert", {}),
    ("classify", "cnn", "roberta", {"freeze_encoder": True, "epochs": 30}),
    ("tag", "capsule", "roberta", {"count": 150}),
    ("tag", "lstm", "bert", {"spelling": False, "count": 150}),
    ("classify", "capsule", "frozen plain,bert", {"dropout": 0.1}),
    ("classify", "mean", "frozen plain", {"dropout": 0, "epochs": 20, "learning_rate": 0.1}),
    ("tag", "capsule", "frozen roberta", {"count": 150}),
]


def texts_after_a_filler(count, seed=0):
    """The tiny RoBERTa knows words only after a space, so no cue may come first."""
    texts, labels = toy.texts(count, seed)
    return [f"the {text}" for text in texts], labels


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "-".join(map(str, case)))
def case(request, tmp_path_factory):
    task, arch, vectors, settings = request.param
    folder = tmp_path_factory.mktemp("case")
    make = toy.sentences if task == "tag" else toy.texts
    if (task, vectors) == ("classify", "roberta"):
        make = texts_after_a_filler
    source = toy.write_vectors(folder / "vectors.txt") if vectors == "file" else "none"
    settings = toy.QUICK | settings | {"refit": False}
    if settings.get("preset") == "paper" and task == "tag":
        settings["batch_size"] = 100  # words
    if vectors in ("bert", "roberta"):
        encoder, source = request.getfixturevalue("encoders")[vectors], None
        settings |= tiny_encoder.SETTINGS | {"preset": "accurate", "encoder": encoder}
        settings |= request.param[-1]
    if vectors.startswith("frozen"):
        kinds, source = vectors.removeprefix("frozen ").split(","), None
        folders = map(request.getfixturevalue("encoders").get, kinds)
        settings |= {"preset": "few-shot", "encoder": ",".join(folders)}
    count = settings.pop("count", 300)
    model = capstext.train(
        *make(count), arch=arch, vectors=source, set=settings, out=folder / "model"
    )
    (folder / "vectors.txt").unlink(missing_ok=True)
    inputs, labels = make(600, seed=1)
    odd = ["zzz", "the", "😀", "Ünseen", "they"] * 9
    probes = [*inputs[:60], *(odd[:n] if task == "tag" else " ".join(odd[:n]) for n in (1, 2, 45))]
    return SimpleNamespace(
        model=model, folder=folder / "model", inputs=inputs, labels=labels, probes=probes
    )


def rows(model, inputs):
    return np.vstack(list(model.predict_proba(inputs)))


def test_it_learns(case):
    assert case.model.evaluate(case.inputs, case.labels).accuracy >= 0.95
    # The n-gram votes alone could pass that, so the network is checked by itself too.
    assert read_model(case.folder).manifest.history[-1].dev_accuracy >= 0.9


def test_labels_follow_the_probabilities(case):
    shares = rows(case.model, case.probes)
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-5)
    predicted = np.hstack(case.model.predict(case.probes)).tolist()
    assert predicted == [case.model.labels[best] for best in shares.argmax(1)]


def test_it_reloads_with_the_vector_file_gone(case):
    expected = rows(case.model, case.probes)
    for copy in capstext.load(case.folder, threads=2), pickle.loads(pickle.dumps(case.model)):
        assert copy.labels == case.model.labels
        np.testing.assert_allclose(rows(copy, case.probes), expected, atol=1e-5)


def test_the_graph_matches_torch(case, monkeypatch):
    bundle = read_model(case.folder)
    scorer = scorer_of(bundle.network, threads=1)
    network = restore_network(bundle.network, scorer.featuriser)
    if encoder := StoredTransformer.inside(bundle.network):
        network.reader = encoder.module()
        monkeypatch.setattr("capstext.nn.precision.has_bfloat16", lambda device: False)
    labels = [["X"] * len(p) if isinstance(p, list) else "X" for p in case.probes]
    examples = Examples.of(read_corpus(case.probes, labels), scorer.featuriser)
    batches = Batches(examples, scorer.featuriser, torch.device("cpu"))
    if encoder and not network.reader:
        batches.keep_states(scorer.transformer)
    ((inputs, _),) = batches.tensors([np.arange(len(case.probes))])
    with torch.no_grad():
        expected = network(inputs).numpy()
    actual = Scores.join(scorer.score(case.probes)).network
    np.testing.assert_allclose(actual, expected, atol=2e-4, rtol=1e-5)


def test_the_export_predicts_the_same(case, tmp_path):
    odd = [
        "Didn't RAIN, İ e\u0301 “soup” 今天下雨 12,5 " + "x" * 50,
        "\u200b",
        "",
        "goal soup " * 1100,
    ]
    lines = [" ".join(probe) if isinstance(probe, list) else probe for probe in case.probes[-8:]]
    lines += odd[:-1] if case.model.task == "tag" else odd
    export(read_model(case.folder), tmp_path)
    exported = runpy.run_path(tmp_path / "predict.py")["Exported"](tmp_path)
    found = [exported.predict(line) for line in lines]
    expected = rows(case.model, map(str.split, lines) if case.model.task == "tag" else lines)
    confidences = np.hstack([each.get("confidences", each.get("confidence")) for each in found])
    np.testing.assert_allclose(confidences, expected.max(1), atol=1e-4)
    labels = [label for each in found for label in each.get("tags", [each.get("label")])]
    assert labels == [case.model.labels[best] for best in expected.argmax(1)]


def test_results_are_the_same_alone_and_in_any_batch(case):
    fresh = capstext.load(case.folder)
    alone = np.vstack([rows(fresh, [probe]) for probe in case.probes])
    np.testing.assert_allclose(rows(capstext.load(case.folder), case.probes), alone, atol=1e-5)
    crowded = rows(fresh, case.probes * 30)
    np.testing.assert_allclose(crowded, np.tile(alone, (30, 1)), atol=1e-5)


def test_threads_can_share_it(case):
    shared = capstext.load(case.folder)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda probe: rows(shared, [probe]), case.probes))
    np.testing.assert_allclose(np.vstack(results), rows(case.model, case.probes), atol=1e-5)


def test_empty_inputs_keep_their_place(case):
    assert case.model.predict([]) == []
    first, empty, last = case.model.predict([case.inputs[0], "", case.inputs[1]])
    assert [first, last] == case.model.predict(case.inputs[:2])
    assert empty == [] if case.model.task == "tag" else empty in case.model.labels
    assert len(case.model.predict_proba(["", " "])) == 2

"""Each build of the kernels gives what the ONNX graphs give, and refuses what does not fit."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.special
import toy
import toy_treebank

import capstext
from capstext import native
from capstext.inference.model import pipeline_of
from capstext.outputs.scores import Scores
from capstext.scoring.choice import scorer_of
from capstext.scoring.explanation import routing
from capstext.storage.folder import write_model
from capstext.text.bags import Bags
from capstext.text.sums import sum_rows

pytestmark = pytest.mark.usefixtures("native_code")

ODD = {"primary_capsules": 3, "primary_dimensions": 7, "class_dimensions": 5, "width": 48}
CASES = {
    "texts": (toy.texts, 3, {}),
    "two passes": (toy.texts, 3, {"routing_iterations": 2}),
    "many labels": (toy.texts, 37, ODD | {"routing_iterations": 3, "dilations": [2, 1, 16]}),
    "one pass": (toy.texts, 16, {"routing_iterations": 1, "primary_capsules": 16}),
    "words": (toy.sentences, 17, {}),
    "odd words": (toy.sentences, 5, ODD | {"routing_iterations": 3, "dilations": [3]}),
    "several columns": (toy_treebank.treebank, 300, ODD),
}


@pytest.fixture(scope="module", params=CASES.values(), ids=CASES)
def case(request, tmp_path_factory):
    make, count, settings = request.param
    if make is toy_treebank.treebank:
        (path := tmp_path_factory.mktemp("treebank") / "a.conllu").write_text(make(count))
        model = capstext.train(path, tag_column="all", set=settings | {"epochs": 2, "holdout": 0})
        probes = [text.split() for text in toy_treebank.raw_text(make(count)).split(";")]
        return pipeline_of(model).bundle, [*probes, [word for x in probes * 2 for word in x]]
    inputs, _ = make(80)
    if make is toy.texts:
        labels = [n % count for n in range(80)]
        probes = [*inputs, "", "zzz", " ".join(inputs * 6)]
    else:
        labels = [[f"t{(n + at) % count}" for at in range(len(x))] for n, x in enumerate(inputs)]
        probes = [*inputs, [], ["Zzz"], [word for words in inputs * 6 for word in words]]
    vectors = toy.write_vectors(tmp_path_factory.mktemp("vectors") / "vectors.txt")
    settings = settings | {"epochs": 2, "holdout": 0, "spelling": True, "learning_rate": 0.05}
    model = capstext.train(inputs, labels, preset="fast", vectors=vectors, set=settings)
    return pipeline_of(model).bundle, probes


def test_it_matches_the_graphs_and_ignores_its_batch(case, instructions, monkeypatch):
    bundle, probes = case
    scorer = scorer_of(bundle.network, 1)
    assert scorer.native
    found = Scores.join(scorer.score(probes))
    fresh = scorer_of(bundle.network, 1)
    alone = Scores.join(next(fresh.score([probe])) for probe in probes)
    np.testing.assert_array_equal(alone.network, found.network)

    monkeypatch.setattr(native, "is_on", False)
    graphs = scorer_of(bundle.network, 1)
    assert not graphs.native
    expected = Scores.join(graphs.score(probes))
    assert expected.sizes.max() > bundle.manifest.runtime.window_words
    np.testing.assert_allclose(found.network, expected.network, rtol=1e-4, atol=1e-4)
    if expected.votes is not None:
        np.testing.assert_allclose(found.votes, expected.votes, atol=1e-4)


def test_its_explanations_are_those_of_the_graph(case, instructions, monkeypatch):
    bundle, probes = case
    probes = [probe for probe in probes[-6:] if probe]
    monkeypatch.setattr(routing, "_TERMS_AT_ONCE", 1000)
    token = 0 if bundle.manifest.task == "tag" else None
    found = capstext.Model(bundle).explain(probes, token=token)
    monkeypatch.setattr(native, "is_on", False)
    expected = capstext.Model(bundle).explain(probes, token=token)
    for ours, defined in zip(found, expected, strict=True):
        assert [word[:3] for word in ours.words] == [word[:3] for word in defined.words]
        np.testing.assert_allclose(
            *(
                [each.score, *(word.contribution for word in each.words)]
                for each in (ours, defined)
            ),
            atol=1e-4,
        )


@pytest.mark.parametrize("width", [1, 2, 3, 7, 16, 37, 149])
def test_sums_and_softmaxes_of_any_width_are_numpys(width, instructions):
    draw = np.random.default_rng(width)
    table = draw.normal(0, 30, (9, width)).astype(np.float32)
    bags = Bags.of(draw.integers(0, 9, 12), np.array([1, 4, 7]))
    for cells in table, table.astype(np.int8):
        expected = np.add.reduceat(cells[bags.ids].astype(float), bags.starts)
        np.testing.assert_allclose(sum_rows(bags, cells), expected, atol=1e-4)
    table[0, 1:] = -np.inf
    expected = scipy.special.softmax(table, axis=1)
    native.core.softmax(table, table.shape)
    np.testing.assert_allclose(table, expected, rtol=1e-5, atol=1e-37)
    assert not table[0, 1:].any()


def test_threads_keep_the_order_and_the_numbers(classifier):
    texts = [f"{text} new{n}" for n, text in enumerate(toy.texts(300)[0] * 100)]
    shared = capstext.Model(pipeline_of(classifier).bundle, threads=2)
    np.testing.assert_array_equal(shared.predict_proba(texts), classifier.predict_proba(texts))


@pytest.mark.parametrize(
    ("ids", "sizes", "starts"),
    [([9], [1], [0]), ([-1], [1], [0]), ([1], [2], [0]), ([1], [1], [-1]), ([1], [1, 0], [0])],
)
def test_numbers_outside_a_table_are_refused(classifier, ids, sizes, starts):
    network, bags = (
        pipeline_of(classifier).scorer.native,
        Bags(*map(np.array, (ids, sizes, starts))),
    )
    with pytest.raises(ValueError, match="do not fit"):
        network.scores(bags, np.zeros((9, 4, network.width), np.float32))
    with pytest.raises(ValueError, match="do not fit"):
        sum_rows(bags, np.zeros((9, 4), np.float32))


def test_sizes_whose_product_overflows_are_refused():
    rows = np.zeros((1, 16), np.float32)
    with pytest.raises(ValueError, match="do not fit"):
        native.core.normalise(rows, (2**60 + 1, 16), rows)


@pytest.mark.parametrize(
    ("name", "is_kept"),
    [
        ("encoder.convolutions.1.weight", True),
        ("head.classes.weight", True),
        ("head.classes.bias", True),
        ("head.primary.convolution.weight", True),
        ("head.attention.weight", True),
        ("head.attention.weight", False),
    ],
)
def test_short_or_missing_weights_are_a_damaged_model(classifier, tmp_path, name, is_kept):
    bundle = pipeline_of(classifier).bundle
    arrays = dict(bundle.network.arrays)
    weight = arrays.pop(name)
    if is_kept:
        arrays[name] = weight[:-1].copy()
    write_model(bundle.with_network(replace(bundle.network, arrays=arrays)), tmp_path / "model")
    with pytest.raises(capstext.CapstextError, match="damaged"):
        capstext.load(tmp_path / "model")


def test_a_head_with_a_row_too_few_is_refused(case, tmp_path):
    bundle, _ = case
    name = "head.parts" if "head.parts" in bundle.network.arrays else "head.classes.bias"
    arrays = bundle.network.arrays | {name: bundle.network.arrays[name][:-1].copy()}
    write_model(bundle.with_network(replace(bundle.network, arrays=arrays)), tmp_path / "model")
    with pytest.raises(capstext.CapstextError, match="does not suit"):
        capstext.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("hidden", "expected"), [("onnxruntime", "native code ("), (native.__name__ + "._core", "no")]
)
def test_either_path_predicts_without_the_other(classifier_folder, hidden, expected):
    program = (
        f"import sys; sys.modules[{hidden!r}] = None; import capstext;"
        "print(capstext.native.describe(), capstext.load(sys.argv[1]).predict(['soup']))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, classifier_folder], text=True)
    assert printed.startswith(expected) and printed.endswith("['food']\n")

"""Explanations by routing: exact sums, and offsets into the user's own text."""

import numpy as np
import pytest
import torch
import toy
from hypothesis import example, given
from hypothesis import strategies as st

import capstext
from capstext.data.corpus import Corpus
from capstext.scoring.explanation import routing
from capstext.scoring.scorer import Scorer
from capstext.storage.folder import read_model
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.networks import restore_network

PARTS = [
    *("soup", "GOAL", "rain,", "don't", "can’t", "İstanbul", "ﬁne", "Straße", "é", "e\u0301"),
    *("今天下雨", "ฝนตก", "שלום", "مرحبا", "नमस्ते", "👩‍👩‍👧", "…", "<b>", "x" * 90),
    *(" ", " ", "  ", "\n", "\t", "\u00a0", "\u3000", "\u200b", "\ufeff", "\x1b", "\x00"),
]
TEXTS = st.lists(st.sampled_from(PARTS) | st.text(max_size=4), max_size=20).map("".join)
SETTINGS = [
    {},
    {"routing_iterations": 2, "ngram_votes": False},
    {"routing_iterations": 3, "ngram_votes": False, "vectors": "file", "epochs": 30},
]


@pytest.fixture(scope="module", params=SETTINGS, ids=str)
def folder(request, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("model"), toy.QUICK | request.param
    has_file = settings.pop("vectors", None)
    vectors = toy.write_vectors(folder / "vectors.txt") if has_file else "none"
    capstext.train(*toy.texts(150), vectors=vectors, set=settings, out=folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def model(folder):
    return capstext.load(folder)


@given(st.lists(TEXTS, min_size=1, max_size=4))
@example(["", "the soup " * 1500, " "])
def test_terms_add_up_and_offsets_slice_the_text(model, texts):
    results = model.explain(texts)
    assert [result.label for result in results] == model.predict(texts)
    for text, result in zip(texts, results, strict=True):
        assert result.method == "routing" and result.against != result.label
        contributions, contrasts = ([word[n] for word in result.words] for n in (3, 4))
        assert result.bias + sum(contributions) == pytest.approx(result.score, abs=1e-3)
        assert result.margin_bias + sum(contrasts) == pytest.approx(result.margin, abs=1e-3)
        end = 0
        for word in result.words:
            assert end <= word.start < word.end and text[word.start : word.end] == word.text
            assert not any(character.isalnum() for character in text[end : word.start])
            end = word.end
        assert not any(character.isalnum() for character in text[end:])


def test_the_cue_counts_most(model):
    texts, labels = toy.texts(30, seed=1)
    for label, result in zip(labels, model.explain(texts), strict=True):
        assert max(result.words, key=lambda word: word.contrast).text in toy.CUES[label]


def test_the_score_is_the_capsules_length_before_the_squash(folder, model):
    bundle, texts = read_model(folder), toy.texts(5, seed=2)[0]
    featuriser = Scorer(bundle.network, 1).featuriser
    network = restore_network(bundle.network, featuriser)
    examples = Examples.of(Corpus("classify", texts, [""] * 5), featuriser)
    ((inputs, _),) = Batches(examples, featuriser, torch.device("cpu")).tensors([np.arange(5)])
    _, capsules, activation = network.head.routing_inputs(network.encode(inputs), inputs.mask)
    lengths = network.head.classes.totals(capsules, activation=activation).norm(dim=-1)
    scores = [result.score for result in model.explain(texts)]
    if bundle.manifest.config.ngram_votes:  # they lengthen the winner
        assert (np.array(scores) > lengths.max(1).values.detach().numpy()).all()
    else:
        assert scores == pytest.approx(lengths.max(1).values.tolist(), abs=1e-4)


def test_results_do_not_depend_on_the_batch_or_on_running_twice(model, monkeypatch):
    texts = toy.texts(20, seed=3)[0]

    def figures(results):
        return [figure for result in results for word in result.words for figure in word[3:]]

    expected = pytest.approx(figures(model.explain(texts)), abs=1e-5)
    assert figures(model.explain([text])[0] for text in texts) == expected
    monkeypatch.setattr(routing, "_MAX_KEPT", 0)
    assert figures(model.explain(texts)) == expected


def test_a_named_rival(model):
    text = ["we saw the soup and a goal and cheese"]
    sport, weather = (model.explain(text, against=name)[0] for name in ("sport", "Weather"))
    assert (sport.label, sport.against, weather.against) == ("food", "sport", "weather")
    assert min(sport.words, key=lambda word: word.contrast).text == "goal"
    assert model.explain(text, against="food")[0].against != "food"
    with pytest.raises(capstext.CapstextError, match="no label 'music'"):
        model.explain(text, against="music")
    with pytest.raises(capstext.CapstextError, match="this is a classifier"):
        model.explain(text, token=0)
